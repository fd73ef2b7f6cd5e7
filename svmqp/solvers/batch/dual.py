"""One small dual: pair steps find the free rows, and Newton steps make their residuals equal.

This is what SMO and refinement do for any problem. With only the textbook problem to serve, it
needs a few compiled calls, and so hardly holds Python's global lock.
"""

from collections.abc import Callable

import numpy as np

from svmqp._numerics.compensated import read_only
from svmqp._numerics.lanes import WIDTH, padding
from svmqp._numerics.types import Array
from svmqp.kernels.gram import Gram
from svmqp.solvers.batch.steps import extremes, newton_steps, pair_steps, write_newton_matrix

_FIRST_VIOLATION, _LAST_VIOLATION = 3e-3, 2e-14  # as shares of the margin
_PROGRESS = 0.03  # Between Newton steps, pair steps take the violation down to this share.
_MOST_FREE_ROWS, _MOST_ROUNDS = 1500, 60
_NO_FORMULA = read_only(np.zeros((1, 1))), read_only(np.zeros(1)), 1, 0.0


class SmallDual:
    """The dual on some rows of a Gram matrix, with c = αy.

    `store` has a row and a column for each of them, and columns of padding. If `is_filled`, it
    holds K on these rows. Otherwise it is only room for them, which needs a fused Gram matrix.
    """

    def __init__(
        self, gram: Gram, rows: Array, y: Array, costs: Array, store: Array, *, is_filled: bool
    ) -> None:
        count, width = len(rows), len(rows) + padding(len(rows))
        self._store, self._rows, self._free = store, rows, np.empty(width + 1, dtype=int)
        if not is_filled:
            self._source, self._slots = (gram.formula, gram.panel(rows, width)), np.full(width, -1)
        else:
            self._source, self._slots = (_NO_FORMULA, np.zeros((1, 1, WIDTH))), np.arange(width)
        self._state = np.zeros((5, width))
        self.c, self.residuals, lowest, highest, diagonal = self._state[:, :count]
        self.residuals[:], diagonal[:], ends = y, gram.diagonal[rows], y * costs
        np.minimum(ends, 0, out=lowest)
        np.maximum(ends, 0, out=highest)
        self.iterations = self.newton_steps = 0
        self._budget = 20_000 + 30 * count

    @property
    def intercept(self) -> float:
        top, bottom, _ = extremes(self._state, self._free)
        return float(top + bottom) / 2

    def _level(self, free: Array) -> None:
        matrix = np.empty((len(free), len(free)))
        write_newton_matrix(self._store, self._slots, free, matrix)
        R = np.ascontiguousarray(np.linalg.cholesky(matrix, upper=True))
        self.newton_steps += newton_steps(R, self._store, self._slots, free, self._state)

    def run(self, is_late: Callable[[], bool]) -> bool:
        """Return whether it seems solved. It gives up on a problem that refinement suits better."""
        for _ in range(_MOST_ROUNDS):
            top, bottom, free = extremes(self._state, self._free)
            if (violation := top - bottom) <= _LAST_VIOLATION * (1 + abs(top)):
                return True
            if is_late() or self.iterations >= self._budget or not violation < 1e100:
                break
            tolerance = max(min(_FIRST_VIOLATION, _PROGRESS * violation), _LAST_VIOLATION)
            # Where pair steps crawl, Newton steps get about as much time.
            allowed = 3 * len(self.c) + free**3 // (20 * len(self.c))
            tables = *self._source, self._rows, self._store, self._slots, self._state
            self.iterations += pair_steps(*tables, tolerance, allowed)
            if (free := extremes(self._state, self._free)[2]) > _MOST_FREE_ROWS:
                break
            try:
                if free:
                    self._level(self._free[:free])
            except np.linalg.LinAlgError:
                break
        return False
