// Some rounds of a DAG, with its committed and its skipped leaders.

/** Each verdict's words, symbol and colour. @type {[string, string, string, number][]} */
const VERDICTS = [
  ["direct-commit", "Committed directly", "star", 2],
  ["indirect-commit", "Committed by an anchor", "star-open", 2],
  ["direct-skip", "Skipped directly", "x", 1],
  ["indirect-skip", "Skipped by an anchor", "x-open", 1],
];

/** @returns {Chart | null} */
function dagChart({ scene }) {
  const cells = scene.dag.map(([round, node, parents, verdict]) => ({ round, node, parents, verdict }));
  if (!cells.length) return null;
  const ids = distinct(cells.map((cell) => cell.node)).sort((one, other) => one - other);
  const rows = new Map(ids.map((id, row) => [id, row]));
  const name = (id) => nodeName(scene, id);
  const [first, last] = extent(cells.map((cell) => cell.round));
  const leaders = new Set(cells.filter((cell) => cell.verdict).map((cell) => `${cell.round} ${cell.node}`));
  const edges = cells.flatMap(({ round, node, parents }) =>
    (round > first && parents ? parents : []).filter((to) => rows.has(to)).map((to) => ({ round, node, to, isVote: leaders.has(`${round - 1} ${to}`) })));
  const hasAll = edges.some((edge) => !edge.isVote);
  const note = `A dot is a block, and a line runs to ${hasAll ? "each parent in the round before; dark ones cite a leader" : "each leader that it cites"}. For other rounds, run: chainsim report DIR --replay FROM..TO`;
  const height = Math.min(900, 170 + 24 * ids.length);
  const make = () => {
    const lines = (isVote) => {
      const some = edges.filter((edge) => edge.isVote === isVote);
      const x = segments(some, (edge) => edge.round, (edge) => edge.round - 1);
      const y = segments(some, (edge) => rows.get(edge.node), (edge) => rows.get(edge.to));
      return { type: "scatter", mode: "lines", x, y, line: { color: isVote ? LOOK.theme.soft : LOOK.theme.line, width: 0.7 }, opacity: isVote ? 0.5 : 1, hoverinfo: "skip", showlegend: false };
    };
    const dots = (some, label, marker) => {
      const text = some.map((cell) => plain(`Round ${cell.round}, ${name(cell.node)}: ${cell.parents ? label : `no block; ${label}`}`));
      return { type: "scatter", mode: "markers", name: label, x: some.map((cell) => cell.round), y: some.map((cell) => rows.get(cell.node)), marker, text, hoverinfo: "text" };
    };
    const blocks = dots(cells.filter((cell) => cell.parents), "Block", { color: colour(0), size: ids.length > 40 ? 3 : 7 });
    const slots = VERDICTS.map(([verdict, label, symbol, index]) =>
      dots(cells.filter((cell) => cell.verdict === verdict), label, { symbol, color: colour(index), size: 15 }));
    const yaxis = ids.length <= 32 ? namedAxis("", ids.map(name)) : axis("Node", "");
    const layout = { xaxis: axis("Round", "", { showgrid: false }), yaxis: { ...yaxis, range: [ids.length - 0.4, -0.6] }, showlegend: true };
    const table = () => [["round", "node", "has_block", "verdict"], ...cells.map((cell) => [cell.round, name(cell.node), Boolean(cell.parents), cell.verdict])];
    const traces = [lines(false), lines(true), blocks, ...slots.filter((trace) => trace.x.length)];
    return { title: `Rounds ${number(first)} to ${number(last)} of the DAG`, subject: `Run ${scene.run}`, note, traces, layout, table };
  };
  return { id: "dag", isWide: true, height, make };
}
