// Elements, numbers and units. Users' text only ever becomes a text node, or goes through `plain`.

const DATA = JSON.parse(document.getElementById("data").textContent);

function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return element;
}

// Plotly reads tags and entities in every label.
function plain(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function shorten(text, most) {
  const letters = [...text];
  return letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
}

// By digits. Making one costs far more than using it.
const FORMATS = [];

function number(value, digits = 4) {
  if (value === null || value === undefined) return "n/a";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-5)) return value.toExponential(digits - 1);
  const whole = size >= 1 ? Math.floor(Math.log10(size)) + 1 : 0;
  const most = Math.max(digits, whole);
  return (FORMATS[most] ??= new Intl.NumberFormat("en-US", { maximumSignificantDigits: most })).format(value);
}

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

const TIME_UNITS = [["years", 31556952], ["days", 86400], ["h", 3600], ["min", 60], ["s", 1], ["ms", 0.001]];

// The name and size of a unit in which a span is a handy number.
function timeUnit(seconds) {
  return TIME_UNITS.find(([, size]) => seconds >= size * (size === 60 ? 20 : size > 1 ? 3 : 1)) ?? ["ms", 0.001];
}

function span(seconds) {
  const [unit, size] = seconds === 0 ? ["s", 1] : timeUnit(seconds);
  return `${number(seconds / size)} ${unit}`;
}

const UNITS = [
  [/_s$/, "s"],
  [/_tps$/, "tx/s"],
  [/_hs$/, "hashes/s"],
  [/bytes$/, "bytes"],
  [/difficulty$/, "hashes"],
  [/_rate$|_share$|utilisation|^had_|^overshoot$|efficiency$/, "%"],
  [/gini$/, "0 to 1"],
  [/^(fees|reward|balance|income)/, "coins"],
];

function unitOf(figure) {
  return UNITS.find(([ending]) => ending.test(figure))?.[1] ?? "count";
}

const TITLES = {
  block_time_s: "Block time",
  throughput_tps: "Throughput",
  final_difficulty: "Difficulty",
  final_hash_rate_hs: "Hash rate",
  propagation_p50_s: "Time to half the nodes",
  propagation_p90_s: "Time to 90 % of nodes",
  link_utilisation_max: "Busiest link",
  cpu_utilisation_max: "Busiest CPU",
  tx_to_eb_s: "Time to an EB",
  tx_to_ledger_s: "Time to the ledger",
  waiting_txs: "Transactions waiting",
};

function titleOf(figure) {
  const words = figure.replace(/_(s|tps|hs)$/, "").replaceAll("_", " ").replace(/\btxs\b/, "transactions");
  const spelt = words.replace(/\b(rb|ib|eb|cpu)(s?)\b/g, (_, short, plural) => short.toUpperCase() + plural);
  return Object.hasOwn(TITLES, figure) ? TITLES[figure] : spelt.charAt(0).toUpperCase() + spelt.slice(1);
}

function meaningOf(figure) {
  return Object.hasOwn(DATA.meanings, figure) ? DATA.meanings[figure].replaceAll("`", "") : "";
}

function quantity(figure, value, digits = 4) {
  const unit = unitOf(figure);
  if (value === null || value === undefined) return "n/a";
  if (unit === "%") return `${number(value * 100, digits)} %`;
  return number(value, digits) + (["count", "0 to 1"].includes(unit) ? "" : ` ${unit}`);
}

// With enough digits to tell its ends apart.
function interval(figure, ci95) {
  if (!ci95 || ci95[0] === ci95[1]) return "";
  const digits = Math.min(9, Math.max(3, Math.ceil(Math.log10(Math.abs(ci95[1]) / (ci95[1] - ci95[0]))) + 2));
  return `${number(ci95[0] * (unitOf(figure) === "%" ? 100 : 1), digits)} to ${quantity(figure, ci95[1], digits)}`;
}

function withMargin(figure, estimate) {
  if (!estimate?.ci95 || !interval(figure, estimate.ci95)) return quantity(figure, estimate?.mean);
  const margin = Math.max(estimate.mean - estimate.ci95[0], estimate.ci95[1] - estimate.mean);
  return `${quantity(figure, estimate.mean)} ± ${number(margin * (unitOf(figure) === "%" ? 100 : 1), 2)}`;
}

function sheet(header, rows) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, String(cell))));
  const body = el("tbody", {}, rows.map((cells) => row("td", cells)));
  return el("div", { className: "sheet" }, el("table", {}, el("thead", {}, row("th", header)), body));
}

function folded(title, content) {
  return el("details", {}, el("summary", {}, title), content);
}

function button(text, onclick) {
  return el("button", { type: "button", onclick }, text);
}

// A labelled menu of `[text, value]` pairs. `get` gives the chosen value.
function menu(label, choices, chosen, onchange) {
  const select = el("select", { onchange, ariaLabel: label }, choices.map(([text]) => el("option", {}, text)));
  select.selectedIndex = Math.max(0, choices.findIndex(([, value]) => value === chosen));
  return Object.assign(el("label", {}, `${label} `, select), { get: () => choices[select.selectedIndex][1] });
}

function extent(values) {
  const widen = ([low, high], value) => (value === null ? [low, high] : [Math.min(low, value), Math.max(high, value)]);
  return values.reduce(widen, [Infinity, -Infinity]);
}
