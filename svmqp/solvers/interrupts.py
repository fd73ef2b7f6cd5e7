"""Ctrl-C during a call into OSQP or SCS.

Both put in their own handler. They report a Ctrl-C that comes between two iterations, and forget
one that comes while they set up or polish.
"""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

_OSQP_INTERRUPTED, _SCS_INTERRUPTED = 10, -5


def pass_on_ctrl_c(result: Any) -> None:
    """Send the signal again if OSQP's or SCS's result reports it."""
    if isinstance(result, dict):
        was_caught = result.get("info", {}).get("status_val") == _SCS_INTERRUPTED
    else:
        was_caught = getattr(getattr(result, "info", None), "status_val", 0) == _OSQP_INTERRUPTED
    if was_caught:
        signal.raise_signal(signal.SIGINT)


def listening_for_ctrl_c(work: Callable[[], Any]) -> Any:
    """Do the work on another thread, since `sigwait` here gets Ctrl-C ahead of any handler."""
    main, handler = threading.main_thread(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not main or not (handler and hasattr(signal, "sigwait")):
        return work()
    result: Future[Any] = Future()
    heard, done = [], signal.SIGURG  # A signal that is ignored by default.

    def run() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)
        signal.pthread_kill(main.ident or 0, done)

    signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, done})
    try:
        (helper := threading.Thread(target=run)).start()
        if signal.sigwait({signal.SIGINT, done}) == signal.SIGINT:
            heard.append(True)
        while helper.is_alive():
            if heard:  # Again and again, until the solver reaches a phase in which it stops.
                os.kill(os.getpid(), signal.SIGINT)
            helper.join(0.01)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if heard:
        signal.raise_signal(signal.SIGINT)
    return result.result()
