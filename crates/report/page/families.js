// Which charts a run of each family gets. A chart with nothing to show is left out.

function transactionCharts(run, figures) {
  if (!figures.some((figure) => hasSeries(run, figure))) return;
  const parent = section("Transactions");
  figures.forEach((figure) => seriesChart(parent, run, figure));
  seriesChart(parent, run, "waiting_txs", "The size of the pool: those made, less those confirmed or dropped");
}

function forkingCharts(run) {
  const chain = section("The chain");
  intervalCharts(chain, run);
  seriesChart(chain, run, "block_time_s");
  if (hasSeries(run, "final_hash_rate_hs")) seriesChart(chain, run, "final_difficulty");
  seriesChart(chain, run, "final_hash_rate_hs", "Of all miners together");
  seriesChart(chain, run, "stale_rate");
  treeChart(chain, run);
  const nodes = section("Rewards and propagation");
  rewardChart(nodes, run);
  const note = "The share of all arrivals of a block at a node that took at most this long.";
  delayChart(nodes, run, { block: "Block" }, { id: "propagation", title: "Propagation", share: "Nodes reached", note });
  transactionCharts(run, ["throughput_tps", "latency_s", "fees"]);
}

function votingCharts(run) {
  const parent = section("Over time");
  ["throughput_tps", "latency_s"].forEach((figure) => seriesChart(parent, run, figure));
  seriesChart(parent, run, "block_time_s", "Mean gap between commits");
  seriesChart(parent, run, "round_changes");
  seriesChart(parent, run, "waiting_txs", "Those sent, less those confirmed");
  nodeChart(parent, run, "main_share", "Proposer shares", "Share of the blocks", "Each node's share of the blocks in the chain");
  sequenceChart(section("One height"), run);
}

function dagCharts(run) {
  dagChart(section("The DAG"), run);
  const parent = section("Over time");
  ["throughput_tps", "latency_s", "round_time_s", "round_timeouts"].forEach((figure) => seriesChart(parent, run, figure));
  seriesChart(parent, run, "waiting_txs", "Those sent, less those confirmed");
  nodeChart(parent, run, "main_share", "Leader shares", "Share of the leaders", "Each node's share of the committed leaders");
}

function fateChart(parent, { summary: { metrics } }) {
  if (!metrics.tx_generated?.mean) return;
  const fates = { leios_txs: "Ledger, by EB", praos_txs: "Ledger, in RB", pending_txs: "Pending" };
  const note = `Of ${number(metrics.tx_generated.mean)} made, ${number(metrics.tx_in_eb?.mean)} reached an EB.`;
  chart(parent, { id: "fates", title: "Where transactions end up", note }, () => {
    const bars = whiskered("Transactions", Object.keys(fates).map((figure) => metrics[figure]));
    const names = Object.values(fates);
    const ticktext = names.map((name, at) => `${name.replace(", ", ",<br>")}<br>${quantity("_share", bars.y[at] / metrics.tx_generated.mean, 3)}`);
    const layout = { xaxis: { ...namedAxis("At the end", names, { ticktext, tickangle: 0 }), names }, yaxis: axis("Transactions", "count", { rangemode: "nonnegative" }) };
    return { traces: [{ type: "bar", x: [0, 1, 2], ...bars, marker: { color: [0, 2, 1].map(colour) } }], layout };
  });
}

function loadCharts(run) {
  const parent = section("Load");
  const perNode = (factor) => (point) => factor / point[2] / run.node_count;
  const sent = Object.keys(KIND_NAMES).map((kind) => `${kind}_sent_bytes`);
  if (sent.some((figure) => hasSeries(run, figure))) {
    chart(parent, { id: "link-load", title: "Link load over time", note: "What a node sends on average, by kind" }, () =>
      overTime(run, sent, { yaxis: axis("Sent per node", "Mb/s"), scale: perNode(8e-6), names: Object.values(KIND_NAMES) }));
  }
  const tasks = { cpu_s: "All", ...Object.fromEntries(Object.entries(KIND_NAMES).map(([kind, name]) => [`cpu_validate_${kind}_s`, name])) };
  const figures = [...Object.keys(tasks).slice(1), "cpu_s"];
  if (hasSeries(run, "cpu_s")) {
    chart(parent, { id: "cpu-load", title: "CPU load over time", note: "A node's busy cores on average: in all, and validating each kind" }, () =>
      overTime(run, figures, { yaxis: axis("Busy per node", "cores"), scale: perNode(1), names: figures.map((figure) => tasks[figure]) }));
  }
  nodeChart(parent, run, "link_utilisation", "Link load by node", "Use of bandwidth", "Of each node's busiest link, over the run");
  nodeChart(parent, run, "cpu_utilisation", "CPU load by node", "Use of cores", "Over the run");
}

function leiosCharts(run) {
  const parent = section("Diffusion and the ledger");
  const note = "The share of first arrivals at a node that took at most this long. Dashed lines are deadlines.";
  delayChart(parent, run, KIND_NAMES, { id: "diffusion", title: "Diffusion against deadlines", share: "Nodes reached", note });
  const waits = { id: "waits", title: "Time to an EB and to the ledger", share: "Transactions", note: "Among the transactions that got that far" };
  delayChart(parent, run, { tx_to_eb: "To an EB", tx_to_ledger: "To the ledger" }, waits);
  fateChart(parent, run);
  seriesChart(parent, run, "waiting_txs", "Those made, less those confirmed on the main chain");
  treeChart(parent, run);
  loadCharts(run);
}

function commonCharts(run) {
  const parent = section("Over time");
  headlines(run.protocol, run.summary.metrics).forEach((figure) => seriesChart(parent, run, figure));
  const delays = Object.fromEntries(Object.keys(run.delays).map((delay) => [delay, delay]));
  delayChart(parent, run, delays, { id: "delays", title: "Delays", share: "Share" });
  sequenceChart(parent, run);
}

function runReport(run) {
  const hint = run.summary.runs > 1 ? "Ranges, bands and whiskers are 95\u00a0% intervals across runs." : "One run has no intervals; add --runs for them.";
  opening(subjectOf(run.protocol, run.scenario), `${aboutRun(run)}. ${hint}`, findingsOf(run));
  tiles(run);
  const families = new Map([["pow", forkingCharts], ["bft", votingCharts], ["dag", dagCharts], ["leios", leiosCharts]]);
  (families.get(run.protocol) ?? commonCharts)(run);
  if (families.has(run.protocol) || run.scene.replay.length) replayChart(section("Replay"), run);
  const more = section("Explore");
  anySeriesChart(more, run, run.protocol === "pow" ? "longest_gap_s" : "confirmed_txs");
  anyNodeChart(more, run, run.protocol === "leios" ? "sent_bytes" : "main_blocks");
  tables(run);
  repeatRun(run);
}
