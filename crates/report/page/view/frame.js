// A chart in its frame: drawing it, its log switches, and saving it as SVG or CSV.

/** @param {Chart} chart */
async function saveSvg(chart) {
  const { stem, ...figure } = figureForPaper(chart, CHOICES);
  const url = await Plotly.toImage(figure, { format: "svg", width: figure.layout.width, height: figure.layout.height });
  download(`${stem}.svg`, "image/svg+xml", decodeURIComponent(url.slice(url.indexOf(",") + 1)));
}

/** @param {Chart} chart */
function saveCsv(chart) {
  const picture = pictureOf(chart, CHOICES);
  download(`${fileStem(picture)}.csv`, "text/csv", csvOf(tableOf(picture)));
}

/** @param {Chart} chart */
function frameOf(chart) {
  /** @type {any} */
  const plot = el("div", { className: "plot" });
  const [title, subject, note] = [el("h3"), el("span", { className: "subject" }), el("span")];
  const view = chart.controls?.find(({ kind }) => kind === "view");
  const follow = (change) => {
    if (!Object.keys(change).some((key) => key.startsWith("xaxis."))) return;
    choose(view, change["xaxis.autorange"] ? "" : plot.layout.xaxis.range.join(".."), true);
    draw();
  };
  const switches = [...(chart.logs ?? "")].map((side) => {
    const toggle = button(`log ${side}`, () => {
      choose({ key: `${chart.id}.log-${side}`, first: "" }, toggle.ariaPressed === "true" ? "off" : "on");
      draw();
    });
    return { side, toggle };
  });
  const draw = async () => {
    const [picture, isFirst] = [pictureOf(chart, CHOICES), !plot.data];
    [title.textContent, subject.textContent, note.textContent] = [picture.title, picture.subject ? `${picture.subject}. ` : "", picture.note ?? ""];
    for (const { side, toggle } of switches) {
      const { type, names } = picture.layout[`${side}axis`];
      Object.assign(toggle, { ariaPressed: `${type === "log"}`, hidden: Boolean(names) });
    }
    // A phone needs room for a long legend above the plot.
    const named = picture.layout.showlegend ? picture.traces.filter((trace) => trace.name && trace.showlegend !== false).length : 0;
    const height = (chart.height ?? 300) + (LOOK.isNarrow ? 10 * named : 0);
    const { data, layout } = plotlyFigure(picture, height);
    plot.style.height = `${height}px`;
    const bar = { modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]], displayModeBar: view ? true : !LOOK.isNarrow && "hover" };
    await Plotly.react(plot, data, layout, { responsive: true, displaylogo: false, ...bar });
    if (isFirst && view) plot.on("plotly_relayout", follow);
  };
  plot.style.height = `${chart.height ?? 300}px`;
  const tools = el("span", { className: "save" }, switches.map(({ toggle }) => toggle), button("SVG", () => saveSvg(chart)), button("CSV", () => saveCsv(chart)));
  const caption = el("figcaption", {}, title, tools, el("p", {}, subject, note));
  return { draw, element: el("figure", { id: chart.id, className: chart.isWide ? "wide" : "" }, caption, controlRow(chart.controls ?? [], draw), plot) };
}
