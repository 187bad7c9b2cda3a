// The page of one study.

/** @param {FigureName} name @returns {Estimate | undefined} */
function estimateOf(run, name) {
  const [{ summary }, { metric, window, node }] = [run, name];
  return lookUp(node ? lookUp(summary.nodes, node) : window ? lookUp(summary.windows, window) : summary.metrics, metric);
}

function mainFigures(run) {
  const has = (name) => Number.isFinite(estimateOf(run, name)?.mean) && (name.metric !== "throughput_tps" || hasTransactions(run));
  return headlines(run, Object.keys(run.summary.metrics), has);
}

function factsOf(run) {
  const { summary, seed, node_count: nodes } = run;
  const stops = Object.keys(summary.stopped_by).join(" or ");
  return `${protocolTitle(run)}; ${counted(nodes, "node")}; ${counted(summary.runs, "run")} of ${quantity(lengthOf(run), "s")}, stopped by ${stops}; seed ${seed}`;
}

/** @returns {Finding[]} */
function findingsOf({ summary }) {
  const placed = ({ kind, text, runs, first_run: first }) => ({ kind, text, where: summary.runs > 1 ? `In ${runs} of ${summary.runs} runs, first in run ${first}.` : "" });
  const cut = { kind: "interrupted", text: "The study was interrupted, so these figures cover only a part of it." };
  return [...(summary.interrupted ? [cut] : []), ...summary.findings.map(placed)];
}

/** @returns {Sheet} */
function figureSheet(title, estimates) {
  const row = ([metric, estimate]) => [titleOf(metric), metric, quantity(estimate.mean, unitOf(metric), 6), interval(estimate, unitOf(metric)), meaningOf(metric)];
  return { title, isFolded: true, header: ["Figure", "Name", "Mean", "95 % interval", "Meaning"], rows: () => Object.entries(estimates).map(row) };
}

/** @returns {Sheet} */
function nodeSheet(run) {
  const metrics = Object.keys(Object.values(run.summary.nodes)[0] ?? {});
  const row = ([name, figures]) => [name, ...metrics.map((metric) => withInterval(figures[metric], unitOf(metric)))];
  return { title: "Nodes", isFolded: true, note: sampleNote(run), header: ["Node", ...metrics.map(titleOf)], rows: () => Object.entries(run.summary.nodes).map(row) };
}

/** @returns {Section} */
function repeatRun({ scenario }, title = "Repeat it") {
  const note = "In the results folder, this gives the same bytes again. The scenario follows, with its defaults filled in.";
  return { title, note, command: "chainsim run scenario.yaml --out again", scenario };
}

/** @returns {Page} */
function runPage(run) {
  const [main, { summary }] = [mainFigures(run), run];
  const explored = [anySeriesChart(run, run.protocol === "pow" ? "longest_gap_s" : "confirmed_txs"), anyNodeChart(run, run.protocol === "leios" ? "sent_bytes" : "main_blocks")];
  const windows = Object.entries(summary.windows).map(([name, estimates]) => figureSheet(`Window ${name}`, estimates));
  return {
    title: run.brief?.title ?? protocolTitle(run),
    purpose: run.brief?.purpose,
    facts: `${factsOf(run)}. ${summary.runs > 1 ? "Ranges, bands and whiskers are 95\u00a0% intervals across runs." : "One run has no intervals; add --runs for them."}`,
    answer: answerOf(run),
    findings: findingsOf(run),
    tiles: main.map((name) => ({ name, estimate: estimateOf(run, name) })),
    sections: [
      ...(lookUp(FAMILY_SECTIONS, run.protocol) ?? commonSections)(run, main),
      { title: "Replay", charts: [replayChart(run)] },
      { title: "Explore", note: run.left_out.join(" "), charts: explored },
      { title: "All figures", sheets: [figureSheet("The whole run", summary.metrics), ...windows, nodeSheet(run)] },
      repeatRun(run),
    ],
  };
}
