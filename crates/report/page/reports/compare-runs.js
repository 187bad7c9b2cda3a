// Several studies side by side.

const COMMON_FIGURES = ["throughput_tps", "latency_s", "latency_final_s", "finality_s", "block_time_s", "main_blocks", "safety_violations"];
const NODES_COMPARED = 200;

/** @returns {Finding[]} */
function labelled(folders, findings) {
  return folders.flatMap((folder) => findings(folder).map((finding) => ({ ...finding, text: `${folder.name}: ${finding.text}` })));
}

/** Why a study has nothing to show for a figure; empty if it has. @param {FigureName} name */
function blankReason(run, name) {
  const estimate = estimateOf(run, name);
  if (name.window && !lookUp(run.summary.windows, name.window)) return "no such window";
  if (name.node && !lookUp(run.summary.nodes, name.node)) return "no such node";
  if (/_tps$|^latency|_txs$/.test(name.metric) && !hasTransactions(run)) return "no transactions";
  if (!estimate) return "not a figure of this scenario";
  return estimate.mean === null ? "nothing to measure it by" : "";
}

/** Its interval takes the two as independent, so it is on the wide side if they share their draws. @param {Estimate} one @param {Estimate} first */
function differenceOf(one, first) {
  const [mean, margins] = [one.mean - first.mean, [one, first].map(({ mean: own, ci95 }) => ci95 && Math.max(own - ci95[0], ci95[1] - own))];
  const margin = margins.includes(null) ? null : Math.hypot(...margins);
  return { mean, ci95: margin === null ? null : [mean - margin, mean + margin] };
}

/** @param {FigureName[]} names @returns {Sheet} */
function sideBySide(runs, names, more = {}) {
  const row = (name) => {
    const [unit, blanks] = [unitOf(name.metric), runs.map((run) => blankReason(run, name))];
    const estimates = runs.map((run) => estimateOf(run, name));
    const difference = (estimate, at) => (blanks[0] || blanks[at + 1] ? ABSENT : withInterval(differenceOf(estimate, estimates[0]), unit));
    return [fullTitle(name), ...estimates.map((estimate, at) => (blanks[at] ? `${ABSENT} ${blanks[at]}` : withInterval(estimate, unit))), ...estimates.slice(1).map(difference)];
  };
  const header = ["Figure", ...runs.map(({ name }) => name), ...runs.slice(1).map(({ name }) => `${name} less ${runs[0].name}`)];
  return { header, rows: () => names.map(row), ...more };
}

/** The figures of the whole run, of the windows or of the nodes that any study has. @returns {FigureName[]} */
function figureNames(runs, sort) {
  const parts = (run) => (sort ? run.summary[`${sort}s`] : { "": run.summary.metrics });
  const ofPart = (part) => distinct(runs.flatMap((run) => Object.keys(lookUp(parts(run), part) ?? {}))).map((metric) => ({ metric, ...(sort && { [sort]: part }) }));
  return distinct(runs.flatMap((run) => Object.keys(parts(run)))).slice(0, NODES_COMPARED).flatMap(ofPart);
}

/** The studies as the points of a sweep. @param {FigureName[]} names */
function gridOfRuns(runs, names) {
  const labels = runs.map(({ name }) => name);
  const figures = names.map((name) => ({ ...name, values: runs.map((run) => (blankReason(run, name) ? null : estimateOf(run, name))) }));
  return { axes: [{ name: "folder", title: "Study", labels }], points: labels.map((label) => [label]), figures };
}

