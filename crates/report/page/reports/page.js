// The page that the data calls for. Nothing up to here needs a browser, so Python can run it too.

/** Without its empty sections. @returns {Page} */
function pageOf(folders) {
  const [first, ...others] = folders;
  const page = others.length ? (first.kind === "run" ? runsPage : sweepsPage)(folders) : (first.kind === "run" ? runPage : sweepPage)(first);
  const sections = page.sections.map((section) => ({ ...section, charts: section.charts?.filter(Boolean) }));
  return { ...page, sections: sections.filter((section) => section.charts?.length || section.sheets || section.scenario) };
}

const PAGE = pageOf(DATA.folders);

/** For Python: each chart's id, its title, and the keys of its choices. */
function chartList() {
  const keys = (chart) => [...(PAGE.sections.find((section) => section.charts?.includes(chart)).controls ?? []), ...(chart.controls ?? [])].map(({ key }) => key);
  const logs = (chart) => [...(chart.logs ?? "")].map((side) => `${chart.id}.log-${side}`);
  return JSON.stringify(chartsOf(PAGE).map((chart) => [chart.id, pictureOf(chart, new Map()).title, [...keys(chart), ...logs(chart)]]));
}

/** For Python: a chart as its export shows it, or the choice that it does not offer. */
function chartFigure(id, given) {
  const [chart, choices] = [chartsOf(PAGE).find((one) => one.id === id), new Map(Object.entries(JSON.parse(given)))];
  const [controls, get] = [[...PAGE.sections.flatMap((section) => section.controls ?? []), ...(chart.controls ?? [])], getter(choices)];
  const refused = controls.find((control) => choices.has(control.key) && get(control) !== choices.get(control.key));
  return JSON.stringify(refused ? { refused: refused.key, options: refused.options(get).map(([, value]) => value) } : figureForPaper(chart, choices));
}
