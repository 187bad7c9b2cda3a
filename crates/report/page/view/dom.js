// Elements. Users' text only ever becomes a text node.

/** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @returns {HTMLElementTagNameMap[Tag]} */
function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false && child !== ""));
  return element;
}

function button(text, onclick, more = {}) {
  return el("button", { type: "button", onclick, ...more }, text);
}

/** A box that calls `filter` with a test for texts that hold all its words. */
function searchBox(label, filter) {
  const oninput = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    filter((text) => words.every((word) => text.toLowerCase().includes(word)));
  };
  const box = el("input", { type: "search", placeholder: "Search", ariaLabel: label, oninput });
  return box;
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

const ROWS_WITHOUT_SEARCH = 20;

/** @param {Sheet} sheet */
function tableView({ header, rows: make, note }) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, { className: cell.length > 44 ? "long" : "" }, cell)));
  const rows = make().map((cells) => row("td", cells));
  const search = rows.length > ROWS_WITHOUT_SEARCH && searchBox("Search the table", (fits) => rows.forEach((one) => (one.hidden = !fits([...one.cells].map((cell) => cell.textContent).join(" ")))));
  const table = el("div", { className: "sheet" }, el("table", {}, el("thead", {}, row("th", header)), el("tbody", {}, rows)));
  return el("div", {}, el("div", { className: "controls" }, search, note), table);
}

/** A folded one is built on opening, as a table of a thousand nodes would slow the page. @param {Sheet} sheet */
function sheetView(sheet) {
  if (!sheet.isFolded) return tableView(sheet);
  const details = el("details", {}, el("summary", {}, sheet.title));
  details.addEventListener("toggle", () => details.append(tableView(sheet)), { once: true });
  return details;
}
