"""The reports of runs, in real browsers."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import chainsim

NASTY = "</script><b>x"


def series(folder, metric):
    return pd.read_csv(folder / "series.csv").query("metric == @metric")


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def drawn(page, chart):
    return [trace.get("name") for trace in page.plot(chart, "data")]


def test_a_chain_that_forks(command, show, tmp_path):
    command("run", "bee-fork", "--runs=3", "--set=network.latency=20s", "--tables=all", "--out=out")
    page, folder = show("out/report.html"), tmp_path / "out"
    for metric in ["block_time_s", "final_difficulty", "final_hash_rate_hs"]:
        [line], rows = page.lines(metric), series(folder, metric)
        assert (line["x"], line["y"]) == (list(rows["to"]), list(rows["mean"]))
        assert line["meta"]["high"] == list(rows["ci95_high"])
    assert set(line["y"]) == {1e13}

    blocks = pd.read_csv(folder / "blocks.csv")
    main = blocks[blocks["main"]]
    gaps = main.groupby("run")["time_s"].diff().fillna(main["time_s"])
    bars, exponential = page.lines("histogram")
    assert bars["y"] == list(np.histogram(gaps, np.arange(41) * 2 * bars["x"][0])[0])
    assert sum(exponential["y"]) == pytest.approx(len(gaps), rel=0.01)
    assert max(page.lines("intervals")[0]["y"]) == gaps[main["run"] == 0].max()

    nodes = summary_of(folder)["nodes"].values()
    assert page.lines("rewards")[0]["y"] == [node["reward_share"]["mean"] for node in nodes]
    assert page.lines("propagation")[0]["x"] == list(pd.read_csv(folder / "delays.csv")["mean"])

    low, high = page.layout("tree")["xaxis"]["range"]
    assert low < 2016 < high, "it opens at the longest fork, which spans the retarget"
    page.press("#tree", "Next fork")
    assert page.layout("tree")["xaxis"]["range"] != [low, high]
    plot, pan = "document.querySelector('#tree .plot')", "{'xaxis.range': [900, 930]}"
    page.run(f"async () => void await Plotly.relayout({plot}, {pan})")
    assert 915 in page.plot("tree", "data")[2]["x"], "a pan brings the blocks that lie there"

    page.fill("#any-figure", "Figure", "stale_blocks")
    exported, rows = page.csv("any-figure"), series(folder, "stale_blocks")
    assert (
        exported.iloc[:, 2:].values.tolist()
        == rows[["mean", "ci95_low", "ci95_high"]].values.tolist()
    )
    assert "95 % interval" in page.lines("block_time_s")[0]["hovertext"][0]

    page.press("#any-figure", "log y")
    page.open(page.run("() => location.href"))
    assert page.lines("any-figure")[0]["y"] == list(rows["mean"])
    assert page.layout("any-figure")["yaxis"]["type"] == "log"

    again = page.text(".command").replace("scenario.yaml", "out/scenario.yaml")
    command(*shlex.split(again)[1:], "--tables=all")
    assert (tmp_path / "again/report.html").read_bytes() == (folder / "report.html").read_bytes()


def test_the_first_screen_answers_and_the_deepest_of_many_forks_is_drawn(command, show, tmp_path):
    command("run", "selfish-mining", "--runs=2", "--set=stop={blocks: 20000}", "--out=out")
    page, folder = show("out/report.html"), tmp_path / "out"
    share = summary_of(folder)["metrics"]["attacker_share"]["mean"]
    assert "selfish" in page.text("h1").lower() and page.text(".purpose").endswith("?")
    assert f"made {100 * share:.3g}" in page.text(".answer")
    assert f"{100 * share:.4g}" in page.text(".tile b")
    assert page.texts("nav a") == page.texts("h2")

    depths = {}
    for block in pd.read_csv(folder / "blocks.csv").query("not main").itertuples():
        depths[block.block] = depths.get(block.parent, 0) + 1
    assert f": {max(depths.values())} stale blocks" in page.text("#tree [role=status]")


def test_votes_show_the_stall_and_what_caused_it(command, show, tmp_path):
    command("run", "bft-faults", "--runs=2", "--out=out")
    page, folder = show("out/report.html"), tmp_path / "out"
    for metric in ["throughput_tps", "latency_s", "block_time_s"]:
        assert page.lines(metric)[0]["y"] == list(series(folder, metric)["mean"])
    marks = " ".join(note["hovertext"] for note in page.layout("latency_s")["annotations"])
    assert all(word in marks for word in ["crash", "partition", "heal"])
    assert sum(page.lines("node-main_share")[0]["y"]) == pytest.approx(1)

    height = page.text("#sequence h3").split()[-1]
    assert f"stalled at height {height} " in page.text(".findings .alarm")
    messages = page.csv("sequence")
    page.fill("#sequence", "Show", "all rounds")
    everything = page.csv("sequence")
    assert 0 < len(messages) < len(everything) and "round-change" in set(everything["kind"])
    assert "opens at the longest stall" in page.text("#replay figcaption")
    assert "Side 1" in drawn(page, "replay")

    command("report", "out", "--height=7", "--replay=100s..104s", "--out=other.html")
    page = show("other.html")
    assert page.text("#sequence h3").endswith("height 7")
    steps = page.csv("replay")
    assert 100 <= steps["time_s"].min() < steps["time_s"].max() <= 104
    events = chainsim.events("bft-faults", "Received").query("100 <= time_s <= 104")
    assert list(steps.dropna(subset="from")["time_s"]) == list(events["time_s"])


def test_a_violation_is_what_the_page_opens_on(command, show):
    command("run", "bft-locks", "--set=protocol.bft.unsafe.no-locks=true", "--out=out")
    page = show("out/report.html")
    height = page.text("#sequence h3").split()[-1]
    assert f"SAFETY VIOLATION at height {height}," in page.text(".findings")
    assert "opens at the height that broke safety" in page.text("#replay figcaption")
    page.fill("#sequence", "Show", "all rounds")
    assert page.csv("sequence").query("kind == 'committed'")["item"].nunique() == 2


def test_hotstuffs_blocks_reach_the_others(command, show):
    command("run", "hotstuff", "--runs=1", "--set=stop={time: 20s}", "--out=out")
    page = show("out/report.html")
    proposals = page.csv("replay").query("kind == 'proposal'")
    first = proposals[proposals["item"] == proposals["item"].iloc[0]]
    assert first["node"].nunique() == proposals["node"].nunique() > 3
    assert "nobody" not in page.text("main #replay")


def test_leios_and_its_replay(command, show, tmp_path):
    command("run", "leios-late-eb", "--set=stop.time=200s", "--runs=1", "--out=out")
    page, folder = show("out/report.html"), tmp_path / "out"
    delays, summary = pd.read_csv(folder / "delays.csv"), summary_of(folder)
    means = {name: figure["mean"] for name, figure in summary["metrics"].items()}
    curves = {line["name"]: line["x"] for line in page.lines("diffusion") + page.lines("waits")}
    for name, delay in [
        ("Transaction", "tx"),
        ("EB validated", "eb_validated"),
        ("To an EB", "tx_to_eb"),
    ]:
        assert curves[name] == list(delays[delays["delay"] == delay]["mean"])
    assert curves["EB validated"][11] > curves["EB arrived"][11] == means["eb_delay_p50_s"]
    assert "of the EBs were certified" in page.text("#diffusion figcaption")
    deadlines = {shape["x0"] for shape in page.layout("diffusion")["shapes"]}
    assert deadlines == set(delays["deadline_s"].dropna())
    assert sum(page.lines("fates")[0]["y"]) == means["tx_generated"]
    cores = series(folder, "cpu_s")["mean"].values / series(folder, "simulated_s")["mean"].values
    assert page.lines("cpu-load")[-1]["y"] == pytest.approx(cores / len(summary["nodes"]))
    assert page.lines("node-link_utilisation")[0]["y"][0] == means["link_utilisation_max"]

    page.fill("#any-node-figure", "Search: Figure", "cpu util")
    assert page.lines("any-node-figure")[0]["y"] == page.lines("node-cpu_utilisation")[0]["y"]

    page.fill("#replay", "Seek", "150")
    page.press("#replay", "Step")
    assert "Step 152 of" in page.text("#replay output")
    page.press("#replay", "Play")
    page.run(
        "() => until(() => !document.querySelector('#replay output').value.includes('Step 152 '))"
    )
    page.press("#replay", "Pause")
    page.fill("#replay", "From (s)", "20")
    assert "Step 1 of" in page.text("#replay output")
    assert page.csv("replay")["time_s"].min() >= 20


@pytest.mark.parametrize("protocol", ["pow", "bft"])
def test_users_text_stays_text(protocol, show, tmp_path):
    names = [NASTY, "=1+1", "%{x} &amp;", "2020-01-01"]
    scenario = {
        "about": {"title": NASTY, "purpose": NASTY},
        "stop": {"blocks": 30},
        "nodes": {name: {} for name in names},
        "transactions": {"rate": "100/s" if protocol == "bft" else "0/s"},
        "protocol": {protocol: {}},
    }
    chainsim.run(scenario, out=tmp_path / "out")
    page = show("out/report.html")
    page.press("main", "Nodes")
    assert page.texts("details td:first-child") == names
    assert page.texts("h1, .purpose") == [NASTY, NASTY] and "x" not in page.texts("b")
    assert page.texts("#any-node-figure .xtick text") == names
    assert page.texts("#replay .textpoint text") == names
    for point, name in enumerate(names):
        plot = "document.querySelector('#any-node-figure .plot')"
        page.run(
            f"(pointNumber) => void Plotly.Fx.hover({plot}, [{{curveNumber: 0, pointNumber}}])",
            point,
        )
        shown = f"{plot}.querySelector('.hovertext')?.textContent"
        page.run(f"(name) => until(() => {shown}?.includes(name))", name)
    assert list(page.csv("any-node-figure")["Node"][:2]) == [NASTY, "'=1+1"]
    assert NASTY in page.text(".scenario")


@pytest.mark.parametrize("preset", ["bitcoin", "pbft", "fee-shock", "leios"])
def test_a_run_with_no_blocks(preset, command, show):
    command("run", preset, "--set=stop={time: 1us}", "--runs=2", "--out=out")
    text = show("out/report.html").run("() => document.querySelector('main').innerText")
    assert "No block was" in text
    assert not any(word in text for word in ["NaN", "undefined", "Infinity", "null"])


def test_a_notebook_shows_a_result(show, tmp_path):
    cell = chainsim.run("bee-fork")._repr_html_()
    (tmp_path / "cell.html").write_text(
        f"<meta charset=utf-8>{cell}<body data-ready=1>", encoding="utf-8"
    )
    show("cell.html").run(
        "() => until(() => frames[0].document.querySelector('#tree .js-plotly-plot'))"
    )
    swept = chainsim.sweep("bee-fork", {"network.latency": ["1s", "2s"]})
    assert swept._repr_html_().startswith("<iframe")


def test_python_gives_the_pages_charts(show, tmp_path):
    report = chainsim.run(
        "pbft", runs=2, set={"stop": {"time": "20s"}}, out=tmp_path / "out"
    ).report
    page = show("out/report.html")
    assert list(report.charts.values()) == page.texts("h3")
    assert all(report.figure(chart).data for chart in report.charts)
    figure = report.figure("any-figure", {"any-figure.figure": "latency_s"})
    assert list(figure.data[-1].y) == page.plot("latency_s", "data")[-1]["y"]
    with pytest.raises(ValueError, match="is one of: .*latency_s"):
        report.figure("any-figure", {"any-figure.figure": "latency"})
