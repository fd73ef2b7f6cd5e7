"""Outside solvers, kept silent and stoppable.

A factorisation inside OSQP, Clarabel or FLINT heeds neither a time limit nor Ctrl-C. So large
problems go to a child process, which can be killed. Small ones are not worth its start-up time.

The child is a plain subprocess. loky and pebble build on multiprocessing, which refuses to start a
child inside a Dask worker, and their children outlive a parent that is killed.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Protocol

from svmqp._numerics.quiet import ignoring_warnings, muted_output
from svmqp.solvers.interrupts import listening_for_ctrl_c

# OSQP and SCS put in their own handler for Ctrl-C, and afterwards the one that they found. Two at
# once could leave one of theirs in place.
_ONE_AT_A_TIME = threading.Lock()


class Deadline(Protocol):
    def tick(self) -> bool:
        """Whether time has run out."""


class OutOfTime(Exception):
    """The clock ran out while the child was busy."""


class WorkerDied(Exception):
    """The child ended without an answer, as it does when memory runs out."""


class Worker:
    """Calls a picklable `session`, which keeps its state from one call to the next.

    If `separate`, it runs in a child process. A call that is cut short ends that process, and the
    next call starts another, with the session as it was given.
    """

    def __init__(self, session: Callable[..., Any], clock: Deadline, *, separate: bool) -> None:
        self._session, self._clock, self._separate = session, clock, separate
        self._child: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if not self._separate:
            with _ONE_AT_A_TIME:
                return listening_for_ctrl_c(lambda: self._call_here(arguments))
        try:
            result = self._call_child(arguments)
        except BaseException:
            self.close()
            raise
        if isinstance(result, Exception):
            raise result
        return result

    def _call_here(self, arguments: tuple[Any, ...]) -> Any:
        with muted_output(), ignoring_warnings():  # OSQP prints notices even when told not to.
            return self._session(*arguments)

    def _call_child(self, arguments: tuple[Any, ...]) -> Any:
        messages: list[Any] = [arguments]
        if self._child is None:
            messages.insert(0, self._session)
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
        # A thread waits on the pipes, so that this one can watch the clock and take Ctrl-C.
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(_exchange, self._child, messages)
            try:
                while not wait([reply], timeout=0.05).done:
                    if self._clock.tick():
                        raise OutOfTime
            except BaseException:
                self._child.kill()  # This frees the thread.
                raise
        return reply.result()

    def close(self) -> None:
        if self._child is not None:
            self._child.kill()
            with contextlib.suppress(OSError):
                self._child.stdin.close()
            self._child.stdout.close()
            self._child.wait()
            self._child = None


def call_within(clock: Deadline, function: Callable[..., Any], *, separate: bool) -> Any:
    """Call it in a child process, or else with an argument that tells whether time has run out."""
    if not separate:
        return function(clock.tick)
    with contextlib.closing(Worker(function, clock, separate=True)) as worker:
        return worker()


def _exchange(child: Any, messages: list[Any]) -> Any:
    try:
        for message in messages:
            pickle.dump(message, child.stdin)
        child.stdin.flush()
        return pickle.load(child.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        raise WorkerDied("the solver's process ended without an answer") from None


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _serve() -> None:
    """The child's loop. Replies get a channel of their own, safe from whatever a solver prints."""
    threading.Thread(target=_exit_when_orphaned, args=[os.getppid()], daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        session = pickle.load(sys.stdin.buffer)
        while True:
            arguments = pickle.load(sys.stdin.buffer)
            try:
                result = session(*arguments)
            except Exception as error:
                result = error
            pickle.dump(result, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
