// The tree of blocks, around its forks.

/** Gives each block a lane: 0 on the main chain, and for a branch the first that is free all along. */
function layOut(rows) {
  const blocks = rows.map(([name, parent, maker, height, time, isMain, difficulty, fork]) => ({ name, parent, maker, height, time, isMain, difficulty, fork }));
  const byName = new Map(blocks.map((block) => [block.name, block]));
  const branches = [];
  for (const block of blocks) {
    block.before = byName.get(block.parent);
    if (block.isMain) continue;
    // The page may lack the middle of a long fork.
    const continued = block.before ? block.before.branch?.at(-1) === block.before && block.before.branch : branches.findLast((branch) => branch[0].fork === block.fork);
    block.branch = continued || branches[branches.push([]) - 1];
    block.branch.push(block);
  }
  const busyUntil = [];
  branches.sort((one, other) => one[0].height - other[0].height);
  for (const branch of branches) {
    const free = busyUntil.findIndex((height) => height < branch[0].height);
    const lane = free < 0 ? busyUntil.length : free;
    busyUntil[lane] = branch.at(-1).height;
    branch.forEach((block) => (block.lane = lane + 1));
  }
  return { blocks, branches, lanes: busyUntil.length };
}

function treeTraces(blocks) {
  const lane = (block) => block.lane ?? 0;
  const describe = ({ name, maker, height, time, difficulty }) =>
    [`Block ${name}`, `by ${maker}`, `height ${number(height)}, at ${number(time, 7)} s`, ...(difficulty ? [`difficulty ${number(difficulty, 7)}`] : [])].map(plain).join("<br>");
  const dots = (some, name, marker) =>
    ({ type: "scatter", mode: "markers", name, x: some.map((block) => block.height), y: some.map(lane), marker, text: some.map(describe), hoverinfo: "text" });
  const links = (some, color) => {
    const ends = (place) => some.filter((block) => block.before).flatMap((block) => [place(block.before), place(block), null]);
    return { type: "scatter", mode: "lines", x: ends((block) => block.height), y: ends(lane), line: { color, width: 1.5 }, hoverinfo: "skip", showlegend: false };
  };
  const [main, stale] = [true, false].map((isMain) => blocks.filter((block) => block.isMain === isMain));
  const retargets = blocks.filter((block) => block.before && block.difficulty !== block.before.difficulty);
  const ring = { symbol: "circle-open", size: 22, color: colour(2), line: { width: 2 } };
  return [
    links(main, colour(0)),
    links(stale, colour(1)),
    dots(main, "Main chain", { symbol: "square", size: 10, color: colour(0) }),
    dots(stale, "Stale", { symbol: "diamond", size: 10, color: colour(1) }),
    ...(retargets.length && retargets.length < blocks.length / 4 ? [dots(retargets, "New difficulty", ring)] : []),
  ];
}

/** @returns {Chart | null} */
function treeChart(run) {
  const { blocks: rows, total } = run.blocks?.tree ?? { blocks: [] };
  if (!rows.length) return null;
  const { blocks, branches, lanes } = layOut(rows);
  const depth = (branch) => branch.at(-1).height - branch[0].height + 1;
  const longest = branches.reduce((best, branch, at) => (depth(branch) > depth(branches[best]) ? at : best), 0);
  /** The heights that the reader has moved to. @type {Control} */
  const view = { key: "tree.view", label: "View", first: "", kind: "view" };
  const chosen = (get) => branches[Number(get(fork))];
  const status = (get) => {
    const branch = chosen(get);
    return branch ? `Fork ${Number(get(fork)) + 1} of ${branches.length}: ${counted(depth(branch), "stale block")} from height ${number(branch[0].height)}` : "There is no fork.";
  };
  /** @type {Control} */
  const fork = { key: "tree.fork", label: "fork", first: `${longest}`, kind: "stepper", count: () => branches.length, status, resets: [view] };
  const make = (get) => {
    const branch = chosen(get);
    const [first, last] = branch ? [branch[0].height - 1, branch.at(-1).height + 1] : [blocks[0].height, blocks[0].height];
    const room = Math.max(2, ((LOOK.isNarrow ? 14 : 40) - (last - first)) / 2);
    const start = Math.max(0, first - room);
    const range = get(view) ? get(view).split("..").map(Number) : [start, start + last - first + 2 * room];
    // To draw all would be slow.
    const near = blocks.filter(({ height }) => Math.abs(2 * height - range[0] - range[1]) < 4 * (range[1] - range[0]));
    const part = rows.length < total ? ` The page has the ${number(rows.length)} of ${number(total)} blocks that are nearest to the start and to the longest forks.` : "";
    const layout = {
      xaxis: axis("Height", "blocks", { range, tickformat: ",d", showgrid: false, zeroline: false }),
      yaxis: { visible: false, range: [-0.8, Math.max(1, lanes) + 0.8], fixedrange: true },
      dragmode: "pan",
      showlegend: true,
    };
    const table = () => [["block", "parent", "maker", "height", "time_s", "main", "difficulty"], ...rows.map((row) => row.slice(0, 7))];
    return { title: "The block tree", subject: `Run ${run.blocks.run}`, note: `Drag to pan, and zoom with the buttons.${part}`, traces: treeTraces(near), layout, table };
  };
  return { id: "tree", isWide: true, height: 260, controls: [fork, view], make };
}
