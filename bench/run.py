#!/usr/bin/env python3
"""Build chainsim, time its benchmark cases, and print them as a table.

Times are whole-process wall times. They drift on shared machines, so each case alternates with
a yardstick, `relay_floor.rs`, and is also given in floors: that loop's time for one delivery.
"""

from __future__ import annotations

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from cases import CASES, Case

PROJECT = Path(__file__).resolve().parent.parent
PROGRAM = PROJECT / "target/release/chainsim"
GNU_TIME = Path("/usr/bin/time")


@dataclass
class Yardstick:
    program: Path
    links: str

    @classmethod
    def build(cls, data: Path, scratch: Path) -> Yardstick | None:
        topology = data / "leios/topology-v2-cip.yaml"
        if not topology.exists():
            return None
        nodes = json.loads(topology.read_text())["nodes"]
        index = {name: position for position, name in enumerate(nodes)}
        links = sorted(
            (index[producer], index[name], int(link["latency-ms"] * 1e6))
            for name, node in nodes.items()
            for producer, link in node["producers"].items()
        )
        program = scratch / "relay_floor"
        flags = ["-Copt-level=3", "-Cpanic=abort", "--edition=2021", "-o", str(program)]
        subprocess.run(["rustc", *flags, str(PROJECT / "bench/relay_floor.rs")], check=True)
        return cls(program, "".join(f"{a} {b} {latency}\n" for a, b, latency in links))

    def floor_ns(self) -> float:
        return float(subprocess.check_output([self.program], input=self.links, text=True))


def timed(command: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    printed = subprocess.check_output(command, cwd=PROJECT, text=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, printed


def command_of(case: Case, data: Path, scratch: Path, threads: int) -> list[str]:
    words = shlex.split(case.arguments)
    words = [word.replace("DATA", str(data)).replace("SCRATCH", str(scratch)) for word in words]
    return [str(PROGRAM), *words, "--threads", str(threads)]


def measure(
    case: Case, command: list[str], scratch: Path, repeats: int, stick: Yardstick | None
) -> str:
    # A child's own peak includes its parent's, so a small parent takes it.
    peak = scratch / "peak"
    gauge = [str(GNU_TIME), "-f", "%M", "-o", str(peak)] if GNU_TIME.exists() else []
    summary = json.loads(timed([*gauge, *command, "--json"])[1])
    work = (
        case.scale * summary["runs"] * sum(summary["metrics"][name]["mean"] for name in case.work)
    )
    times, floors = [], []
    for _ in range(repeats):
        times.append(timed(command)[0])
        if stick:
            floors.append(times[-1] * 1e9 / work / stick.floor_ns())
    seconds = statistics.median(times)
    cells = [
        case.name,
        f"{seconds:.4g} s",
        f"{seconds * 1e9 / work:.0f} ns a {case.unit}",
        f"{statistics.median(floors):.2f}" if floors else "",
        f"{int(peak.read_text()) / 1000:.0f} MB" if gauge else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the cases whose names hold one of these")
    parser.add_argument("--repeats", type=int, default=3, help="timings a case; the median counts")
    parser.add_argument("--data", type=Path, default=PROJECT / "../shared/data", help="data files")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=PROJECT, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        stick = Yardstick.build(data, Path(scratch))
        print("| Case | Time | Cost | In floors | Memory |\n|---|---|---|---|---|")
        for case in CASES:
            if arguments.names and not any(name in case.name for name in arguments.names):
                continue
            if "DATA" in case.arguments and not data.exists():
                print(f"| {case.name} | skipped: it needs --data | | | |")
            else:
                command = command_of(case, data, Path(scratch), arguments.threads)
                print(measure(case, command, Path(scratch), arguments.repeats, stick), flush=True)


if __name__ == "__main__":
    main()
