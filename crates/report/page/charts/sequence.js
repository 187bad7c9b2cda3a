// The messages of one height.

/** @returns {Chart | null} */
function sequenceChart(run) {
  const { scene } = run;
  const hops = hopsOf(scene.sequence);
  if (!hops.length) return null;
  const actors = distinct(hops.flatMap((hop) => [hop.node, hop.from ?? hop.node]));
  const ids = actors.filter((id) => id % scene.line_every === 0).sort((one, other) => one - other);
  const hasOthers = ids.length < actors.length;
  const names = [...ids.map((id) => nodeName(scene, id)), ...(hasOthers ? [`${number(run.node_count - ids.length)} other nodes`] : [])];
  const row = (id) => (ids.includes(id) ? ids.indexOf(id) : ids.length);
  const roundOf = (hop) => hop.item.match(/round \d+/)?.[0];
  const rounds = distinct(hops.map(roundOf)).filter(Boolean);
  const first = hops.at(-1).time - hops[0].time > 10 && rounds.length > 1 ? rounds[0] : "all rounds";
  const choice = menu("sequence.round", "Show", ["all rounds", ...rounds].map((round) => [round, round]), first);
  const make = (get) => {
    const chosen = hops.filter((hop) => get(choice) === "all rounds" || roundOf(hop) === get(choice));
    const dots = (some, name, marker) =>
      ({ type: "scatter", mode: "markers", name: plain(name), legendgroup: name, x: some.map((hop) => hop.time), y: some.map((hop) => row(hop.node)), marker, text: some.map((hop) => plain(stepText(scene, hop))), hoverinfo: "text" });
    const kinds = distinct(hops.map((hop) => hop.kind)).filter((kind) => kind !== "committed");
    const messages = kinds.flatMap((kind, index) => {
      const [sent, got] = [true, false].map((isSent) => chosen.filter((hop) => hop.kind === kind && (hop.from === null) === isSent));
      const lines = { x: segments(got, (hop) => hop.start, (hop) => hop.time), y: segments(got, (hop) => row(hop.from), (hop) => row(hop.node)) };
      return [
        { type: "scatter", mode: "lines", ...lines, line: { color: colour(index), width: 1 }, opacity: 0.6, legendgroup: kind, showlegend: false, hoverinfo: "skip" },
        { ...dots(got, kind, { color: colour(index), size: 5 }), showlegend: false },
        dots(sent, kind, { color: colour(index), size: 12, symbol: "line-ns-open", line: { width: 3 } }),
      ];
    });
    const commits = chosen.filter((hop) => hop.kind === "committed");
    const stars = distinct(commits.map((hop) => hop.item)).map((block, index) =>
      dots(commits.filter((hop) => hop.item === block), `committed ${block}`, { symbol: index ? "x" : "star", size: 13, color: index ? LOOK.theme.alarm : LOOK.theme.ink }));
    const part = hasOthers ? " Of the messages to and from the other nodes, one of each kind is drawn." : "";
    return {
      title: `The messages of height ${number(scene.height)}`,
      subject: `Run ${scene.run}, ${get(choice)}`,
      note: `A tick is a sending, and a line ends at a checked receipt.${part} For another height, run: chainsim report DIR --height N`,
      traces: [...messages, ...stars],
      layout: { xaxis: axis("Time", "s"), yaxis: namedAxis("", names, { range: [names.length - 0.5, -0.5], showgrid: true }), showlegend: true },
      table: () => stepTable(scene, chosen),
    };
  };
  return { id: "sequence", isWide: true, height: 170 + 26 * names.length, controls: rounds.length > 1 ? [choice] : [], make };
}
