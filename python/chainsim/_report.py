"""Reports, as files and in notebooks."""

import html
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import _native
from ._scenario import Folder
from ._signals import ending_in_good_order


def chart_library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as missing:
        raise ImportError("figures need more packages: pip install 'chainsim[charts]'") from missing


@dataclass(frozen=True, repr=False)
class Report:
    """One HTML page that needs no other file. A notebook shows it."""

    html: str

    @classmethod
    def of(cls, folder: Folder) -> "Report":
        """The report that a results folder already holds."""
        return cls(Path(folder, "report.html").read_text(encoding="utf-8"))

    def save(self, file: Folder) -> None:
        """Writes the page."""
        Path(file).write_text(self.html, encoding="utf-8")

    @property
    def charts(self) -> dict[str, str]:
        """The title of each chart, by the name that `figure` takes."""
        return {name: title for name, title, _ in self._call("chartList")}

    def figure(self, chart: str, choices: Mapping[str, str] | None = None) -> Any:
        """A chart as a Plotly figure. `choices` are those that the page keeps in its address."""
        keys = {name: keys for name, _, keys in self._call("chartList")}
        if chart not in keys:
            raise ValueError(f"there is no chart {chart!r}; these are there: {', '.join(keys)}")
        for key in set(choices or ()) - set(keys[chart]):
            raise ValueError(f"{chart!r} has no choice {key!r}; it has: {', '.join(keys[chart])}")
        found = self._call("chartFigure", chart, json.dumps(dict(choices or {})))
        if "refused" in found:
            raise ValueError(f"{found['refused']!r} is one of: {', '.join(found['options'])}")
        plotly = chart_library("plotly.graph_objects")
        return plotly.Figure(found["data"], {**found["layout"], "template": "none"})

    @cached_property
    def _scripts(self) -> Any:
        """The page's own scripts make the charts, so that the two never differ."""
        parts = dict(re.findall(r'<script[^>]* id="(data|charts)">(.*?)</script>', self.html, re.S))
        if "charts" not in parts:
            raise ValueError("an older release drew this page; draw it again with chainsim.report")
        context = chart_library("quickjs").Context()
        context.eval(f"const DATA = {parts['data']};")
        context.eval(parts["charts"])
        return context

    def _call(self, function: str, *texts: str) -> Any:
        return json.loads(self._scripts.get(function)(*texts))

    def __getstate__(self) -> dict[str, str]:
        return {"html": self.html}

    def _repr_html_(self) -> str:
        # A frame keeps its styles and scripts apart from the notebook's.
        size = "width: 100%; height: 760px; border: 0"
        return f'<iframe title="Report" style="{size}" srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return "<chainsim report; show it in a notebook, or save it>"


def report(*folders: Folder) -> Report:
    """The report of a results folder, or a comparison of several, as `chainsim report` makes."""
    return Report(_native.report([os.fspath(folder) for folder in folders]))


@contextmanager
def folder_or_temporary(out: Folder | None) -> Iterator[str]:
    with ending_in_good_order():
        if out is None:
            with TemporaryDirectory() as place:
                yield place
        else:
            yield os.fspath(out)
