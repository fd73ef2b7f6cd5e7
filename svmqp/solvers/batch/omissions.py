"""The textbook problem with one row after another left out, each from the whole one's optimum."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from svmqp._numerics.lanes import padding
from svmqp._numerics.types import Array
from svmqp.kernels.cache import RowCache
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.batch.batch import suits_batch
from svmqp.solvers.batch.dual import SmallDual
from svmqp.verification.textbook import proven_side

_MOST_ROWS = 4000  # The Gram matrix is stored twice, for the steps and for the proofs: 256 MB.


def suits_omissions(form: StandardForm) -> bool:
    is_small = form.points.count <= _MOST_ROWS
    return form.is_standard and is_small and suits_batch(form.points, form.costs)


class Omissions:
    def __init__(self, form: StandardForm, alpha: Array) -> None:
        self._gram, self._y, self._costs = form.points.gram, form.S.data, form.costs
        self._rows, count = np.arange(len(alpha)), len(alpha)
        self._store = np.zeros((count + padding(count),) * 2)
        self._K = self._store[:count, :count]
        self._K[:] = self._gram.square(self._rows)
        self._c = np.clip(alpha, 0, form.costs) * self._y
        self._residuals = self._y - self._c @ self._K

    def caching(self) -> AbstractContextManager[None]:
        return self._gram.caching(RowCache(len(self._rows), self._gram.write_block))

    def _handed_on(self, row: int, costs: Array) -> Array:
        """A change of c that takes the row's to 0, and hands it to similar rows with room."""
        y, c = self._y, self._c
        room = np.where(y == y[row], costs - np.abs(c), np.abs(c))
        room[row] = 0
        order = np.lexsort((-self._K[row], (c == 0) | (np.abs(c) == costs)))  # The free ones first.
        change, before = np.zeros(len(c)), np.cumsum(room[order]) - room[order]
        change[order] = y[row] * np.clip(abs(c[row]) - before, 0, room[order])
        change[row] = -c[row]
        return change

    @np.errstate(all="ignore")
    def side(self, row: int, is_late: Callable[[], bool]) -> int:
        """The sign that the model without the row gives it, or 0 if that could not be proven."""
        y, costs = self._y, np.where(self._rows == row, 0, self._costs)
        change = self._handed_on(row, costs)
        dual = SmallDual(self._gram, self._rows, y, costs, self._store, is_filled=True)
        moved = np.flatnonzero(change)
        dual.c[:] = np.clip((self._c + change) * y, 0, costs) * y
        dual.residuals[:] = self._residuals - change[moved] @ self._K[moved]
        dual.run(is_late)
        return proven_side(self._gram, y, costs, dual.c, dual.intercept, row)
