#!/usr/bin/env python3
"""Remakes the pictures of reports in `docs`. `./test` sets up what it needs."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import launch
from playwright.sync_api import sync_playwright

PROJECT = Path(__file__).resolve().parent.parent
# Each picture's command, and the chart that it shows in place of the first screen.
PICTURES = {
    "compare": ("sweep compare", None),
    "report": ("run bft-faults --runs 10", None),
    "dag": ("run mysticeti", "#dag"),
    "latency-throughput": ("sweep latency-throughput", "#trade-off"),
}

with sync_playwright() as playwright:
    page = launch(playwright).new_page(viewport={"width": 1240, "height": 760})
    for name, (words, chart) in PICTURES.items():
        with TemporaryDirectory() as folder:
            command = ["cargo", "run", "--release", "--", *words.split(), "--out", folder]
            subprocess.run(command, check=True, cwd=PROJECT, stdout=subprocess.DEVNULL)
            page.goto(Path(folder, "report.html").as_uri())
            page.wait_for_selector("body[data-ready]")
            (page.locator(chart) if chart else page).screenshot(path=PROJECT / f"docs/{name}.png")
