"""A report in a browser. All goes by scripts, so that Chromium and Firefox take the same tests."""

import io
import os
import shutil
from contextlib import contextmanager

import pandas as pd
from browser import launch
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

WATCH = """() => {
  window.faults = [];
  addEventListener("error", (event) => faults.push(event.message));
  addEventListener("unhandledrejection", (event) => faults.push(`${event.reason}`));
  const blobs = new Map(), create = URL.createObjectURL;
  URL.createObjectURL = (blob) => { const url = create(blob); blobs.set(url, blob); return url; };
  HTMLAnchorElement.prototype.click = function () {
    window.saved = [this.download, blobs.get(this.href)];
  };
  window.until = async (test) => { while (!test()) await new Promise((go) => setTimeout(go, 10)); };
  if (!document.querySelector("main, iframe")) throw Error("the page's scripts have failed");
  return until(() => document.body.dataset.ready);
}"""
SETTLE = (
    "await new Promise((go) => setTimeout(go, 20)); await until(() => document.body.dataset.ready);"
)
PATIENCE_S = 120


@contextmanager
def chromium():
    """Gives a function that opens an address, and one that runs a script there."""
    with sync_playwright() as playwright:
        tab = launch(playwright).new_page(viewport={"width": 1280, "height": 900})
        timeout = f"new Promise((_, fail) => setTimeout(fail, {PATIENCE_S}e3, 'it timed out'))"
        yield (
            tab.goto,
            lambda script, given: tab.evaluate(
                f"given => Promise.race([({script})(...given), {timeout}])", given
            ),
        )


def find_firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def firefox():
    driver = Marionette(
        app="fxdesktop", bin=find_firefox(), headless=True, gecko_log=os.devnull, port=0
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        driver.timeout.script = PATIENCE_S
        yield (
            driver.navigate,
            lambda script, given: driver.execute_script(
                f"return ({script})(...arguments)", given, sandbox=None
            ),
        )
    finally:
        driver.cleanup()


class Page:
    def __init__(self, browser):
        self.go, self._run = browser
        self.is_open = False

    def run(self, script, *given):
        return self._run(script, list(given))

    def open(self, address):
        self.close()
        self.go(address)
        self.run(WATCH)
        self.is_open = True
        return self

    def close(self):
        """No error and no request may have come from the page."""
        if self.is_open:
            self.is_open = False
            loaded = "performance.getEntriesByType('resource').map(({name}) => name)"
            assert (
                self.run(
                    f"() => [...faults, ...{loaded}.filter((url) => !/^(blob|data):/.test(url))]"
                )
                == []
            )
        self.go("about:blank")

    def texts(self, selector):
        return self.run(
            "(all) => [...document.querySelectorAll(all)].map((one) => one.textContent)", selector
        )

    def text(self, selector):
        return " ".join(self.texts(selector))

    def rows(self, heading):
        """Of the first table under a heading."""
        script = """(heading) => {
          const title = [...document.querySelectorAll("h2")].find((h) => h.textContent === heading);
          const rows = [...title.parentNode.querySelector("tbody").rows];
          return rows.map((row) => [...row.cells].map((cell) => cell.textContent));
        }"""
        return self.run(script, heading)

    def press(self, within, text):
        buttons = "[...document.querySelectorAll(`${within} :is(button, summary)`)]"
        find = f"{buttons}.find((one) => one.textContent === text)"
        self.run(f"async (within, text) => {{ {find}.click(); {SETTLE} }}", within, text)

    def fill(self, within, label, value):
        """Chooses in a menu, or types in a box."""
        script = f"""async (within, label, value) => {{
          const controls = [...document.querySelectorAll(`${{within}} :is(select, input)`)];
          const labelOf = (one) => one.ariaLabel ?? one.parentNode.textContent.trim();
          const control = controls.find((one) => labelOf(one) === label);
          control.value = value;
          if (control.value !== value) throw Error(`${{label}} does not offer ${{value}}`);
          ["input", "change"].forEach((kind) => control.dispatchEvent(new Event(kind)));
          {SETTLE}
        }}"""
        self.run(script, within, label, value)

    def plot(self, chart, part):
        return self.run(
            f"(id) => JSON.parse(JSON.stringify(document.querySelector(`#${{id}} .plot`).{part}))",
            chart,
        )

    def layout(self, chart):
        return self.plot(chart, "layout")

    def lines(self, chart):
        """The traces that hold data, without bands, decorations and breaks."""
        traces = [trace for trace in self.plot(chart, "data") if "meta" in trace]
        for trace in traces:
            trace["y"] = [y for x, y in zip(trace["x"], trace["y"], strict=True) if x is not None]
        return traces

    def save(self, chart, kind):
        """The file's name and its text."""
        self.run("() => { window.saved = null; }")
        self.press(f"#{chart}", kind)
        self.run("() => until(() => window.saved)")
        return self.run("async () => [saved[0], await saved[1].text()]")

    def csv(self, chart):
        return pd.read_csv(io.StringIO(self.save(chart, "CSV")[1]))
