// Who is down and what is cut, at a moment of the replay.

const LINKS_DRAWN = 400;

/** A fault is [seconds, kind, nodes, other nodes]. For a partition, `nodes` is each node's side. */
function faultText(scene, [, kind, nodes, others]) {
  const some = (ids) => (ids.length > 4 || ids.some((id) => !scene.nodes[id]) ? counted(ids.length, "node") : listed(ids.map((id) => nodeName(scene, id))));
  if (kind === "crash" || kind === "recover") return `${kind} ${some(nodes)}`;
  if (kind === "partition") return `partition into ${distinct(nodes).length} sides`;
  return kind === "heal" ? "heal all links" : `${kind} from ${some(nodes)} to ${some(others)}`;
}

/** What the faults have left in force. */
function faultState(faults) {
  const state = { down: new Set(), sides: null, links: [] };
  for (const [, kind, nodes, others] of faults) {
    if (kind === "crash") nodes.forEach((id) => state.down.add(id));
    else if (kind === "recover") nodes.forEach((id) => state.down.delete(id));
    else if (kind === "partition") state.sides = nodes;
    else if (kind === "heal") Object.assign(state, { sides: null, links: [] });
    else state.links.push({ kind, from: new Set(nodes), to: new Set(others) });
  }
  return state;
}

/** The pairs that are cut, delayed or lossy, as far as they can be drawn. */
function faultyLinks({ links }, ids) {
  const found = [];
  for (const from of links.length ? ids : []) {
    for (const to of ids) {
      const kind = links.findLast((link) => link.from.has(from) && link.to.has(to))?.kind;
      if (from !== to && kind && kind !== "restore") found.push({ from, to, kind });
    }
    if (found.length > LINKS_DRAWN) break;
  }
  return found;
}

function faultTraces(state, places) {
  const [ids, { alarm, ink }] = [[...places.keys()], LOOK.theme];
  const at = (some) => ({ type: "scatter", mode: "markers", hoverinfo: "skip", x: some.map((id) => places.get(id)[0]), y: some.map((id) => places.get(id)[1]) });
  const size = places.size <= 24 ? 30 : 13;
  const sides = distinct(ids.map((id) => state.sides?.[id])).filter((side) => side !== undefined).map((side, index) =>
    ({ ...at(ids.filter((id) => state.sides[id] === side)), name: `Side ${index + 1}`, marker: { symbol: `${SYMBOLS[(index + 1) % SYMBOLS.length]}-open`, size, color: index ? alarm : ink } }));
  const links = faultyLinks(state, ids);
  const lines = Object.entries({ cut: "Cut", drop: "Lossy", delay: "Delayed" }).map(([kind, name], index) => {
    const [x, y] = [0, 1].map((side) => segments(links.filter((link) => link.kind === kind), (link) => places.get(link.from)[side], (link) => places.get(link.to)[side]));
    return { type: "scatter", mode: "lines", name, x, y, line: { color: alarm, width: 1, dash: DASHES[index + 1] }, opacity: 0.6, hoverinfo: "skip" };
  });
  const down = { ...at(ids.filter((id) => state.down.has(id))), name: "Down", marker: { symbol: "x-thin-open", size: size * 0.7, color: alarm, line: { width: 3 } } };
  return [...lines, ...sides, down].filter((trace) => trace.x.length);
}
