"""Handing the runs of a sweep to an executor, a few at a time."""

import os
from collections import defaultdict, deque
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import lru_cache
from typing import NamedTuple

from . import _native

# Beyond this many runs, a task takes several, so that a scheduler is not swamped.
TASKS = 1000
# How often a single run is sent before it counts as failed.
TRIES = 2


class Task(NamedTuple):
    point: int
    runs: list[int]
    tries: int = 0


def run_task(parcel: "_native._Parcel", task: Task) -> list[str]:
    # Dask names a call by its arguments, and remembers a failure: `tries` makes a retry new.
    return _native.run_parcel(parcel, task.point, task.runs)


def workers(executor: Executor) -> int:
    """How many tasks it runs at once. `Executor` has no public way to tell."""
    if client := getattr(executor, "_client", None):
        return max(1, sum(client.nthreads().values()))
    return getattr(executor, "_max_workers", None) or os.cpu_count() or 1


def plan(missing: list[tuple[int, int]]) -> deque[Task]:
    by_point = defaultdict(list)
    for point, run in missing:
        by_point[point].append(run)
    size = 1 + len(missing) // TASKS
    return deque(
        Task(point, runs[at : at + size])
        for point, runs in by_point.items()
        for at in range(0, len(runs), size)
    )


def hand_out(folder: _native.Sweep, executor: Executor) -> None:
    while missing := folder.missing():
        work_through(plan(missing), folder, executor)


def work_through(waiting: deque[Task], folder: _native.Sweep, executor: Executor) -> None:
    parcel = lru_cache(maxsize=2)(folder.parcel)
    sent: dict[Future[list[str]], Task] = {}
    try:
        while waiting or sent:
            # Each task carries its input files, so only enough are out to keep all workers busy.
            for _ in range(min(len(waiting), 2 * workers(executor) - len(sent))):
                task = waiting.popleft()
                sent[executor.submit(run_task, parcel(task.point), task)] = task
            for future in wait(sent, return_when=FIRST_COMPLETED).done:
                waiting.extend(settle(future, sent.pop(future), folder))
    finally:
        for future in sent:
            if not future.cancel() and future.done() and future.exception() is None:
                for line in future.result():
                    folder.add(line)


def settle(future: Future[list[str]], task: Task, folder: _native.Sweep) -> list[Task]:
    """Saves a task's runs. If it was lost, as with its worker, returns what to send instead."""
    error = "it was cancelled" if future.cancelled() else future.exception()
    if error is None:
        for line in future.result():
            folder.add(line)
    elif isinstance(error, _native.InputError):
        raise error
    elif len(task.runs) > 1:
        return [Task(task.point, [run]) for run in task.runs]
    elif task.tries + 1 < TRIES:
        return [task._replace(tries=task.tries + 1)]
    else:
        folder.fail(task.point, task.runs[0], f"the executor lost it: {error}")
    return []
