// Sweeps and thresholds. A figure's value at a point is [mean, low, high, runs].

const CURVES_SHOWN = 16;
const POINTS_LISTED = 500;

function figureName({ window, node, metric }) {
  return metric + (node ? ` of ${node}` : "") + (window ? ` in ${window}` : "");
}

// Where a setting's labels lie: at their values if those differ, and else in their order.
function settingAxis({ name, labels, unit, values }) {
  if (!values || new Set(values).size < values.length) {
    return { at: (label) => labels.indexOf(label), look: { ...namedAxis(name, labels), names: labels }, isNamed: true };
  }
  const [low, high] = extent(values);
  const ticks = labels.length <= 10 ? { tickvals: values, ticktext: labels.map(plain) } : {};
  const look = axis(name, unit === "%" ? "percent" : unit, { ...ticks, type: low > 0 && high / low >= 50 ? "log" : "linear" });
  return { at: (label) => values[labels.indexOf(label)], look };
}

function thresholdMarks({ value, ci95, unit }, scale, isLog) {
  if (value === null) return {};
  const band = { type: "rect", x0: ci95[0] * scale, x1: ci95[1] * scale, yref: "paper", y0: 0, y1: 1, fillcolor: `${colour(1)}30`, line: { width: 0 } };
  const label = sideways(isLog ? Math.log10(value * scale) : value * scale, `threshold ${number(value)}${unit}`, colour(1));
  return { shapes: [band, upright(value * scale, colour(1), "dash")], annotations: [label] };
}

// `chosen` has a label for each axis that is held fixed, and null for the others.
function sweepCurves(sweep, figure, along, chosen) {
  const place = settingAxis(sweep.axes[along]);
  const lines = new Map();
  sweep.points.forEach((labels, point) => {
    if (!figure.values[point] || labels.some((label, at) => at !== along && chosen[at] !== null && chosen[at] !== label)) return;
    const name = labels.flatMap((label, at) => (at === along || chosen[at] !== null ? [] : [`${sweep.axes[at].name.split(".").at(-1)} = ${label}`])).join(", ");
    if (!lines.has(name)) lines.set(name, []);
    lines.get(name).push([place.at(labels[along]), ...figure.values[point]]);
  });
  const traces = [...lines].slice(0, CURVES_SHOWN).flatMap(([name, points], index) => {
    const [x, y, low, high] = [0, 1, 2, 3].map((at) => points.sort((one, other) => one[0] - other[0]).map((point) => point[at]));
    if (!place.isNamed && x.length > 1) return curve(name || figureName(figure), index, { x, y, low, high });
    const estimates = y.map((mean, at) => ({ mean, ci95: low[at] === null ? null : [low[at], high[at]] }));
    return [{ type: "bar", x, ...whiskered(name || figureName(figure), estimates), marker: { color: colour(index) } }];
  });
  const { threshold, scale } = sweep;
  const isFound = threshold?.path === sweep.axes[along].name && !place.isNamed && [threshold.metric, threshold.target].includes(figure.metric)
    && figure.node === (threshold.node ?? "") && figure.window === (threshold.window ?? "");
  const factor = scale?.[0] === sweep.axes[along].unit ? scale[1][0] : null;
  const marks = isFound && factor ? thresholdMarks(threshold, factor, place.look.type === "log") : {};
  const more = lines.size > CURVES_SHOWN ? ` The first ${CURVES_SHOWN} of ${lines.size} curves are drawn.` : "";
  return { traces, layout: { xaxis: place.look, yaxis: figureAxis(figure.metric), showlegend: lines.size > 1, ...marks }, note: meaningOf(figure.metric) + more + (marks.shapes && lines.size > 1 ? ". The threshold is that of the scenario as it was searched." : "") };
}

