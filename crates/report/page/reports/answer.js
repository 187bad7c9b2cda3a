// What happened in a run, in plain sentences. Each rule says nothing if its figures are absent.

function hasTransactions(run) {
  return run.summary.metrics.confirmed_txs?.mean > 0 || run.summary.metrics.generated_txs?.mean > 0;
}

/** The share of the hash power or stake that nodes with a behaviour have. */
function attackersWeight({ settings, summary }) {
  const groups = distinct(Object.entries(settings).filter(([, value]) => value !== "honest").flatMap(([path]) => path.match(/^nodes\.(.*?)\.behaviour/s)?.[1] ?? []));
  const members = Object.entries(summary.nodes).filter(([name]) => groups.includes(name) || groups.includes(name.replace(/-\d+$/, "")));
  return members.reduce((sum, [, figures]) => sum + (figures.hash_share ?? figures.stake_share)?.mean, 0);
}

/** @type {((mean: Record<string, number>, say: (metric: string) => string, run: any) => string | false)[]} */
const SENTENCES = [
  (mean) => mean.double_spend_rate > 0 && `One attempt at a double spend in ${number(1 / mean.double_spend_rate, 3)} succeeds.`,
  (mean, say) => mean.double_spend_rate === 0 && `None of ${say("double_spend_trials")} attempts at a double spend in a run succeeded.`,
  (mean, say, run) => {
    const weight = mean.attacker_share >= 0 && !("double_spend_rate" in mean) && Object.keys(run.summary.nodes).length === run.node_count && attackersWeight(run);
    return weight > 0 && `Nodes that depart from the protocol had ${quantity(weight, "%", 3)} of the ${run.protocol === "pow" ? "hash power" : "stake"}, and made ${say("attacker_share")} of the chain.`;
  },
  (mean, say) => mean.generated_txs > 0 && mean.latency_s >= 0 && `Users sent ${say("offered_tps")}, and ${say("throughput_tps")} were confirmed, after ${say("latency_s")} on average.`,
  (mean, say) => mean.eb_certified_share >= 0 && `${say("eb_certified_share")} of the endorser blocks (EBs) were certified.`,
  (mean, say) => mean.block_time_s > 0 && mean.stale_rate >= 0 && `The chain grew by a block every ${say("block_time_s")}, and ${say("stale_rate")} of all blocks were lost to forks.`,
  (mean, say) => mean.slots > 0 && mean.finality_s > 0 && `A block was final after ${say("finality_s")} on average.`,
  (mean, say) => mean.settling_time_s > 0 && `After the last change of hash power, the pace of blocks took ${say("settling_time_s")} to recover.`,
  (mean, _, run) => {
    const [low, high] = extent(pointsOf(run, "base_fee_gwei").map((point) => point[3]));
    return mean.base_fee_gwei >= 0 && `The base fee moved between ${number(low, 3)} and ${number(high, 3)} gwei.`;
  },
  (mean, say) => mean.round_changes > 0 && `Its nodes gave up on a leader ${say("round_changes")} times in a run.`,
  (mean) => mean.safety_violations === 0 && "stalls" in mean && "No two honest nodes ever disagreed.",
];

function answerOf(run) {
  const known = Object.entries(run.summary.metrics).filter(([, estimate]) => estimate.mean !== null);
  const mean = Object.fromEntries(known.map(([metric, estimate]) => [metric, estimate.mean]));
  const say = (metric) => quantity(mean[metric], unitOf(metric), 3);
  return SENTENCES.flatMap((sentence) => sentence(mean, say, run) || []).slice(0, 3);
}
