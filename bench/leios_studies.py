#!/usr/bin/env python3
"""Repeat the Leios team's published studies, and compare each run with its row.

`2026w18` is their study of load, and `votes` that of vote transports. Each row runs in a process of
its own, on one thread. Results are kept in a folder, so the same command resumes.
"""

from __future__ import annotations

import argparse
import csv
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
from run import GNU_TIME, PROGRAM, PROJECT

Figures = dict[str, float]
Row = dict[str, str]
# What is compared, our value, the published one, and the share by which they may differ.
Check = tuple[str, float, float, float]

TOPOLOGIES = {"750": "topology-v2-cip.yaml", "1500": "2026w18/topology-v2-1500-cip.yaml"}
VOTE_LAYERS = ("study-config", "study-linear-tx-load", "turbo", "vote-study")
# Of seed 0 with `top-stake-seats`: copies and bytes for a bundle, and seconds to half of the stake.
PER_BUNDLE = {
    "n750-top-stake-seats-announce-then-request": (749, 228_721, 3.180),
    "n750-top-stake-seats-push": (19_010, 1_786_921, 3.073),
    "n1500-top-stake-seats-announce-then-request": (1_499, 464_810, 3.171),
    "n1500-top-stake-seats-push": (38_950, 3_661_262, 3.112),
}


@dataclass
class Job:
    name: str
    row: Row
    # The topology first, and then the parameter files.
    files: list[Path]
    keys: dict[str, object]
    slots: int
    compare: Callable[[Job, Figures], Iterator[Check]]

    def figures(self, program: Path, folder: Path) -> Figures:
        kept, keys, cost = (folder / f"{self.name}.{end}" for end in ("json", "yaml", "time"))
        if not kept.exists():
            keys.write_text(json.dumps(self.keys))
            layers = [f"--parameters={file}" for file in [*self.files[1:], keys]]
            command = [program, "leios", self.files[0], *layers, f"--slots={self.slots}"]
            timer = [GNU_TIME, "-f", "%U %S %M", "-o", cost]
            words = [str(word) for word in [*timer, *command, "--threads=1", "--json"]]
            kept.write_bytes(subprocess.check_output(words, stderr=subprocess.DEVNULL))
        user, system, peak_kib = map(float, cost.read_text().split())
        metrics = json.loads(kept.read_text())["metrics"]
        means = {name: of["mean"] for name, of in metrics.items() if of["mean"] is not None}
        return {**means, "own_cpu_s": user + system, "own_peak_mb": peak_kib * 1024 / 1e6}


def published(row: Row) -> Figures:
    return {name: float(text) for name, text in row.items() if re.fullmatch(r"[\d.]+", text)}


def compare_load(job: Job, ours: Figures) -> Iterator[Check]:
    """The ratios that hardly depend on the schedule of leaders, with the data's own tolerances."""
    theirs = published(job.row)
    peers = int(job.name[1:].split("-")[0]) - 1
    yield "tx_sent / tx_generated", ours["tx_sent"] / ours["tx_generated"], peers, 0.005
    if job.name.endswith("plutus50000"):
        yield "vote_generated + rb_endorsing", ours["vote_generated"] + ours["rb_endorsing"], 0, 0
    else:
        yield "vote_sent / vote_generated", ours["vote_sent"] / ours["vote_generated"], peers, 0.005
    if not job.name.endswith(("plutus20000", "plutus50000")):
        yield "tx_in_ledger / tx_generated", ours["tx_in_ledger"] / ours["tx_generated"], 1, 0.01
    if "tx_generated" not in theirs:
        return
    tolerance = 0.015 if "0.350" in job.name else 0.001
    yield "tx_generated", ours["tx_generated"], theirs["tx_generated"], tolerance
    voters = ("vote_generated", "refused_late_eb", "refused_wrong_eb", "refused_late_rb_header")
    for parts, whole, tolerance in [
        (("eb_sent",), "eb_generated", 0.06),
        (("vote_weight",), "vote_generated", 0.03),
        (voters, "eb_generated", 0.06),
    ]:
        if theirs[whole] > 0:
            own, other = (sum(of[part] for part in parts) / of[whole] for of in (ours, theirs))
            yield f"{parts[0]}{' + refusals' * (parts == voters)} / {whole}", own, other, tolerance


