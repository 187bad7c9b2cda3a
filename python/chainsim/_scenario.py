"""From Python's values to a scenario's."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native

Folder = str | os.PathLike[str]
Source = Folder | Mapping[str, Any]
Overrides = Mapping[str, Any] | None


def plain(value: Any) -> Any:
    """What JSON can hold of a path, a NumPy value, a range or a mapping."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise _native.InputError(f"a setting cannot be {value!r}")


def as_text(value: Any) -> str:
    """A value as it would be typed after `--set`."""
    if isinstance(value, str):
        return value
    return json.dumps(value, default=plain, ensure_ascii=False)


def load(
    source: Source, overrides: Overrides, max_memory: int | str | None = None, **flags: int | None
) -> _native.Scenario:
    given = {name: value for name, value in flags.items() if value is not None}
    typed = [(path, as_text(value)) for path, value in {**(overrides or {}), **given}.items()]
    memory = None if max_memory is None else str(max_memory)
    if isinstance(source, Mapping):
        return _native.Scenario(as_text(source), True, typed, memory)
    return _native.Scenario(os.fspath(source), False, typed, memory)


def warn(notices: Iterable[str]) -> None:
    for notice in notices:
        warnings.warn(notice, stacklevel=3)
