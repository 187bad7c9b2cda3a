// A figure of a sweep against a setting, or against another figure.

const CURVES_SHOWN = 16;
const UNIT_NAMES = { B: "bytes", "B/s": "bytes/s", "H/s": "hashes/s", "1/s": "per s" };

/** Where a setting's labels lie: at their values, or evenly if those would crowd. @param {SweepAxis} setting */
function settingAxis({ title, labels, unit, values }) {
  if (!values || distinct(values).length < values.length) return { at: (label) => labels.indexOf(label), look: namedAxis(title, labels), isNamed: true };
  const sorted = [...values].sort((one, other) => one - other);
  const [low, high] = extent(values);
  // All ticks are in one unit, which the title names.
  const [name, size] = unit === "%" ? ["percent", 1] : handyUnit(UNIT_NAMES[unit] ?? unit, sorted.find((value) => value > 0) ?? 0);
  const valueOf = (label) => values[labels.indexOf(label)] / size;
  const isLog = low > 0 && high / low >= 20;
  const isCrowded = (scale) => sorted.some((value, at) => at && scale(value) - scale(sorted[at - 1]) < (scale(high) - scale(low)) / 14);
  if (!isLog && labels.length <= 10 && isCrowded(Number) && high > 100 * sorted[1]) {
    const look = { ...namedAxis(title, sorted.map((value) => number(value / size))), unit: name, remark: "evenly spaced" };
    return { at: (label) => sorted.indexOf(values[labels.indexOf(label)]), look };
  }
  const hasTicks = labels.length <= 10 && !isCrowded(isLog ? Math.log : Number);
  const ticks = hasTicks ? { tickvals: labels.map(valueOf), ticktext: labels.map((label) => number(valueOf(label))) } : {};
  return { at: valueOf, size, look: axis(title, name, { ...ticks, type: isLog ? "log" : "linear" }) };
}

function moreCurves(lines) {
  return lines.length > CURVES_SHOWN ? `The first ${CURVES_SHOWN} of ${lines.length} cases are drawn; hold a setting to see others.` : "";
}

/** Many names stand beside the plot. */
function legendFor(lines) {
  return { showlegend: lines.length > 1, ...(lines.length > 4 && !LOOK.isNarrow && { legend: { orientation: "v", x: 1.01, y: 1, itemwidth: 40 } }) };
}

/** @param {SweepFigure} figure @param {number} along @param {string[]} held @returns {Picture} */
function againstSetting(grid, figure, along, held) {
  const [place, all] = [settingAxis(grid.axes[along]), linesOf(grid, along, held)];
  const lines = all.slice(0, CURVES_SHOWN);
  const names = distinctLabels(lines.map(({ name }) => name || fullTitle(figure)), 40);
  const traces = lines.flatMap(/** @returns {any[]} */ ({ points }, index) => {
    const [x, estimates] = [points.map((point) => place.at(grid.points[point][along])), points.map((point) => figure.values[point])];
    const { means: y, low, high } = columnsOf(estimates);
    return place.isNamed || x.length < 2 ? [{ ...barStyle(index), x, ...whiskered(names[index], estimates) }] : curve(names[index], index, { x, y, low, high });
  });
  const { note = "", ...marks } = thresholdOnCurves(grid, figure, along, lines, place);
  const scale = scaleOf(traces.filter((trace) => trace.meta).flatMap((trace) => trace.y), 100);
  return {
    title: `${titleOf(figure.metric)} against ${grid.axes[along].title.toLowerCase()}`,
    subject: [capitalised(partOf(figure)), heldText(grid, held)].filter(Boolean).join("; "),
    note: sentences(definitionOf(figure.metric), moreCurves(all), note),
    traces,
    layout: { xaxis: place.look, yaxis: figureAxis(figure.metric, scale), ...legendFor(lines), ...marks },
    table: () => pointTable(grid, all.flatMap(({ points }) => points), [figure]),
  };
}

/** A line for each case, through its points along a setting. @param {SweepFigure[]} both @returns {Picture} */
function againstFigure(grid, both, along, held) {
  const [figure, other] = both;
  const setting = grid.axes[along];
  const each = ({ name, points }) => points.map((point) => ({ name: [name, grid.points[point][along]].filter(Boolean).join(", "), points: [point] }));
  // Labels that are words have no order to draw a line in.
  const all = linesOf(grid, along, held).flatMap((line) => (setting.values ? line : each(line)));
  const lines = all.slice(0, CURVES_SHOWN);
  const names = distinctLabels(lines.map(({ name }) => name || fullTitle(figure)), 40);
  const traces = lines.map(({ points }, index) => {
    const [ys, xs] = [figure, other].map(({ values }) => points.map((point) => values[point]));
    const [dots, labels] = [whiskered(names[index], ys, colour(index)), points.map((point) => `${setting.title} = ${grid.points[point][along]}`)];
    const mode = setting.values ? "lines+markers" : "markers";
    return { type: "scatter", mode, ...lineStyle(index), x: columnsOf(xs).means, error_x: whiskers(xs, colour(index)), ...dots, meta: { ...dots.meta, labels } };
  });
  const side = ({ metric }, key) => figureAxis(metric, scaleOf(traces.flatMap((trace) => trace[key]), 20));
  return {
    title: `${titleOf(figure.metric)} against ${titleOf(other.metric).toLowerCase()}`,
    subject: [capitalised(distinct([figure, other].map(partOf)).filter(Boolean).join(" against ")), heldText(grid, held)].filter(Boolean).join("; "),
    note: sentences(`${figure.metric} against ${other.metric}`, setting.values && `A line follows ${setting.title.toLowerCase()}`, moreCurves(all)),
    traces,
    layout: { xaxis: side(other, "x"), yaxis: side(figure, "y"), ...legendFor(lines) },
    table: () => pointTable(grid, all.flatMap(({ points }) => points), distinct([other, figure])),
  };
}