def compare_votes(job: Job, ours: Figures) -> Iterator[Check]:
    theirs = published(job.row)
    yield "any eb_quorum_p95", ours["eb_quorum_p95"] > 0, theirs["eb_quorum_p95"] > 0, 0
    if theirs["eb_quorum_p95"] > 0 and ours["eb_quorum_p95"] > 0:
        middle = (theirs["quorum_p95_s_min"] + theirs["quorum_p95_s_max"]) / 2
        tolerance = 0.1 if job.name.endswith("everyone-push-late-dedupe") else 0.03
        yield "quorum_p95_s", ours["quorum_p95_s"], middle, tolerance
    name = "vote_validations_per_accepted"
    yield name, round(ours[name], 2), theirs[name], 0 if theirs[name] == 1 else 0.15
    names = ("vote_sends_per_item", "vote_wire_bytes_per_item", "quorum_p50_s")
    for name, value in zip(names, PER_BUNDLE.get(job.name, ()), strict=False):
        yield name, ours[name], value, 0.03 if name.endswith("_s") else 0.02


def rows_of(table: Path) -> list[Row]:
    return list(csv.DictReader(table.read_text().splitlines()))


def load_jobs(leios: Path) -> Iterator[Job]:
    folder = leios / "2026w18"
    for row in rows_of(folder / "published.csv"):
        files = [folder / row["topology"], folder / row["config"]]
        yield Job(files[1].stem, row, files, {"sim-rs-quirks": True}, 1500, compare_load)


def vote_jobs(leios: Path) -> Iterator[Job]:
    layers = [leios / f"today/{name}.yaml" for name in VOTE_LAYERS]
    for row in rows_of(leios / "today/vote-study.csv"):
        name = "n{nodes}-{committee}-{transport}-{fanout}".format(**row).rstrip("-")
        keys: dict[str, object] = {
            "committee-selection-algorithm": row["committee"],
            "vote-transport": row["transport"],
            "vote-push-fanout": int(row["fanout"]) if row["fanout"] else None,
        }
        yield Job(name, row, [leios / TOPOLOGIES[row["nodes"]], *layers], keys, 400, compare_votes)


def draw(results: list[tuple[Job, Figures]], path: Path) -> None:
    figure, (cost, latency) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
    for axes, own, other, title in [
        (cost, "own_cpu_s", "sim_rs_cpu_s", "CPU time of a run, s"),
        (latency, "tx_to_ledger_s", "tx_to_ledger_s", "Mean time to the ledger, s"),
    ]:
        for nodes, marker in [("750", "o"), ("1500", "^")]:
            pairs = [
                (published(job.row)[other], ours[own])
                for job, ours in results
                if job.name.startswith(f"n{nodes}-") and job.row[other]
            ]
            across, up = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
            axes.plot(across, up, marker, alpha=0.7, label=f"{int(nodes):,} nodes")
        axes.set(title=title, xlabel="sim-rs, as published", ylabel="chainsim")
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.locator_params(nbins=5)
    cost.axline((0, 0), slope=1 / 200, color="grey", label="200 times less")
    latency.axline((0, 0), slope=1, color="grey", label="Equal")
    cost.legend()
    latency.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["2026w18", "votes"])
    parser.add_argument("rows", nargs="?", default="", help="a pattern for the rows' names")
    parser.add_argument("--data", type=Path, default=PROJECT.parent / "shared/data")
    parser.add_argument("--program", type=Path, default=PROGRAM, help="a release build")
    parser.add_argument("--out", type=Path, default=PROJECT / "target/leios-studies")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    jobs = (vote_jobs if options.study == "votes" else load_jobs)(options.data / "leios")
    results, misses = [], 0
    for job in (job for job in jobs if re.search(options.rows, job.name)):
        ours = job.figures(options.program, options.out)
        results.append((job, ours))
        print(f"{job.name}: {ours['own_cpu_s']:.0f} s, {ours['own_peak_mb']:.0f} MB", flush=True)
        for what, own, other, tolerance in job.compare(job, ours):
            if abs(own - other) > tolerance * other:
                misses += 1
                print(f"  {what} is {own:.6g}, not within {tolerance:.1%} of {other:.6g}")
    seconds = sum(ours["own_cpu_s"] for _, ours in results)
    print(f"{len(results)} rows in {seconds:.0f} s of CPU time; {misses} figures differ")
    if options.study == "2026w18":
        draw(results, options.out / "2026w18.png")
    raise SystemExit(misses > 0)


if __name__ == "__main__":
    main()
