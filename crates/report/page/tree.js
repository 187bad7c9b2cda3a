// The blocks: their intervals, and their tree.

function intervalCharts(parent, run) {
  const { histogram, intervals } = run.blocks ?? {};
  const total = histogram?.counts.reduce((sum, count) => sum + count, histogram.longer);
  if (!total) return;
  const { width, counts, longer } = histogram;
  const mean = histogram.total_s / total;
  const beyond = longer ? ` ${number(longer)} lie beyond the last bar.` : "";
  const note = `${number(total)} intervals of the main chain in all runs, with a mean of ${number(mean)} s.${beyond}`;
  chart(parent, { id: "histogram", title: "Intervals between blocks", note }, () => {
    const x = counts.map((_, bin) => (bin + 0.5) * width);
    const expected = counts.map((_, bin) => total * (Math.exp((-bin * width) / mean) - Math.exp((-(bin + 1) * width) / mean)));
    const bars = { type: "bar", name: "Simulated", x, y: counts, marker: { color: colour(0) }, meta: { name: "Simulated" } };
    const layout = { xaxis: axis("Interval", "s", { range: [0, Math.min(counts.length * width, mean * 7)] }), yaxis: axis("Blocks", "count"), bargap: 0.08 };
    return { traces: [bars, ...curve("Exponential with that mean", 1, { x, y: expected })], layout };
  });
  const thinned = intervals.length < intervals.at(-1)?.[0] ? ", thinned to the shortest and longest of each stretch" : "";
  chart(parent, { id: "intervals", title: "Each interval", note: `Run ${run.scene.run}${thinned}.` }, () => {
    const points = { x: intervals.map((point) => point[0]), y: intervals.map((point) => point[1]) };
    const stems = { type: "scatter", mode: "lines", line: { color: colour(0), width: 1 }, meta: { name: "Interval" } };
    return { traces: [{ ...stems, ...points }], layout: { xaxis: axis("Height", "blocks"), yaxis: axis("Interval", "s", { rangemode: "tozero" }) } };
  });
}

// Gives each block a lane: 0 on the main chain, and for a branch the first that is free all along.
function layOut(rows) {
  const blocks = rows.map(([name, parent, maker, height, time, isMain, difficulty]) => ({ name, parent, maker, height, time, isMain, difficulty }));
  const byName = new Map(blocks.map((block) => [block.name, block]));
  const branches = [];
  for (const block of blocks) {
    block.before = byName.get(block.parent);
    if (block.isMain) continue;
    const continued = block.before?.branch?.at(-1) === block.before ? block.before?.branch : undefined;
    block.branch = continued ?? branches[branches.push([]) - 1];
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

function treeChart(parent, run) {
  if (!run.blocks?.tree.blocks.length) return;
  const { blocks, branches, lanes } = layOut(run.blocks.tree.blocks);
  let fork = branches.reduce((longest, branch, at) => (branch.length > branches[longest].length ? at : longest), 0);
  // The range that the reader has moved to, if any. Only blocks near it are drawn, as all would be slow.
  let view = null;
  const follow = (change) => {
    if (!Object.keys(change).some((key) => key.startsWith("xaxis."))) return;
    view = change["xaxis.autorange"] ? null : [...shown.plot.layout.xaxis.range];
    shown.draw();
  };
  const jump = (by) => {
    view = null;
    fork = (fork + by + branches.length) % branches.length;
    shown.draw();
  };
  const [back, on, status] = [button("Previous fork", () => jump(-1)), button("Next fork", () => jump(1)), el("span", { role: "status" })];
  back.disabled = on.disabled = !branches.length;
  const part = blocks.length < run.blocks.tree.total ? ` It has the ${number(blocks.length)} of ${number(run.blocks.tree.total)} blocks that are nearest to the start and to the largest forks.` : "";
  const note = `Run ${run.scene.run}. Drag to pan, and zoom with the buttons.${part}`;
  const frame = { id: "tree", title: "The block tree", note, wide: true, height: 260, controls: [back, on, status], config: { displayModeBar: true }, onrelayout: follow };
  const shown = chart(parent, frame, () => {
    const branch = branches[fork];
    const [first, last] = branch ? [branch[0].height - 1, branch.at(-1).height + 1] : [blocks[0].height, blocks[0].height];
    const room = Math.max(2, ((isNarrow() ? 14 : 40) - (last - first)) / 2);
    const start = Math.max(0, first - room);
    status.textContent = branch ? `Fork ${fork + 1} of ${branches.length}: ${counted(branch.length, "stale block")} from height ${number(branch[0].height)}` : "There is no fork.";
    const range = view ?? [start, start + last - first + 2 * room];
    const near = blocks.filter(({ height }) => Math.abs(2 * height - range[0] - range[1]) < 4 * (range[1] - range[0]));
    const layout = {
      xaxis: axis("Height", "blocks", { range: [...range], tickformat: ",d", showgrid: false, zeroline: false }),
      yaxis: { visible: false, showline: false, range: [-0.8, Math.max(1, lanes) + 0.8], fixedrange: true },
      legend: { orientation: "h", x: 0, y: -0.3, yanchor: "top" },
      dragmode: "pan",
      showlegend: true,
    };
    return { traces: treeTraces(near), layout, table: () => [["block", "parent", "maker", "height", "time_s", "main", "difficulty"], ...run.blocks.tree.blocks] };
  });
}
