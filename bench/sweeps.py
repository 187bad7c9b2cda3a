"""Times sweeps: how much a second core gives, and what a run's bookkeeping costs."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).parent.parent
REPEATS = 3
CURVE = "sweep scenarios/selfish.yaml --vary nodes.attacker.hash-power=10..50:5 --out OUT"
TINY = "scenarios/selfish.yaml --set nodes=2 --set stop.blocks=10 --threads 1"


def seconds(arguments: str) -> float:
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            words = [folder if word == "OUT" else word for word in arguments.split()]
            start = time.perf_counter()
            command = [str(PROJECT / "target/release/chainsim"), *words]
            subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    subprocess.run(["cargo", "build", "--release", "-p", "chainsim-cli"], cwd=PROJECT, check=True)
    one, two = (seconds(f"{CURVE} --threads {threads}") for threads in (1, 2))
    print(f"one core {one:.2f} s, two cores {two:.2f} s: {one / two:.2f}x")
    swept = seconds(f"sweep {TINY} --vary seed=1..100 --runs 100 --out OUT")
    bare = seconds(f"run {TINY} --runs 10000")
    print(
        f"10,000 tiny runs {swept:.2f} s, of which bookkeeping {(swept - bare) / 10:.3f} ms a run"
    )


if __name__ == "__main__":
    main()
