"""A scheduler's time limit and a closed terminal end a study as Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130


def leave(*_: object) -> None:
    raise SystemExit(INTERRUPTED)


@contextmanager
def ending_in_good_order() -> Iterator[None]:
    """Finished runs are saved before the process ends. A program's own handlers stay."""
    is_main = threading.current_thread() is threading.main_thread()
    known = [getattr(signal, name) for name in ["SIGTERM", "SIGHUP"] if hasattr(signal, name)]
    taken = [number for number in known if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
