// What a reader can choose, and the picture that follows from the choices.

/** @param {string} key @param {string} label @param {Control["options"] | string[][]} options @returns {Control} */
function menu(key, label, options, first = "", more = {}) {
  return { key, label, options: Array.isArray(options) ? () => options : options, first, ...more };
}

/** A choice that is not on offer gives way to the control's first. @param {Map<string, string>} choices @returns {Get} */
function getter(choices) {
  const get = (control) => {
    const [chosen, offered] = [choices.get(control.key), control.options?.(get).map(([, value]) => value)];
    if (!offered) return chosen ?? control.first;
    return [chosen, control.first, offered[0]].find((value) => offered.includes(value));
  };
  return get;
}

/** @param {Page} page */
function chartsOf(page) {
  return page.sections.flatMap((section) => section.charts ?? []).filter(Boolean);
}

/** @param {Chart} chart @param {Map<string, string>} choices @returns {Picture} */
function pictureOf(chart, choices) {
  const picture = chart.make(getter(choices));
  for (const side of chart.logs ?? "") {
    const [look, chosen] = [picture.layout[`${side}axis`], choices.get(`${chart.id}.log-${side}`)];
    if (chosen && !look.names) Object.assign(look, { type: chosen === "on" ? "log" : "linear", range: undefined });
  }
  return picture;
}

/** For a file. @param {Picture} picture */
function fileStem({ title, subject }) {
  const words = `${title} ${subject ?? ""}`.toLowerCase().split(/[\s\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\x7f·…]+/);
  return [...words.filter(Boolean).join("-")].slice(0, 80).join("");
}
