"""Running one scenario."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ._report import Report, folder_or_temporary
from ._scenario import Folder, Overrides, Source, load, warn
from ._signals import ending_in_good_order

ESTIMATE = ["mean", "sd", "ci95_low", "ci95_high"]


def estimate_row(estimate: dict[str, Any]) -> list[float | None]:
    return [estimate["mean"], estimate["sd"], *(estimate["ci95"] or [None, None])]


def by_name(level: str, parts: dict[str, Any]) -> pd.DataFrame:
    rows = [
        [name, metric, *estimate_row(estimate)]
        for name, figures in parts.items()
        for metric, estimate in figures.items()
    ]
    table = pd.DataFrame(rows, columns=[level, "metric", *ESTIMATE])
    return table.set_index([level, "metric"]).astype(float)


def refuse_to_draw() -> Report:
    raise ValueError("this result was pickled before its report was drawn; use chainsim.report")


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What a study found. `summary` is the content of summary.json; `runs` has a row a run."""

    summary: dict[str, Any]
    runs: pd.DataFrame
    text: str
    _draw: Callable[[], Report]

    @cached_property
    def report(self) -> Report:
        """Its report. If the study was not saved, the first use makes its runs again."""
        return self._draw()

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def __getstate__(self) -> dict[str, Any]:
        """A checked scenario cannot be pickled, so a copy has a report only if one was drawn."""
        return {**self.__dict__, "_draw": refuse_to_draw}

    @property
    def metrics(self) -> pd.DataFrame:
        """Each figure's mean, deviation and 95 % interval."""
        return by_name("part", {"": self.summary["metrics"]}).droplevel("part")

    @property
    def windows(self) -> pd.DataFrame:
        """The same by window and figure."""
        return by_name("window", self.summary["windows"])

    @property
    def nodes(self) -> pd.DataFrame:
        """The same by node and figure."""
        return by_name("node", self.summary["nodes"])

    def __repr__(self) -> str:
        return self.text


def run(
    scenario: Source,
    *,
    set: Overrides = None,
    seed: int | None = None,
    runs: int | None = None,
    threads: int | None = None,
    max_memory: int | str | None = None,
    out: Folder | None = None,
    force: bool = False,
    tables: str | None = None,
) -> Result:
    """Runs a file, a preset or a dict. The options are those of `chainsim run`."""
    folder = None if out is None else os.fspath(out)
    loaded = load(scenario, set, max_memory, seed=seed, runs=runs)
    with ending_in_good_order():
        summary, figures, text, notices = json.loads(loaded.run(threads, folder, force, tables))
    warn(notices)
    saved = None if folder is None else Report.of(folder)

    def draw() -> Report:
        if saved is not None:
            return saved
        with folder_or_temporary(None) as place:
            loaded.run(threads, place, False, tables)
            return Report.of(place)

    return Result(summary, pd.DataFrame(figures, dtype=float).rename_axis("run"), text, draw)


def events(
    scenario: Source,
    kinds: str | Iterable[str] = (),
    *,
    set: Overrides = None,
    seed: int | None = None,
    run: int = 0,
) -> pd.DataFrame:
    """One run's events of some kinds, or of all, with a column for `time_s` and for each field."""
    wanted = [kinds] if isinstance(kinds, str) else list(kinds)
    timed = json.loads(load(scenario, set, seed=seed).events(run, wanted))
    rows = [{"time_s": time_s, **event} for time_s, event in timed]
    return pd.DataFrame(rows, columns=None if rows else ["time_s", "type"])
