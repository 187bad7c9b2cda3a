// Figures by node.

const BARS_SHOWN = 24;

/** @returns {[string, Record<string, Estimate>][]} */
function nodesWith(run, metric) {
  return Object.entries(run.summary.nodes).filter(([, figures]) => Number.isFinite(figures[metric]?.mean));
}

function sampleNote(run) {
  const kept = Object.keys(run.summary.nodes).length;
  return kept < run.node_count ? `The page has ${number(kept)} of the ${number(run.node_count)} nodes; nodes.csv has all.` : "";
}

/** @returns {Chart | null} */
function rewardChart(run) {
  const nodes = nodesWith(run, "hash_share").filter(([, figures]) => Number.isFinite(figures.reward_share?.mean));
  const make = () => {
    const [x, labels] = [nodes.map(([, figures]) => figures.hash_share.mean), nodes.map(([name]) => name)];
    const dots = whiskered("Nodes", nodes.map(([, figures]) => figures.reward_share));
    const top = extent([...x, ...dots.y, ...dots.meta.high])[1] * 1.1;
    const fair = { type: "scatter", mode: "lines", x: [0, top], y: [0, top], hoverinfo: "skip", line: { color: LOOK.theme.soft, dash: "dot", width: 1 } };
    const marker = { color: colour(0), size: nodes.length > 100 ? 5 : 9, opacity: 0.85 };
    return {
      title: "Reward share against hash share",
      note: `A node above the line earns more than its share of the hash power or stake. ${sampleNote(run)}`,
      traces: [fair, { type: "scatter", mode: "markers", x, ...dots, marker, meta: { ...dots.meta, labels } }],
      layout: { xaxis: axis("Hash share", "%", { range: [0, top] }), yaxis: axis("Reward share", "%", { range: [0, top] }), showlegend: false },
      table: () => [["node", "hash_share", "reward_share", "ci95_low", "ci95_high"], ...labels.map((name, at) => [name, x[at], dots.y[at], dots.meta.low[at], dots.meta.high[at]])],
    };
  };
  return nodes.length ? { id: "rewards", make } : null;
}

/** Bars with names for a few nodes; for many, a curve from the highest to the lowest. @returns {Picture} */
function byNode(run, metric, title = `${titleOf(metric)} by node`) {
  const nodes = nodesWith(run, metric);
  const isMany = nodes.length > BARS_SHOWN;
  if (isMany) nodes.sort(([, one], [, other]) => other[metric].mean - one[metric].mean);
  const names = nodes.map(([name]) => name);
  const values = whiskered(titleOf(metric), nodes.map(([, figures]) => figures[metric]));
  const look = isMany ? { type: "scatter", mode: "lines", line: lineStyle(0).line, error_y: { visible: false } } : barStyle(0);
  const xaxis = isMany ? axis("Node", "", { names, remark: "from the highest" }) : namedAxis("Node", names);
  const layout = { xaxis, yaxis: figureAxis(metric, { rangemode: "tozero" }), showlegend: false };
  return { title, note: `${definitionOf(metric)}. ${sampleNote(run)}`, traces: [{ x: names.map((_, at) => at), ...values, ...look }], layout };
}

/** @returns {Chart | null} */
function nodeChart(run, metric, title = undefined) {
  return nodesWith(run, metric).length ? { id: `node-${metric}`, logs: "y", make: () => byNode(run, metric, title) } : null;
}

/** @returns {Chart | null} */
function anyNodeChart(run, first) {
  const metrics = Object.keys(Object.values(run.summary.nodes)[0] ?? {}).filter((metric) => nodesWith(run, metric).length);
  const choice = menu("any-node-figure.figure", "Figure", figureOptions(metrics), first);
  return metrics.length ? { id: "any-node-figure", isWide: true, logs: "y", controls: [choice], make: (get) => byNode(run, get(choice)) } : null;
}
