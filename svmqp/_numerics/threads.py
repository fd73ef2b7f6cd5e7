"""Work split over the cores, with BLAS held to one thread meanwhile."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

_MOST_THREADS = 8  # Each tile needs the GIL briefly, so more threads would only queue for it.
_is_shared_out = ContextVar("is_shared_out", default=False)


class _Threads:
    """The pool, and the BLAS settings to restore once the last caller has left."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(_MOST_THREADS - 1, thread_name_prefix="svmqp")
        self.lock = threading.Lock()
        self.callers = 0
        self.count = 1
        self.limiter: Any = None


@cache
def _threads() -> _Threads:
    return _Threads()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_threads.cache_clear)


@contextmanager
def own_threads() -> Iterator[int]:
    """Take over BLAS's threads, and yield how many it had: the user's limit is ours too."""
    state = _threads()
    with state.lock:
        if not state.callers:
            allowed = [library.num_threads for library in _blas().lib_controllers]
            state.count = min(_MOST_THREADS, *(allowed or [os.cpu_count() or 1]))
            state.limiter = _blas().limit(limits=1)
        state.callers += 1
    try:
        yield state.count
    finally:
        with state.lock:
            state.callers -= 1
            if not state.callers:
                state.limiter.restore_original_limits()


@contextmanager
def one_thread() -> Iterator[None]:
    """Do all of this thread's work on this thread."""
    token = _is_shared_out.set(True)
    try:
        with own_threads():
            yield
    finally:
        _is_shared_out.reset(token)


def for_slices(work: Callable[[slice], None], length: int, step: int) -> None:
    """Call `work` on each slice of range(length). The slices do not depend on the threads."""
    starts = iter(range(0, length, step))
    abandoned = False

    def drain() -> None:
        token = _is_shared_out.set(True)
        try:
            for start in starts:
                if abandoned:
                    return
                work(slice(start, min(start + step, length)))
        finally:
            _is_shared_out.reset(token)

    if length <= step or _is_shared_out.get():  # Helpers that wait for helpers could deadlock.
        for start in starts:
            work(slice(start, min(start + step, length)))
        return
    with own_threads() as count:
        helpers = [_threads().pool.submit(drain) for _ in range(count - 1)]
        try:
            drain()
        except BaseException:  # Ctrl-C too: the helpers stop after their current slice.
            abandoned = True
            raise
        finally:
            wait(helpers)
        for helper in helpers:
            helper.result()
