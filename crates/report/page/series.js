// Figures over the course of a run, and distributions of delays.

const MOST_POINTS = 512;

// A point is [from, to, seconds, mean, low, high].
function pointsOf(run, figure) {
  return Object.hasOwn(run.series.figures, figure) ? run.series.figures[figure] : [];
}

function hasSeries(run, figure) {
  return pointsOf(run, figure).some((point) => point[3] !== 0);
}

// The x axis that some runs share, and how to place a point or a mark on it.
function course(runs) {
  if (runs[0].series.by_height) {
    return { xaxis: axis("Height", "blocks"), at: (point) => point[1], mark: (mark) => mark[1] };
  }
  const [unit, size] = timeUnit(extent(runs.map((run) => run.summary.metrics.simulated_s?.mean ?? 0))[1]);
  const at = ([from, to, seconds]) => Math.min(to, from + (seconds ?? to)) / size;
  return { xaxis: axis("Time", unit), at, mark: (mark) => mark[0] / size };
}

// `scale` gives the factor for a point's values. The line breaks over bins that have no value.
function seriesCurve(name, index, run, figure, place, scale = () => 1, style = {}) {
  const all = pointsOf(run, figure);
  const isUnbroken = figure.startsWith("final_") || (all.at(-1)?.[1] ?? 0) > MOST_POINTS * (all[0]?.[1] - all[0]?.[0] + run.series.by_height);
  const follows = (point, at) => isUnbroken || at === 0 || point[0] <= all[at - 1][1] + run.series.by_height;
  const points = all.flatMap((point, at) => (follows(point, at) ? [point] : [null, point]));
  const column = (at) => points.map((point) => (point === null || point[at] === null ? null : point[at] * scale(point)));
  const dotted = points.length > all.length ? { mode: "lines+markers", marker: { size: 3 } } : {};
  return curve(name, index, { x: points.map((point) => point && place.at(point)), y: column(3), low: column(4), high: column(5) }, { ...dotted, ...style });
}

// `crash a, b` gives `crash`, and `nodes.miners.count = 20` gives `count = 20`.
function gistOf(mark) {
  const [, key, value] = mark.match(/^\S*?([^\s.]+) = ([^;]*)/) ?? [];
  if (key) return /^[a-z]/.test(value) ? value : `${key} = ${value}`;
  return mark.replace(/^switch to /, "").split(" ")[0];
}

// A line for each mark. Those with room get a word above the plot, and all tell more on hover.
function marksOn(run, place, length) {
  let lastLabelled = -Infinity;
  const label = ([x, text], at) => {
    const isClear = x - lastLabelled > length / (isNarrow() ? 12 : 22);
    if (isClear) lastLabelled = x;
    const near = marks.slice(at, at + 8).filter(([other]) => other - x <= length / 50).map((mark) => plain(shorten(mark[1], 90)));
    const look = { x, y: 1, yref: "paper", xanchor: "left", yanchor: "bottom", xshift: -6, textangle: -40, showarrow: false };
    return isClear ? [{ ...look, text: plain(shorten(gistOf(text), 14)), hovertext: near.join("<br>"), font: { size: 10, color: themed("soft") } }] : [];
  };
  const marks = run.scene.marks.map((mark) => [place.mark(mark), mark[2]]).sort((one, other) => one[0] - other[0]);
  const annotations = marks.flatMap(label);
  const shapes = marks.map(([x]) => ({ ...upright(x, themed("soft")), opacity: marks.length > 20 ? 0.25 : 0.7 }));
  const longest = extent(annotations.map(({ text }) => text.length))[1];
  return marks.length ? { shapes, annotations, margin: { l: 10, r: 30, t: 16 + 3.6 * longest, b: 10 }, legend: { orientation: "h", y: -0.3, yanchor: "top" } } : {};
}

// A log scale for what grows by orders of magnitude, such as Bitcoin's difficulty. Else it starts
// at zero, and the wide bands of a few runs do not flatten the means.
function scaleFor(traces) {
  const [low, high] = extent(traces.filter((trace) => trace.meta).flatMap((trace) => trace.y));
  if (low > 0 && high / low > 1e4) return { type: "log", tickformat: "" };
  const top = Math.min(extent(traces.flatMap((trace) => trace.y))[1], 1.5 * high);
  return low >= 0 && top > 0 ? { range: [0, top * 1.08] } : { rangemode: "tozero" };
}

