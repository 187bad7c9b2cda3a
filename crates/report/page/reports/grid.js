// The points of a sweep: its axes, its figures, and the lines through them.

const EACH = "";

/** A sweep as the data has it, with titles for its axes and estimates for its values. */
function gridOf(sweep) {
  const titles = settingTitles(sweep.axes.map(({ name }) => name));
  const estimate = (value) => value && { mean: value[0], ci95: value[1] === null ? null : [value[1], value[2]], runs: value[3] };
  return {
    ...sweep,
    /** @type {SweepAxis[]} */
    axes: sweep.axes.map((own, at) => ({ ...own, title: titles[at] })),
    /** @type {SweepFigure[]} */
    figures: sweep.figures.map((figure) => ({ ...figure, values: figure.values.map(estimate) })),
  };
}

/** @param {FigureName} name @returns {SweepFigure | undefined} */
function findFigure(grid, name) {
  return grid.figures.find((figure) => figure.metric === name.metric && partOf(figure) === partOf(name));
}

/** @param {SweepFigure | undefined} figure */
function hasValue(figure) {
  return Boolean(figure?.values.some((value) => Number.isFinite(value?.mean)));
}

/** The figures to open with: the threshold's, those that the scenario names, and others that vary. @returns {SweepFigure[]} */
function leadingFigures(grid) {
  const whole = grid.figures.filter((figure) => !partOf(figure) && figure.metric !== "simulated_s");
  const varies = (figure) => distinct(figure.values.map((value) => value?.mean)).length > 1;
  const main = headlines(grid, whole.map(({ metric }) => metric), (name) => hasValue(findFigure(grid, name))).map((name) => findFigure(grid, name));
  const searched = grid.threshold && findFigure(grid, grid.threshold);
  const named = grid.brief?.figures?.length ? main : main.filter(varies);
  return distinct([searched, ...named, ...whole.filter(varies), ...whole].filter(hasValue)).slice(0, Math.max(4, named.length));
}

/** Two menus: for the whole run, a window or a node, and for one of its figures. @param {SweepFigure} first */
function figurePicker(grid, key, label, first) {
  const known = grid.figures.filter(hasValue);
  const parts = distinct(known.map(partOf)).map((part) => [part || "the whole run", part]);
  const part = menu(`${key}-of`, "of", parts, partOf(first), { isHidden: () => parts.length < 2 });
  const inPart = (get) => {
    const chosen = get(part);
    return known.filter((figure) => partOf(figure) === chosen);
  };
  const metric = menu(key, label, (get) => figureOptions(inPart(get).map((figure) => figure.metric)), first.metric);
  const figure = (get) => {
    const chosen = get(metric);
    return inPart(get).find((one) => one.metric === chosen);
  };
  return { controls: [metric, part], figure };
}

/** A point's labels on some axes, as in "Block size 1 MB, PBFT". A label that is a word speaks for itself. @param {number[]} axes */
function caseName(grid, labels, axes) {
  const needsTitle = (at) => grid.axes[at].values || /^(true|false)$/.test(labels[at]);
  return axes.map((at) => (needsTitle(at) ? `${grid.axes[at].title} ${labels[at]}` : labels[at])).join(", ");
}

/** As in "Network latency = 1s". @param {string[]} held */
function heldText(grid, held) {
  return held.flatMap((label, at) => (label === EACH ? [] : [`${grid.axes[at].title} = ${label}`])).join("; ");
}

/** For each case, its points in the order of an axis. `held` has a label for each axis that is fixed. @param {number} along @param {string[]} held */
function linesOf(grid, along, held) {
  const free = grid.axes.map((_, at) => at).filter((at) => at !== along && held[at] === EACH);
  const lines = new Map();
  grid.points.forEach((labels, point) => {
    if (labels.some((label, at) => at !== along && held[at] !== EACH && held[at] !== label)) return;
    const key = JSON.stringify(free.map((at) => labels[at]));
    if (!lines.has(key)) lines.set(key, { name: caseName(grid, labels, free), points: [] });
    lines.get(key).points.push(point);
  });
  const { labels, values } = grid.axes[along];
  const place = (point) => values?.[labels.indexOf(grid.points[point][along])] ?? 0;
  return [...lines.values()].map(({ name, points }) => ({ name, points: points.sort((one, other) => place(one) - place(other)) }));
}

/** The rows of some points, with every setting and the intervals. @param {number[]} points @param {SweepFigure[]} figures */
function pointTable(grid, points, figures) {
  const heading = (figure) => ["", "_ci95_low", "_ci95_high"].map((ending) => pathOf(figure) + ending);
  const cells = (point) => ({ values }) => [values[point]?.mean, values[point]?.ci95?.[0], values[point]?.ci95?.[1]];
  return [[...grid.axes.map(({ name }) => name), ...figures.flatMap(heading)], ...points.map((point) => [...grid.points[point], ...figures.flatMap(cells(point))])];
}
