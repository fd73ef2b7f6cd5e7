"""The time limit and the progress bar of one solve."""

import copy
import math
import sys
from functools import cache
from typing import Any

import numpy as np

from svmqp._numerics.jit import working_time
from svmqp._numerics.threads import own_threads

_SECONDS_BEFORE_BAR = 1.5
_GRACE_SECONDS = 0.3


@cache
def _operations_per_second() -> float:
    """What one thread can be relied on for in dense linear algebra: a third of BLAS's best."""
    matrix, times = np.ones((256, 256)), []
    with own_threads():
        for _ in range(3):
            started = working_time()
            matrix @ matrix
            times.append(working_time() - started)
    return 2 * len(matrix) ** 3 / max(min(times), 1e-4) / 3


class _Bar:
    """It opens on first need."""

    def __init__(self) -> None:
        self._tqdm: Any = None

    def show(self, text: str, share: float) -> None:
        if self._tqdm is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"
            self._tqdm = tqdm(total=100, leave=False, miniters=0, bar_format=layout, desc=text)
        self._tqdm.set_description_str(text, refresh=False)
        self._tqdm.update(min(100, int(100 * share)) - self._tqdm.n)

    def close(self) -> None:
        if self._tqdm is not None:
            self._tqdm.close()


class Clock:
    """Solvers call `tick` between short pieces of work, which is also when Ctrl-C gets through.

    Time spent on compiling does not count. `progress=None` shows the bar for long solves in a
    terminal or a notebook.
    """

    def __init__(self, time_limit: float | None, tol: float, progress: bool | None) -> None:
        now = working_time()
        self._deadline = now + (time_limit or math.inf)
        self._grace = _GRACE_SECONDS + (time_limit or 0) / 2
        self._bar_from = now if progress else now + _SECONDS_BEFORE_BAR
        if progress is None:
            progress = "ipykernel" in sys.modules or (
                sys.stderr is not None and sys.stderr.isatty()
            )
        self._bar = _Bar() if progress else None
        self._digits, self._gap = -math.log10(tol), 1.0
        self._report: tuple[str, float] | None = None
        self.label = ""

    @property
    def remaining(self) -> float:
        return self._deadline - working_time()

    def tick(self, gap: float | None = None) -> bool:
        """Note the gap, if there is a new one. Return whether time has run out."""
        self._gap = self._gap if gap is None else gap
        now = working_time()
        if self._bar and now >= self._bar_from:
            # For a solve, the bar shows how many of the digits asked for the gap has reached.
            share = -math.log10(self._gap) / self._digits if 0 < self._gap < 1 else 0
            self._bar.show(*self._report or (f"gap {self._gap:.1e}, {self.label}", share))
        return now >= self._deadline

    def runs_out_during(self, operations: float) -> bool:
        """A `tick` before a step that cannot be interrupted, such as a factorisation.

        If its floating-point operations would take it well past the limit, time runs out now.
        """
        allowed = self.remaining_with_grace
        if (
            operations > 1e8
            and allowed < math.inf
            and operations > allowed * _operations_per_second()
        ):
            self._deadline = -math.inf
        return self.tick()

    def extend(self, seconds: float) -> None:
        """Give back time that went into something else."""
        self._deadline += seconds

    @property
    def remaining_with_grace(self) -> float:
        """How long a step that cannot be interrupted may still take."""
        return self.remaining + self._grace

    def report(self, share: float, text: str) -> None:
        """Progress that is not a gap, for the bar to show from now on."""
        self._report = text, share

    def within(self, seconds: float) -> "Clock":
        """A clock for a side task, which gets these seconds at most."""
        other = copy.copy(self)
        other._deadline = min(self._deadline, working_time() + seconds)
        return other

    def at_least(self, seconds: float) -> "Clock":
        """A clock for a last task, which gets these seconds even if time has run out."""
        other = copy.copy(self)
        other._deadline = max(self._deadline, working_time() + seconds)
        return other

    def __enter__(self) -> "Clock":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.close()
