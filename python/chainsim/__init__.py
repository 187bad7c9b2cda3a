"""A fast, deterministic blockchain simulator: scenarios in, DataFrames with error bars out."""

from ._native import VERSION, GdVp, InputError
from ._run import Result, events, run
from ._stepper import Stepper
from ._sweep import RunsFailed, SweepResult, sweep
from ._threshold import Crossing, threshold

__version__ = VERSION
__all__ = [
    "Crossing",
    "GdVp",
    "InputError",
    "Result",
    "RunsFailed",
    "Stepper",
    "SweepResult",
    "events",
    "run",
    "sweep",
    "threshold",
]
