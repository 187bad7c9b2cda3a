"""The manual's commands run, its links lead somewhere, and its generated page is current."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import settings_reference

PROJECT = Path(__file__).parents[2]
PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]


@pytest.mark.parametrize(
    ("page", "made"),
    [("README.md", "results/report.html"), ("docs/first-study.md", "comparison.html")],
)
def test_the_commands_run(page, made, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL))
    script = script.replace("cargo run --release --", "chainsim")
    # These build or test the project, which is under way.
    script = re.sub(r"^(\./test|cargo install|pip install).*\n", "", script, flags=re.MULTILINE)
    program = f'chainsim() {{ "{sys.executable}" -m chainsim "$@"; }}\n'
    subprocess.run(["sh", "-ec", program + script], cwd=tmp_path, check=True)
    assert (tmp_path / made).stat().st_size > 1_000_000


def test_the_settings_reference_is_current(command):
    generated = settings_reference.page(json.loads(command("schema").stdout))
    assert (PROJECT / "docs/settings.md").read_text() == generated


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                name,
                anchor,
            )
