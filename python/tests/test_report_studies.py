"""The reports of sweeps, thresholds and comparisons, in real browsers."""

import json
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest

import chainsim

SHORT = ["bitcoin", "--set=stop={blocks: 600}", "--runs=5"]
RATE = ["pbft", "--runs=3", "--set=stop.time=30s", "--set=protocol.bft.max-block-size=250 kB"]
DIFFERENCES = "Where the settings differ"


def test_a_sweep_of_load_ranks_its_cases_and_marks_a_threshold_on_its_own_curve(
    command, show, tmp_path
):
    algorithms = "--vary=protocol.bft.algorithm=pbft,tendermint,hotstuff"
    command("sweep", *RATE, algorithms, "--vary=transactions.rate=20,100,500,1500", "--out=out")
    search = [
        "--vary=transactions.rate=20/s..1500/s",
        "--metric=latency_s",
        "--crosses=5",
        "--out=out",
    ]
    hotstuff = "--set=protocol.bft.algorithm=hotstuff"
    found = json.loads(command("threshold", *RATE, hotstuff, *search, "--json").stdout)
    page, summary = show("out/report.html"), pd.read_csv(tmp_path / "out/summary.csv")
    whole = summary[summary["node"].isna()]

    def means(metric):
        return whole[whole["metric"] == metric]["mean"].values.reshape(3, 4).tolist()

    lines = page.lines("trade-off")
    assert [line["x"] for line in lines] == means("throughput_tps")
    assert [line["y"] for line in lines] == means("latency_s")
    assert len({(line["line"]["dash"], line["marker"]["symbol"]) for line in lines}) == 3
    assert page.texts(".ranking td:first-child")[-1] == "hotstuff"
    assert all("full" in why for why in page.texts(".ranking td:last-child"))

    layout = page.layout("curve-1")
    _, mark, level = layout["shapes"]
    assert (mark["x0"], level["y0"]) == (found["value"], 5)
    assert layout["annotations"][0]["text"].startswith("hotstuff: ")
    assert page.lines("threshold")[0]["x"] == [value for value, _ in found["tried"]]
    assert found["text"] in page.text(".answer")
    assert not any("_" in title for title in page.texts("h1, h2, h3"))
    page.fill("main", "Algorithm", "pbft")
    assert not page.layout("curve-1").get("shapes")

    command("threshold", *RATE, hotstuff, "--set=nodes=5", *search, "--force")
    page = show("out/report.html")
    assert not page.layout("curve-1").get("shapes")
    assert "not marked, as it was found with another nodes" in page.text("#curve-1 figcaption")


def test_held_values_are_named_and_an_export_is_fit_for_a_paper(command, show, tmp_path):
    axes = [
        "network.latency=0s,10ms,1s,100s",
        "protocol.pow.block-interval=5min,10min",
        "protocol.pow.ties=first-seen,random",
    ]
    command(
        "sweep",
        "bee-fork",
        "--set=stop={blocks: 200}",
        "--runs=3",
        *(f"--vary={axis}" for axis in axes),
        "--out=out",
    )
    page, summary = show("out/report.html"), pd.read_csv(tmp_path / "out/summary.csv")
    page.fill("#heat-map", "Ties", "random")
    page.fill("#heat-map", "Figure", "stale_rate")
    assert "Ties = random" in page.text("#heat-map .subject")
    rows = summary[
        summary["node"].isna()
        & summary["window"].isna()
        & (summary["protocol.pow.ties"] == "random")
    ].query("metric == 'stale_rate'")
    exported = page.csv("heat-map")
    assert set(exported["protocol.pow.ties"]) == {"random"}
    assert (
        exported.iloc[:, 3:].values.tolist()
        == rows[["mean", "ci95_low", "ci95_high"]].values.tolist()
    )
    assert page.layout("curve-1")["xaxis"]["ticktext"] == ["0", "0.01", "1", "100"]

    node = summary["node"].dropna().iloc[0]
    page.fill("#curve-1", "of", f"node {node}")
    page.fill("#curve-1", "Figure", "main_share")
    page.fill("main", "Ties", "random")
    page.press("header", "◐")
    assert page.layout("curve-1")["paper_bgcolor"] != "#ffffff"
    name, text = page.save("curve-1", "SVG")
    words = " ".join(ElementTree.fromstring(text).itertext())
    assert node in words and "Ties = random" in words and "fill: rgb(255, 255, 255)" in text
    assert node in name and name.endswith("ties-random.svg")
    _, heat = page.save("heat-map", "SVG")
    assert "<image" not in heat

    command(*shlex.split(page.text(".command"))[1:])
    assert pd.read_csv(tmp_path / "again/summary.csv").equals(summary)

    if not shutil.which("rsvg-convert"):
        pytest.skip("rsvg-convert is not installed, so no PDF was made")
    for picture in [text, heat]:
        pdf = subprocess.check_output(["rsvg-convert", "-f", "pdf"], input=picture.encode())
        assert pdf.startswith(b"%PDF") and len(pdf) > 5000 and b"/Subtype /Image" not in pdf


