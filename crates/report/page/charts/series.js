// Figures over the course of a run.

const MOST_POINTS = 512;
/** A line is noisy if it moves by more than this share of its level from bin to bin. */
const NOISE = 0.12;

/** A point is [from, to, seconds, mean, low, high, the seconds until its end]. @returns {number[][]} */
function pointsOf(run, metric) {
  const { figures, by_height: isByHeight } = run.series;
  // Above the main chain's tip lie only stale blocks.
  const top = isByHeight ? figures.main_blocks?.findLast((point) => point[3] > 0)?.[1] : undefined;
  return (lookUp(figures, metric) ?? []).filter((point) => !(point[0] > top));
}

function hasSeries(run, metric) {
  return pointsOf(run, metric).some((point) => point[3] !== 0);
}

function lengthOf(run) {
  return run.summary.metrics.simulated_s?.mean ?? 0;
}

/** An x axis, and how to place a point or a mark of a run on it. `scale` is `height`, `time` or `share`. */
function course(scale, runs) {
  if (scale === "height") return { xaxis: axis("Height", "blocks"), at: (point) => point[1], mark: (mark) => mark[1] };
  if (scale === "share") {
    return { xaxis: axis("Part of the run", "%"), at: (point, run) => point[6] / (pointsOf(run, "simulated_s").at(-1)?.[6] || 1), mark: null };
  }
  const [unit, size] = handyUnit("s", extent(runs.map(lengthOf))[1]);
  return { xaxis: axis("Time", unit), at: (point) => point[6] / size, mark: (mark) => mark[0] / size };
}

/** Each value's mean with its like neighbours, if the values are too noisy to read. Jumps, spikes and gaps stay. */
function movingMean(values) {
  const known = values.filter(Number.isFinite);
  const quantile = (all, share) => [...all].sort((one, other) => one - other)[Math.floor(all.length * share)];
  const steps = known.slice(1).map((value, at) => Math.abs(value - known[at]));
  const mean = (all) => all.reduce((sum, value) => sum + value, 0) / all.length;
  const isSparse = quantile(known, 0.5) === 0 && steps.filter(Boolean).length > 0.15 * steps.length;
  if (known.length < 50 || !(isSparse || quantile(steps, 0.5) > NOISE * mean(known))) return null;
  const [reach, noise] = [Math.ceil(known.length / 50), 2 * quantile(steps, 0.9)];
  const like = (own, at) => values.slice(Math.max(0, at - reach), at + reach + 1).filter((value) => value !== null && Math.abs(value - own) <= noise);
  return values.map((own, at) => (own === null ? null : mean(like(own, at))));
}

/** `factor` gives what to multiply a point's values by. The line breaks over bins that have no value. */
function seriesCurve(name, index, run, metric, place, factor = (_) => 1) {
  const [all, step] = [pointsOf(run, metric), Number(run.series.by_height)];
  const isStepped = /^final_|_epoch$/.test(metric);
  const isUnbroken = isStepped || (all.at(-1)?.[1] ?? 0) > MOST_POINTS * (all[0]?.[1] - all[0]?.[0] + step);
  const points = all.flatMap((point, at) => (isUnbroken || at === 0 || point[0] <= all[at - 1][1] + step ? [point] : [null, point]));
  const column = (at) => points.map((point) => (point === null || point[at] === null ? null : point[at] * factor(point)));
  const data = { x: points.map((point) => point && place.at(point, run)), y: column(3), low: column(4), high: column(5) };
  const smooth = !isStepped && movingMean(data.y);
  if (!smooth) {
    const dotted = points.length > all.length ? { mode: "lines+markers", marker: { size: 3 } } : {};
    return curve(name, index, data, { ...dotted, line: { shape: isStepped ? "vh" : "linear" } });
  }
  const faint = curve(name, index, data, { mode: "markers", marker: { size: 3, color: colour(index) }, opacity: 0.4, showlegend: false }).at(-1);
  // Where bins are often empty, a break at each would leave no line.
  const connectgaps = points.length > 1.1 * all.length;
  return [faint, { type: "scatter", mode: "lines", name: plain(name), legendgroup: `${index}`, x: data.x, y: smooth, connectgaps, line: lineStyle(index).line, hoverinfo: "skip" }];
}

