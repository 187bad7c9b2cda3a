// The parts of a picture: axes, lines, bars and marks.

/** `unit` is that of the values. */
function axis(name, unit = "", more = {}) {
  return { name, unit, ...more };
}

/** @param {string} metric */
function figureAxis(metric, more = {}) {
  return axis(titleOf(metric), unitOf(metric), more);
}

/** Places 0, 1, … with names, so that names that look like numbers or dates stay names. @param {string[]} names */
function namedAxis(name, names, more = {}) {
  const ticktext = distinctLabels(names, 28).map(plain);
  return axis(name, "", { names, tickvals: names.map((_, at) => at), ticktext, showgrid: false, zeroline: false, ...more });
}

/** The columns of some estimates. @param {Estimate[]} estimates */
function columnsOf(estimates) {
  const [low, high] = [0, 1].map((end) => estimates.map((estimate) => estimate?.ci95?.[end] ?? null));
  return { means: estimates.map((estimate) => estimate?.mean ?? null), low, high };
}

/** A line, with a band where it has intervals. `low` and `high` bound y or, if `across`, x. */
function curve(name, index, { x, y, low = [], high = [], across = false }, style = {}) {
  const own = lineStyle(index);
  const look = { mode: x.length <= 20 ? "lines+markers" : "lines", ...own, ...style, line: { ...own.line, ...style.line } };
  const main = { type: "scatter", name: plain(name), legendgroup: `${index}`, x, y, ...look, meta: { name, low, high, across } };
  if (!low.some(Number.isFinite)) return [main];
  const stretches = [[]];
  x.forEach((_, at) => (Number.isFinite(low[at]) ? stretches.at(-1).push(at) : stretches.push([])));
  const loop = (one, other) => (stretch) => [...stretch.map((at) => one[at]), ...stretch.map((at) => other[at]).reverse(), null];
  const around = (one, other) => stretches.filter((stretch) => stretch.length > 1).flatMap(loop(one, other));
  const outline = across ? { x: around(low, high), y: around(y, y) } : { x: around(x, x), y: around(low, high) };
  const band = { type: "scatter", mode: "none", fill: "toself", fillcolor: look.line.color, opacity: 0.17, ...outline };
  return [{ ...band, legendgroup: main.legendgroup, showlegend: false, hoverinfo: "skip" }, main];
}

/** @param {Estimate[]} estimates */
function whiskers(estimates, color = LOOK.theme.soft) {
  const { means, low, high } = columnsOf(estimates);
  const reach = (ends) => ends.map((end, at) => (end === null ? null : Math.abs(end - means[at])));
  return { visible: high.some(Number.isFinite), array: reach(high), arrayminus: reach(low), color, thickness: 1, width: 2 };
}

/** The y, the whiskers and the `meta` of bars or dots. @param {Estimate[]} estimates */
function whiskered(name, estimates, color = LOOK.theme.soft) {
  const { means, low, high } = columnsOf(estimates);
  return { name: plain(name), y: means, error_y: whiskers(estimates, color), meta: { name, low, high } };
}

/** Bars differ by their hatching too. @param {number} index */
function barStyle(index) {
  const shape = ["", "/", ".", "\\", "x", "-", "|", "+"][index % 8];
  return { type: "bar", marker: { color: colour(index), pattern: { shape, fillmode: "overlay", fgcolor: LOOK.theme.card, size: 6 } } };
}

/** The x or y of separate strokes. */
function segments(items, start, end) {
  return items.flatMap((item) => [start(item), end(item), null]);
}

function upright(x, color, dash = "dot") {
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width: 1.2, dash } };
}

function level(y, color) {
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: { color, width: 1.2, dash: "dot" } };
}

/** A label that runs down an upright line. */
function sideways(x, text, color, more = {}) {
  const place = { x, y: 1, yref: "paper", xanchor: "left", yanchor: "top", textangle: 90, showarrow: false };
  return { ...place, text: plain(shorten(text, 34)), hovertext: plain(text), font: { size: 10, color }, ...more };
}

/** A log scale for values that span orders of magnitude. @param {number[]} values @param {number} ratio */
function scaleOf(values, ratio) {
  const [low, high] = extent(values);
  return low > 0 && high / low >= ratio ? { type: "log" } : { rangemode: "tozero" };
}
