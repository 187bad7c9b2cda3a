// The controls of a chart or a section. Each view has its elements, and a way to follow the choices.

const OPTIONS_WITHOUT_SEARCH = 12;
const FRAME_MS = 70;
const FRAMES_OF_A_PLAY = 400;

/** @typedef {{elements: HTMLElement[], update: (get: Get) => void}} ControlView */

/** @param {Control} control @returns {ControlView} */
function menuView(control, set) {
  let [options, fits] = [[], (_) => true];
  const select = el("select", { ariaLabel: control.label, onchange: () => set(select.value) });
  const fill = (chosen) => {
    select.replaceChildren(...options.filter(([text, value]) => fits(text) || value === chosen).map(([text, value]) => el("option", { value }, text)));
    select.value = chosen;
  };
  const search = searchBox(`Search: ${control.label}`, (test) => {
    fits = test;
    const found = options.filter(([text]) => fits(text)).map(([, value]) => value);
    if (found.length && !found.includes(select.value)) set(found[0]);
    else fill(select.value);
  });
  const label = el("span", { className: "menu" }, control.label, select, search);
  const update = (get) => {
    options = control.options(get);
    label.hidden = Boolean(control.isHidden?.(get));
    search.hidden = options.length <= OPTIONS_WITHOUT_SEARCH;
    fill(get(control));
  };
  return { elements: [label], update };
}

/** @param {Control} control @returns {ControlView} */
function numberView(control, set) {
  const input = el("input", { type: "number", step: "any", onchange: () => set(input.value || control.first) });
  return { elements: [el("label", {}, `${control.label} `, input)], update: (get) => (input.value = get(control)) };
}

/** @param {Control} control @returns {ControlView} */
function stepperView(control, set) {
  const get = getter(CHOICES);
  const jump = (by) => () => set(`${(Number(get(control)) + by + control.count(get)) % control.count(get) || 0}`);
  const buttons = [["Previous", -1], ["Next", 1]].map(([word, by]) => button(`${word} ${control.label}`, jump(by), { disabled: !control.count(get) }));
  const status = el("span", { role: "status" });
  return { elements: [...buttons, status], update: () => (status.textContent = control.status(get)) };
}

/** @param {Control} control @returns {ControlView} */
function playerView(control, set) {
  const get = getter(CHOICES);
  let timer = null;
  const go = (to) => set(`${Math.min(Math.max(0, to), control.count(get) - 1)}`, true);
  const isAtEnd = () => control.place(get) >= control.count(get) - 1;
  const pause = () => {
    clearTimeout(timer);
    [timer, play.textContent] = [null, "Play"];
  };
  const tick = () => {
    go(control.place(get) + Math.min(Math.max(control.count(get) / FRAMES_OF_A_PLAY, 0.1), 2) * Number(speed.value));
    if (isAtEnd()) pause();
    else timer = setTimeout(tick, FRAME_MS);
  };
  const play = button("Play", () => {
    if (timer) return pause();
    play.textContent = "Pause";
    if (isAtEnd()) go(0);
    tick();
  });
  const step = (text, to) => button(text, () => (pause(), go(to(control.place(get)))));
  const speed = el("select", { ariaLabel: "Speed" }, [0.25, 1, 4, 16].map((value) => el("option", { value, selected: value === 1 }, `${value}×`)));
  const seek = el("input", { type: "range", min: 0, step: "any", ariaLabel: control.label, oninput: () => go(seek.valueAsNumber) });
  const status = el("output");
  const update = () => {
    Object.assign(seek, { max: control.count(get) - 1, value: control.place(get) });
    status.value = control.status(get);
  };
  return { elements: [play, step("Back", (at) => Math.ceil(at) - 1), step("Step", (at) => Math.floor(at) + 1), speed, seek, status], update };
}

/** A row of controls, which calls `onchange` after each choice. @param {Control[]} controls */
function controlRow(controls, onchange) {
  const makers = { number: numberView, stepper: stepperView, player: playerView };
  const update = () => views.forEach((view) => view.update(getter(CHOICES)));
  const setter = (control) => (value, isFrequent) => {
    choose(control, value, isFrequent);
    onchange();
    update();
  };
  const views = controls.filter(({ kind }) => kind !== "view").map((control) => (makers[control.kind] ?? menuView)(control, setter(control)));
  update();
  return el("div", { className: "controls" }, views.flatMap((view) => view.elements));
}
