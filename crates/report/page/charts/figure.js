// A picture as Plotly takes it, for the page, an export or Python; and its data as a table.

/** As in "Latency (s)". */
function axisTitle({ name, unit }, ...remarks) {
  const within = [unit, ...remarks].filter(Boolean).join(", ");
  return within && name ? `${name} (${within})` : name;
}

/** Round ticks in a handy unit, where the values are in a much smaller one. */
function ticksIn([unit, size], range) {
  const [low, high] = range;
  const rough = (high - Math.min(0, low)) / size / 5;
  const step = [1, 2, 5, 10].map((first) => first * 10 ** Math.floor(Math.log10(rough))).find((one) => one >= rough);
  const ticks = Array.from({ length: 14 }, (_, at) => (Math.floor(Math.min(0, low) / size / step) + at) * step);
  return { unit, tickvals: ticks.map((tick) => tick * size), ticktext: ticks.map((tick) => number(tick)) };
}

/** Ticks at 1, 2 and 5 times a power of ten or, over many decades, at the powers alone. */
function logTicks(range, size) {
  const [low, high] = range;
  const [first, last] = [Math.floor(Math.log10(low / size)) - 1, Math.ceil(Math.log10(high / size)) + 1];
  const decades = Array.from({ length: last - first + 1 }, (_, at) => first + at).filter((power) => power % Math.ceil((last - first) / 10) === 0);
  const ticks = decades.flatMap((power) => (last - first > 5 ? [1] : [1, 2, 5]).map((step) => step * 10 ** power));
  return { tickvals: ticks.map((tick) => tick * size), ticktext: ticks.map((tick) => number(tick).replace(/^1 × /, "")) };
}

function plotlyAxis({ name = "", unit = "", names = null, remark = "", ...look }, values) {
  const isLog = look.type === "log";
  const range = extent(isLog ? values.filter((value) => value > 0) : values);
  const handy = handyUnit(unit, Math.max(Math.abs(range[0]), Math.abs(range[1])) || 0);
  /** @type {any} */
  let ticks = { unit, exponentformat: "power", minexponent: 6, separatethousands: true };
  if (look.tickvals || !Number.isFinite(range[1])) ticks = { unit };
  else if (isLog) ticks = { unit, ...logTicks(range, unit === "%" ? 0.01 : 1) };
  else if (unit === "%") ticks = { unit, tickformat: ".4~%" };
  else if (handy[1] !== 1 && range[1] > 0) ticks = ticksIn(handy, range);
  const { unit: shown, ...rest } = ticks;
  const title = { text: plain(axisTitle({ name, unit: shown }, remark, isLog && "log scale")), standoff: 8 };
  const { line, soft } = LOOK.theme;
  return { automargin: true, gridcolor: line, linecolor: soft, zerolinecolor: line, title, ...rest, ...look };
}

function valueOn({ names = null, unit = "" }, value) {
  return names ? names[value] : quantity(value, unit);
}

/** Gives each point of a trace with data its name, its place and its interval. */
function withHover(trace, { xaxis, yaxis }) {
  if (!trace.meta || trace.hoverinfo) return trace;
  const { name, low, high, across, labels } = trace.meta;
  const text = (x, at) => {
    const [side, mean] = across ? [xaxis, x] : [yaxis, trace.y[at]];
    const range = Number.isFinite(low?.[at]) && interval({ mean, ci95: [low[at], high[at]] }, side.unit);
    const lines = [name, labels?.[at], `${xaxis.name}: ${valueOn(xaxis, x)}`, `${yaxis.name}: ${valueOn(yaxis, trace.y[at])}`];
    return [...lines, range && `95 % interval: ${range}`].filter(Boolean).map(plain).join("<br>");
  };
  return { ...trace, hoverinfo: "text", hovertext: trace.x.map(text) };
}

/** @param {Picture} picture @param {number} height */
function plotlyFigure({ traces, layout }, height) {
  const { card, ink, soft, accent } = LOOK.theme;
  const values = (side) => traces.filter((trace) => trace.hoverinfo !== "skip").flatMap((trace) => trace[side] ?? []);
  // Plotly places an annotation on a log axis by its logarithm.
  const placed = (note) => {
    const onLog = (side) => (layout[`${side}axis`].type === "log" && note[`${side}ref`] !== "paper" ? Math.log10(note[side]) : note[side]);
    return { ...note, x: onLog("x"), y: onLog("y") };
  };
  return {
    data: traces.map((trace) => withHover(trace, layout)),
    layout: {
      height,
      margin: { l: 10, r: 14, t: 14, b: 10 },
      font: { family: "Helvetica, Arial, sans-serif", size: 12, color: ink },
      paper_bgcolor: card,
      plot_bgcolor: card,
      legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal", itemwidth: 40 },
      hoverlabel: { namelength: -1 },
      modebar: { bgcolor: card, color: soft, activecolor: accent },
      // On a phone a drag must scroll the page.
      dragmode: LOOK.isNarrow ? false : "zoom",
      ...layout,
      annotations: (layout.annotations ?? []).map(placed),
      xaxis: plotlyAxis({ showline: true, ...layout.xaxis }, values("x")),
      yaxis: plotlyAxis(layout.yaxis, values("y")),
    },
  };
}

/** Light, and with its title, whatever the page looks like. @param {Chart} chart @param {Map<string, string>} choices */
function figureForPaper(chart, choices) {
  const before = { ...LOOK };
  Object.assign(LOOK, { theme: THEMES.light, isNarrow: false });
  const picture = pictureOf(chart, choices);
  const { data, layout } = plotlyFigure(picture, (chart.height ?? 300) + 110);
  Object.assign(LOOK, before);
  const subtitle = { text: plain(picture.subject ?? "") };
  const title = { text: plain(picture.title), subtitle, font: { size: 16 }, x: 0.01, y: 1, yanchor: "top", yref: "container", pad: { t: 16 } };
  const legend = { orientation: "v", x: 1.01, y: 1, yanchor: "top", itemwidth: 40 };
  return { data, layout: { ...layout, title, legend, width: chart.isWide ? 1000 : 720, margin: { l: 10, r: 14, t: 66, b: 10 } }, stem: fileStem(picture) };
}

/** Unless a picture has its own: a row for each point of each trace that has data. @param {Picture} picture */
function tableOf({ traces, layout: { xaxis, yaxis }, table }) {
  if (table) return table();
  const heading = (side) => axisTitle({ ...side, unit: side.unit === "%" ? "share" : side.unit });
  const value = (side, place) => (side.names ? side.names[place] : place);
  const rows = traces.filter((trace) => trace.meta).flatMap(({ meta, x, y }) =>
    x.flatMap((place, at) => (place === null ? [] : [[meta.name, value(xaxis, place), value(yaxis, y[at]), meta.low?.[at], meta.high?.[at]]])));
  return [["series", heading(xaxis), heading(yaxis), "ci95_low", "ci95_high"], ...rows];
}
