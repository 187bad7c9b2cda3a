// Distributions of delays, against their deadlines.

/** A point is [percent, seconds, low, high, deadline]. */
function delayCurve(name, index, points) {
  const column = (at) => points.map((point) => point[at]);
  return curve(name, index, { x: column(1), y: column(0).map((percent) => percent / 100), low: column(2), high: column(3), across: true });
}

/** `names` gives the delays to draw, and what to call each. @returns {Chart | null} */
function delayChart(run, names, { id, title, share, note = "", since = "Time since it was made" }) {
  const delays = Object.keys(names).filter((delay) => lookUp(run.delays, delay));
  const make = () => {
    const traces = delays.flatMap((delay, index) => delayCurve(names[delay], index, run.delays[delay]));
    const deadline = (delay) => run.delays[delay][0][4];
    const limits = distinct(delays.map(deadline).filter((seconds) => seconds > 0));
    const [low, high] = extent([...delays.flatMap((delay) => run.delays[delay].map((point) => point[1])), ...limits]);
    // The very last arrival may come after a partition, and would squeeze the curve.
    const bulk = extent([...delays.map((delay) => run.delays[delay].at(-2)?.[1] ?? 0), ...limits])[1];
    const linear = bulk > 0 ? { range: [0, Math.min(high, 2 * bulk) * 1.08] } : { rangemode: "tozero" };
    const isLog = low > 0 && high / low > 50 && limits.length > 0;
    const owners = (limit) => delays.filter((delay) => deadline(delay) === limit);
    const ink = (limit) => (owners(limit).length > 1 ? LOOK.theme.soft : colour(delays.indexOf(owners(limit)[0])));
    const label = (limit) => sideways(limit, `${owners(limit).map((delay) => names[delay]).join(", ")}: ${number(limit)} s`, ink(limit), { y: 0, yanchor: "bottom" });
    const layout = {
      xaxis: axis(since, "s", isLog ? { type: "log", range: [Math.log10(low / 1.2), Math.log10(high * 1.5)] } : linear),
      yaxis: axis(share, "%", { range: [0, 1.03] }),
      shapes: limits.map((limit) => upright(limit, ink(limit), "dash")),
      annotations: limits.map(label),
      showlegend: delays.length > 1,
    };
    return { title, note, traces, layout };
  };
  return delays.length ? { id, logs: "x", make } : null;
}
