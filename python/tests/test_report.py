"""Reports, in a real browser."""

import json
import shlex
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import launch
from playwright.sync_api import expect, sync_playwright

import chainsim

NASTY = "</script><b>x"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. No error and no request may come from it."""
    faults = []
    context = browser.new_context(viewport={"width": 1280, "height": 900})

    def open_report(name, charts=3):
        page, address = context.new_page(), (tmp_path / name).as_uri()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on(
            "request",
            lambda r: r.url == address or r.url.startswith("blob:") or faults.append(r.url),
        )
        page.goto(address)
        assert page.locator(".js-plotly-plot").count() >= charts
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    context.close()
    assert faults == []


def plotted(page, chart):
    """The traces that hold data, without bands and decorations."""
    script = "plot => plot.data.filter(trace => trace.meta)"
    traces = page.eval_on_selector(f"#{chart} .plot", script)
    for trace in traces:
        trace["y"] = [y for x, y in zip(trace["x"], trace["y"], strict=True) if x is not None]
    return traces


def layout(page, chart):
    return page.eval_on_selector(f"#{chart} .plot", "plot => plot.layout")


def saved(page, chart, kind):
    with page.expect_download() as download:
        page.locator(f"#{chart}").get_by_role("button", name=kind).click()
    return download.value.path()


def table(path):
    return pd.read_csv(path)


def series(folder, metric):
    return table(folder / "series.csv").query("metric == @metric")


def test_a_chain_that_forks(command, show, tmp_path):
    command("run", "bee-fork", "--runs=3", "--set=network.latency=20s", "--out=out")
    page, folder = show("out/report.html"), tmp_path / "out"
    for metric in ["block_time_s", "final_difficulty", "final_hash_rate_hs"]:
        [line], rows = plotted(page, metric), series(folder, metric)
        assert (line["x"], line["y"]) == (list(rows["to"]), list(rows["mean"]))
        assert line["meta"]["high"] == list(rows["ci95_high"])
    assert set(line["y"]) == {1e13}

    blocks = table(folder / "blocks.csv")
    main = blocks[blocks["main"]]
    gaps = main.groupby("run")["time_s"].diff().fillna(main["time_s"])
    bars, exponential = plotted(page, "histogram")
    assert bars["y"] == list(np.histogram(gaps, np.arange(41) * 2 * bars["x"][0])[0])
    assert sum(exponential["y"]) == pytest.approx(len(gaps), rel=0.01)
    assert max(plotted(page, "intervals")[0]["y"]) == gaps[main["run"] == 0].max()

    nodes = json.loads((folder / "summary.json").read_text())["nodes"].values()
    assert plotted(page, "rewards")[0]["y"] == [node["reward_share"]["mean"] for node in nodes]
    assert plotted(page, "propagation")[0]["x"] == list(table(folder / "delays.csv")["mean"])

    low, high = layout(page, "tree")["xaxis"]["range"]
    assert low < 2016 < high, "it opens at the longest fork, which spans the retarget"
    page.get_by_role("button", name="Next fork").click()
    assert layout(page, "tree")["xaxis"]["range"] != [low, high]
    page.get_by_role("button", name="Previous fork").click()
    page.locator("#tree [data-title='Zoom in']").click()
    closer = layout(page, "tree")["xaxis"]["range"]
    assert low < closer[0] < closer[1] < high
    box = page.locator("#tree .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 400, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 100, box["y"] + 20, steps=4)
    page.mouse.up()
    page.wait_for_function(
        f"document.querySelector('#tree .plot').layout.xaxis.range[0] > {closer[0]}"
    )

    exported = table(saved(page, "block_time_s", "CSV"))
    assert list(exported["Block time (s)"]) == list(series(folder, "block_time_s")["mean"])
    picture = ElementTree.parse(saved(page, "histogram", "SVG")).getroot()
    assert picture.tag.endswith("svg") and "Interval (s)" in "".join(picture.itertext())

    page.locator("#any-figure select").select_option("stale_blocks")
    assert plotted(page, "any-figure")[0]["y"] == list(series(folder, "stale_blocks")["mean"])
    light = layout(page, "tree")["paper_bgcolor"]
    page.get_by_role("button", name="Light or dark").click()
    page.wait_for_selector("body[data-ready]")
    assert layout(page, "tree")["paper_bgcolor"] != light

    command(
        *shlex.split(page.inner_text(".command").replace("scenario.yaml", "out/scenario.yaml"))[1:]
    )
    assert (tmp_path / "again/report.html").read_bytes() == (folder / "report.html").read_bytes()


def test_votes_show_the_stall_and_what_caused_it(command, show, tmp_path):
    command("run", "bft-faults", "--runs=2", "--out=out")
    page, folder = show("out/report.html"), tmp_path / "out"
    for metric in ["throughput_tps", "latency_s", "block_time_s"]:
        assert plotted(page, metric)[0]["y"] == list(series(folder, metric)["mean"])
    marks = " ".join(note["hovertext"] for note in layout(page, "latency_s")["annotations"])
    assert all(word in marks for word in ["crash", "partition", "heal"])
    assert sum(plotted(page, "node-main_share")[0]["y"]) == pytest.approx(1)

    height = page.inner_text("#sequence h3").split()[-1]
    assert f"stalled at height {height} " in page.inner_text(".findings .alarm")
    messages = table(saved(page, "sequence", "CSV"))
    page.locator("#sequence select").select_option("all rounds")
    everything = table(saved(page, "sequence", "CSV"))
    assert 0 < len(messages) < len(everything) and "round-change" in set(everything["kind"])

    command("report", "out", "--height=7", "--replay=100s..104s", "--out=other.html")
    page = show("other.html")
    assert page.inner_text("#sequence h3").endswith("height 7")
    steps = table(saved(page, "replay", "CSV"))
    assert 100 <= steps["time_s"].min() < steps["time_s"].max() <= 104
    events = chainsim.events("bft-faults", "Received").query("100 <= time_s <= 104")
    assert list(steps.dropna(subset="from")["time_s"]) == list(events["time_s"])


def test_a_violation_is_the_height_shown(command, show, tmp_path):
    scenario = {
        "stop": {"time": "30s"},
        "nodes": {"liars": {"count": 2, "behaviour": "equivocate"}, "honest": {"count": 2}},
        "transactions": {"rate": "100/s"},
        "protocol": {"bft": {}},
    }
    chainsim.run(scenario, out=tmp_path / "out")
    page = show("out/report.html")
    height = page.inner_text("#sequence h3").split()[-1]
    assert f"SAFETY VIOLATION at height {height}," in page.inner_text(".findings")
    commits = table(saved(page, "sequence", "CSV")).query("kind == 'committed'")
    assert commits["item"].nunique() == 2


def test_leios_and_its_replay(command, show, tmp_path):
    command("run", "leios-linear", "--set=stop.time=120s", "--runs=1", "--out=out")
    page, folder = show("out/report.html"), tmp_path / "out"
    delays, summary = (
        table(folder / "delays.csv"),
        json.loads((folder / "summary.json").read_text()),
    )
    curves = {
        line["name"]: line["x"] for line in plotted(page, "diffusion") + plotted(page, "waits")
    }
    for name, delay in [("Transaction", "tx"), ("EB", "eb"), ("To an EB", "tx_to_eb")]:
        assert curves[name] == list(delays[delays["delay"] == delay]["mean"])
    assert curves["EB"][11] == summary["metrics"]["eb_delay_p50_s"]["mean"]
    deadlines = {shape["x0"] for shape in layout(page, "diffusion")["shapes"]}
    assert deadlines == set(delays["deadline_s"].dropna())
    assert sum(plotted(page, "fates")[0]["y"]) == summary["metrics"]["tx_generated"]["mean"]
    cores = series(folder, "cpu_s")["mean"].values / series(folder, "simulated_s")["mean"].values
    assert plotted(page, "cpu-load")[-1]["y"] == pytest.approx(cores / len(summary["nodes"]))
    busiest = summary["metrics"]["link_utilisation_max"]["mean"]
    assert plotted(page, "node-link_utilisation")[0]["y"][0] == busiest

    replay = page.locator("#replay")
    status = replay.locator("output")
    expect(status).to_contain_text("Step 1 of")
    replay.get_by_role("button", name="Step").click()
    expect(status).to_contain_text("Step 2 of")
    replay.get_by_label("Seek").fill("150")
    expect(status).to_contain_text("Step 151 of")
    replay.get_by_role("button", name="Play").click()
    expect(status).not_to_contain_text("Step 151 of")
    replay.get_by_role("button", name="Pause").click()
    replay.get_by_label("From (s)").fill("20")
    replay.get_by_label("From (s)").press("Enter")
    expect(status).to_contain_text("Step 1 of")
    assert table(saved(page, "replay", "CSV"))["time_s"].min() >= 20


def test_a_sweep_with_its_threshold(command, show, tmp_path):
    base = ["bitcoin", "--set=stop={blocks: 1000}", "--runs=5", "--out=out"]
    latencies, intervals = (
        "network.latency=500ms,20s,1min",
        "protocol.pow.block-interval=5min,10min",
    )
    command("sweep", *base, "--vary", latencies, "--vary", intervals)
    search = ["--vary=network.latency=1s..60s", "--metric=stale_rate", "--crosses=0.03", "--json"]
    found = json.loads(command("threshold", *base, *search).stdout)
    page, summary = show("out/report.html"), table(tmp_path / "out/summary.csv")
    whole = summary[summary["node"].isna()]

    def means(metric):
        return whole[whole["metric"] == metric]["mean"].values.reshape(3, 2).T.tolist()

    lines = plotted(page, "curve-1")
    assert [line["y"] for line in lines] == means("stale_rate") and lines[0]["x"] == [0.5, 20, 60]
    assert layout(page, "curve-1")["shapes"][1]["x0"] == found["value"]
    assert found["text"] in page.inner_text(".findings")
    assert plotted(page, "threshold")[0]["x"] == [value for value, _ in found["tried"]]
    page.locator("#heat-map select").select_option("total_blocks")
    cells = page.eval_on_selector("#heat-map .plot", "plot => plot.data[0].z")
    assert cells == means("total_blocks")
    page.get_by_label("Along").select_option("protocol.pow.block-interval")
    assert [line["x"] for line in plotted(page, "curve-1")] == [[300, 600]] * 3

    command(*shlex.split(page.inner_text(".command"))[1:])
    assert table(tmp_path / "again/summary.csv").equals(summary)
    command("report", "out", "again")
    assert len(plotted(show("comparison.html"), "curve-1")) == 4


def test_a_comparison(command, show, tmp_path):
    for name, latency in [("near", "1s"), ("far", "30s")]:
        sets = ["--set=stop={blocks: 500}", f"--set=network.latency={latency}"]
        command("run", "bitcoin", *sets, "--runs=3", "--out", name)
    command("report", "near", "far", "--out=both.html")
    page, folders = show("both.html"), [tmp_path / "near", tmp_path / "far"]
    summaries = [json.loads((folder / "summary.json").read_text()) for folder in folders]
    page.locator("#whole-1 select").select_option("total_blocks")
    assert plotted(page, "whole-1")[0]["y"] == [
        s["metrics"]["total_blocks"]["mean"] for s in summaries
    ]
    lines = [line["y"] for line in plotted(page, "course-1")]
    assert lines == [list(series(folder, "block_time_s")["mean"]) for folder in folders]
    assert page.locator("h2:text('settings differ') + .sheet td").all_inner_texts() == [
        "network.latency",
        "1s",
        "30s",
    ]


@pytest.mark.parametrize("protocol", ["pow", "bft"])
def test_a_name_stays_text(protocol, show, tmp_path):
    names = [NASTY, "=1+1", "%{x} &amp;", "2020-01-01"]
    scenario = {
        "stop": {"blocks": 30},
        "nodes": {name: {} for name in names},
        "protocol": {protocol: {}},
    }
    if protocol == "bft":
        scenario["transactions"] = {"rate": "100/s"}
    chainsim.run(scenario, out=tmp_path / "out")
    page = show("out/report.html")
    assert page.locator("b:text-is('x')").count() == 0
    assert (
        page.locator("details:has(th:text-is('Node')) td:first-child").all_text_contents() == names
    )
    assert page.locator("#any-node-figure .xtick text").all_text_contents() == names
    assert page.locator("#replay .textpoint text").all_text_contents() == names
    for point, name in enumerate(names):
        hover = f"plot => Plotly.Fx.hover(plot, [{{curveNumber: 0, pointNumber: {point}}}])"
        page.eval_on_selector("#any-node-figure .plot", hover)
        expect(page.locator("#any-node-figure .hovertext")).to_contain_text(f"{name}: ")
    assert list(table(saved(page, "any-node-figure", "CSV"))["Node"][:2]) == [NASTY, "'=1+1"]
    assert NASTY in page.inner_text(".scenario")


@pytest.mark.parametrize("preset", ["bitcoin", "pbft", "leios"])
def test_a_run_with_no_blocks(preset, command, show):
    command("run", preset, "--set=stop={time: 1us}", "--runs=2", "--out=out")
    text = show("out/report.html", charts=1).inner_text("main")
    assert "No block was" in text
    assert not any(word in text for word in ["NaN", "undefined", "Infinity", "null"])


def test_a_notebook_shows_a_result(show, tmp_path):
    result = chainsim.run("bee-fork")
    (tmp_path / "cell.html").write_text(
        "<meta charset=utf-8>" + result._repr_html_() + "<body data-ready>", encoding="utf-8"
    )
    frame = show("cell.html", charts=0).frame_locator("iframe")
    expect(frame.locator("#tree .js-plotly-plot")).to_be_visible()
    swept = chainsim.sweep("bee-fork", {"network.latency": ["1s", "2s"]})
    assert swept._repr_html_().startswith("<iframe")
