"""Where cells run: in this process, on the local cores, or on a Dask cluster."""

import atexit
import io
import os
import sys
import time
import uuid
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from types import FunctionType
from typing import Any

import cloudpickle

from svmqp._numerics.quiet import ignoring_warnings
from svmqp.studies.sweeps.cells import Cell
from svmqp.studies.sweeps.columns import Failure
from svmqp.studies.sweeps.isolation import end_children, run_isolated
from svmqp.studies.sweeps.measuring import Measurer, Result, failure, unanswered
from svmqp.studies.sweeps.sources import Source

_POLL_SECONDS = 0.005
_SECONDS_WITHOUT_WORKERS = 600.0
_SECONDS_FOR_A_REPLY = 60.0
_OWN_MODULES = {"svmqp", "numpy", "scipy", *sys.stdlib_module_names}


class Runner:
    """Runs each cell in this process, at once. `capacity` cells may be under way together."""

    capacity = 1

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources, self._measure = sources, Measurer()

    def submit(self, cell: Cell, start: str | None) -> Any:
        return _completed(self._measure(cell, self._sources[cell.labels["data"]], start))

    def result(self, future: Any) -> Result | None:
        """None while the cell is under way."""
        try:
            return future.result() if future.done() else None
        except OSError as error:  # No process could be started.
            return failure(error)

    def pause(self) -> None:
        """Wait a moment for some cell to end."""
        time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        """Stop whatever is under way."""


def _completed(result: Result) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(result)
    return future


class _Pickler(cloudpickle.Pickler):
    met_users_code = False

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, type | FunctionType):
            self.met_users_code |= str(item.__module__).partition(".")[0] not in _OWN_MODULES
        return super().reducer_override(item)


class _ExecutorRunner(Runner):
    """Each of the executor's threads passes its cell to a child process, and waits."""

    def __init__(self, sources: dict[str, Source], executor: Any) -> None:
        super().__init__(sources)
        self._executor, self._name = executor, uuid.uuid4().hex
        self._shared: dict[str, Any] = {}
        self._futures: set[Any] = set()
        self._has_users_code = False

    def _share(self, data: bytes) -> Any:
        return data

    def _pickled(self, item: object) -> bytes:
        pickler = _Pickler(file := io.BytesIO())
        pickler.dump(item)
        self._has_users_code |= pickler.met_users_code
        return file.getvalue()

    def submit(self, cell: Cell, start: str | None) -> Any:
        name = cell.labels["data"]
        try:
            if name not in self._shared:
                self._shared[name] = self._share(self._pickled(self._sources[name]))
            task = cell.options.time_limit, self._pickled(cell), self._shared[name], start
            future = self._executor.submit(run_isolated, self._name, cell.chain, *task)
        except Exception as error:
            future = _completed(failure(error))
        self._futures.add(future)
        return future


# The name of the last sweep's children, by the surroundings in which they were started.
_spare: dict[str, str] = {}


@atexit.register
def _end_spare_children() -> None:
    with suppress(KeyError):
        while True:
            end_children(_spare.popitem()[1])


class LocalRunner(_ExecutorRunner):
    """Starting a child takes seconds, so the next sweep may take these over.

    Not after users' code: it may have changed their state, or be edited and reloaded meanwhile.
    """

    def __init__(self, sources: dict[str, Source], workers: int) -> None:
        super().__init__(sources, ThreadPoolExecutor(workers, thread_name_prefix="svmqp-sweep"))
        self._surroundings = repr((os.getpid(), sys.path, dict(os.environ), os.stat(".").st_ino))
        self.capacity, self._name = workers, _spare.pop(self._surroundings, self._name)

    def result(self, future: Any) -> Result | None:
        if result := super().result(future):
            self._futures.remove(future)
        return result

    def pause(self) -> None:
        wait(self._futures, timeout=0.1, return_when=FIRST_COMPLETED)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        _end_spare_children()
        is_reusable = not (self._futures or self._has_users_code)
        if not is_reusable or _spare.setdefault(self._surroundings, self._name) != self._name:
            end_children(self._name)
        self._executor.shutdown()


class DaskRunner(_ExecutorRunner):
    """Dask itself sends the cells of a worker that dies to another."""

    capacity = 2000

    def __init__(self, sources: dict[str, Source], client: Any) -> None:
        super().__init__(sources, client)
        self._last_checked = self._last_had_workers = time.monotonic()

    def _share(self, data: bytes) -> Any:
        """As a task, which the scheduler can run again. Scattered data die with their worker."""
        with ignoring_warnings(UserWarning):  # Dask warns of a large task.
            return self._executor.submit(bytes, data, pure=False)

    def _check_for_workers(self) -> None:
        now = time.monotonic()
        if now > self._last_checked + 1:
            self._last_checked = now
            if self._executor.nthreads():
                self._last_had_workers = now
        if self._last_checked > self._last_had_workers + _SECONDS_WITHOUT_WORKERS:
            raise TimeoutError(f"it has had no worker for {_SECONDS_WITHOUT_WORKERS:g} s")

    def result(self, future: Any) -> Result | None:
        try:
            if not future.done():
                self._check_for_workers()
                return None
            result: Result = future.result(timeout=_SECONDS_FOR_A_REPLY)
        except Exception as error:
            message = f"The cluster lost the cell. {type(error).__name__}: {error}"
            result = unanswered(Failure.CRASHED, message)
        self._futures.discard(future)
        return result

    def close(self) -> None:
        with suppress(Exception):  # The cluster may be gone, and its children with it.
            for future in [*self._futures, *self._shared.values()]:
                future.cancel()
            self._executor.run(end_children, self._name, on_error="ignore")
