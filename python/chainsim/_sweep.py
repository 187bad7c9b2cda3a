"""Sweeps, here or on an executor."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from . import _native
from ._executor import hand_out
from ._report import Report, folder_or_temporary
from ._scenario import Folder, Overrides, Source, as_text, load, warn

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
    max_memory: int | str | None = None,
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
    loaded = load(scenario, set, max_memory, seed=seed, runs=runs)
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
