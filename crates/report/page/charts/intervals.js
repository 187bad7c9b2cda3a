// The intervals between the blocks of the main chain.

/** @returns {Chart[]} */
function intervalCharts(run) {
  const { histogram, intervals } = run.blocks ?? {};
  const total = histogram?.counts.reduce((sum, count) => sum + count, histogram.longer);
  if (!total) return [];
  const { width, counts, longer, runs } = histogram;
  const mean = histogram.total_s / total;
  const distribution = () => {
    const x = counts.map((_, bin) => (bin + 0.5) * width);
    const expected = counts.map((_, bin) => total * (Math.exp((-bin * width) / mean) - Math.exp((-(bin + 1) * width) / mean)));
    const bars = { ...barStyle(0), name: "Simulated", x, y: counts, meta: { name: "Simulated" } };
    const beyond = longer ? ` ${number(longer)} lie beyond the last bar.` : "";
    return {
      title: "Intervals between blocks",
      note: `${number(total)} intervals in the ${counted(runs, "run")} of blocks.csv, with a mean of ${number(mean)} s.${beyond}`,
      traces: [bars, ...curve("Exponential with that mean", 1, { x, y: expected })],
      layout: { xaxis: axis("Interval", "s", { range: [0, Math.min(counts.length * width, mean * 7)] }), yaxis: axis("Blocks"), bargap: 0.08 },
    };
  };
  const each = () => {
    const points = { x: intervals.map((point) => point[0]), y: intervals.map((point) => point[1]) };
    const isThinned = intervals.length < intervals.at(-1)?.[0];
    return {
      title: "Each interval",
      subject: `Run ${run.blocks.run}`,
      note: isThinned ? "Thinned to the shortest and the longest of each stretch." : "",
      traces: [{ type: "scatter", mode: "markers", marker: { color: colour(0), size: 3.5 }, meta: { name: "Interval" }, ...points }],
      layout: { xaxis: axis("Height", "blocks"), yaxis: axis("Interval", "s", { rangemode: "tozero" }) },
    };
  };
  return [{ id: "histogram", logs: "y", make: distribution }, { id: "intervals", logs: "y", make: each }];
}
