// Which charts a run of each family gets. A chart with nothing to show is left out.

/** @param {string[]} metrics */
function seriesCharts(run, metrics) {
  return metrics.map((metric) => seriesChart(run, metric));
}

function waitingChart(run) {
  return seriesChart(run, "waiting_txs", { note: "Those made, less those confirmed or dropped" });
}

/** @returns {Section} */
function marketSection(run) {
  return { title: "The fee market", charts: seriesCharts(run, ["base_fee_gwei", "block_fullness"]) };
}

/** @returns {Section[]} */
function forkingSections(run) {
  const difficulty = hasSeries(run, "final_hash_rate_hs") ? ["final_difficulty", "final_hash_rate_hs"] : [];
  const note = "The share of all arrivals of a block at a node that took at most this long.";
  const propagation = delayChart(run, { block: "Block" }, { id: "propagation", title: "Propagation", share: "Nodes reached", note });
  return [
    { title: "The attack", charts: [policyChart(run), predictionChart(run), ...seriesCharts(run, ["double_spend_rate", "attacker_share"])] },
    { title: "The chain", charts: [...intervalCharts(run), ...seriesCharts(run, ["block_time_s", ...difficulty, "stale_rate"]), treeChart(run)] },
    { title: "Rewards and propagation", charts: [rewardChart(run), propagation, nodeChart(run, "income_sd")] },
    { title: "Transactions", charts: [...seriesCharts(run, ["throughput_tps", "latency_s", "fees"]), waitingChart(run)] },
    marketSection(run),
  ];
}

/** @returns {Section[]} */
function votingSections(run) {
  const charts = [...seriesCharts(run, ["throughput_tps", "latency_s", "block_time_s", "round_changes"]), waitingChart(run), nodeChart(run, "main_share", "Proposer shares")];
  return [{ title: "Over time", charts }, marketSection(run), { title: "One height", charts: [sequenceChart(run)] }];
}

/** @returns {Section[]} */
function dagSections(run) {
  const charts = [...seriesCharts(run, ["throughput_tps", "latency_s", "round_time_s", "round_timeouts"]), waitingChart(run), nodeChart(run, "main_share", "Leader shares")];
  return [{ title: "The DAG", charts: [dagChart(run)] }, { title: "Over time", charts }, marketSection(run)];
}

/** @returns {Section[]} */
function gasperSections(run) {
  const epochs = { id: "finality", title: "Justification and finality", note: "The latest epochs that a live honest node holds", yaxis: axis("Epoch"), names: ["Justified", "Finalised"] };
  const note = "When other nodes had a block and its blob data. Votes are due at the dashed line.";
  const arrivals = { id: "arrivals", title: "Arrivals against the attestation deadline", share: "Nodes reached", since: "Time into the slot", note };
  const balances = run.summary.metrics.leak_epochs?.mean ? [seriesChart(run, "validator_balance_eth"), nodeChart(run, "validator_balance_eth")] : [];
  return [
    marketSection(run),
    { title: "Finality", charts: [seriesChart(run, ["justified_epoch", "finalised_epoch"], epochs), seriesChart(run, "finality_lag_max_epochs"), ...balances] },
    { title: "Blocks", charts: [delayChart(run, { block: "Block" }, arrivals), ...seriesCharts(run, ["missed_slot_rate", "attacker_share"]), treeChart(run)] },
    { title: "Transactions", charts: [...seriesCharts(run, ["throughput_tps", "latency_s"]), waitingChart(run)] },
  ];
}

/** @returns {Section[]} */
function leiosSections(run) {
  const waits = { id: "waits", title: "Time to an EB and to the ledger", share: "Transactions", note: "Among the transactions that got that far." };
  const charts = [diffusionChart(run), delayChart(run, { tx_to_eb: "To an EB", tx_to_ledger: "To the ledger" }, waits), fateChart(run), waitingChart(run), treeChart(run)];
  return [{ title: "Diffusion and the ledger", charts }, { title: "Load", charts: loadCharts(run) }];
}

/** For a protocol of the user's. @param {FigureName[]} main @returns {Section[]} */
function commonSections(run, main) {
  const delays = Object.fromEntries(Object.keys(run.delays).map((delay) => [delay, titleOf(delay)]));
  const charts = [...seriesCharts(run, distinct(main.map(({ metric }) => metric))), delayChart(run, delays, { id: "delays", title: "Delays", share: "Share" })];
  return [{ title: "Over time", charts }];
}

const FAMILY_SECTIONS = { bft: votingSections, dag: dagSections, gasper: gasperSections, leios: leiosSections, pow: forkingSections };
