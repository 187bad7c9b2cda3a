// The first screen, the tables, and how to repeat the study.

const PROTOCOLS = { dag: "DAG consensus", pow: "A chain that forks", bft: "Vote-based consensus", leios: "Praos and Leios" };
const HEADLINES = {
  pow: ["block_time_s", "stale_rate", "main_blocks", "attacker_share", "throughput_tps", "latency_s", "propagation_p90_s", "deepest_reorg"],
  bft: ["throughput_tps", "latency_s", "block_time_s", "main_blocks", "safety_violations", "stalls"],
  dag: ["throughput_tps", "latency_s", "leader_finality_s", "round_time_s", "safety_violations", "stalls"],
  leios: ["throughput_tps", "tx_to_eb_s", "tx_to_ledger_s", "main_blocks", "link_utilisation_max", "cpu_utilisation_max"],
};
const CALM_FINDINGS = ["busiest-resource", "threshold"];

function headlines(protocol, metrics) {
  const all = Object.hasOwn(HEADLINES, protocol) ? HEADLINES[protocol] : Object.keys(metrics);
  const says = (figure) => Number.isFinite(metrics[figure]?.mean) && (figure !== "throughput_tps" || metrics[figure].mean > 0 || protocol !== "pow");
  return all.filter((figure) => figure !== "simulated_s" && says(figure)).slice(0, 6);
}

// The protocol in words, with the algorithm or variant that the scenario names.
function subjectOf(protocol, scenario) {
  const named = (key) => scenario.match(new RegExp(`^ {4}${key}: ([\\w-]+)$`, "m"))?.[1];
  const leader = protocol === "pow" && named("leader");
  if (protocol === "pow" && (!leader || /hash|race|work/.test(leader))) return "Proof of work";
  const detail = named("algorithm") ?? named("leios-variant") ?? leader;
  return (Object.hasOwn(PROTOCOLS, protocol) ? PROTOCOLS[protocol] : protocol) + (detail ? `: ${detail}` : "");
}

function aboutRun({ summary, seed, node_count: nodes }) {
  const stops = Object.keys(summary.stopped_by).join(" or ");
  const length = span(summary.metrics.simulated_s?.mean ?? 0);
  return `${counted(nodes, "node")}; ${counted(summary.runs, "run")} of ${length}, stopped by ${stops}; seed ${seed}`;
}

function findingsOf({ summary }) {
  const worded = ({ kind, text, runs, first_run: first }) =>
    ({ kind, text: summary.runs > 1 ? `In ${runs} of ${summary.runs} runs, first in run ${first}: ${text}` : text });
  const cut = { kind: "interrupted", text: "The study was interrupted, so these figures cover only a part of it." };
  return [...(summary.interrupted ? [cut] : []), ...summary.findings.map(worded)];
}

function opening(title, subtitle, findings) {
  document.title = `${title} · chainsim`;
  const heading = el("div", {}, el("h1", {}, title), el("p", { className: "soft" }, subtitle));
  const item = ({ kind, text }) => el("li", { className: CALM_FINDINGS.includes(kind) ? "" : "alarm" }, text);
  const toggle = Object.assign(button("◐", () => setTheme(!document.documentElement.classList.contains("dark"))), { title: "Light or dark", ariaLabel: "Light or dark" });
  document.querySelector("main").append(el("header", {}, heading, toggle), el("ul", { className: "findings" }, findings.map(item)));
}

function tiles({ protocol, summary }) {
  const tile = (figure) => {
    const { mean, ci95 } = summary.metrics[figure];
    const range = interval(figure, ci95);
    const parts = [titleOf(figure), el("b", {}, quantity(figure, mean)), el("small", {}, range)];
    return el("div", { className: "tile", title: meaningOf(figure) }, parts);
  };
  document.querySelector("main").append(el("div", { className: "tiles" }, headlines(protocol, summary.metrics).map(tile)));
}

function figureTable(estimates) {
  const row = ([figure, { mean, ci95 }]) => [figure, quantity(figure, mean, 6), interval(figure, ci95), meaningOf(figure)];
  return sheet(["Figure", "Mean", "95 % interval", "Meaning"], Object.entries(estimates).map(row));
}

// Built on opening, as a table of a thousand nodes would slow the page.
function lazily(title, make) {
  const details = folded(title);
  details.addEventListener("toggle", () => details.append(make()), { once: true });
  return details;
}

function tables(run) {
  const { metrics, windows, nodes } = run.summary;
  const [names, figures] = [Object.keys(nodes), Object.keys(Object.values(nodes)[0] ?? {})];
  const nodeTable = () => sheet(["Node", ...figures], names.map((name) => [name, ...figures.map((figure) => withMargin(figure, nodes[name][figure]))]));
  const nodeTitle = names.length < run.node_count ? `${number(names.length)} of the nodes; nodes.csv has all` : "Nodes";
  document.querySelector("main").append(
    el("h2", {}, "All figures"),
    folded("The whole run", figureTable(metrics)),
    ...Object.entries(windows).map(([name, estimates]) => folded(`Window ${name}`, figureTable(estimates))),
    names.length > 100 ? lazily(nodeTitle, nodeTable) : folded(nodeTitle, nodeTable()),
  );
}

function repeating(command, hint, scenario, title = "Repeat it") {
  const parts = [el("h2", {}, title), el("p", { className: "soft" }, hint), command ? el("pre", { className: "command" }, command) : null];
  document.querySelector("main").append(el("section", {}, parts, el("pre", { className: "scenario" }, scenario)));
}

function repeatRun(run, title) {
  const hint = "In the results folder, this gives the same bytes again. The scenario follows, with its defaults filled in.";
  repeating("chainsim run scenario.yaml --out again", hint, run.scenario, title);
}