/** @returns {Chart | null} */
function comparedSeries(runs, id, first) {
  const metrics = distinct(runs.flatMap((run) => Object.keys(run.series.figures))).filter((metric) => metric !== "simulated_s");
  const [shortest, longest] = extent(runs.map(lengthOf));
  const byHeight = runs.every((run) => run.series.by_height);
  const scales = [["Time", "time"], ["Part of each run", "share"], ...(byHeight ? [["Height", "height"]] : [])];
  // Runs of very different lengths would be squeezed to a stroke.
  const scale = menu(`${id}.axis`, "Along", scales, longest > 5 * shortest ? "share" : byHeight ? "height" : "time");
  const choice = menu(`${id}.figure`, "Figure", figureOptions(metrics), first);
  const make = (get) => {
    const [metric, place] = [get(choice), course(get(scale), runs)];
    const traces = runs.flatMap((run, index) => (blankReason(run, { metric }) === "no transactions" ? [] : seriesCurve(run.name, index, run, metric, place)));
    const layout = { xaxis: place.xaxis, yaxis: figureAxis(metric, rangeFor(traces)), showlegend: true };
    return { title: `${titleOf(metric)} in the course of the run`, note: sentences(definitionOf(metric), smoothingNote(traces)), traces, layout };
  };
  return metrics.length ? { id, logs: "y", controls: [choice, scale], make } : null;
}

/** @returns {Chart | null} */
function comparedDelays(runs) {
  const delays = distinct(runs.flatMap((run) => Object.keys(run.delays)));
  const choice = menu("delays.delay", "Delay", figureOptions(delays), "tx_to_ledger");
  const make = (get) => ({
    title: `Delays: ${titleOf(get(choice)).toLowerCase()}`,
    traces: runs.flatMap((run, index) => delayCurve(run.name, index, lookUp(run.delays, get(choice)) ?? [])),
    layout: { xaxis: axis("Time since it was made", "s", { rangemode: "tozero" }), yaxis: axis("Share that took at most this long", "%"), showlegend: true },
  });
  return delays.length ? { id: "delays", isWide: true, logs: "x", controls: [choice], make } : null;
}

/** @returns {Page} */
function runsPage(runs) {
  const [whole, windows, nodes] = ["", "window", "node"].map((sort) => figureNames(runs, sort));
  const grid = gridOfRuns(runs, [...whole, ...windows, ...nodes]);
  const isOneFamily = distinct(runs.map(({ protocol }) => protocol)).length === 1;
  const wanted = isOneFamily ? runs.flatMap(mainFigures) : COMMON_FIGURES.map((metric) => ({ metric }));
  const main = distinct(wanted.map((name) => findFigure(grid, name))).filter(hasValue);
  const metrics = distinct(main.filter(({ node }) => !node).map(({ metric }) => metric));
  const inWindows = windows.filter(({ metric }) => metrics.includes(metric));
  const pair = (first, index) => {
    const picker = figurePicker(grid, `whole-${index + 1}.figure`, "Figure", first);
    const make = (get) => ({ ...againstSetting(grid, picker.figure(get), 0, [EACH]), title: titleOf(picker.figure(get).metric) });
    return [{ id: `whole-${index + 1}`, logs: "y", controls: picker.controls, make }, comparedSeries(runs, `course-${index + 1}`, first.metric)];
  };
  const folded = [["The whole run", whole], ["Windows", windows], ["Nodes", nodes]].filter(([, names]) => names.length);
  return {
    title: `A comparison of ${listed(runs.map(({ name }) => name))}`,
    facts: `${runs.map((run) => `${run.name}: ${factsOf(run)}.`).join(" ")} Ranges, bands and whiskers are 95\u00a0% intervals.`,
    answer: rangesOf({ ...grid, brief: { figures: main.map(pathOf) } }).answer,
    findings: labelled(runs, findingsOf),
    ranking: sideBySide(runs, main),
    sections: [
      { title: "Windows", sheets: inWindows.length ? [sideBySide(runs, inWindows)] : undefined },
      settingsSection(runs),
      { title: "Charts", note: distinct(runs.flatMap((run) => run.left_out)).join(" "), charts: [...main.slice(0, 2).flatMap(pair), comparedDelays(runs)] },
      { title: "All figures", sheets: folded.map(([title, names]) => sideBySide(runs, /** @type {FigureName[]} */ (names), { title, isFolded: true })) },
      ...runs.map((run) => repeatRun(run, `Repeat ${run.name}`)),
    ],
  };
}
