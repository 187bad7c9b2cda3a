#!/usr/bin/env python3
"""Time one thread against the default: the presets, or Leios from 100 to 10,000 nodes.

The second also projects more cores than this machine has. It divides the run for that many, counts
each window's busiest group, and takes the speed-up as all events over the sum of those.
"""

import argparse
import re
import statistics
import subprocess
from pathlib import Path

from cases import CIP
from run import GNU_TIME, PROGRAM, PROJECT, timed


def alternate(words: list[str], repeats: int) -> list[float]:
    """The median seconds on one thread, and by default."""
    commands = [[str(PROGRAM), *words, "--threads", "1"], [str(PROGRAM), *words]]
    times = [[timed(command)[0] for command in commands] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def complaints(command: list[str]) -> str:
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=True).stderr


def projection(words: list[str], cores: int) -> str:
    told = complaints([str(PROGRAM), *words, "--threads", str(cores), "--gauge"])
    gauge = {name: int(count) for name, count in re.findall(r"(\w+): (\d+)", told)}
    if not gauge["windows"]:
        return "not divided"
    division = f"{gauge['groups']} groups, {gauge['lookahead_nanos'] / 1e6:.2g} ms"
    each = gauge["longest"] // gauge["windows"]
    return f"{gauge['events'] / gauge['longest']:.1f}× ({division}, {each:,} events)"


def scaling(data: Path, repeats: int) -> None:
    cip = data / "leios/topology-v2-cip.yaml"
    print(
        "| Nodes | One thread | Default | Memory | 8 cores | 64 cores |\n|---|---|---|---|---|---|"
    )
    for nodes in ["100", "300", "1000", "3000", "10000", *[str(cip)] * cip.exists()]:
        words = ["leios", nodes, *CIP.split(), "-s", "8"]
        seconds = [f"{time:.3g} s" for time in alternate(words, repeats)]
        peak = int(complaints([str(GNU_TIME), "-f", "%M", str(PROGRAM), *words]).split()[-1])
        cells = [Path(nodes).stem, *seconds, f"{peak / 1000:.0f} MB"]
        print("|", " | ".join(cells + [projection(words, cores) for cores in (8, 64)]), "|")


def presets(repeats: int) -> None:
    print("| Preset | One thread | Default |\n|---|---|---|")
    for line in timed([str(PROGRAM), "presets"])[1].splitlines():
        one, default = alternate(["run", line.split()[0]], repeats)
        print(f"| {line.split()[0]} | {one:.3g} s | {default / one:.2f} of that |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["presets", "scaling"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, default=PROJECT / "../shared/data", help="data files")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=PROJECT, check=True)
    if arguments.what == "presets":
        presets(arguments.repeats)
    else:
        scaling(arguments.data.resolve(), arguments.repeats)
