"""Reports, as files and in notebooks."""

import html
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from . import _native
from ._scenario import Folder
from ._signals import ending_in_good_order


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
