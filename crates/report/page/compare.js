// Several folders side by side.

function labelled(folders, findings) {
  return folders.flatMap((folder) => findings(folder).map(({ kind, text }) => ({ kind, text: `${folder.name}: ${text}` })));
}

// A resolved scenario has one key a line, so its paths can be read off the indentation.
function settingsOf(scenario) {
  const [settings, keys] = [new Map(), []];
  for (const line of scenario.split("\n")) {
    const [, indent, key, value] = line.match(/^( *)((?:"[^"]*"|[^\s-][^:]*)): ?(.*)$/) ?? [];
    const isInList = /^ *- /.test(line) || (keys.at(-1)?.isList && indent?.length > keys.at(-1).depth);
    if (key === undefined || isInList) {
      if (!keys.length || !line.trim()) continue;
      const path = keys.map((known) => known.key).join(".");
      keys.at(-1).isList = true;
      settings.set(path, `${settings.get(path) ?? ""} ${line.trim()}`.trim());
      continue;
    }
    while (keys.at(-1)?.depth >= indent.length) keys.pop();
    keys.push({ key, depth: indent.length });
    if (value) settings.set(keys.map((known) => known.key).join("."), value);
  }
  return settings;
}

function differences(folders, scenarios) {
  const all = scenarios.map(settingsOf);
  const paths = [...new Set(all.flatMap((settings) => [...settings.keys()]))];
  const rows = paths.map((path) => [path, ...all.map((settings) => settings.get(path) ?? "–")]).filter((row) => new Set(row.slice(1)).size > 1);
  const table = rows.length ? sheet(["Setting", ...folders.map(({ name }) => name)], rows) : el("p", {}, "The settings are the same.");
  document.querySelector("main").append(el("h2", {}, "Where the settings differ"), table);
}

function sideBySide(runs, figures) {
  const row = (figure) => [figure, ...runs.map((run) => withMargin(figure, run.summary.metrics[figure]))];
  return sheet(["Figure", ...runs.map(({ name }) => name)], figures.map(row));
}

function comparedBars(runs, figure) {
  const names = runs.map(({ name }) => name);
  const bars = { type: "bar", x: names.map((_, at) => at), ...whiskered(figure, runs.map((run) => run.summary.metrics[figure])) };
  const layout = { xaxis: { ...namedAxis("Folder", names), names }, yaxis: figureAxis(figure) };
  return { traces: [{ ...bars, marker: { color: names.map((_, at) => colour(at)) } }], layout, note: meaningOf(figure) };
}

function comparedSeries(runs, figure) {
  const place = course(runs);
  const isAlike = (run) => run.series.by_height === runs[0].series.by_height;
  const traces = runs.flatMap((run, index) => (isAlike(run) ? seriesCurve(run.name, index, run, figure, place) : []));
  const left = runs.every(isAlike) ? "" : ". Folders whose bins are of the other kind, time or height, are left out.";
  return { traces, layout: { xaxis: place.xaxis, yaxis: figureAxis(figure, scaleFor(traces)), showlegend: true }, note: meaningOf(figure) + left };
}

function choosing(parent, frame, choices, first, make) {
  if (!choices.length) return;
  const choice = menu("Figure", choices.map((name) => [name, name]), first, () => shown.draw());
  const shown = chart(parent, { ...frame, controls: [choice] }, () => make(choice.get()));
}

function compareRuns(runs) {
  const union = (read) => [...new Set(runs.flatMap(read))];
  const about = runs.map((run) => `${run.name}: ${aboutRun(run)}.`).join(" ");
  opening(`A comparison of ${runs.length} studies`, `${about} Margins, bands and whiskers are 95 % intervals.`, labelled(runs, findingsOf));
  const [main, all] = [union((run) => headlines(run.protocol, run.summary.metrics)), union((run) => Object.keys(run.summary.metrics))];
  document.querySelector("main").append(el("h2", {}, "Main figures"), sideBySide(runs, main));
  const parent = section("Charts");
  const series = union((run) => Object.keys(run.series.figures));
  [main[0], main[1]].forEach((first, index) => {
    choosing(parent, { id: `whole-${index + 1}`, title: "Over the whole run" }, all, first, (figure) => comparedBars(runs, figure));
    choosing(parent, { id: `course-${index + 1}`, title: "In the course of the run" }, series, first, (figure) => comparedSeries(runs, figure));
  });
  choosing(parent, { id: "delays", title: "Delays", wide: true }, union((run) => Object.keys(run.delays)), "tx_to_ledger", (delay) => ({
    traces: runs.flatMap((run, index) => delayCurve(run.name, index, run.delays[delay] ?? [])),
    layout: { xaxis: axis("Time since it was made", "s", { rangemode: "tozero" }), yaxis: axis("Share that took at most this long", "%"), showlegend: true },
  }));
  differences(runs, runs.map((run) => run.scenario));
  document.querySelector("main").append(el("h2", {}, "All figures"), folded("The whole run", sideBySide(runs, all)));
  runs.forEach((run) => repeatRun(run, `Repeat ${run.name}`));
}

// The folders become one more setting of a single sweep.
function compareSweeps(sweeps) {
  const axes = sweeps[0].axes.map(({ name, unit }, at) => {
    const places = new Map(sweeps.flatMap((sweep) => sweep.axes[at].labels.map((label, place) => [label, sweep.axes[at].values?.[place]])));
    const isNumeric = sweeps.every((sweep) => sweep.axes[at].values && sweep.axes[at].unit === unit);
    return { name, unit, labels: [...places.keys()], values: isNumeric ? [...places.values()] : null };
  });
  const byName = sweeps.map((sweep) => new Map(sweep.figures.map((figure) => [figureName(figure), figure])));
  const figures = [...new Map(byName.flatMap((own) => [...own]))].map(([name, figure]) =>
    ({ ...figure, values: sweeps.flatMap((sweep, at) => byName[at].get(name)?.values ?? sweep.points.map(() => null)) }));
  const points = sweeps.flatMap((sweep) => sweep.points.map((labels) => [...labels, sweep.name]));
  const joined = { protocol: sweeps[0].protocol, axes: [...axes, { name: "folder", labels: sweeps.map(({ name }) => name) }], points, figures };
  opening(`A comparison of ${sweeps.length} sweeps`, "Bands and whiskers are 95 % intervals across runs.", labelled(sweeps, sweepFindings));
  sweepCharts(joined);
  sweepTable(joined);
  differences(sweeps, sweeps.map((sweep) => sweep.about.scenario));
  sweeps.forEach((sweep) => repeatSweep(sweep, `Repeat ${sweep.name}`));
}
