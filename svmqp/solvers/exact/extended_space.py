"""The active-set method in floating point with hundreds of bits. See `problems/extended.py`.

A ridge ρ, far below anything that matters, makes all rows independent. Then the matrix
[[0, 1ᵀ], [1, K + ρI]] on the basis has an inverse, which a rank-one update keeps current as rows
come and go. Nothing here is rigorous: only the midpoints of FLINT's balls are used.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq

from svmqp._numerics.interval import UNIT
from svmqp._numerics.rational import to_flint, to_fractions
from svmqp._numerics.types import Array
from svmqp.kernels.balls import BallKernel, ball_points, precision, to_balls
from svmqp.problems.answer import Answer
from svmqp.problems.extended import LARGEST_COEFFICIENT
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.exact.pivoting import feasible_start
from svmqp.solvers.refinement.active_set import ActiveSet, Direction, Space

_BITS = (256, 512, 1280)  # The ridge takes a third of them.
_SPARE_SLOTS = 24


def _rationals(balls: Any) -> Array:
    return np.array([ball.mid().fmpq() for ball in balls], dtype=object)


class _ExtendedSpace(Space):
    """The basis sits in numbered slots of matrices of a fixed size. Slot 0 is the equality's."""

    _entering: list[Any] | None  # The column of the row that `direction` was asked about

    def __init__(self, form: StandardForm, c: Array, box: tuple[Array, Array], bits: int) -> None:
        kernel: Any = form.points.kernel
        self._c, self._points = c, ball_points(form.points.data, form.counted)
        self._kernel, self._known = BallKernel(kernel, self._points), dict[int, list[Any]]()
        self.unit, self._box = fmpq(1, 2 ** (bits // 2)), box
        self.ridge = arb(float(form.points.gram.diagonal.max())) / 2 ** (bits // 3)
        support, balls = np.flatnonzero(c), to_balls(c)
        r = to_balls(form.S.data[form.counted]) - balls * self.ridge
        if len(support):
            r -= self._kernel.product(self._points[support], balls[support, np.newaxis])[:, 0]
        self._r = arb_mat(len(c), 1, r.tolist()).mid()
        self.residuals = _rationals(r)

    def _column(self, row: int) -> list[Any]:
        """Of K + ρI."""
        if row not in self._known:
            self._known[row] = [x.mid() for x in self._kernel.columns(self._points[[row]])]
            self._known[row][row] += self.ridge
        return self._known[row]

    def _in_slots(self, first: Any, values: Any) -> Any:
        """A column with `first` for the equality, and these values for the basis."""
        column = arb_mat(self._inverse.nrows(), 1)
        for slot, value in zip([0, *self._slots], [first, *values], strict=True):
            column[slot, 0] = value
        return column

    def _take_slots(self, basis: Array, inverse: list[list[Any]]) -> None:
        self.basis, self._slots = basis, list(range(1, len(basis) + 1))
        spare, blank = [0] * _SPARE_SLOTS, [0] * len(self._c)
        rows = [row + spare for row in inverse]
        self._inverse = arb_mat(rows + [[0] * len(rows[0])] * _SPARE_SLOTS)
        self._K = arb_mat([blank, *map(self._column, basis), *[blank] * _SPARE_SLOTS]).transpose()

    def choose_basis(self, candidates: Array) -> None:
        rows = [[1, *(self._column(i)[j] for j in candidates)] for i in candidates]
        matrix = arb_mat([[0] + [1] * len(rows), *rows])
        identity = arb_mat(np.eye(len(rows) + 1, dtype=int).tolist())
        self._take_slots(candidates, matrix.solve(identity, algorithm="approx").mid().tolist())

    def _on_basis(self, column: Any) -> Array:
        return _rationals(column[slot, 0] for slot in self._slots)

    def newton(self) -> Array:
        wanted = self._in_slots(0, [self._r[row, 0] for row in self.basis.tolist()])
        self._change, self._entering = (self._inverse * wanted).mid(), None
        self._moving = self.basis
        return self._on_basis(self._change)

    def direction(self, row: int) -> Direction:
        column = self._column(row)
        products = self._in_slots(1, [column[other] for other in self.basis])
        self._change, self._entering = -(self._inverse * products).mid(), column
        self._moving = np.append(self.basis, row)
        self._curvature = (column[row] + (products.transpose() * self._change)[0, 0]).mid()
        return Direction(self._on_basis(self._change), self._curvature.fmpq(), False)

    def move(self, length: Any) -> None:
        effect = self._K * self._change
        if self._entering is not None:
            effect += arb_mat(len(self._c), 1, self._entering)
        self._r = (self._r - effect * arb(length)).mid()
        self.residuals = _rationals(self._r.entries())
        c, (lowest, highest) = self._c, self._box
        for row in self._moving:  # Or the fractions would grow.
            if lowest[row] < c[row] < highest[row]:
                c[row] = min(max((+arb(c[row])).mid().fmpq(), lowest[row]), highest[row])

    def _update(self, column: Any, pivot: Any) -> None:
        self._inverse = (self._inverse + column * (column.transpose() * (1 / pivot)).mid()).mid()

    def add(self, row: int) -> None:
        slot = min(set(range(1, self._inverse.nrows())) - set(self._slots))
        self._change[slot, 0] = 1
        self._update(self._change, self._curvature)
        for at, value in enumerate(self._column(row)):
            self._K[at, slot] = value
        self.basis, self._slots = np.append(self.basis, row), [*self._slots, slot]
        if len(self._slots) + 1 == self._inverse.nrows():
            order, entries = [0, *self._slots], self._inverse.tolist()
            self._take_slots(self.basis, [[entries[i][j] for j in order] for i in order])

    def _slot_column(self, slot: int) -> Any:
        return arb_mat([[self._inverse[at, slot]] for at in range(self._inverse.nrows())])

    def remove(self, place: int) -> None:
        self.basis, slot = np.delete(self.basis, place), self._slots.pop(place)
        self._update(self._slot_column(slot), -self._inverse[slot, slot])

    def constant_function(self) -> Array:
        """Coefficients on the basis of a function that is 1 there."""
        return self._on_basis(self._slot_column(0) * (-1 / self._inverse[0, 0]))


class Found(NamedTuple):
    """α and the coefficients are Fractions. `is_done` says that the active set is right."""

    alpha: Array
    coefficients: Array
    b: float
    steps: int
    is_done: bool


def solve_extended(
    guess: Answer, lift: float, most_steps: float, is_late: Callable[[], bool] = lambda: False
) -> Found:
    """Go on from a float guess. Free rows get the margin 1 + `lift`, to be safe from rounding."""
    form, (c, lowest, highest), steps = guess.form, feasible_start(guess), 0
    if form.is_hard_margin:
        ends = form.S.data[form.counted].astype(int) * to_flint(LARGEST_COEFFICIENT / 2)
        lowest, highest = np.minimum(ends, 0 * ends), np.maximum(ends, 0 * ends)

    def feels_ridge(space: _ExtendedSpace) -> bool:
        return bool(np.abs(c[space.basis]).max() > to_flint(lift / 16 / float(space.ridge)))

    def gives_up(space: _ExtendedSpace, allowed: float, taken: int) -> bool:
        return taken >= allowed or feels_ridge(space) or is_late()

    for bits in _BITS:
        with precision(bits):
            space = _ExtendedSpace(form, c, (lowest, highest), bits)
            method = ActiveSet(space, c, lowest, highest)
            is_done = method.run(partial(gives_up, space, most_steps - steps))
            steps, basis = steps + method.steps, space.basis
            constant, b = space.constant_function(), space.residuals[basis[0]]
        if not feels_ridge(space):
            break
    room = np.minimum(c - lowest, highest - c)
    c[np.argmax(room)] -= c.sum()
    stretch = 1 + to_flint(lift)
    stretched, rounded = c * stretch, float(to_fractions([b * stretch])[0])
    if abs(rounded) * UNIT > lift / 4:  # w must then make up for the rounding of b.
        stretched[basis] += constant * (b * stretch - to_flint(rounded))
    alpha, coefficients = np.full((2, form.n_constraints), Fraction(0), dtype=object)
    alpha[form.counted], coefficients[form.counted] = to_fractions(abs(c)), to_fractions(stretched)
    return Found(alpha, coefficients, rounded, steps, is_done)