function overTime(run, figures, { yaxis, scale, names = figures.map(titleOf) } = {}) {
  const place = course([run]);
  const style = (figure) => (figure.startsWith("final_") ? { line: { shape: "vh" } } : {});
  const traces = figures.flatMap((figure, index) =>
    hasSeries(run, figure) || figures.length === 1 ? seriesCurve(names[index], names[index] === "All" ? 6 : index, run, figure, place, scale, style(figure)) : []);
  const layout = { xaxis: { ...place.xaxis, rangemode: "tozero" }, yaxis: { ...(yaxis ?? figureAxis(figures[0])), ...scaleFor(traces) } };
  return { traces, layout: { ...layout, ...marksOn(run, place, extent(pointsOf(run, "simulated_s").map(place.at))[1]), showlegend: figures.length > 1 } };
}

function seriesChart(parent, run, figure, note = meaningOf(figure)) {
  if (hasSeries(run, figure)) chart(parent, { id: figure, title: titleOf(figure), note }, () => overTime(run, [figure]));
}

function anySeriesChart(parent, run, first) {
  const figures = Object.keys(run.series.figures).filter((figure) => figure !== "simulated_s");
  if (!figures.length) return;
  const choice = menu("Figure", figures.map((figure) => [figure, figure]), first, () => shown.draw());
  const shown = chart(parent, { id: "any-figure", title: "Any figure over the run", wide: true, controls: [choice] }, () =>
    ({ ...overTime(run, [choice.get()]), note: meaningOf(choice.get()) }));
}

// A point is [percent, seconds, low, high, deadline].
function delayCurve(name, index, points) {
  const column = (at) => points.map((point) => point[at]);
  const low = column(2).map((end, at) => (end === null || end > 0 ? end : points[at][1]));
  return curve(name, index, { x: column(1), y: column(0).map((percent) => percent / 100), low, high: column(3), across: true });
}

// `names` gives the delays to draw, and what to call each.
function delayChart(parent, run, names, { share, ...frame }) {
  const delays = Object.keys(names).filter((delay) => Object.hasOwn(run.delays, delay));
  if (!delays.length) return;
  chart(parent, frame, () => {
    const indexOf = (delay) => Object.keys(names).indexOf(delay);
    const traces = delays.flatMap((delay) => delayCurve(names[delay], indexOf(delay), run.delays[delay]));
    const limits = new Map();
    for (const delay of delays.filter((one) => run.delays[one][0][4] > 0)) {
      limits.set(run.delays[delay][0][4], [...(limits.get(run.delays[delay][0][4]) ?? []), delay]);
    }
    const [low, high] = extent([...delays.flatMap((delay) => run.delays[delay].map((point) => point[1])), ...limits.keys()]);
    // The very last arrival may come after a partition, and would squeeze the curve.
    const bulk = extent([...delays.map((delay) => run.delays[delay].at(-2)?.[1] ?? 0), ...limits.keys()])[1];
    const linear = bulk > 0 ? { range: [0, Math.min(high, 2 * bulk) * 1.05] } : { rangemode: "tozero" };
    const isLog = low > 0 && high / low > 50 && limits.size > 0;
    const ink = (all) => (all.length > 1 ? themed("soft") : colour(indexOf(all[0])));
    const label = ([x, all]) => {
      const text = `${all.map((delay) => names[delay]).join(", ")}: ${number(x)} s`;
      return { ...sideways(isLog ? Math.log10(x) : x, text, ink(all)), y: 0, yanchor: "bottom" };
    };
    const layout = {
      xaxis: axis("Time since it was made", "s", isLog ? { type: "log", dtick: 1, tickformat: "~g" } : linear),
      yaxis: axis(share, "%", { range: [0, 1.03] }),
      shapes: [...limits].map(([x, all]) => upright(x, ink(all), "dash")),
      annotations: [...limits].map(label),
      showlegend: delays.length > 1,
    };
    return { traces, layout };
  });
}