function heatMap(sweep, figure, [along, up], chosen) {
  const [columns, rows] = [along, up].map((at) => sweep.axes[at].labels);
  const z = rows.map(() => columns.map(() => null));
  sweep.points.forEach((labels, point) => {
    const isHeld = labels.every((label, at) => at === along || at === up || label === (chosen[at] ?? sweep.axes[at].labels[0]));
    if (isHeld) z[rows.indexOf(labels[up])][columns.indexOf(labels[along])] = figure.values[point]?.[0] ?? null;
  });
  const side = (at) => {
    const { name, labels } = sweep.axes[at];
    const { tickvals, ticktext, ...look } = namedAxis(name, labels);
    const some = (_, place) => place % Math.ceil(labels.length / 12) === 0;
    return { ...look, tickvals: tickvals.filter(some), ticktext: ticktext.filter(some), showline: false };
  };
  const { title, ...ticks } = figureAxis(figure.metric);
  const text = z.map((row) => row.map((value) => plain(quantity(figure.metric, value, 3))));
  const hovertext = rows.map((row, y) => columns.map((column, x) => `${plain(`${column}, ${row}`)}: ${text[y][x]}`));
  const cells = { type: "heatmap", z, text, hovertext, hoverinfo: "text", texttemplate: columns.length <= 10 && rows.length <= 14 ? "%{text}" : "", xgap: 1, ygap: 1 };
  const look = { colorscale: "Cividis", colorbar: { ...ticks, title: { text: title.text, side: "right" }, thickness: 12, outlinewidth: 0 } };
  const table = () => [[sweep.axes[along].name, sweep.axes[up].name, figureName(figure)], ...rows.flatMap((row, y) => columns.map((column, x) => [column, row, z[y][x]]))];
  return { traces: [{ ...cells, ...look }], layout: { xaxis: side(along), yaxis: side(up) }, table, note: `The mean of ${figureName(figure)}` };
}

// The figures to open with: the threshold's, then the family's main ones that vary.
function leadingFigures({ protocol, figures, threshold }) {
  const whole = figures.filter((figure) => !figure.node && !figure.window);
  const varies = (figure) => new Set(figure.values.map((value) => value?.[0])).size > 1;
  const main = Object.hasOwn(HEADLINES, protocol) ? HEADLINES[protocol].flatMap((metric) => whole.filter((figure) => figure.metric === metric)) : [];
  const found = figures.filter((figure) => threshold && figureName(figure) === figureName(threshold));
  const hasValue = (figure) => figure.values.some((value) => Number.isFinite(value?.[0]));
  return [...new Set([...found, ...main.filter(varies), ...whole.slice(1).filter(varies), ...whole.filter(hasValue)])].slice(0, 4);
}

function sweepCharts(sweep) {
  const { axes, figures } = sweep;
  const leading = leadingFigures(sweep);
  if (!leading.length) return;
  const charts = [];
  const redraw = () => {
    holds.forEach((hold, at) => (hold.hidden = at === along.get()));
    charts.forEach((shown) => shown.draw());
  };
  const names = axes.map(({ name }, at) => [name, at]);
  const longest = names.reduce((best, [, at]) => (Boolean(axes[at].values) * axes[at].labels.length > Boolean(axes[best].values) * axes[best].labels.length ? at : best), 0);
  const along = menu("Along", names, longest, redraw);
  const holds = axes.map(({ name, labels }) => menu(name, [["each", null], ...labels.map((label) => [label, label])], null, redraw));
  holds[longest].hidden = true;
  const chosen = () => holds.map((hold) => hold.get());
  const parent = section("Curves");
  if (axes.length > 1) parent.before(el("div", { className: "controls" }, along, holds));
  const pick = (first) => menu("Figure", figures.map((figure) => [figureName(figure), figure]), first, redraw);
  leading.forEach((first, index) => {
    const choice = pick(first);
    const frame = { id: `curve-${index + 1}`, title: "A figure against a setting", controls: [choice], height: 320 };
    const shown = chart(parent, frame, () => {
      parent.querySelector(`#${frame.id} h3`).textContent = titleOf(choice.get().metric) + figureName(choice.get()).slice(choice.get().metric.length);
      return sweepCurves(sweep, choice.get(), along.get(), chosen());
    });
    charts.push(shown);
  });
  if (axes.length < 2) return;
  const [choice, up] = [pick(leading[0]), menu("Up", names, longest === 0 ? 1 : 0, redraw)];
  const upward = () => (up.get() === along.get() ? (up.get() + 1) % axes.length : up.get());
  const frame = { id: "heat-map", title: "Heat map", wide: true, height: 380, controls: axes.length > 2 ? [choice, up] : [choice] };
  charts.push(chart(section("Two settings"), frame, () => heatMap(sweep, choice.get(), [along.get(), upward()], chosen())));
}

