// The replay: a picture of the network for each step of a stretch of one run.

/** Their locations if all have one; else a ring or, for many, a sunflower. */
function placesOf(scene) {
  const nodes = Object.entries(scene.nodes);
  const isMap = nodes.every(([, node]) => node[1]) && distinct(nodes.map(([, node]) => `${node[1]}`)).length > 1;
  const place = ([, node], at) => {
    if (isMap) return node[1];
    const [radius, angle] = nodes.length <= 60 ? [1, (2 * Math.PI * at) / nodes.length] : [Math.sqrt((at + 0.5) / nodes.length), at * 2.39996];
    return [radius * Math.sin(angle), radius * Math.cos(angle)];
  };
  return { isMap, places: new Map(nodes.map((node, at) => [Number(node[0]), place(node, at)])) };
}

/** Each node in the colour of the last thing that it got, and what is under way at `now`. */
function replayTraces(scene, places, [past, coming], now) {
  const kinds = distinct([...past, ...coming].map((hop) => hop.kind));
  const latest = new Map(past.map((hop) => [hop.node, hop]));
  const [ids, isFew] = [[...places.keys()], places.size <= 24];
  const flying = coming.filter((hop) => hop.from !== null && hop.start <= now);
  const under = kinds.flatMap((kind, index) => {
    const some = flying.filter((hop) => hop.kind === kind);
    const along = (side) => (hop) => {
      const share = hop.time > hop.start ? Math.min(1, (now - hop.start) / (hop.time - hop.start)) : 0;
      return places.get(hop.from)[side] * (1 - share) + places.get(hop.node)[side] * share;
    };
    const [x, y] = [0, 1].map((side) => segments(some, (hop) => places.get(hop.from)[side], (hop) => places.get(hop.node)[side]));
    const head = (side) => (some.length ? some.map(along(side)) : [null]);
    return [
      { type: "scatter", mode: "lines", x, y, line: { color: colour(index), width: 1 }, opacity: 0.45, hoverinfo: "skip", showlegend: false },
      { type: "scatter", mode: "markers", name: plain(kindName(kind)), x: head(0), y: head(1), marker: { color: colour(index), size: isFew ? 8 : 5, symbol: "diamond" }, hoverinfo: "skip" },
    ];
  });
  // Among items of one kind only the newest is coloured, so that each can be seen to spread.
  const isLit = (hop) => hop && (kinds.length > 1 || hop.item === past.at(-1).item);
  const color = ids.map((id) => (isLit(latest.get(id)) ? colour(kinds.indexOf(latest.get(id).kind)) : LOOK.theme.line));
  const [x, y] = [0, 1].map((side) => ids.map((id) => places.get(id)[side]));
  const marker = { color, size: isFew ? 18 : places.size > 300 ? 6 : 10, line: { color: LOOK.theme.soft, width: 0.7 } };
  const hovertext = ids.map((id) => plain(latest.has(id) ? stepText(scene, latest.get(id)) : nodeName(scene, id)));
  const labels = { text: ids.map((id) => plain(nodeName(scene, id))), textposition: y.map((up) => (up < -0.01 ? "bottom center" : "top center")), cliponaxis: false };
  return [...under, { type: "scatter", mode: isFew ? "markers+text" : "markers", x, y, marker, ...labels, hovertext, hoverinfo: "text", showlegend: false }];
}

/** The hops and the faults of the replay's stretch, in order. A fault comes before the hops of its instant. */
function replaySteps(scene) {
  const hops = hopsOf(scene.replay);
  const from = Math.min(hops[0]?.time ?? Infinity, scene.replay_from);
  const faults = scene.faults.filter(([time]) => time >= from).map((fault) => ({ time: fault[0], fault }));
  return [...faults, ...hops].sort((one, other) => one.time - other.time);
}

/** A stall counts from the last commit, and so may start just before the fault that causes it. */
function openingStep({ trouble }, steps) {
  const first = Math.max(0, steps.findIndex((step) => step.time >= (trouble?.[1] ?? 0)));
  const cause = steps.findIndex((step, at) => at >= first && step.fault);
  const hasCaused = trouble?.[0].includes("stall") && cause >= 0 && !["heal", "recover", "restore"].includes(steps[cause].fault[1]);
  return hasCaused ? cause : first;
}

