// Items on their way between nodes: the sequence chart, and the replay.

const KIND_NAMES = { tx: "Transaction", rb: "RB", ib: "IB", eb: "EB", vote: "Vote" };
const FRAME_MS = 70;
const FRAMES_OF_A_PLAY = 400;

// A hop starts when its sender last made or got the item.
function hopsOf(rows) {
  const had = new Map();
  return rows.map(([time, node, from, kind, item]) => {
    const key = (holder) => `${holder} ${kind} ${item}`;
    const start = had.get(key(from)) ?? time;
    // A node hears the same vote from many, and that is not when it sends its own.
    if (from === null || !had.has(key(node))) had.set(key(node), time);
    return { time, node, from, kind, item, start };
  });
}

function kindName(kind) {
  return Object.hasOwn(KIND_NAMES, kind) ? KIND_NAMES[kind] : kind;
}

function stepText(scene, { time, node, from, kind, item }) {
  const name = (id) => scene.nodes[id][0];
  const act = kind === "committed" ? `committed block ${item}` : `${from === null ? "made" : "got"} ${kindName(kind)} ${item}`;
  return `${number(time, 8)} s: ${name(node)} ${act}${from === null ? "" : ` from ${name(from)}`}`;
}

function stepTable(scene, hops) {
  const name = (id) => scene.nodes[id]?.[0];
  return [["time_s", "node", "from", "kind", "item"], ...hops.map((hop) => [hop.time, name(hop.node), name(hop.from), hop.kind, hop.item])];
}

function segments(hops, start, end) {
  return hops.flatMap((hop) => [start(hop), end(hop), null]);
}

function sequenceChart(parent, run) {
  const { scene } = run;
  const hops = hopsOf(scene.sequence);
  if (!hops.length) return;
  const ids = [...new Set(hops.flatMap((hop) => [hop.node, hop.from ?? hop.node]))].sort((one, other) => one - other);
  const roundOf = (hop) => hop.item.match(/round \d+/)?.[0];
  const rounds = [...new Set(hops.map(roundOf))].filter(Boolean);
  const choice = menu("Show", [["all rounds", null], ...rounds.map((round) => [round, round])], hops.at(-1).time - hops[0].time > 10 && rounds.length > 1 ? rounds[0] : null, () => shown.draw());
  const part = ids.length < run.node_count ? `, among ${ids.length} of the ${number(run.node_count)} nodes` : "";
  const note = `Run ${scene.run}${part}. A line runs from sending to checked receipt; a tick with no line reached nobody. For another height, run: chainsim report DIR --height N`;
  const frame = { id: "sequence", title: `The messages of height ${number(scene.height)}`, note, wide: true, height: (isNarrow() ? 260 : 150) + 34 * ids.length };
  const shown = chart(parent, { ...frame, controls: rounds.length > 1 ? [choice] : [] }, () => {
    const chosen = hops.filter((hop) => !choice.get() || roundOf(hop) === choice.get());
    const row = (id) => ids.indexOf(id);
    const dots = (some, name, marker) =>
      ({ type: "scatter", mode: "markers", name: plain(name), legendgroup: name, x: some.map((hop) => hop.time), y: some.map((hop) => row(hop.node)), marker, text: some.map((hop) => plain(stepText(scene, hop))), hoverinfo: "text" });
    const kinds = [...new Set(hops.map((hop) => hop.kind))].filter((kind) => kind !== "committed");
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
    const stars = [...new Set(commits.map((hop) => hop.item))].map((block, index) =>
      dots(commits.filter((hop) => hop.item === block), `committed ${block}`, { symbol: index ? "x" : "star", size: 13, color: themed(index ? "alarm" : "ink") }));
    const yaxis = namedAxis("", ids.map((id) => scene.nodes[id][0]), { range: [ids.length - 0.5, -0.5], showgrid: true });
    return { traces: [...messages, ...stars], layout: { xaxis: axis("Time", "s"), yaxis, showlegend: true }, table: () => stepTable(scene, chosen) };
  });
}

// Their locations if all have one; else a ring or, for many, a sunflower.
function placesOf(scene) {
  const nodes = Object.entries(scene.nodes);
  const isMap = nodes.every(([, node]) => node[1]) && new Set(nodes.map(([, node]) => `${node[1]}`)).size > 1;
  const place = ([, node], at) => {
    if (isMap) return node[1];
    const [radius, angle] = nodes.length <= 60 ? [1, (2 * Math.PI * at) / nodes.length] : [Math.sqrt((at + 0.5) / nodes.length), at * 2.39996];
    return [radius * Math.sin(angle), radius * Math.cos(angle)];
  };
  return { isMap, places: new Map(nodes.map((node, at) => [Number(node[0]), place(node, at)])) };
}

