// Numbers, units and intervals as text.

/** Plotly reads tags and entities in every label, so users' text goes through this. */
function plain(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** @param {string} text @param {number} most */
function shorten(text, most) {
  const letters = [...text];
  return letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
}

/** @param {string} text */
function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Joins the parts that are there, each with its full stop. */
function sentences(...parts) {
  return parts.filter(Boolean).map((part) => part.replace(/\.?$/, ".")).join(" ");
}

/** @param {number | null | undefined} value */
function number(value, digits = 4) {
  if (!Number.isFinite(value)) return "n/a";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-5)) {
    const [mantissa, power] = value.toExponential(digits - 1).split("e");
    return `${Number(mantissa)} × 10${String(Number(power)).replace(/./g, (sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[sign] ?? "⁻")}`;
  }
  const whole = size >= 1 ? Math.floor(Math.log10(size)) + 1 : 0;
  const [integer, fraction] = String(Number(value.toPrecision(Math.max(digits, whole)))).split(".");
  return integer.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string[]} words */
function listed(words) {
  return words.length > 1 ? `${words.slice(0, -1).join(", ")} and ${words.at(-1)}` : words.join("");
}

/** For a base unit: larger ones, each with its size and the least value that takes it. @type {Map<string, [string, number, number][]>} */
const LARGER_UNITS = new Map([
  ["s", [["years", 31556952, 1e8], ["days", 86400, 259200], ["h", 3600, 10800], ["min", 60, 1200]]],
  ["bytes", [["TB", 1e12, 1e12], ["GB", 1e9, 1e9], ["MB", 1e6, 1e6], ["kB", 1e3, 1e4]]],
  ["bytes/s", [["Gb/s", 1.25e8, 1.25e8], ["Mb/s", 1.25e5, 1.25e5], ["kb/s", 125, 125]]],
  ["hashes/s", [["EH/s", 1e18, 1e18], ["PH/s", 1e15, 1e15], ["TH/s", 1e12, 1e12], ["GH/s", 1e9, 1e9]]],
  ["%", [["%", 0.01, 0]]],
]);

/** A unit in which a value is a handy number, and its size. @returns {[string, number]} */
function handyUnit(unit, value) {
  const [name, size] = LARGER_UNITS.get(unit)?.find(([, , least]) => Math.abs(value) >= least) ?? [unit, 1];
  return [name, size];
}

/** Coins are counted to twelve decimals. */
function isRounding(value, unit) {
  return unit === "coins" && Math.abs(value) < 1e-10;
}

/** @param {number | null | undefined} value @param {string} unit */
function quantity(value, unit, digits = 4) {
  if (!Number.isFinite(value)) return "n/a";
  const [name, size] = handyUnit(unit, value);
  return `${number(isRounding(value, unit) ? 0 : value / size, digits)} ${name}`.trim();
}

/** With enough digits to tell its ends apart. @param {Estimate} estimate @param {string} unit */
function interval({ mean, ci95 }, unit) {
  if (!ci95 || ci95[0] === ci95[1] || isRounding(ci95[1] - ci95[0], unit)) return "";
  const digits = Math.min(9, Math.max(3, Math.ceil(Math.log10(Math.abs(ci95[1]) / (ci95[1] - ci95[0]))) + 2));
  const [name, size] = handyUnit(unit, mean);
  return `${number(ci95[0] / size, digits)} to ${number(ci95[1] / size, digits)} ${name}`.trim();
}

/** @param {Estimate | undefined} estimate @param {string} unit */
function withInterval(estimate, unit) {
  const range = estimate && interval(estimate, unit);
  return quantity(estimate?.mean, unit) + (range ? ` (${range})` : "");
}

/** The least and the greatest. @param {(number | null)[]} values */
function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [finite.reduce((low, value) => Math.min(low, value), Infinity), finite.reduce((high, value) => Math.max(high, value), -Infinity)];
}

/** @template T @param {T[]} items */
function distinct(items) {
  return [...new Set(items)];
}

/** An object's value, where the key may be a user's word such as `constructor`. */
function lookUp(object, key) {
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** @template T @param {() => T} make */
function once(make) {
  let made;
  return /** @returns {T} */ () => (made ??= make());
}

/** @param {any[][]} rows */
function csvOf(rows) {
  const cell = (value) => {
    if (typeof value !== "string") return String(value ?? "");
    // A spreadsheet would take these for formulas.
    const guarded = /^'*\s*[=+\-@]/.test(value) ? `'${value}` : value;
    return /[",\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
  };
  return rows.map((row) => `${row.map(cell).join(",")}\n`).join("");
}
