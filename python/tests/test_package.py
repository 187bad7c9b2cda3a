import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import chainsim

TINY = {"runs": 5, "stop": {"blocks": 200}, "nodes": 3, "protocol": {"pow": {}}}
ENDLESS = {**TINY, "stop": {"blocks": 10**10}, "protocol": {"pow": {"block-interval": "0.1s"}}}


def command(*words):
    program = [sys.executable, "-m", "chainsim"]
    return subprocess.run([*program, *words], capture_output=True, text=True)


def test_a_run_gives_what_the_command_gives():
    result = chainsim.run("bitcoin", set={"stop": {"blocks": 300}}, runs=3, seed=4)
    printed = command(
        "run", "bitcoin", "--set=stop={blocks: 300}", "--runs=3", "--seed=4", "--json"
    )
    assert result.summary == json.loads(printed.stdout)
    mean = result.metrics.loc["block_time_s", "mean"]
    assert result.runs["block_time_s"].mean() == pytest.approx(mean)
    assert result.nodes.xs("hash_share", level="metric")["mean"].sum() == pytest.approx(1)


def test_bad_input_raises_the_commands_message():
    with pytest.raises(chainsim.InputError) as raised:
        chainsim.run("bitcoin", set={"network.latensy": "1s"})
    refused = command("run", "bitcoin", "--set", "network.latensy=1s")
    assert (refused.returncode, refused.stderr) == (2, f"error: {raised.value}\n")


def test_events_and_stepping_see_the_same_run():
    mined = chainsim.events(TINY, "BlockMined")
    assert len(mined) == chainsim.run(TINY).runs.loc[0, "total_blocks"]
    stepper = chainsim.Stepper(TINY)
    stepper.run_until(mined["time_s"][9] + 1e-6)
    assert (stepper.height, stepper.stop) == (10, None)
    stepper.crash(stepper.names[0])
    assert not stepper.node("node-0")["online"]
    stepper.run_until(float("inf"))
    assert stepper.stop == "blocks"
    assert stepper.finish()["main_blocks"] == 200


def test_gd_vp_is_geometric_within_a_stretch():
    law = chainsim.GdVp(2, [(3, 10)])
    assert law.cumulative(4) == pytest.approx(1 - 0.9**3 * 0.5)
    assert np.mean(chainsim.GdVp(10).sample(40_000)) == pytest.approx(10, abs=0.2)


def test_sweeps_and_thresholds_take_numpy_values():
    swept = chainsim.sweep(TINY, {"stop.blocks": np.arange(10, 40, 10)})
    assert list(swept.figure("main_blocks")["mean"]) == [10, 20, 30]
    found = chainsim.threshold(TINY, "stop.blocks", (1, 50), metric="main_blocks", crosses=7.5)
    assert (found.value, found.ci95) == (8, (7, 8))


@pytest.mark.parametrize("work", [chainsim.run, lambda s: chainsim.sweep(s, {"seed": [1, 2]})])
def test_ctrl_c_from_another_thread_ends_the_work(work):
    # The timer can only fire if the work has let go of the GIL.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work(ENDLESS)


def test_the_command_python_and_dask_with_a_killed_worker_write_the_same_bytes(tmp_path):
    pools, scenario = tmp_path / "pools.csv", tmp_path / "s.json"
    pools.write_text("name,weight\na,2\nb,1\n")
    longer = {"runs": 30, "nodes": "pools.csv", "stop": {"blocks": 100_000}}
    scenario.write_text(json.dumps(TINY | longer))
    vary = {"network.latency": ["1s", "30s"]}
    done = command("sweep", scenario, "--vary=network.latency=1s,30s", "--out", tmp_path / "cli")
    assert done.returncode == 0, done.stderr
    chainsim.sweep(scenario, vary, out=tmp_path / "python")

    journal = tmp_path / "dask/journal/all.jsonl"
    saved_at_kill = []

    def kill_midway(worker):
        while not (journal.exists() and journal.stat().st_size):
            time.sleep(0.005)
        os.kill(worker, signal.SIGKILL)
        saved_at_kill.append(journal.read_text().count("\n"))

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        # The scheduler then gives a task up with its worker, and does not retry it itself.
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        worker = next(iter(client.run(os.getpid).values()))
        threading.Thread(target=kill_midway, args=[worker], daemon=True).start()
        chainsim.sweep(scenario, vary, out=tmp_path / "dask", executor=client.get_executor())
    assert saved_at_kill[0] < 60
    for table in ["summary.csv", "runs.csv", "series.csv"]:
        assert (
            len({(tmp_path / way / table).read_bytes() for way in ["cli", "python", "dask"]}) == 1
        )
        assert not pd.read_csv(tmp_path / "cli" / table).empty


def test_few_tasks_are_out_at_once_and_a_lost_one_spares_the_rest(tmp_path):
    tasks = []

    def die():
        raise OSError("the worker died")

    class Unlucky(ThreadPoolExecutor):
        def submit(self, work, parcel, task):
            assert sum(not task.done() for task in tasks) < 4
            is_lost = (task.point, task.runs) == (0, [3])
            tasks.append(super().submit(*([die] if is_lost else [work, parcel, task])))
            return tasks[-1]

    with Unlucky(2) as executor, pytest.raises(chainsim.RunsFailed, match="run 3 failed") as raised:
        chainsim.sweep(TINY, {"seed": [1, 2]}, runs=20, out=tmp_path, executor=executor)
    assert len(raised.value.result.runs) == 39
    assert len(chainsim.sweep(TINY, {"seed": [1, 2]}, runs=20, out=tmp_path).runs) == 40


def test_a_time_limit_keeps_what_there_is(tmp_path):
    script = f"import chainsim; chainsim.run({ENDLESS!r}, out={str(tmp_path)!r})"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while not list(tmp_path.glob("partial-*/blocks.csv")):
            assert process.poll() is None
            time.sleep(0.005)
        process.terminate()
    assert process.returncode == 130
    assert json.loads((tmp_path / "summary.json").read_text())["interrupted"]


def test_the_example_draws_its_plot(tmp_path):
    script = Path(__file__).parents[2] / "examples/selfish_mining.py"
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    assert (tmp_path / "selfish-mining.png").read_bytes().startswith(b"\x89PNG")


def test_the_manuals_example_runs():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    names = {}
    exec(manual.split("```python\n")[1].split("```")[0], names)
    assert 1 < names["found"].value < 60 and len(names["blocks"]) >= 100
