// A threshold: the values that its search tried, and its mark on the one curve that it was found for.

function thresholdLevel({ target }) {
  return Number.isFinite(Number(target)) ? Number(target) : null;
}

/** `factor` turns the search's unit into that of the axis. */
function thresholdMarks(threshold, factor, color, text) {
  const { value, ci95 } = threshold;
  const band = { type: "rect", x0: ci95[0] * factor, x1: ci95[1] * factor, yref: "paper", y0: 0, y1: 1, fillcolor: color, opacity: 0.17, line: { width: 0 } };
  return { shapes: [band, upright(value * factor, color, "dash")], annotations: [sideways(value * factor, text, color)] };
}

/** The settings in which a curve's points all differ from the scenario that was searched. */
function strangeSettings(grid, points) {
  const [own, searched] = [points.map((point) => pointSettings(grid, point)), grid.threshold.settings];
  const followsAxis = (path) => `${path}.`.startsWith(`${grid.threshold.path}.`) || distinct(own.map((settings) => settings[path])).length > 1;
  return differingPaths([own[0], searched]).filter((path) => !followsAxis(path) && !/^(runs|seed|series)\b/.test(path));
}

/** The marks for a chart of curves, or a note on why there are none. @param {SweepFigure} figure */
function thresholdOnCurves(grid, figure, along, lines, place) {
  const { threshold, scale } = grid;
  const setting = grid.axes[along];
  const isOfFigure = threshold && [threshold.metric, threshold.target].includes(figure.metric) && partOf(figure) === partOf(threshold);
  if (!isOfFigure || threshold.value === null || threshold.path !== setting.name) return {};
  const strange = lines.map(({ points }) => strangeSettings(grid, points));
  const own = strange.findIndex((paths) => !paths.length);
  const absent = (why) => ({ note: `The threshold is not marked, as ${why}` });
  if (own < 0) return absent(`it was found with another ${listed(strange.sort((one, other) => one.length - other.length)[0].slice(0, 3))}`);
  // A bare number is in the base unit, and a share is then a fraction.
  const inBase = (unit) => (unit === "%" ? 0.01 : 1);
  if (!place.size || !scale || (scale[0] && setting.unit && scale[0] !== setting.unit)) return absent("this axis has no place for its value");
  const factor = (scale[1][0] * inBase(scale[0])) / inBase(setting.unit) / place.size;
  const text = `${lines[own].name || "Threshold"}: ${number(threshold.value)}${threshold.unit}`;
  const { shapes, annotations } = thresholdMarks(threshold, factor, colour(own), text);
  const crossed = thresholdLevel(threshold);
  return { shapes: [...shapes, ...(crossed === null ? [] : [level(crossed, colour(own))])], annotations };
}

/** @returns {Chart} */
function thresholdChart({ threshold }) {
  const { path, unit, metric, target, tried } = threshold;
  const crossed = thresholdLevel(threshold);
  const make = () => {
    // The search has kept each figure less its target.
    const { means, low, high } = columnsOf(tried.map(([, estimate]) => estimate));
    const [y, ...ends] = [means, low, high].map((column) => column.map((value) => (value === null ? null : value + (crossed ?? 0))));
    const { shapes, annotations } = threshold.value === null ? { shapes: [], annotations: [] } : thresholdMarks(threshold, 1, colour(1), `Threshold: ${number(threshold.value)}${unit}`);
    const yaxis = axis(crossed === null ? `${titleOf(metric)} less ${titleOf(target).toLowerCase()}` : titleOf(metric), unitOf(metric), scaleOf(y, 1000));
    return {
      title: `Where ${titleOf(metric).toLowerCase()} crosses ${crossed === null ? titleOf(target).toLowerCase() : quantity(crossed, unitOf(metric))}`,
      subject: capitalised(partOf(threshold)),
      note: `Each value of ${path} that the search tried. The upright band is the threshold's 95 % interval.`,
      traces: curve(titleOf(metric), 0, { x: tried.map(([value]) => value), y, low: ends[0], high: ends[1] }, { mode: "lines+markers" }),
      layout: { xaxis: axis(settingTitles([path])[0], { "%": "percent", "/s": "per s" }[unit] ?? unit), yaxis, shapes: [...shapes, level(crossed ?? 0, LOOK.theme.soft)], annotations, showlegend: false },
    };
  };
  return { id: "threshold", isWide: true, height: 380, logs: "xy", make };
}
