"""Silence for one thread. The standard library's ways change the whole process's settings, and
when two threads use them at once, one may put back what the other had set, for good.
"""

import contextlib
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def ignoring_warnings(category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore this thread's warnings of a category. Other threads keep theirs."""
    thread: int | None = threading.get_ident()

    class ForThisThread(type):
        def __subclasscheck__(cls, other: type) -> bool:
            return threading.get_ident() == thread and issubclass(other, category)

    filters: Any = warnings.filters
    filters.insert(0, entry := ("ignore", None, ForThisThread("Ignored", (Warning,), {}), None, 0))
    try:
        yield
    finally:
        thread = None  # A copy of the filters that was made meanwhile must not go on ignoring.
        with contextlib.suppress(ValueError):
            filters.remove(entry)


class _Muted:
    """Stands in for a stream, and drops what one thread writes."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        is_dropped = threading.get_ident() == self.thread or self._stream is None
        return len(text) if is_dropped else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def muted_output() -> Iterator[None]:
    """Drop what this thread prints. Callers must take turns."""
    stream = sys.stdout
    sys.stdout = muted = _Muted(stream)
    try:
        yield
    finally:
        muted.thread = 0
        if sys.stdout is muted:  # Otherwise another thread has since chosen a stream of its own.
            sys.stdout = stream
