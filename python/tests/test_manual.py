"""The manual's commands run, its links lead somewhere, and its generated page is current."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import settings_reference

PROJECT = Path(__file__).parents[2]
PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]


PROGRAM = [sys.executable, "-m", "chainsim"]
STREAMLET = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target"), "debug/streamlet")
# These run as they stand. The other pages' studies are cut short.
WHOLE = ["first-study.md", "report.md"]
SHORT_STOP = "--set=stop={time: 2s}"
# Commands, and some of the lines that they print.
EXAMPLE = re.compile(r"```sh\n([^`]*)```\n\n```text\n([^`]*)```")


def script_of(page):
    """Its commands, but for the examples."""
    text = EXAMPLE.sub("", page.read_text())
    return "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "")


def output_of(script, folder):
    shell = ["sh", "-ec", f'chainsim() {{ {shlex.join(PROGRAM)} "$@"; }}\n{script}']
    return subprocess.run(shell, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_an_example_prints_what_its_page_shows(page, tmp_path):
    first_scenario = re.search(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    (tmp_path / "example.yaml").write_text(first_scenario[1] if first_scenario else "")
    for script, shown in EXAMPLE.findall(page.read_text()):
        printed = output_of(script, tmp_path).splitlines()
        assert [line for line in shown.splitlines() if line not in printed] == []


@pytest.mark.parametrize("name", WHOLE)
def test_a_tutorial_runs(name, tmp_path):
    output_of(script_of(PROJECT / "docs" / name), tmp_path)
    assert (tmp_path / "comparison.html").stat().st_size > 1_000_000


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in WHOLE and script_of(page)],
    ids=lambda page: page.name,
)
def test_the_other_commands_run(page, command, tmp_path):
    shutil.copytree(PROJECT / "scenarios", tmp_path / "scenarios")
    shutil.copy(PROJECT / "examples/streamlet/scenario.yaml", tmp_path)
    # These stand in for the reader's own files.
    script = script_of(page).replace("$SLURM_ARRAY_TASK_ID", "1").replace("part-*", "part-1")
    script = re.sub(r"-s \d+", "-s 2", re.sub(r"topology[\w-]*\.yaml", "topology.yaml", script))
    if "topology.yaml" in script:
        command("topology", "world", "--nodes=12", "--out=topology.yaml")
    for name in re.findall(r"-p (\S+)", script):
        (tmp_path / name).write_text("{}")
    (tmp_path / "study.yaml").write_text(
        "{nodes: 2, protocol: pow, runs: 8, sweep: {nodes: [2, 3]}}"
    )

    is_example = page.name == "own-protocol.md"
    lines = re.findall(r"^(?:chainsim|cargo run --release --) (.*)", script, re.MULTILINE)
    assert lines
    # That study needs outside data, and a test of the library holds it to its files.
    for line in [line for line in lines if "leios-2026w18" not in line]:
        words = shlex.split(line.split(" > ")[0], comments=True)
        short = {
            "run": [SHORT_STOP],
            "sweep": [SHORT_STOP],
            "threshold": ["--set=stop={blocks: 1500}"],
        }
        program = [STREAMLET] if is_example else PROGRAM
        subprocess.run(
            [*program, *words, *short.get(words[0], [])],
            cwd=tmp_path,
            check=True,
            stdout=subprocess.DEVNULL,
        )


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
