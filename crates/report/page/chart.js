// A chart in its frame: the theme, the drawing, and saving it as SVG or CSV.

// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
const PALETTES = {
  light: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444", "#a39700"],
  dark: ["#56b4e9", "#f0823c", "#2bc49a", "#e096c0", "#f0c040", "#3d8ed0", "#cccccc", "#f0e442"],
};
const CHARTS = [];

function colour(index) {
  const palette = PALETTES[document.documentElement.classList.contains("dark") ? "dark" : "light"];
  return palette[index % palette.length];
}

function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function isNarrow() {
  return innerWidth < 600;
}

function axis(title, unit, more = {}) {
  const text = plain(unit ? `${title} (${unit})` : title);
  const ticks = unit === "%" ? { tickformat: ".4~%" } : { exponentformat: "power", minexponent: 6, separatethousands: true };
  return { title: { text, standoff: 8 }, ...ticks, ...more };
}

function figureAxis(figure, more) {
  return axis(titleOf(figure), unitOf(figure), more);
}

function styled(layout, height) {
  const base = { automargin: true, gridcolor: themed("line"), linecolor: themed("soft"), zerolinecolor: themed("line") };
  return {
    height,
    margin: { l: 10, r: 14, t: 14, b: 10 },
    font: { family: "system-ui, Helvetica, Arial, sans-serif", size: 12, color: themed("ink") },
    paper_bgcolor: themed("card"),
    plot_bgcolor: themed("card"),
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { namelength: -1 },
    modebar: { bgcolor: themed("card"), color: themed("soft"), activecolor: themed("accent") },
    // On a phone a drag must scroll the page.
    dragmode: isNarrow() ? false : "zoom",
    ...layout,
    xaxis: { ...base, showline: true, ...layout.xaxis },
    yaxis: { ...base, ...layout.yaxis },
  };
}

// A line, with a band where it has intervals. `low` and `high` bound y or, if `across`, x.
function curve(name, index, { x, y, low = [], high = [], across = false }, style = {}) {
  const line = { color: colour(index), width: 2, dash: ["solid", "dash", "dot"][Math.floor(index / 8) % 3], ...style.line };
  const mode = x.length <= 20 ? "lines+markers" : "lines";
  const main = { type: "scatter", mode, name: plain(name), legendgroup: `${index}`, x, y, ...style, line };
  main.meta = { name, low, high };
  if (!low.some(Number.isFinite)) return [main];
  const stretches = [[]];
  x.forEach((_, at) => (Number.isFinite(low[at]) ? stretches.at(-1).push(at) : stretches.push([])));
  const loop = (one, other) => (stretch) => [...stretch.map((at) => one[at]), ...stretch.map((at) => other[at]).reverse(), null];
  const around = (one, other) => stretches.filter((stretch) => stretch.length > 1).flatMap(loop(one, other));
  const outline = across ? { x: around(low, high), y: around(y, y) } : { x: around(x, x), y: around(low, high) };
  const band = { type: "scatter", mode: "none", fill: "toself", fillcolor: `${line.color}30`, ...outline };
  return [{ ...band, legendgroup: main.legendgroup, showlegend: false, hoverinfo: "skip" }, main];
}

// The x or y, the whiskers and the `meta` of bars or dots.
function whiskered(name, estimates, along = "y") {
  const [low, high] = [0, 1].map((end) => estimates.map((estimate) => estimate?.ci95?.[end] ?? null));
  const means = estimates.map((estimate) => estimate?.mean ?? null);
  const reach = (ends) => ends.map((end, at) => (end === null ? null : Math.abs(end - means[at])));
  const whiskers = { visible: high.some(Number.isFinite), array: reach(high), arrayminus: reach(low), color: themed("soft"), thickness: 1.2, width: 3 };
  return { name: plain(name), [along]: means, [`error_${along}`]: whiskers, meta: { name, low, high } };
}

// Places 0, 1, … with names, so that names that look like numbers or dates stay names.
function namedAxis(title, names, more = {}) {
  const ticktext = names.map((name) => plain(shorten(name, 24)));
  return axis(title, "", { tickvals: names.map((_, at) => at), ticktext, showgrid: false, zeroline: false, ...more });
}

function upright(x, color, dash = "dot") {
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width: 1.2, dash } };
}

function sideways(x, text, color) {
  const place = { x, y: 1, yref: "paper", xanchor: "left", yanchor: "top", textangle: 90, showarrow: false };
  return { ...place, text: plain(shorten(text, 34)), hovertext: plain(text), font: { size: 10, color }, bgcolor: `${themed("card")}`, opacity: 0.85 };
}

function unescaped(text) {
  return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}

// A row for each point of each trace that has a `meta`.
function tableOf({ traces, layout }) {
  const [x, y] = [layout.xaxis, layout.yaxis].map((side) => {
    const name = (value) => (side.names ? side.names[value] : value);
    return { name, title: unescaped(side.title.text).replace("(%)", "(share)") };
  });
  const rows = traces.filter((trace) => trace.meta).flatMap(({ meta, ...trace }) =>
    trace.x.flatMap((place, at) => (place === null ? [] : [[meta.name, x.name(place), y.name(trace.y[at]), meta.low?.[at], meta.high?.[at]]])));
  return [["series", x.title, y.title, "ci95_low", "ci95_high"], ...rows];
}

function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const guarded = /^'*\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// `make` gives `{traces, layout}`, and may add a `table` to save and a `note`.
function chart(parent, { id, title, note = "", wide = false, height = 300, controls = [], config = {}, onrelayout }, make) {
  const [plot, caption] = [el("div", { className: "plot" }), el("p", {}, note)];
  plot.style.height = `${height}px`;
  let made;
  const draw = async () => {
    const isFirst = !made;
    made = make();
    caption.textContent = made.note ?? note;
    const buttons = [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]];
    const options = { responsive: true, displaylogo: false, modeBarButtons: buttons, ...(isNarrow() && { displayModeBar: false }) };
    await Plotly.react(plot, made.traces, styled(made.layout, height), { ...options, ...config });
    if (isFirst && onrelayout) plot.on("plotly_relayout", onrelayout);
  };
  const saveSvg = async () => {
    const url = await Plotly.toImage(plot, { format: "svg", width: plot.clientWidth, height });
    download(`${id}.svg`, "image/svg+xml", decodeURIComponent(url.slice(url.indexOf(",") + 1)));
  };
  const saveCsv = () => {
    const lines = (made.table?.() ?? tableOf(made)).map((row) => `${row.map(csvCell).join(",")}\n`);
    download(`${id}.csv`, "text/csv", lines.join(""));
  };
  const save = el("span", { className: "save" }, button("SVG", saveSvg), button("CSV", saveCsv));
  const head = el("figcaption", {}, el("h3", {}, title), save, caption);
  parent.append(el("figure", { id, className: wide ? "wide" : "" }, head, el("div", { className: "controls" }, controls), plot));
  CHARTS.push(draw);
  return { draw, plot };
}

function section(title) {
  const charts = el("div", { className: "charts" });
  document.querySelector("main").append(el("section", {}, el("h2", {}, title), charts));
  return charts;
}
