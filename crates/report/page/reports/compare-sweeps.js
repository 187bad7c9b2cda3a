// Several sweeps over the same settings. The folders become one more setting of a single sweep.

/** One axis for all, in which `60s` and `1min` are one value. `relabel` gives a folder's label there. @param {SweepAxis[]} axes */
function joinedAxis(axes) {
  const units = distinct(axes.map(({ unit }) => unit).filter(Boolean));
  const isNumeric = axes.every(({ values }) => values) && units.length < 2;
  const valueOf = (own, label) => own.values[own.labels.indexOf(label)] * (units[0] === "%" && !own.unit ? 100 : 1);
  const keyOf = (own, label) => (isNumeric ? Number(valueOf(own, label).toPrecision(12)) : label);
  const known = new Map(axes.flatMap((own) => own.labels.map((label) => /** @type {[any, string]} */ ([keyOf(own, label), label]))).reverse());
  const keys = distinct(axes.flatMap((own) => own.labels.map((label) => keyOf(own, label))));
  const joined = { ...axes[0], unit: units[0] ?? "", labels: keys.map((key) => known.get(key)), values: isNumeric ? keys : null };
  return { joined, relabel: (folder, label) => known.get(keyOf(axes[folder], label)) };
}

/** Rows for the cases that differ in more than the first points do. `points` has each folder's labels. */
function caseRows(sweeps, points, axes) {
  const [seen, rows] = [new Set(differenceRows(sweeps.map(({ settings }) => settings)).map(String)), []];
  const places = points.map((own) => new Map(own.map((labels, point) => [JSON.stringify(labels), point])));
  for (const key of distinct(places.flatMap((own) => [...own.keys()]))) {
    const [own, name] = [places.map((place) => place.get(key)), `At ${JSON.parse(key).join(", ")}`];
    if (own.includes(undefined)) continue;
    const isListed = sweeps.every(({ cases }) => cases);
    const digests = sweeps.map(({ digests: all }, folder) => all?.[own[folder]]);
    const unlisted = distinct(digests).length > 1 && !seen.size ? [["some setting or file", ...digests.map((digest) => `version ${distinct(digests).indexOf(digest) + 1}`)]] : [];
    const found = isListed ? differenceRows(sweeps.map((sweep, folder) => pointSettings(sweep, own[folder]))) : unlisted;
    for (const row of found.filter((one) => !seen.has(String(one)))) {
      seen.add(String(row));
      rows.push([`${name}: ${row[0]}`, ...row.slice(1)]);
    }
  }
  const values = axes.map(({ name }, at) => [`Values of ${name}`, ...points.map((own) => distinct(own.map((labels) => labels[at])).join(", "))]);
  return [...values.filter((row) => distinct(row.slice(1)).length > 1), ...rows];
}

/** @returns {Page} */
function sweepsPage(sweeps) {
  const grids = sweeps.map(gridOf);
  const placeIn = (grid, name) => grid.axes.findIndex((own) => own.name === name);
  const axes = grids[0].axes.map(({ name }) => joinedAxis(grids.map((grid) => grid.axes[placeIn(grid, name)])));
  const points = grids.map((grid, folder) => grid.points.map((labels) => axes.map(({ joined, relabel }) => relabel(folder, labels[placeIn(grid, joined.name)]))));
  const byName = grids.map((grid) => new Map(grid.figures.map((figure) => [`${partOf(figure)}/${figure.metric}`, figure])));
  const values = (key) => grids.flatMap((grid, folder) => byName[folder].get(key)?.values ?? grid.points.map(() => null));
  const before = (folder) => points.slice(0, folder).flat().length;
  const grid = {
    protocol: grids[0].protocol,
    brief: grids[0].brief,
    axes: [...axes.map(({ joined }) => joined), { name: "folder", title: "Folder", labels: sweeps.map(({ name }) => name) }],
    points: points.flatMap((own, folder) => own.map((labels) => [...labels, sweeps[folder].name])),
    figures: [...new Map(byName.flatMap((own) => [...own]))].map(([key, figure]) => ({ ...figure, values: values(key) })),
    findings: grids.flatMap(({ findings }, folder) => findings.map((finding) => ({ ...finding, point: finding.point + before(folder) }))),
    left_out: distinct(grids.flatMap(({ left_out: notes }) => notes)),
  };
  return {
    title: `A comparison of the sweeps ${listed(sweeps.map(({ name }) => name))}`,
    facts: "Ranges, bands and whiskers are 95\u00a0% intervals across runs.",
    ...sweepAnswer(grid),
    findings: labelled(sweeps, sweepFindings),
    sections: [
      settingsSection(sweeps, caseRows(sweeps, points, grid.axes.slice(0, -1))),
      curvesSection(grid),
      heatSection(grid),
      pointsSection(grid),
      ...sweeps.map((sweep) => repeatSweep(sweep, `Repeat ${sweep.name}`)),
    ],
  };
}
