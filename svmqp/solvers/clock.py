"""The time limit and the progress bar of one solve."""

import copy
import math
import sys
import time
from typing import Any

_SECONDS_BEFORE_BAR = 1.5


class _Bar:
    """Shows how many of the digits asked for the gap has reached. It opens on first need."""

    def __init__(self, tol: float) -> None:
        self._digits = -math.log10(tol)
        self._tqdm: Any = None

    def show(self, text: str, gap: float) -> None:
        if self._tqdm is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"
            self._tqdm = tqdm(total=100, leave=False, miniters=0, bar_format=layout, desc=text)
        reached = -math.log10(gap) if 0 < gap < 1 else 0
        self._tqdm.set_description_str(text, refresh=False)
        self._tqdm.update(min(100, int(100 * reached / self._digits)) - self._tqdm.n)

    def close(self) -> None:
        if self._tqdm is not None:
            self._tqdm.close()


class Clock:
    """Solvers call `tick` between short pieces of work, which is also when Ctrl-C gets through.

    `progress=None` shows the bar for long solves in a terminal or a notebook.
    """

    def __init__(self, time_limit: float | None, tol: float, progress: bool | None) -> None:
        now = time.monotonic()
        self._deadline = now + (time_limit or math.inf)
        self._bar_from = now if progress else now + _SECONDS_BEFORE_BAR
        if progress is None:
            progress = "ipykernel" in sys.modules or (
                sys.stderr is not None and sys.stderr.isatty()
            )
        self._bar = _Bar(tol) if progress else None
        self._gap = 1.0
        self.label = ""

    @property
    def remaining(self) -> float:
        return self._deadline - time.monotonic()

    def tick(self, gap: float | None = None) -> bool:
        """Note the gap, if there is a new one. Return whether time has run out."""
        self._gap = self._gap if gap is None else gap
        now = time.monotonic()
        if self._bar and now >= self._bar_from:
            self._bar.show(f"gap {self._gap:.1e}, {self.label}", self._gap)
        return now >= self._deadline

    def within(self, seconds: float) -> "Clock":
        """A clock for a side task, which gets these seconds at most."""
        other = copy.copy(self)
        other._deadline = min(self._deadline, time.monotonic() + seconds)
        return other

    def __enter__(self) -> "Clock":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.close()
