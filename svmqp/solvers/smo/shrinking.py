"""Shrinking: rows that rest firmly at a bound are set aside, and their residuals go stale.

A row is firm by its *slack*, the distance of its residual from the intercept. It is looked at again
only if the residuals of the live rows have since drifted by a fair part of that. This is a guess,
and a wrong one costs only time: the verifier recomputes every row.
"""

from typing import NamedTuple

import numpy as np

from svmqp._numerics.types import Array
from svmqp.solvers.iterate import Iterate

_DRIFT_FACTOR = 1.5


class _Group(NamedTuple):
    """Rows that were set aside together, and the state of the live rows at that time."""

    rows: Array
    slacks: Array
    live: Array
    live_slopes: Array
    support: Array
    c: Array


class Shrinker:
    """Keeps `iterate.live`."""

    def __init__(self, iterate: Iterate) -> None:
        self._iterate = iterate
        self._groups: list[_Group] = []

    def shrink(self, is_kept: Array, intercept: float) -> None:
        iterate = self._iterate
        rows, iterate.live = iterate.live[~is_kept], iterate.live[is_kept]
        slopes, support = iterate.residuals - intercept, np.flatnonzero(iterate.c)
        live = iterate.live
        self._groups.append(
            _Group(rows, np.abs(slopes[rows]), live, slopes[live], support, iterate.c[support])
        )

    def restore(self, intercept: float | None = None) -> bool:
        """Bring back rows that may have come loose, or with no intercept all. Say if any came."""
        iterate, restored, groups = self._iterate, [], []
        is_live = np.zeros(len(iterate.c), dtype=bool)
        is_live[iterate.live] = True
        for group in self._groups:
            is_loose = np.ones(len(group.rows), dtype=bool)
            if intercept is not None and (still := is_live[group.live]).any():
                slopes = iterate.residuals[group.live[still]] - intercept
                is_loose = (
                    group.slacks < _DRIFT_FACTOR * np.abs(slopes - group.live_slopes[still]).max()
                )
            if is_loose.any():
                change = iterate.c.copy()
                change[group.support] -= group.c
                iterate.catch_up(group.rows[is_loose], np.arange(len(change)), change)
                restored.append(group.rows[is_loose])
            if not is_loose.all():
                groups.append(
                    group._replace(rows=group.rows[~is_loose], slacks=group.slacks[~is_loose])
                )
        self._groups, iterate.live = groups, np.sort(np.concatenate([iterate.live, *restored]))
        return bool(restored)