/** @returns {Chart | null} */
function replayChart({ scene }) {
  const all = replaySteps(scene);
  if (!all.length) return null;
  const { isMap, places } = placesOf(scene);
  const [from, to] = [["from", "From (s)", Math.floor(all[0].time)], ["to", "To (s)", Math.ceil(all.at(-1).time)]].map(([key, label, first]) =>
    /** @type {Control} */ ({ key: `replay.${key}`, label, first: `${first}`, kind: "number" }));
  const opening = openingStep(scene, all);
  const stepsOf = (get) => {
    const inside = all.filter((step) => step.time >= Number(get(from)) && step.time <= Number(get(to)));
    return inside.length ? inside : all;
  };
  // The position counts steps. Between two of them, time passes evenly.
  const positionIn = (steps, get) => {
    const isNarrowed = get(from) !== from.first || get(to) !== to.first;
    return Math.min(steps.length - 1, Math.max(0, get(player) === "" ? (isNarrowed ? 0 : opening) : Number(get(player)) || 0));
  };
  const status = (get) => {
    const steps = stepsOf(get);
    const place = Math.floor(positionIn(steps, get));
    const step = steps[place];
    const holders = distinct(steps.slice(0, place + 1).filter((other) => other.item === step.item && other.kind === step.kind).map((other) => other.node));
    const text = step.fault ? `${number(step.time, 8)} s: ${faultText(scene, step.fault)}` : `${stepText(scene, step)}. So far at ${counted(holders.length, "node")}`;
    return `Step ${number(place + 1)} of ${number(steps.length)}, at ${text}.`;
  };
  /** @type {Control} */
  const player = { key: "replay.step", label: "Seek", first: "", kind: "player", count: (get) => stepsOf(get).length, status, place: (get) => positionIn(stepsOf(get), get) };
  from.resets = to.resets = [player];
  const make = (get) => {
    const steps = stepsOf(get);
    const position = positionIn(steps, get);
    const [step, next] = [Math.floor, Math.ceil].map((round) => steps[round(position)]);
    const now = step.time + (next.time - step.time) * (position % 1);
    const hops = [steps.slice(0, Math.floor(position) + 1), steps.slice(Math.floor(position) + 1)].map((some) => some.filter((one) => !one.fault));
    const [xaxis, yaxis] = [0, 1].map((side) => {
      const [low, high] = extent([...places.values()].map((place) => place[side]));
      const room = (high - low) * (isMap ? 0.04 : 0.12) || 1;
      const look = isMap ? axis(["Longitude, or x", "Latitude, or y"][side], "°", { zeroline: false }) : { visible: false };
      return { ...look, range: [low - room, high + room], ...(side === 1 && !isMap && { scaleanchor: "x" }) };
    });
    const faults = faultTraces(faultState(scene.faults.filter(([time]) => time <= now)), places);
    const cut = scene.replay_is_cut ? `, where its limit of ${number(scene.replay.length)} steps ends it` : "";
    const opens = scene.trouble ? `It opens at ${scene.trouble[0]}. ` : "";
    const stretch = `It runs from ${quantity(all[0].time, "s")} to ${quantity(all.at(-1).time, "s")}${cut}.`;
    return {
      title: isMap ? "On the map" : "On the network",
      subject: `Run ${scene.run}, at ${number(now, 8)} s`,
      note: `${opens}${stretch} A node has the colour of what it last got. For another stretch, run: chainsim report DIR --replay FROM..TO`,
      traces: [...replayTraces(scene, places, /** @type {[any, any]} */ (hops), now), ...faults],
      layout: { xaxis, yaxis, showlegend: true, uirevision: 1 },
      table: () => stepTable(scene, hops.flat()),
    };
  };
  return { id: "replay", isWide: true, height: 480, controls: [player, from, to], make };
}
