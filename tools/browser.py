"""Headless Chromium, for tests and pictures. As a script, it fails if there is none."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Browser, Playwright, sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]


def find(playwright: Playwright) -> str | None:
    """The system's, or else the one that `playwright install chromium` has fetched."""
    places = [*map(shutil.which, NAMES), playwright.chromium.executable_path]
    return next((place for place in places if place and Path(place).exists()), None)


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=find(playwright))


if __name__ == "__main__":
    with sync_playwright() as started:
        sys.exit(0 if find(started) else "Chromium is not installed yet.")
