#!/usr/bin/env python3
"""Times sweeps: how much a second core gives, and what a run's bookkeeping costs."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).parent.parent
REPEATS = range(7)
CURVE = "sweep scenarios/selfish.yaml --vary nodes.attacker.hash-power=10..50:10 --runs 8 --out OUT"
TINY = "scenarios/selfish.yaml --set nodes=2 --set stop.blocks=10 --threads 1"


def seconds(arguments: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        words = [folder if word == "OUT" else word for word in arguments.split()]
        start = time.perf_counter()
        command = [str(PROJECT / "target/release/chainsim"), *words]
        subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def main() -> None:
    subprocess.run(["cargo", "build", "--release", "-p", "chainsim-cli"], cwd=PROJECT, check=True)
    # The two take turns, as shared machines drift.
    gains = [seconds(f"{CURVE} --threads 1") / seconds(f"{CURVE} --threads 2") for _ in REPEATS]
    print(f"two cores: {statistics.median(gains):.2f}x ({min(gains):.2f} to {max(gains):.2f})")
    swept, bare = (
        f"sweep {TINY} --vary seed=1..100 --runs 100 --out OUT",
        f"run {TINY} --runs 10000",
    )
    extra = statistics.median(seconds(swept) - seconds(bare) for _ in REPEATS)
    print(f"bookkeeping for 10,000 tiny runs: {extra / 10:.3f} ms a run")


if __name__ == "__main__":
    main()
