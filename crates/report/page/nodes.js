// Figures by node.

const BARS_SHOWN = 24;

function nodesWith(run, figure) {
  return Object.entries(run.summary.nodes).filter(([, figures]) => Number.isFinite(figures[figure]?.mean));
}

function rewardChart(parent, run) {
  const nodes = nodesWith(run, "hash_share").filter(([, figures]) => Number.isFinite(figures.reward_share?.mean));
  if (!nodes.length) return;
  const note = "A node above the line earns more than its share of the hash power or stake.";
  chart(parent, { id: "rewards", title: "Reward share against hash share", note }, () => {
    const x = nodes.map(([, figures]) => figures.hash_share.mean);
    const dots = { type: "scatter", mode: "markers", x, ...whiskered("Nodes", nodes.map(([, figures]) => figures.reward_share)) };
    const top = extent([...x, ...dots.y, ...dots.meta.high])[1] * 1.1;
    const fair = { type: "scatter", mode: "lines", x: [0, top], y: [0, top], hoverinfo: "skip", line: { color: themed("soft"), dash: "dot", width: 1 } };
    const hover = { text: nodes.map(([name]) => plain(name)), hovertemplate: "%{text}<br>hash %{x:.2%}, reward %{y:.2%}<extra></extra>" };
    const layout = { xaxis: axis("Hash share", "%", { range: [0, top] }), yaxis: axis("Reward share", "%", { range: [0, top] }), showlegend: false };
    const table = () => [["node", "hash_share", "reward_share", "ci95_low", "ci95_high"], ...nodes.map(([name], at) => [name, x[at], dots.y[at], dots.meta.low[at], dots.meta.high[at]])];
    return { traces: [fair, { ...dots, ...hover, marker: { color: colour(0), size: nodes.length > 100 ? 5 : 9, opacity: 0.85 } }], layout, table };
  });
}

// Bars with names for a few nodes; for many, a curve from the highest to the lowest.
function byNode(run, figure, title = titleOf(figure)) {
  const nodes = nodesWith(run, figure);
  const isMany = nodes.length > BARS_SHOWN;
  if (isMany) nodes.sort(([, one], [, other]) => other[figure].mean - one[figure].mean);
  const names = nodes.map(([name]) => name);
  const values = whiskered(title, nodes.map(([, figures]) => figures[figure]));
  const hover = { hovertext: names.map(plain), hovertemplate: "%{hovertext}: %{y}<extra></extra>" };
  const look = isMany
    ? { type: "scatter", mode: "lines", fill: "tozeroy", fillcolor: `${colour(0)}30`, line: { color: colour(0) }, error_y: { visible: false } }
    : { type: "bar", marker: { color: colour(0) } };
  const xaxis = { ...(isMany ? axis("Nodes, from the highest", "rank") : namedAxis("Node", names)), names };
  const layout = { xaxis, yaxis: axis(title, unitOf(figure), { rangemode: extent(values.y)[0] < 0 ? "tozero" : "nonnegative" }), showlegend: false };
  return { traces: [{ x: names.map((_, at) => at), ...values, ...hover, ...look }], layout };
}

function nodeChart(parent, run, figure, title, yTitle, note) {
  if (nodesWith(run, figure).length) chart(parent, { id: `node-${figure}`, title, note }, () => byNode(run, figure, yTitle));
}

function anyNodeChart(parent, run, first) {
  const figures = Object.keys(Object.values(run.summary.nodes)[0] ?? {}).filter((figure) => nodesWith(run, figure).length);
  if (!figures.length) return;
  const choice = menu("Figure", figures.map((figure) => [figure, figure]), first, () => shown.draw());
  const shown = chart(parent, { id: "any-node-figure", title: "Any figure by node", wide: true, controls: [choice] }, () => byNode(run, choice.get()));
}
