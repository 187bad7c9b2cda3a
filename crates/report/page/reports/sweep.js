// The page of a sweep, of a threshold, or of both.

const POINTS_LISTED = 500;

/** The axis that the curves follow: the threshold's, the load, or the one with most numbers. */
function firstAxis(grid) {
  const size = ({ values }) => values?.length ?? 0;
  const longest = grid.axes.reduce((best, own, at) => (size(own) > size(grid.axes[best]) ? at : best), 0);
  const searched = grid.axes.findIndex(({ name }) => name === grid.threshold?.path);
  return searched >= 0 ? searched : (loadStudy(grid)?.along ?? longest);
}

function axisOptions(grid) {
  return grid.axes.map(({ title, name }) => [title, name]);
}

/** @returns {Section} */
function curvesSection(grid, title = "Curves") {
  const [leading, study] = [leadingFigures(grid), loadStudy(grid)];
  if (!leading.length) return { title };
  const along = menu("along", "Along", axisOptions(grid), grid.axes[firstAxis(grid)].name, { isHidden: () => grid.axes.length < 2 });
  const holds = grid.axes.map(({ name, title: label, labels }) =>
    menu(`hold:${name}`, label, [["each", EACH], ...labels.map((one) => [one, one])], EACH, { isHidden: (get) => get(along) === name }));
  const place = (get) => grid.axes.findIndex(({ name }) => name === get(along));
  const held = (get) => holds.map((hold) => (hold.isHidden(get) ? EACH : get(hold)));
  const isCrowded = linesOf(grid, firstAxis(grid), grid.axes.map(() => EACH)).length > 4;
  const curves = leading.map((first, index) => {
    const [id, picker] = [`curve-${index + 1}`, figurePicker(grid, `curve-${index + 1}.figure`, "Figure", first)];
    return { id, height: 340, isWide: isCrowded, logs: "xy", controls: picker.controls, make: (get) => againstSetting(grid, picker.figure(get), place(get), held(get)) };
  });
  const pickers = [
    figurePicker(grid, "trade-off.y", "Figure", study?.latency ?? leading[0]),
    figurePicker(grid, "trade-off.x", "against", study?.throughput ?? leading[1] ?? leading[0]),
  ];
  const make = (get) => againstFigure(grid, pickers.map((picker) => picker.figure(get)), place(get), held(get));
  const tradeOff = { id: "trade-off", isWide: true, height: 420, logs: "xy", controls: pickers.flatMap((picker) => picker.controls), make };
  return { title, note: grid.left_out.join(" "), controls: [along, ...holds], charts: study ? [tradeOff, ...curves] : [...curves, tradeOff] };
}

/** @returns {Section} */
function heatSection(grid) {
  const [first] = leadingFigures(grid);
  if (!first || grid.axes.length < 2) return { title: "Two settings" };
  const picker = figurePicker(grid, "heat-map.figure", "Figure", first);
  const across = menu("heat-map.across", "Across", axisOptions(grid), grid.axes[firstAxis(grid)].name);
  const up = menu("heat-map.up", "Up", (get) => axisOptions(grid).filter(([, name]) => name !== get(across)), "", { isHidden: () => grid.axes.length < 3 });
  const holds = grid.axes.map(({ name, title, labels }) =>
    menu(`heat-map.hold:${name}`, title, labels.map((label) => [label, label]), "", { isHidden: (get) => [get(across), get(up)].includes(name) }));
  const make = (get) => {
    const axes = [across, up].map((control) => grid.axes.findIndex(({ name }) => name === get(control)));
    return heatMap(grid, picker.figure(get), axes, holds.map((hold) => (hold.isHidden(get) ? EACH : get(hold))));
  };
  return { title: "Two settings", charts: [{ id: "heat-map", isWide: true, height: 420, controls: [...picker.controls, across, up, ...holds], make }] };
}

/** @returns {Section} */
function pointsSection(grid) {
  const figures = leadingFigures(grid);
  const row = (labels, point) => [...labels, `${grid.figures[0]?.values[point]?.runs ?? 0}`, ...figures.map(({ metric, values }) => withInterval(values[point], unitOf(metric)))];
  const note = grid.points.length > POINTS_LISTED ? `These are the first ${POINTS_LISTED}; summary.csv has all.` : "";
  const header = [...grid.axes.map(({ title }) => title), "Runs", ...figures.map(fullTitle)];
  return { title: "The points", sheets: [{ header, note, rows: () => grid.points.slice(0, POINTS_LISTED).map(row) }] };
}

/** Each kind, at its first point. @returns {Finding[]} */
function sweepFindings({ about, findings = [], axes, points }) {
  const cut = { kind: "interrupted", text: "The sweep was interrupted, so runs are missing. The same command resumes it." };
  const ofKind = (kind) => {
    const all = findings.filter((finding) => finding.kind === kind);
    const place = axes.map(({ name }, at) => `${name} = ${points[all[0].point][at]}`).join(", ");
    return { kind, text: all[0].text, where: `At ${all.length} of ${points.length} points, first at ${place}.` };
  };
  return [...(about.interrupted ? [cut] : []), ...distinct(findings.map(({ kind }) => kind)).map(ofKind)];
}

/** @returns {Section} */
function repeatSweep({ about }, title = "Repeat it") {
  const note = `${about.command ? "The command takes its files from where it was first run. " : ""}The scenario of the first point follows, with its defaults filled in.`;
  return { title, note, command: about.command && `${about.command} --out again`, scenario: about.scenario };
}

/** @returns {Page} */
function sweepPage(sweep) {
  const grid = sweep.axes?.length ? gridOf(sweep) : null;
  const { answer, ranking } = grid ? sweepAnswer(grid) : { answer: [], ranking: undefined };
  const size = grid ? `${counted(grid.points.length, "point")} over ${listed(grid.axes.map(({ name }) => name))}` : `A search along ${sweep.threshold?.path}`;
  return {
    title: sweep.brief?.title ?? `${protocolTitle(sweep).split(" (")[0]}: ${grid ? "a sweep" : "a threshold"}`,
    purpose: sweep.brief?.purpose,
    facts: `${size}. Ranges, bands and whiskers are 95\u00a0% intervals across runs.`,
    answer: [...(sweep.threshold ? [sweep.threshold.text] : []), ...answer],
    findings: sweepFindings(sweep),
    ranking,
    sections: [
      ...(grid ? [curvesSection(grid), heatSection(grid)] : []),
      ...(sweep.threshold ? [{ title: "The threshold", charts: [thresholdChart(sweep)] }] : []),
      ...(grid ? [pointsSection(grid)] : []),
      repeatSweep(sweep),
    ],
  };
}