function sweepTable(sweep) {
  const figures = leadingFigures(sweep);
  const cell = (point) => ({ metric, values }) => {
    const [mean, low, high] = values[point] ?? [];
    return withMargin(metric, { mean, ci95: Number.isFinite(low) ? [low, high] : null });
  };
  const rows = sweep.points.slice(0, POINTS_LISTED).map((labels, point) => [...labels, sweep.figures[0]?.values[point]?.[3] ?? 0, ...figures.map(cell(point))]);
  const title = sweep.points.length > POINTS_LISTED ? `The first ${POINTS_LISTED} points` : "The points";
  document.querySelector("main").append(el("h2", {}, title), sheet([...sweep.axes.map(({ name }) => name), "runs", ...figures.map(figureName)], rows));
}

function thresholdChart({ threshold }) {
  const { path, unit, metric, target, tried } = threshold;
  const level = Number.isFinite(Number(target)) ? Number(target) : null;
  const frame = { id: "threshold", title: `${figureName(threshold)} against ${target}`, note: "Each value that the search tried. The upright band is the threshold's 95 % interval.", wide: true, height: 380 };
  chart(section("The threshold"), frame, () => {
    const column = (read) => tried.map(([, estimate]) => (estimate.mean === null ? null : (read(estimate) ?? estimate.mean) + (level ?? 0)));
    const points = { x: tried.map(([value]) => value), y: column((found) => found.mean), low: column((found) => found.ci95?.[0]), high: column((found) => found.ci95?.[1]) };
    const { shapes = [], annotations } = thresholdMarks(threshold, 1, false);
    const flat = { type: "line", xref: "paper", x0: 0, x1: 1, y0: level ?? 0, y1: level ?? 0, line: { color: themed("soft"), width: 1.2, dash: "dot" } };
    const yaxis = axis(level === null ? `${metric} − ${target}` : titleOf(metric), unitOf(metric));
    return { traces: curve(metric, 0, points, { mode: "lines+markers" }), layout: { xaxis: axis(path, unit === "%" ? "percent" : unit), yaxis, shapes: [...shapes, flat], annotations, showlegend: false } };
  });
}

function sweepFindings({ about, findings = [], threshold }) {
  const cut = { kind: "interrupted", text: "The sweep was interrupted, so runs are missing. The same command resumes it." };
  return [...(about.interrupted ? [cut] : []), ...(threshold ? [{ kind: "threshold", text: threshold.text }] : []), ...findings];
}

function repeatSweep({ about }, title) {
  const hint = "The command takes its files from where it was first run. The scenario of the first point follows, with its defaults filled in.";
  repeating(about.command && `${about.command} --out again`, about.command ? hint : "The scenario of the first point, with its defaults filled in.", about.scenario, title);
}

function sweepReport(sweep) {
  const subject = subjectOf(sweep.protocol, sweep.about.scenario).split(":")[0];
  const settings = sweep.axes ? `${counted(sweep.points.length, "point")} over ${sweep.axes.map(({ name }) => name).join(" and ")}` : `A search along ${sweep.threshold.path}`;
  opening(`${subject}: ${sweep.axes ? "a sweep" : "a threshold"}`, `${settings}. Bands and whiskers are 95 % intervals across runs.`, sweepFindings(sweep));
  if (sweep.axes?.length) sweepCharts(sweep);
  if (sweep.threshold) thresholdChart(sweep);
  if (sweep.axes) sweepTable(sweep);
  repeatSweep(sweep);
}
