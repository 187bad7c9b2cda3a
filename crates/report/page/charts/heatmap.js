// A figure of a sweep over two settings. Its cells are bars, as Plotly's heat map saves as a bitmap.

const HEAT_SCALE = ["#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b"];

/** @param {SweepFigure} figure @param {number[]} axes @param {string[]} held @returns {Picture} */
function heatMap(grid, figure, axes, held) {
  const [along, up] = axes;
  const points = grid.points.flatMap((labels, point) => (labels.every((label, at) => held[at] === EACH || held[at] === label) ? [point] : []));
  const shown = points.filter((point) => Number.isFinite(figure.values[point]?.mean));
  const [x, y] = [along, up].map((at) => shown.map((point) => grid.axes[at].labels.indexOf(grid.points[point][at])));
  const [means, unit] = [shown.map((point) => figure.values[point].mean), unitOf(figure.metric)];
  const [low, high] = extent(means);
  const side = (at) => {
    const { tickvals, ticktext, ...look } = /** @type {any} */ (namedAxis(grid.axes[at].title, grid.axes[at].labels));
    const some = (_, place) => place % Math.ceil(tickvals.length / 16) === 0;
    return { ...look, tickvals: tickvals.filter(some), ticktext: ticktext.filter(some), showline: false, range: [-0.5, tickvals.length - 0.5] };
  };
  const hasRoom = grid.axes[along].labels.length <= (LOOK.isNarrow ? 4 : 12) && grid.axes[up].labels.length <= 16;
  const colorbar = { title: { text: plain(axisTitle(figureAxis(figure.metric))), side: "right" }, tickformat: unit === "%" ? ".4~%" : "", thickness: 12, outlinewidth: 0 };
  const colorscale = HEAT_SCALE.map((shade, at) => [at / (HEAT_SCALE.length - 1), shade]);
  const cells = {
    type: "bar", x, y: y.map(() => 0.96), base: y.map((row) => row - 0.48), width: 0.98,
    marker: { color: means, colorscale, cmin: low, cmax: high > low ? high : low + 1, colorbar },
    text: hasRoom ? means.map((mean) => plain(quantity(mean, unit, 3))) : "",
    textposition: "inside", insidetextanchor: "middle", textangle: 0,
    textfont: { color: means.map((mean) => (mean - low > 0.6 * (high - low) ? "#ffffff" : "#000000")) },
    hovertext: shown.map((point) => plain(`${grid.points[point][along]}, ${grid.points[point][up]}: ${withInterval(figure.values[point], unit)}`)),
    hoverinfo: "text",
  };
  return {
    title: `${titleOf(figure.metric)} by ${grid.axes[along].title.toLowerCase()} and ${grid.axes[up].title.toLowerCase()}`,
    subject: [capitalised(partOf(figure)), heldText(grid, held)].filter(Boolean).join("; "),
    note: sentences(definitionOf(figure.metric)),
    traces: [cells],
    layout: { xaxis: side(along), yaxis: side(up), barmode: "overlay" },
    table: () => pointTable(grid, points, [figure]),
  };
}