// The picture at `now`: each node in the colour of the last thing it got, and what is under way.
function replayTraces(scene, places, hops, done, now) {
  const kinds = [...new Set(hops.map((hop) => hop.kind))];
  // Leios's kinds have the colours of its other charts.
  const order = kinds.every((kind) => Object.hasOwn(KIND_NAMES, kind)) ? Object.keys(KIND_NAMES) : kinds;
  const latest = new Map(hops.slice(0, done).map((hop) => [hop.node, hop]));
  const front = hops[Math.max(0, done - 1)];
  const [ids, isFew] = [[...places.keys()], places.size <= 24];
  const flying = hops.slice(done).filter((hop) => hop.from !== null && hop.start <= now);
  const under = kinds.flatMap((kind) => {
    const index = order.indexOf(kind);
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
  const isLit = (hop) => hop && (kinds.length > 1 || hop.item === front.item);
  const color = ids.map((id) => (isLit(latest.get(id)) ? colour(order.indexOf(latest.get(id).kind)) : themed("line")));
  const [x, y] = [0, 1].map((side) => ids.map((id) => places.get(id)[side]));
  const marker = { color, size: isFew ? 18 : places.size > 300 ? 6 : 10, line: { color: themed("soft"), width: 0.7 } };
  const labels = { text: ids.map((id) => plain(scene.nodes[id][0])), textposition: y.map((up) => (up < -0.01 ? "bottom center" : "top center")), cliponaxis: false };
  return [...under, { type: "scatter", mode: isFew ? "markers+text" : "markers", x, y, marker, ...labels, hoverinfo: "text", showlegend: false }];
}

function replayChart(parent, { scene }) {
  const all = hopsOf(scene.replay);
  if (!all.length) return parent.append(el("p", { className: "soft" }, "Nothing was made or received in the window of the replay."));
  const { isMap, places } = placesOf(scene);
  // `position` counts steps. Between two of them, time passes evenly.
  let [hops, position, timer] = [all, 0, null];
  const go = (to) => {
    position = Math.min(Math.max(0, to), hops.length - 1);
    return shown.draw();
  };
  const pause = () => {
    timer = clearTimeout(timer);
    play.textContent = "Play";
  };
  const tick = () => {
    const stride = Math.min(Math.max(hops.length / FRAMES_OF_A_PLAY, 0.1), Math.max(0.5, places.size / 25));
    go(position + stride * speed.get());
    if (position < hops.length - 1) timer = setTimeout(tick, FRAME_MS);
    else pause();
  };
  const play = button("Play", () => {
    if (timer) return pause();
    play.textContent = "Pause";
    position = position < hops.length - 1 ? position : 0;
    tick();
  });
  const narrow = () => {
    const [from, to] = ends.map((end) => end.valueAsNumber);
    const inside = all.filter((hop) => !(hop.time < from) && !(hop.time > to));
    ends.forEach((end) => end.setCustomValidity(inside.length ? "" : "The recorded steps have none in this window."));
    if (!inside.length) return ends[0].reportValidity();
    hops = inside;
    return go(0);
  };
  const ends = [Math.floor(all[0].time), Math.ceil(all.at(-1).time)].map((value) => el("input", { type: "number", step: "any", value, onchange: narrow }));
  const seek = el("input", { type: "range", min: 0, step: "any", ariaLabel: "Seek", oninput: () => go(seek.valueAsNumber) });
  const step = (text, to) => button(text, () => (pause(), go(to())));
  const speed = menu("Speed", [["¼×", 0.25], ["1×", 1], ["4×", 4], ["16×", 16]], 1);
  const status = el("output");
  const controls = [play, step("Back", () => Math.ceil(position) - 1), step("Step", () => Math.floor(position) + 1), speed, seek, el("label", {}, "From (s) ", ends[0]), el("label", {}, "To (s) ", ends[1]), status];
  const cut = scene.replay_is_cut ? `, where its limit of ${number(all.length)} steps ends it` : "";
  const note = `Run ${scene.run}, from ${span(all[0].time)} to ${span(all.at(-1).time)}${cut}. A node has the colour of what it last got. For another stretch, run: chainsim report DIR --replay FROM..TO`;
  const shown = chart(parent, { id: "replay", title: isMap ? "On the map" : "On the network", note, wide: true, height: isNarrow() ? 400 : 500, controls }, () => {
    const [hop, next] = [Math.floor, Math.ceil].map((round) => hops[round(position)]);
    const now = hop.time + (next.time - hop.time) * (position % 1);
    Object.assign(seek, { max: hops.length - 1, value: position });
    status.value = `Step ${number(Math.floor(position) + 1)} of ${number(hops.length)}, at ${stepText(scene, hop)}`;
    const [xaxis, yaxis] = [0, 1].map((side) => {
      const [low, high] = extent([...places.values()].map((place) => place[side]));
      const room = (high - low) * (isMap ? 0.04 : 0.12) || 1;
      const look = isMap ? axis(["Longitude, or x", "Latitude, or y"][side], "°", { zeroline: false }) : { visible: false };
      return { ...look, range: [low - room, high + room], ...(side === 1 && !isMap && { scaleanchor: "x" }) };
    });
    const layout = { xaxis, yaxis, showlegend: true, uirevision: 1 };
    return { traces: replayTraces(scene, places, hops, Math.floor(position) + 1, now), layout, table: () => stepTable(scene, hops) };
  });
}
