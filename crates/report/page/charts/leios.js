// The charts that only Praos and Leios have.

/** @returns {Chart | null} */
function fateChart({ summary: { metrics } }) {
  const fates = { leios_txs: "Ledger, by EB", praos_txs: "Ledger, in RB", pending_txs: "Pending" };
  const make = () => {
    const bars = whiskered("Transactions", Object.keys(fates).map((metric) => metrics[metric]));
    const names = Object.values(fates);
    const ticktext = names.map((name, at) => `${name.replace(", ", ",<br>")}<br>${quantity(bars.y[at] / metrics.tx_generated.mean, "%", 3)}`);
    return {
      title: "Where transactions end up",
      note: `Of ${number(metrics.tx_generated.mean)} made, ${number(metrics.tx_in_eb?.mean)} reached an EB.`,
      traces: [{ ...barStyle(0), x: [0, 1, 2], ...bars }],
      layout: { xaxis: namedAxis("At the end", names, { ticktext, tickangle: 0 }), yaxis: axis("Transactions", "", { rangemode: "nonnegative" }) },
    };
  };
  return metrics.tx_generated?.mean ? { id: "fates", make } : null;
}

/** An EB meets its deadline only once it is validated. */
function diffusionChart(run) {
  const { eb_certified: certified, eb_generated: made } = run.summary.metrics;
  const share = made?.mean ? ` ${quantity(certified.mean / made.mean, "%", 3)} of the EBs were certified.` : "";
  const names = { ...KIND_NAMES, eb: "EB arrived", eb_validated: "EB validated" };
  const note = `Among the nodes that got that far. Dashed lines are deadlines.${share}`;
  return delayChart(run, names, { id: "diffusion", title: "Diffusion against deadlines", share: "Nodes reached", note });
}

function loadCharts(run) {
  const perNode = (factor) => (point) => factor / point[2] / run.node_count;
  const [kinds, names] = [Object.keys(KIND_NAMES), Object.values(KIND_NAMES)];
  const links = { id: "link-load", title: "Link load over time", note: "What a node sends on average, by kind", yaxis: axis("Sent per node", "Mb/s"), factor: perNode(8e-6), names };
  const note = "A node's busy cores on average: validating each kind, and in all";
  const cpus = { id: "cpu-load", title: "CPU load over time", note, yaxis: axis("Busy per node", "cores"), factor: perNode(1), names: [...names, "All"] };
  return [
    seriesChart(run, kinds.map((kind) => `${kind}_sent_bytes`), links),
    seriesChart(run, [...kinds.map((kind) => `cpu_validate_${kind}_s`), "cpu_s"], cpus),
    nodeChart(run, "link_utilisation", "Link load by node"),
    nodeChart(run, "cpu_utilisation", "CPU load by node"),
  ];
}