function smoothingNote(traces) {
  return traces.some((trace) => trace.meta && trace.mode === "markers") ? "Dots are bins, and a line is their moving mean." : "";
}

/** The timeline's entries as labelled lines. What chance brought about in the run that is shown lies along the axis. */
function marksOn(run, place, length) {
  const placed = (isPlanned) => run.scene.marks.filter((_, at) => run.scene.chance_marks.includes(at) !== isPlanned).map((mark) => ({ x: place.mark(mark), text: mark[2] }));
  const [groups, { soft }] = [[], LOOK.theme];
  for (const mark of placed(true).sort((one, other) => one.x - other.x)) {
    if (mark.x - groups.at(-1)?.[0].x < length / (LOOK.isNarrow ? 18 : 32)) groups.at(-1).push(mark);
    else groups.push([mark]);
  }
  const label = (group) => {
    const text = shorten(group[0].text.replace(/\S*\.([^\s.]+) = /g, "$1 = "), 24) + (group.length > 1 ? `, and ${group.length - 1} more` : "");
    return sideways(group[0].x, text, soft, { text: plain(text), hovertext: group.slice(0, 8).map((mark) => plain(shorten(mark.text, 90))).join("<br>") });
  };
  const tick = ({ x, text }) => ({ x, y: 0, yref: "paper", yanchor: "bottom", showarrow: false, text: "▴", font: { size: 9, color: soft }, hovertext: plain(`Run ${run.scene.run}: ${text}`) });
  const shapes = groups.flat().map(({ x }) => ({ ...upright(x, soft), opacity: groups.flat().length > 20 ? 0.25 : 0.7 }));
  return { shapes, annotations: [...groups.map(label), ...placed(false).slice(0, 60).map(tick)] };
}

/** It starts at zero, and the wide bands of a few runs do not flatten the means. */
function rangeFor(traces) {
  const means = traces.filter((trace) => trace.meta).flatMap((trace) => trace.y);
  const [[low, high], scale] = [extent(means), scaleOf(means, 1e4)];
  const top = Math.min(extent(traces.flatMap((trace) => trace.y))[1], 1.5 * high);
  return !scale.type && low >= 0 && top > 0 ? { range: [0, top * 1.08] } : scale;
}

/** @param {string[]} metrics @returns {Picture} */
function overTime(run, metrics, { title = titleOf(metrics[0]), note = definitionOf(metrics[0]), yaxis = figureAxis(metrics[0]), factor = undefined, names = metrics.map(titleOf) } = {}) {
  const place = course(run.series.by_height ? "height" : "time", [run]);
  const line = (metric, index) => (hasSeries(run, metric) || metrics.length === 1 ? seriesCurve(names[index], index, run, metric, place, factor) : []);
  const traces = metrics.flatMap(line);
  const marks = marksOn(run, place, extent(pointsOf(run, "simulated_s").map(place.at))[1]);
  const layout = { xaxis: { ...place.xaxis, rangemode: "tozero" }, yaxis: { ...yaxis, ...rangeFor(traces) }, ...marks, showlegend: metrics.length > 1 };
  const chance = run.scene.chance_marks.length ? `▴ marks what happened by chance in run ${run.scene.run}.` : "";
  return { title, note: sentences(note, smoothingNote(traces), chance), traces, layout };
}

/** @param {string | string[]} shown @returns {Chart | null} */
function seriesChart(run, shown, options = {}) {
  const metrics = [shown].flat();
  return metrics.some((metric) => hasSeries(run, metric)) ? { id: options.id ?? metrics[0], logs: "y", make: () => overTime(run, metrics, options) } : null;
}

/** @returns {Chart | null} */
function anySeriesChart(run, first) {
  const metrics = Object.keys(run.series.figures).filter((metric) => metric !== "simulated_s");
  const choice = menu("any-figure.figure", "Figure", figureOptions(metrics), first);
  return metrics.length ? { id: "any-figure", isWide: true, logs: "y", controls: [choice], make: (get) => overTime(run, [get(choice)]) } : null;
}
