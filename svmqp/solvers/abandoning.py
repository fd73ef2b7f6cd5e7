"""A call into a user's code, which is given up if it does not come back in time."""

import ctypes
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

from svmqp.solvers.clock import Clock
from svmqp.solvers.worker import OutOfTime

Result = TypeVar("Result")


def call_or_abandon(work: Callable[[], Result], clock: Clock) -> Result:
    """Under a time limit it runs on another thread, since closures cannot go to another process.

    That thread is ended at its next line of Python. A call into C that never returns stays behind.
    """
    if clock.remaining == math.inf:
        return work()
    result: Future[Result] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    (thread := threading.Thread(target=copy_context().run, args=[run], daemon=True)).start()
    try:
        while not wait([result], timeout=0.05).done:
            if clock.remaining_with_grace <= 0:
                raise OutOfTime
    finally:
        if not result.done():
            target = ctypes.c_ulong(thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(SystemExit))
    return result.result()
