"""Finding where a figure crosses a level or another figure."""

import json
from dataclasses import dataclass

import pandas as pd

from ._report import Report, folder_or_temporary
from ._run import ESTIMATE, estimate_row
from ._scenario import Folder, Overrides, Source, load


@dataclass(frozen=True, repr=False, eq=False)
class Crossing:
    """`value` is None if there is no crossing. `tried` has the figure less its target."""

    value: float | None
    ci95: tuple[float, float] | None
    tried: pd.DataFrame
    text: str
    report: Report

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def __repr__(self) -> str:
        return self.text


def threshold(
    scenario: Source,
    path: str,
    between: tuple[float | str, float | str],
    *,
    metric: str,
    crosses: float | str,
    node: str | None = None,
    window: str | None = None,
    set: Overrides = None,
    seed: int | None = None,
    runs: int | None = None,
    threads: int | None = None,
    max_memory: int | str | None = None,
    out: Folder | None = None,
    force: bool = False,
) -> Crossing:
    """Searches the values of `path` between two ends, as `chainsim threshold` does."""
    low, high = between
    loaded, vary = load(scenario, set, max_memory, seed=seed, runs=runs), (path, f"{low}..{high}")
    with folder_or_temporary(out) as place:
        figures = (metric, str(crosses))
        answer = loaded.threshold(vary, figures, (node, window), threads, (place, force))
        page = Report.of(place)
    found = json.loads(answer)
    rows = [[value, *estimate_row(estimate)] for value, estimate in found["tried"]]
    tried = pd.DataFrame(rows, columns=[path, *ESTIMATE], dtype=float)
    return Crossing(
        found["value"], found["ci95"] and tuple(found["ci95"]), tried, found["text"], page
    )
