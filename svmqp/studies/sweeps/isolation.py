"""Cells run in child processes, so that a crash costs one row and nothing else.

The same holds on a Dask worker: a cell that kills its process cannot take the cluster with it.
"""

import math
import os
import pickle
import threading
import time
from typing import Any

from svmqp.problems.record import Status
from svmqp.solvers.worker import OutOfTime, Worker, WorkerDied
from svmqp.studies.sweeps.columns import Failure, unanswered
from svmqp.studies.sweeps.measuring import MOST_TIMINGS, Result, failure, measure

_ATTEMPTS = 2
_SECONDS_TO_COMPILE = 120.0
_LONGEST_IDLE_SECONDS = 300.0
_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")]


def _serve(cell: bytes, source: bytes, start: str | None) -> Result:
    # For the libraries that are not loaded yet, and for the solvers' own child processes.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    try:
        return measure(pickle.loads(cell), pickle.loads(source), start)
    except Exception as error:
        return failure(error)


class _Child:
    """A process that serves one cell after another. It is the clock of its own `Worker`."""

    def __init__(self, is_dismissed: threading.Event) -> None:
        self._is_dismissed, self._deadline = is_dismissed, math.inf
        clock: Any = self
        self.worker = Worker(_serve, clock, separate=True)

    def tick(self) -> bool:
        return self._is_dismissed.is_set() or time.monotonic() > self._deadline

    def run(self, time_limit: float | None, *task: Any) -> Result:
        """`solve` and `verify` keep to the limit. The deadline is for users' code that does not."""
        allowed = (MOST_TIMINGS + 1) * (time_limit or math.inf) + _SECONDS_TO_COMPILE
        self._deadline = time.monotonic() + allowed
        result: Result = self.worker(*task)
        return result


class _Crew:
    """The children that one sweep has in this process."""

    def __init__(self) -> None:
        self._idle: list[_Child] = []
        self._lock, self._is_dismissed = threading.Lock(), threading.Event()
        self._is_needed = True

    def _close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().worker.close()

    def watch(self) -> None:
        """A caller that is killed dismisses nobody, and a cluster may go on for weeks."""
        while not self._is_dismissed.wait(_LONGEST_IDLE_SECONDS):
            if not self._is_needed:
                self._close_idle()
            self._is_needed = False

    def _release(self, child: _Child) -> None:
        with self._lock:
            if self._is_dismissed.is_set():
                child.worker.close()
            else:
                self._idle.append(child)
                self._is_needed = True

    def run(self, time_limit: float | None, *task: Any) -> Result:
        with self._lock:
            child = self._idle.pop() if self._idle else _Child(self._is_dismissed)
        try:
            for _ in range(_ATTEMPTS):
                try:
                    return child.run(time_limit, *task)
                except WorkerDied:
                    child.worker.close()  # Its next call starts a new process.
        except OutOfTime:
            child.worker.close()
            message = "The cell ran far past its time limit, and its process was ended."
            return Result(unanswered(Status.TIME_LIMIT, message))
        finally:
            self._release(child)
        message = f"The cell's process died {_ATTEMPTS} times. It may have run out of memory."
        return Result(unanswered(Failure.CRASHED, message))

    def dismiss(self) -> None:
        self._is_dismissed.set()
        self._close_idle()


_crews: dict[str, _Crew] = {}


def _crew(sweep: str) -> _Crew:
    new = _Crew()
    if _crews.setdefault(sweep, new) is new:
        threading.Thread(target=new.watch, daemon=True).start()
    return _crews[sweep]


def run_isolated(
    sweep: str, time_limit: float | None, cell: bytes, source: bytes, start: str | None
) -> Result:
    return _crew(sweep).run(time_limit, cell, source, start)


def dismiss(sweep: str) -> None:
    """End this sweep's children, busy or not."""
    _crew(sweep).dismiss()
