// Builds the page, and draws its charts from the top.

const DRAWN_AT_ONCE = 4;
const FRAMES = new Map(chartsOf(PAGE).map((chart) => [chart, frameOf(chart)]));

/** @param {Section} section */
function sectionView({ title, note, controls = [], charts = [], sheets = [], command, scenario }) {
  const frames = charts.map((chart) => FRAMES.get(chart));
  return el("section", {},
    el("h2", {}, title),
    note && el("p", { className: "soft" }, note),
    controlRow(controls, () => frames.forEach((frame) => frame.draw())),
    frames.length > 0 && el("div", { className: "charts" }, frames.map((frame) => frame.element)),
    sheets.map(sheetView),
    command && el("pre", { className: "command" }, command),
    scenario && el("pre", { className: "scenario" }, scenario));
}

async function drawAll() {
  delete document.body.dataset.ready;
  const frames = [...FRAMES.values()];
  await Promise.all(frames.slice(0, DRAWN_AT_ONCE).map((frame) => frame.draw()));
  for (const frame of frames.slice(DRAWN_AT_ONCE)) {
    await new Promise((resolve) => setTimeout(resolve));
    await frame.draw();
  }
  document.body.dataset.ready = "yes";
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  Object.assign(LOOK, { theme: isDark ? THEMES.dark : THEMES.light, isNarrow: innerWidth < 600 });
  const { style } = document.documentElement;
  Object.entries(LOOK.theme).forEach(([name, value]) => style.setProperty(`--${name}`, `${value}`));
  style.colorScheme = isDark ? "dark" : "light";
  return drawAll();
}

const SECTIONS = PAGE.sections.map(sectionView);
const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");
document.title = `${PAGE.title} · chainsim`;
document.body.append(el("main", {}, openingView(PAGE, SECTIONS, () => setTheme(LOOK.theme === THEMES.light)), SECTIONS));
PREFERS_DARK.addEventListener("change", () => setTheme(PREFERS_DARK.matches));
setTheme(PREFERS_DARK.matches).then(() => SECTIONS[PAGE.sections.findIndex(({ title }) => title === CHOICES.get("at"))]?.scrollIntoView());