def test_long_labels_stay_distinct_and_what_is_left_out_is_said(show, tmp_path):
    labels = [f"A miner with a very long name that only differs at its end, {end}" for end in "AB"]
    cases = [{"label": label, "set": {"network.latency": at}} for at, label in enumerate(labels)]
    scenario = {"stop": {"blocks": 5}, "nodes": 300, "protocol": "pow", "sweep": {"case": cases}}
    chainsim.sweep(
        scenario, {"protocol.pow.block-interval": list(range(600, 630))}, out=tmp_path / "out"
    )
    page = show("out/report.html")
    assert len({line["name"] for line in page.lines("curve-1")}) == 2
    assert "summary.csv" in page.text("section > .soft")
    assert (tmp_path / "out/report.html").stat().st_size < 8_000_000


def test_sweeps_compare_in_any_order_and_unit(command, show, tmp_path):
    def sweep(name, minute, third, is_turned):
        cases = [
            {"label": label, "set": {"nodes": nodes}}
            for label, nodes in zip("abc", [2, 3, third], strict=True)
        ]
        axes = [("network.latency", ["1s", minute]), ("size", cases)]
        scenario = {"stop": {"blocks": 50}, "nodes": 2, "protocol": "pow"}
        chainsim.sweep(
            {**scenario, "sweep": dict(axes[::-1] if is_turned else axes)}, out=tmp_path / name
        )

    sweep("one", "60s", 4, False)
    sweep("two", "1min", 5, True)
    command("report", "one", "two")
    page = show("comparison.html")
    assert [line["x"] for line in page.lines("curve-1")] == [[1, 60]] * 6
    [(setting, *values)] = page.rows(DIFFERENCES)
    assert ", c: nodes" in setting and values == ["4", "5"]
    assert "Folder = one" in page.text("#heat-map .subject")


def test_a_comparison_has_windows_differences_and_the_file_or_entry_that_differs(
    command, show, tmp_path
):
    for name, shares, at in [("near", "a,1\nb,1", "1d"), ("far", "a,1\nb,3", "2d")]:
        (tmp_path / "m.csv").write_text(f"name,hash-power\n{shares}\n")
        timeline = f"[{{at: 1h, crash: a}}, {{at: {at}, recover: a}}]"
        sets = ["nodes=m.csv", f"timeline={timeline}", "measure.after.from=2h"]
        command("run", *SHORT, *(f"--set={one}" for one in sets), "--out", name)
    command("report", "near", "far", "--out=both.html")
    page, folders = show("both.html"), [tmp_path / "near", tmp_path / "far"]
    summaries = [json.loads((folder / "summary.json").read_text()) for folder in folders]
    page.fill("#whole-1", "of", "window after")
    page.fill("#whole-1", "Figure", "total_blocks")
    assert page.lines("whole-1")[0]["y"] == [
        one["windows"]["after"]["total_blocks"]["mean"] for one in summaries
    ]
    assert "far less near" in page.texts(".ranking th") and page.rows("Windows")
    file, entry = page.rows(DIFFERENCES)
    assert file[1:] == ["m.csv, contents 1", "m.csv, contents 2"]
    assert (
        entry[0] == "timeline" and "1d" in entry[1] and "2d" in entry[2] and "crash" not in entry[1]
    )


def test_families_compare_on_what_they_share(command, show):
    command("run", *SHORT, "--out=pow")
    command("run", "pbft", "--set=stop={time: 30s}", "--out=bft")
    command("run", "leios", "--set=stop={time: 60s}", "--runs=1", "--out=leios")
    command("report", "bft", "pow", "leios")
    page = show("comparison.html")
    assert len(page.rows(DIFFERENCES)) < 25
    assert "no transactions" in page.texts(".ranking tbody tr")[0]
    page.fill("#course-1", "Figure", "main_blocks")
    assert [line["x"][-1] for line in page.lines("course-1")] == [1, 1, 1]
