"""One run, gone through by hand."""

import json
import math
from typing import Any, cast

import pandas as pd

from . import _native
from ._scenario import Overrides, Source, load


class Stepper:
    """A run that goes on only when asked. Looking at it changes nothing."""

    def __init__(
        self, scenario: Source, *, set: Overrides = None, seed: int | None = None, run: int = 0
    ) -> None:
        self._run = _native.Stepper(load(scenario, set, seed=seed), run)

    @property
    def time_s(self) -> float:
        return float(json.loads(self._run.state())["time_s"])

    @property
    def height(self) -> int:
        return int(json.loads(self._run.state())["height"])

    @property
    def stop(self) -> str | None:
        """Why the run has ended, if it has."""
        return cast(str | None, json.loads(self._run.state())["stop"])

    @property
    def names(self) -> list[str]:
        return list(json.loads(self._run.names()))

    def step(self) -> None:
        """Runs the next event."""
        self._run.step()

    def run_until(self, time_s: float) -> None:
        """Runs every event up to a time, or until the run ends."""
        if math.isnan(time_s) or time_s < 0:
            raise _native.InputError(f"{time_s} is not a time")
        self._run.run_until(time_s)

    def node(self, name: str) -> dict[str, Any]:
        """What there is to see of a node."""
        return dict(json.loads(self._run.node(name)))

    def pending_messages(self) -> pd.DataFrame:
        """The messages under way, in order of arrival."""
        rows = json.loads(self._run.pending_messages())
        return pd.DataFrame(rows, columns=["time_s", "from", "to", "message"])

    def crash(self, name: str) -> None:
        """Takes a node, or a group, offline now."""
        self._run.crash(name)

    def recover(self, name: str) -> None:
        self._run.recover(name)

    def finish(self) -> dict[str, float | None]:
        """Ends the run where it stands, and returns its figures."""
        return dict(json.loads(self._run.finish()))
