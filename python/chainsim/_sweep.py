"""Sweeps, here or on an executor."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from . import _native
from ._report import Report, folder_or_temporary
from ._scenario import Folder, Overrides, Source, as_text, load, warn

# Beyond this many runs, a task takes several, so that a scheduler is not swamped.
TASKS = 1000
TABLES = ["summary", "runs", "series", "differences", "findings"]


@dataclass(frozen=True, repr=False, eq=False)
class SweepResult:
    """The tables of a sweep's folder."""

    summary: pd.DataFrame
    runs: pd.DataFrame
    series: pd.DataFrame
    differences: pd.DataFrame
    findings: pd.DataFrame
    text: str
    report: Report

    def figure(self, metric: str, *, node: str = "", window: str = "") -> pd.DataFrame:
        """One figure of the summary, with a row for each point."""
        table = self.summary
        is_wanted = (table["metric"] == metric) & (table["node"].fillna("") == node)
        rows = table[is_wanted & (table["window"].fillna("") == window)]
        if rows.empty:
            raise KeyError(f"there is no figure {metric!r} for {node or window or 'the whole run'}")
        return rows.drop(columns=["window", "node", "metric"]).reset_index(drop=True)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def __repr__(self) -> str:
        return self.text


class RunsFailed(RuntimeError):
    """Some runs failed. The message says how to replay them, and `result` has the others."""

    def __init__(self, failures: list[str], result: SweepResult) -> None:
        super().__init__("\n".join(failures))
        self.result = result


def run_task(parcel: "_native._Parcel", point: int, runs: list[int]) -> list[str]:
    return _native.run_parcel(parcel, point, runs)


def hand_out(folder: _native.Sweep, executor: Executor) -> None:
    while missing := folder.missing():
        by_point = defaultdict(list)
        for point, run in missing:
            by_point[point].append(run)
        size = 1 + len(missing) // TASKS
        waiting = set()
        try:
            for point, runs in by_point.items():
                parcel = folder.parcel(point)
                for at in range(0, len(runs), size):
                    waiting.add(executor.submit(run_task, parcel, point, runs[at : at + size]))
            for task in as_completed(waiting):
                waiting.remove(task)
                for line in task.result():
                    folder.add(line)
        finally:
            for task in waiting:
                task.cancel()


def read_table(path: Path) -> pd.DataFrame:
    names: dict[Any, Any] = {"window": "str", "node": "str"}
    return pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""])


def sweep(
    scenario: Source,
    vary: Mapping[str, str | Iterable[Any]] | None = None,
    *,
    out: Folder | None = None,
    set: Overrides = None,
    seed: int | None = None,
    runs: int | None = None,
    threads: int | None = None,
    until: tuple[str, float | str] | None = None,
    max_runs: int = 10_000,
    node: str | None = None,
    window: str | None = None,
    executor: Executor | None = None,
) -> SweepResult:
    """Runs a grid, as `chainsim sweep` does. With `out`, the same call resumes it.

    `vary` gives each path a list of values, or a text such as "10..40:5". `until` is a figure
    and a margin. An `executor` makes the runs in place of this machine's threads.
    """
    varied = [
        (path, values if isinstance(values, str) else ",".join(map(as_text, values)))
        for path, values in (vary or {}).items()
    ]
    precision = None if until is None else (until[0], str(until[1]), max_runs, node, window)
    loaded = load(scenario, set, seed=seed, runs=runs)
    with (
        folder_or_temporary(out) as place,
        closing(_native.Sweep(loaded, varied, place, threads, precision)) as folder,
    ):
        warn(folder.notices)
        if executor is not None:
            hand_out(folder, executor)
        text, failures, imprecise = folder.run()
        tables = {name: read_table(Path(place, f"{name}.csv")) for name in TABLES}
        page = Report.of(place)
    warn(f"at {point}, the interval is still wider than `until` asks" for point in imprecise)
    result = SweepResult(**tables, text=text, report=page)
    if failures:
        raise RunsFailed(failures, result)
    return result
