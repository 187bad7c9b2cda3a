// Plain names and units for figures, settings and protocols.

/** @type {[RegExp, string][]} */
const UNITS = [
  [/^double_spend_rate$/, ""],
  [/_s$/, "s"],
  [/_tps$/, "tx/s"],
  [/_hs$/, "hashes/s"],
  [/bytes$/, "bytes"],
  [/difficulty$/, "hashes"],
  [/_rate$|_share$|utilisation|^had_|^overshoot$|efficiency$|fullness$|_error$/, "%"],
  [/_gwei$/, "gwei"],
  [/_eth$/, "ETH"],
  [/^(fees|reward|balance|income)(?!_gini)/, "coins"],
];

/** Empty for a count or a plain number. @param {string} metric */
function unitOf(metric) {
  return UNITS.find(([pattern]) => pattern.test(metric))?.[1] ?? "";
}

const TITLES = {
  attacker_share: "Attackers' share of the chain",
  cpu_utilisation_max: "Busiest CPU",
  double_spend_error: "Standard error in a run",
  double_spend_rate: "Chance of a double spend",
  double_spend_trials: "Attempts",
  eb_certified_share: "EBs certified",
  final_difficulty: "Difficulty",
  final_hash_rate_hs: "Hash rate",
  finality_lag_max_epochs: "Epochs behind finality",
  finality_s: "Time to finality",
  head_vote_share: "Votes for the right head",
  income_mean: "Mean income",
  income_sd: "Spread of income",
  late_arrival_share: "Blocks that arrive late",
  latency_final_s: "Latency to finality",
  link_utilisation_max: "Busiest link",
  main_share: "Share of the chain",
  missed_slot_rate: "Missed slots",
  offered_tps: "Offered load",
  policy_share: "Predicted share",
  propagation_p50_s: "Time to half the nodes",
  propagation_p90_s: "Time to 90 % of nodes",
  settling_time_s: "Time to recover",
  simulated_s: "Simulated time",
  tie_win_rate: "Ties won",
  tx_to_eb_s: "Time to an EB",
  tx_to_ledger_s: "Time to the ledger",
  uplink_utilisation_max: "Busiest uplink",
  waiting_txs: "Transactions waiting",
};

/** @param {string} metric */
function titleOf(metric) {
  const words = metric.replace(/_(s|tps|hs|gwei|eth)$/, "").replaceAll("_", " ").replace(/\btxs\b/, "transactions");
  const spelt = words.replace(/\b(rb|ib|eb|cpu)(s?)\b/g, (_, short, plural) => short.toUpperCase() + plural);
  return lookUp(TITLES, metric) ?? capitalised(spelt.replace(/ p50$/, ", median").replace(/ p(\d\d)$/, ", $1th percentile"));
}

/** @param {string} metric */
function meaningOf(metric) {
  return lookUp(DATA.meanings, metric)?.replaceAll("`", "") ?? "";
}

/** What hovering over a title shows. @param {string} metric */
function definitionOf(metric) {
  return [metric, meaningOf(metric)].filter(Boolean).join(": ");
}

/** @param {FigureName} name */
function partOf({ window, node }) {
  return node ? `node ${node}` : window ? `window ${window}` : "";
}

/** @param {FigureName} name */
function fullTitle(name) {
  return [titleOf(name.metric), partOf(name)].filter(Boolean).join(", ");
}

/** As a scenario names it: `after/latency_s`. @param {FigureName} name */
function pathOf({ metric, window, node }) {
  return [window || node, metric].filter(Boolean).join("/");
}

/** For a menu. @param {string[]} metrics */
function figureOptions(metrics) {
  return metrics.map((metric) => [`${titleOf(metric)} · ${metric}`, metric]);
}

/** Titles for paths such as `nodes.a.hash-power`. Two that would read alike stay paths. @param {string[]} paths */
function settingTitles(paths) {
  const title = (path) => {
    const keys = path.replace(/^(protocol\.[^.]+|vars|nodes|network\.nodes)\./, "").replace(/^transactions\./, "transaction.");
    return capitalised(keys.replace(/[.-]/g, " "));
  };
  const titles = paths.map(title);
  return titles.map((one, at) => (titles.indexOf(one) === titles.lastIndexOf(one) ? one : paths[at]));
}

/** Shortens labels, and keeps of each what sets it apart. @param {string[]} labels @param {number} most */
function distinctLabels(labels, most) {
  const short = labels.map((label) => shorten(label, most));
  return labels.map((label, at) => {
    const rivals = labels.filter((other, place) => short[place] === short[at] && other !== label);
    if (!rivals.length) return short[at];
    const letters = [...label];
    const shared = (other) => letters.findIndex((letter, place) => letter !== [...other][place]);
    const from = Math.max(0, extent(rivals.map(shared).map((place) => (place < 0 ? letters.length : place)))[1] - 8);
    return `${at + 1}: …${shorten(letters.slice(from).join(""), most - 4)}`;
  });
}

const FAMILIES = { bft: "Vote-based consensus", dag: "DAG consensus", gasper: "Ethereum's Gasper", leios: "Praos and Leios", pow: "A chain that forks" };

/** The protocol in words, with the algorithm or variant that the settings name. */
function protocolTitle({ protocol, settings }) {
  const named = (key) => lookUp(settings, `protocol.${protocol}.${key}`);
  if (protocol === "pow" && named("leader") === "hash-race") return "Proof of work";
  const detail = named("algorithm") ?? named("leios-variant") ?? named("leader");
  return (lookUp(FAMILIES, protocol) ?? protocol) + (detail ? ` (${detail})` : "");
}

const HEADLINES = {
  bft: ["throughput_tps", "latency_s", "block_time_s", "main_blocks", "safety_violations", "stalls"],
  dag: ["throughput_tps", "latency_s", "leader_finality_s", "round_time_s", "safety_violations", "stalls"],
  gasper: ["finality_s", "missed_slot_rate", "attacker_share", "throughput_tps", "base_fee_gwei", "arrival_p95_s", "head_vote_share", "safety_violations"],
  leios: ["throughput_tps", "tx_to_eb_s", "tx_to_ledger_s", "eb_certified_share", "link_utilisation_max", "cpu_utilisation_max"],
  pow: ["double_spend_rate", "attacker_share", "block_time_s", "stale_rate", "main_blocks", "throughput_tps", "latency_s", "propagation_p90_s", "deepest_reorg"],
};

/**
 * The figures that a scenario is about: those that it names, or else its family's main ones.
 * @param {(name: FigureName) => boolean} has @returns {FigureName[]}
 */
function headlines(folder, metrics, has) {
  const { protocol, brief } = folder;
  const readings = (text) => {
    const [, part, metric] = text.match(/^(?:(.*)\/)?([^/]*)$/s);
    return part ? [{ metric, window: part }, { metric, node: part }] : [{ metric }];
  };
  const named = (brief?.figures ?? []).flatMap((text) => readings(text).filter(has).slice(0, 1));
  const usual = (lookUp(HEADLINES, protocol) ?? metrics).filter((metric) => metric !== "simulated_s");
  return named.length ? named : usual.map((metric) => ({ metric })).filter(has).slice(0, 6);
}
