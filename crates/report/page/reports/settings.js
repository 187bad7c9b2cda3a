// Where the settings of folders differ. An input file's value ends in `#` and a sum of its contents.

const ABSENT = "–";

/** @param {Record<string, string>[]} all */
function differingPaths(all) {
  return distinct(all.flatMap(Object.keys)).filter((path) => distinct(all.map((settings) => lookUp(settings, path))).length > 1);
}

/** A folder that does not list its cases tells only their labels. */
function pointSettings({ settings, cases, axes, points }, point) {
  const byLabel = axes.flatMap(({ name }, at) => (points[point][at] === points[0][at] ? [] : [[name, points[point][at]]]));
  const all = { ...settings, ...(cases?.[point] ?? Object.fromEntries(byLabel)) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
}

/** Files of one name are told apart by their contents. @param {(string | undefined)[]} values */
function settingCells(values) {
  const files = values.map((value) => value?.match(/^(.*)#[0-9a-f]+-[0-9a-f]{8}$/s)?.[1]);
  return values.map((value, at) => (files[at] ? `${files[at]}, contents ${distinct(values).indexOf(value) + 1}` : (value ?? ABSENT)));
}

/** A row for each setting that differs, and for each entry that not all timelines have. @param {Record<string, string>[]} all */
function differenceRows(all) {
  const isEntry = (path) => /^timeline\.\d+$/.test(path);
  const timelines = all.map((settings) => Object.keys(settings).filter(isEntry).map((path) => settings[path]));
  const count = (entry) => (timeline) => timeline.filter((other) => other === entry).length;
  const odd = distinct(timelines.flat()).filter((entry) => distinct(timelines.map(count(entry))).length > 1);
  const own = timelines.map((timeline) => timeline.filter((entry) => odd.includes(entry)));
  const entries = Array.from({ length: extent(own.map(({ length }) => length))[1] }, (_, at) => ["timeline", ...own.map((timeline) => timeline[at] ?? ABSENT)]);
  const paths = differingPaths(all).filter((path) => !isEntry(path));
  const rows = [...paths.map((path) => [path, ...settingCells(all.map((settings) => lookUp(settings, path)))]), ...entries];
  return !entries.length && differingPaths(all).some(isEntry) ? [...rows, ["timeline", ...all.map(() => "The same entries, in another order")]] : rows;
}

/** Across families: like keys of the protocols line up, and a key that only one has is no difference. */
function comparableSettings(folders) {
  const renamed = folders.map((folder) => {
    const own = Object.entries(folder.settings).filter(([path]) => !/^nodes\b/.test(path)).map(([path, value]) => [path.replace(/^protocol\.[^.]+\./, "protocol: "), value]);
    return Object.fromEntries([["protocol", protocolTitle(folder)], ["nodes", number(folder.node_count)], ...own]);
  });
  const matters = (path) => path.startsWith("timeline.") || distinct(renamed.flatMap((settings) => lookUp(settings, path) ?? [])).length > 1;
  return renamed.map((settings) => Object.fromEntries(Object.entries(settings).filter(([path]) => matters(path))));
}

/** `more` are further rows. @returns {Section} */
function settingsSection(folders, more = []) {
  const header = ["Setting", ...folders.map(({ name }) => name)];
  const rows = [...differenceRows(folders.map(({ settings }) => settings)), ...more];
  const title = "Where the settings differ";
  if (!rows.length) return { title, note: "The settings and the input files are the same.", sheets: [] };
  if (folders[0].kind !== "run" || distinct(folders.map(({ protocol }) => protocol)).length < 2) return { title, sheets: [{ header, rows: () => rows }] };
  const all = { title: `All ${rows.length} differences`, isFolded: true, header, rows: () => rows };
  return { title, sheets: [{ header, rows: () => differenceRows(comparableSettings(folders)) }, all] };
}
