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
from svmqp.studies.sweeps.columns import Failure
from svmqp.studies.sweeps.measuring import MOST_TIMINGS, Measurer, Result, failure, unanswered

_ATTEMPTS = 2
_SECONDS_TO_COMPILE = 120.0
_LONGEST_IDLE_SECONDS = 60.0
_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")]


class _PickledMeasurer:
    def __init__(self) -> None:
        self._measure = Measurer()

    def __call__(self, cell: bytes, source: bytes, start: str | None) -> Result:
        # For the libraries that are not loaded yet, and for the solvers' own child processes.
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
        try:
            return self._measure(pickle.loads(cell), pickle.loads(source), start)
        except Exception as error:
            return failure(error)


class _Child:
    """A process that runs one cell after another. It is the clock of its own `Worker`."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop, self._deadline, self.last_chain = stop, math.inf, ""
        self.worker = Worker(_PickledMeasurer(), self, separate=True)

    def tick(self) -> bool:
        return self._stop.is_set() or time.monotonic() > self._deadline

    def run(self, time_limit: float | None, *task: Any) -> Result:
        # `solve` and `verify` keep to the limit. The deadline is for users' code that does not.
        allowed = (MOST_TIMINGS + 1) * (time_limit or math.inf) + _SECONDS_TO_COMPILE
        for _ in range(_ATTEMPTS):
            self._deadline = time.monotonic() + allowed
            try:
                return self.worker(*task)
            except WorkerDied:
                continue
            except OutOfTime:
                message = "The cell ran far past its time limit, and its process was ended."
                return unanswered(Status.TIME_LIMIT, message)
        message = f"The cell's process died {_ATTEMPTS} times. It may have run out of memory."
        return unanswered(Failure.CRASHED, message)


class _Pool:
    """The children that one sweep has in this process."""

    def __init__(self) -> None:
        self._idle: list[_Child] = []
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._last_used = time.monotonic()

    def run(self, chain: str, time_limit: float | None, *task: Any) -> Result:
        with self._lock:  # The child that ran this chain last still has its Gram matrix.
            self._idle.sort(key=lambda child: child.last_chain == chain)
            child = self._idle.pop() if self._idle else _Child(self._stop)
        child.last_chain = chain
        try:
            return child.run(time_limit, *task)
        finally:
            self._last_used = time.monotonic()
            with self._lock:
                self._idle.append(child)
            if self._stop.is_set():
                self._close_idle()

    def _close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().worker.close()

    def close_when_unused(self) -> None:
        """A caller that is killed never closes the pool, and a cluster may go on for weeks."""
        while not self._stop.wait(_LONGEST_IDLE_SECONDS):
            if time.monotonic() > self._last_used + _LONGEST_IDLE_SECONDS:
                self._close_idle()

    def close(self) -> None:
        self._stop.set()
        self._close_idle()


# By the sweep's name, since a Dask worker keeps no other state between tasks.
_pools: dict[str, _Pool] = {}


def _pool(sweep: str) -> _Pool:
    new = _Pool()
    if _pools.setdefault(sweep, new) is new:
        threading.Thread(target=new.close_when_unused, daemon=True).start()
    return _pools[sweep]


def run_isolated(
    sweep: str, chain: str, time_limit: float | None, cell: bytes, source: bytes, start: str | None
) -> Result:
    return _pool(sweep).run(chain, time_limit, cell, source, start)


def end_children(sweep: str) -> None:
    """End this sweep's children, busy or not."""
    _pool(sweep).close()
