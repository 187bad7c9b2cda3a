// What happened in a run, in plain sentences. Each rule says nothing if its figures are absent.

function hasTransactions(run) {
  return run.summary.metrics.confirmed_txs?.mean > 0 || run.summary.metrics.generated_txs?.mean > 0;
}

/** The share of the hash power or stake of the nodes that withhold blocks or equivocate. */
function attackersWeight({ settings, summary }) {
  const cheats = Object.entries(settings).filter(([path, value]) => /selfish|stubborn|optimal|ex-ante|equivocate/.test(`${path.split(".behaviour")[1]} ${value}`));
  const groups = distinct(cheats.flatMap(([path]) => path.match(/^nodes\.(.*?)\.behaviour/s)?.[1] ?? []));
  const members = Object.entries(summary.nodes).filter(([name]) => groups.includes(name) || groups.includes(name.replace(/-\d+$/, "")));
  return members.reduce((sum, [, figures]) => sum + (figures.hash_share ?? figures.stake_share)?.mean, 0);
}

/** @type {((mean: Record<string, number>, say: (metric: string) => string, run: any) => string | false)[]} */
const SENTENCES = [
  (mean) => mean.double_spend_rate > 0 && `One attempt at a double spend in ${number(1 / mean.double_spend_rate, 3)} succeeds.`,
  (mean, say) => mean.double_spend_rate === 0 && `None of ${say("double_spend_trials")} attempts at a double spend in a run succeeded.`,
  (mean, say, run) => {
    const weight = mean.attacker_share >= 0 && !("double_spend_rate" in mean) && Object.keys(run.summary.nodes).length === run.node_count && attackersWeight(run);
    return weight > 0 && `The attackers had ${quantity(weight, "%", 3)} of the ${run.protocol === "pow" ? "hash power" : "stake"}, and made ${say("attacker_share")} of the chain.`;
  },
  (mean, say) => mean.generated_txs > 0 && mean.latency_s >= 0 && `Users sent ${say("offered_tps")}, and ${say("throughput_tps")} were confirmed, after ${say("latency_s")} on average.`,
  (mean, say) => mean.eb_certified_share >= 0 && `${say("eb_certified_share")} of the endorser blocks (EBs) were certified.`,
  (mean, say) => mean.block_time_s > 0 && mean.stale_rate >= 0 && `The chain grew by a block every ${say("block_time_s")}, and ${say("stale_rate")} of all blocks were lost to forks.`,
  (mean, say) => mean.slots > 0 && mean.finality_s > 0 && `A block was final after ${say("finality_s")} on average.`,
  (mean, say) => mean.settling_time_s > 0 && `After the last change of hash power, the pace of blocks took ${say("settling_time_s")} to recover.`,
  (mean, say) => mean.round_changes > 0 && `The nodes gave up on a leader ${say("round_changes")} times in a mean run.`,
  (mean) => mean.safety_violations === 0 && "stalls" in mean && "No two honest nodes ever disagreed.",
];

/** These come first, where the scenario names their figure. @type {Record<string, (say: (metric: string) => string, run: any) => string>} */
const NAMED_SENTENCES = {
  base_fee_gwei: (_, run) => {
    const [low, high] = extent(pointsOf(run, "base_fee_gwei").map((point) => point[3]));
    return `The base fee moved between ${number(low, 3)} and ${number(high, 3)} gwei.`;
  },
  finality_lag_max_epochs: (say) => `Finality was up to ${say("finality_lag_max_epochs")} epochs behind.`,
  late_arrival_share: (say) => `${say("late_arrival_share")} of the blocks' arrivals at a node were too late for its vote.`,
  propagation_p90_s: (say) => `A block reached nine tenths of the nodes in ${say("propagation_p90_s")}.`,
  deepest_reorg: (say) => `The deepest reorganisation of a mean run dropped ${say("deepest_reorg")} of a node's blocks.`,
  uncle_rate: (say) => `The uncle rate was ${say("uncle_rate")}.`,
};

function answerOf(run) {
  const known = Object.entries(run.summary.metrics).filter(([, estimate]) => estimate.mean !== null);
  const mean = Object.fromEntries(known.map(([metric, estimate]) => [metric, estimate.mean]));
  const say = (metric) => quantity(mean[metric], unitOf(metric), 3);
  const named = distinct(/** @type {string[]} */ (run.brief?.figures ?? []).map((path) => path.split("/").at(-1))).filter((metric) => metric in mean);
  const [own, usual] = [named.flatMap((metric) => lookUp(NAMED_SENTENCES, metric)?.(say, run) ?? []), SENTENCES.flatMap((sentence) => sentence(mean, say, run) || [])];
  // An attack's outcome leads all the same.
  return (mean.attacker_share > 0 && /attack|attempt/.test(usual[0]) ? [usual[0], ...own, ...usual.slice(1)] : [...own, ...usual]).slice(0, 3);
}
