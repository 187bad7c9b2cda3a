// The first screen: the question, the answer, the findings, the main figures and the contents.

/** These come with every run that has a limit, or repeat the ranking. */
const CALM_FINDINGS = ["busiest-resource"];
const GRAVE_FINDINGS = ["safety-violation", "interrupted"];
const FINDINGS_SHOWN = 3;

/** Its first sentence, and the rest on demand. @param {Finding} finding */
function findingView({ kind, text, where }) {
  const [, first, rest] = text.match(/^(.*?[^A-Z]\.)\s+([A-Z].*)$/s) ?? [text, text, ""];
  const more = [rest, where].filter(Boolean).join(" ");
  const content = more ? el("details", {}, el("summary", {}, first), more) : first;
  return el("li", { className: CALM_FINDINGS.includes(kind) ? "" : "alarm" }, content);
}

/** @param {Page} page */
function findingsView({ findings: all, ranking }) {
  const findings = [false, true].flatMap((isCalm) => all.filter(({ kind }) => CALM_FINDINGS.includes(kind) === isCalm));
  const isShown = (finding, at) => GRAVE_FINDINGS.includes(finding.kind) || (!ranking && at < FINDINGS_SHOWN);
  const others = findings.filter((finding, at) => !isShown(finding, at));
  const folded = others.length > 0 && el("li", {}, el("details", {}, el("summary", {}, counted(others.length, "more finding")), el("ul", {}, others.map(findingView))));
  return el("ul", { className: "findings" }, findings.filter(isShown).map(findingView), folded);
}

/** @param {Page["tiles"][0]} tile */
function tileView({ name, estimate }) {
  const unit = unitOf(name.metric);
  return el("div", { className: "tile", title: definitionOf(name.metric) }, fullTitle(name), el("b", {}, quantity(estimate.mean, unit)), el("small", {}, interval(estimate, unit)));
}

/** @param {Page} page @param {HTMLElement[]} sections */
function openingView(page, sections, toggleTheme) {
  const link = ({ title }, at) => {
    const onclick = (event) => {
      event.preventDefault();
      choose({ key: "at", first: "" }, title);
      sections[at].scrollIntoView();
    };
    return el("a", { href: `#${new URLSearchParams({ at: title })}`, onclick }, title);
  };
  const heading = el("div", {}, el("h1", {}, page.title), page.purpose && el("p", { className: "purpose" }, page.purpose));
  const findings = findingsView(page);
  return [
    el("header", {}, heading, button("◐", toggleTheme, { title: "Light or dark", ariaLabel: "Light or dark" })),
    el("p", { className: "answer" }, page.answer.join(" ")),
    ...(page.ranking ? [el("div", { className: "ranking" }, tableView(page.ranking)), findings] : [findings]),
    el("div", { className: "tiles" }, (page.tiles ?? []).map(tileView)),
    el("p", { className: "soft facts" }, page.facts),
    el("nav", { ariaLabel: "Contents" }, page.sections.map(link)),
  ];
}
