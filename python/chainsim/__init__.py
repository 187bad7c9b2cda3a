"""A fast, deterministic blockchain simulator: scenarios in, DataFrames with error bars out."""

from ._native import VERSION, GdVp, InputError
from ._report import Report, report
from ._run import Result, events, run
from ._stepper import Stepper
from ._sweep import RunsFailed, SweepResult, sweep
from ._threshold import Crossing, threshold

__version__ = VERSION
__all__ = [
    "Crossing",
    "GdVp",
    "InputError",
    "Report",
    "Result",
    "RunsFailed",
    "Stepper",
    "SweepResult",
    "events",
    "report",
    "run",
    "sweep",
    "threshold",
]
