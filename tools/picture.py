#!/usr/bin/env python3
"""Remakes docs/report.png, the README's picture. `./test` sets up what it needs."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import launch
from playwright.sync_api import sync_playwright

PROJECT = Path(__file__).resolve().parent.parent

with TemporaryDirectory() as folder, sync_playwright() as playwright:
    command = ["cargo", "run", "--release", "--", "run", "bft-faults", "--runs", "10"]
    subprocess.run([*command, "--out", folder], check=True, cwd=PROJECT, stdout=subprocess.DEVNULL)
    page = launch(playwright).new_page(viewport={"width": 1240, "height": 760})
    page.goto(Path(folder, "report.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    page.screenshot(path=PROJECT / "docs/report.png")
