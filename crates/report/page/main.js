// Builds the page, and draws its charts from the top.

const DRAWN_AT_ONCE = 4;

async function drawAll() {
  delete document.body.dataset.ready;
  const first = CHARTS.slice(0, DRAWN_AT_ONCE).map((draw) => draw());
  await Promise.all(first);
  for (const draw of CHARTS.slice(DRAWN_AT_ONCE)) {
    await new Promise((resolve) => setTimeout(resolve));
    await draw();
  }
  document.body.dataset.ready = "yes";
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  return drawAll();
}

document.body.append(el("main"));
const [firstFolder, ...otherFolders] = DATA.folders;
if (otherFolders.length) (firstFolder.kind === "run" ? compareRuns : compareSweeps)(DATA.folders);
else (firstFolder.kind === "run" ? runReport : sweepReport)(firstFolder);
document.querySelectorAll(".charts:empty").forEach((charts) => charts.parentElement.remove());
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
setTheme(prefersDark.matches);
