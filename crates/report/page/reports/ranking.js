// The answer of a sweep: which case is fastest, where each saturates, and why.

const CASES_RANKED = 40;

/** The axis of the load, and the figures to judge by. None if the sweep does not vary the load. */
function loadStudy(grid) {
  const along = grid.axes.findIndex(({ name, values }) => values && /^transactions\.rate$|\.tx-load$/.test(name));
  const usual = ["latency_final_s", "latency_s", "throughput_tps"].map((metric) => findFigure(grid, { metric }));
  const known = [...(grid.brief?.figures?.length ? leadingFigures(grid) : []), ...usual].filter(hasValue);
  const [latency, throughput] = [/^latency/, /^throughput/].map((pattern) => known.find(({ metric }) => pattern.test(metric)));
  return along >= 0 && latency && throughput ? { along, latency, throughput } : null;
}

/** The cases, from the fastest at the lowest load. */
function rankedCases(grid, { along, latency, throughput }) {
  const [backlogs, startUps, bottlenecks] = ["backlog", "start-up", "bottleneck"].map((wanted) =>
    new Map(grid.findings.filter(({ kind }) => kind === wanted).map(({ point, text }) => [point, text])));
  const load = (point) => grid.points[point][along];
  const describe = ({ name, points }) => {
    const behind = points.findIndex((point) => backlogs.has(point) || (startUps.has(point) && bottlenecks.has(point)));
    const unsure = points.findIndex((point) => startUps.has(point));
    const most = points.map((point) => throughput.values[point]).reduce((best, one) => (one?.mean > (best?.mean ?? -1) ? one : best), undefined);
    const isOpen = unsure >= 0 && (behind < 0 || unsure < behind);
    const kept = points[(isOpen ? unsure : behind < 0 ? points.length : behind) - 1];
    const [low, high] = [kept, points[behind]].map((point) => point !== undefined && load(point));
    const limit = low && high ? `${low} to ${high}` : low ? `Above ${low}` : high ? `Below ${high}` : "Unknown";
    const cause = backlogs.get(points[behind])?.match(/because (.*): [\d,]+ of /s)?.[1] ?? bottlenecks.get(points[behind])?.replace(/^The bottleneck is that |\.$/g, "");
    const why = cause?.replaceAll("`", "") ?? (isOpen ? `the runs are too short to tell from ${load(points[unsure])} on` : "it keeps up with every load");
    return { name: name || "The one case", lowest: load(points[0]), wait: latency.values[points[0]], most, limit, why: capitalised(why) };
  };
  const cases = linesOf(grid, along, grid.axes.map(() => EACH)).map(describe);
  return cases.sort((one, other) => (one.wait?.mean ?? Number.MAX_VALUE) - (other.wait?.mean ?? Number.MAX_VALUE));
}

/** @returns {Pick<Page, "answer" | "ranking">} */
function rankingOf(grid, study) {
  const cases = rankedCases(grid, study);
  const [first, largest] = [cases[0], cases.reduce((best, one) => (one.most?.mean > (best.most?.mean ?? -1) ? one : best))];
  const leaders = (isNear) => {
    const names = cases.filter(isNear).map(({ name }) => name);
    return names.length > 3 ? `${names.slice(0, 2).join(", ")} and ${names.length - 2} more` : listed(names);
  };
  // Cases whose intervals overlap share a place.
  const fastest = leaders((one) => one === first || one.wait?.ci95?.[0] <= first.wait?.ci95?.[1]);
  const widest = leaders((one) => one === largest || one.most?.ci95?.[1] >= largest.most?.ci95?.[0]);
  const wait = `${titleOf(study.latency.metric).toLowerCase()} of ${quantity(first.wait?.mean, "s", 3)} at ${first.lowest}`;
  const row = ({ name, wait: own, most, limit, why }) => [name, quantity(own?.mean, "s", 3), quantity(most?.mean, "tx/s", 3), limit, why];
  const header = ["Case", `${titleOf(study.latency.metric)} at ${first.lowest}`, "Most throughput", "Saturates at", "Why"];
  return {
    answer: cases.length > 1 ? [`Fastest: ${fastest}, with a ${wait}.`, `Most throughput: ${widest}, with ${quantity(largest.most?.mean, "tx/s", 3)}.`] : [],
    ranking: { header, rows: () => cases.slice(0, CASES_RANKED).map(row) },
  };
}

/** For any other sweep: the ends of each main figure. @returns {Pick<Page, "answer">} */
function rangesOf(grid) {
  const sentence = (figure) => {
    const means = figure.values.map((value) => value?.mean ?? null);
    const end = (mean) => `${quantity(mean, unitOf(figure.metric), 3)} (${caseName(grid, grid.points[means.indexOf(mean)], grid.axes.map((_, at) => at))})`;
    const [low, high] = extent(means);
    return low < high ? [`${fullTitle(figure)}: from ${end(low)} to ${end(high)}.`] : [];
  };
  return { answer: leadingFigures(grid).flatMap(sentence).slice(0, 2) };
}

/** @returns {Pick<Page, "answer" | "ranking">} */
function sweepAnswer(grid) {
  const study = loadStudy(grid);
  return study ? rankingOf(grid, study) : rangesOf(grid);
}
