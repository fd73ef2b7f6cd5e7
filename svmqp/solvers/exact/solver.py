"""Exact arithmetic as a solver: what it can take in reasonable time."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from svmqp._numerics.types import Array
from svmqp.errors import InputError, TooLargeError
from svmqp.kernels.functions import Polynomial
from svmqp.problems.answer import zero_answer
from svmqp.problems.points import Points
from svmqp.problems.record import Status
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Attempt, Solver, shortfall

MOST_ROWS, MOST_ENTRIES, MOST_RANK, MOST_DIGITS = 1000, 200_000, 300, 40_000


def _bits(values: Array) -> float:
    """The bits that the largest entry needs over a denominator common to all."""
    denominator = 1
    for distinct in {value.denominator for value in values.flat}:
        denominator = math.lcm(denominator, distinct)
        if denominator.bit_length() > 4 * MOST_DIGITS:
            break
    return max(1, (int(np.abs(values).max() * denominator)).bit_length())


def _sizes(points: Points) -> Iterator[tuple[float, int, str]]:
    """What drives the time, each with its limit. The cheapest to find come first."""
    kernel, (rows, features) = points.working_kernel, points.data.values.shape
    yield rows, MOST_ROWS, "rows"
    yield rows * features, MOST_ENTRIES, "entries in X"
    degree = kernel.degree if isinstance(kernel, Polynomial) else 1
    rank = min(rows, math.comb(features + degree, degree))
    yield rank, MOST_RANK, "rows that could be independent in feature space"
    bits = _bits(points.data.exact()) * (1 if points.is_stored else 2)
    if isinstance(kernel, Polynomial):
        bits += _bits(np.array([Fraction(kernel.gamma), Fraction(kernel.coef0)]))
    yield rank * degree * bits * math.log10(2), MOST_DIGITS, "digits that a number might need"


class Exact(Solver):
    """It is quick only from a good start, which `dispatch` finds in floats."""

    name, works_on = "exact", "dual"

    @classmethod
    def refusal(cls, form: StandardForm) -> InputError | None:
        points = form.points
        if not points.is_rational:
            return InputError(
                f"The exact solver cannot take the kernel {points.working_kernel}, whose values "
                "are not rational. It takes the linear, polynomial and precomputed kernels."
            )
        if not form.is_standard:
            return InputError(
                "The exact solver takes only a Classification with the hinge loss and a free "
                'intercept. solver="auto" gives rigorous bounds in float64.'
            )
        for amount, most, what in _sizes(points):
            if amount > most:
                return TooLargeError(
                    f"The problem is too large for exact arithmetic: {amount:,.0f} {what}, and the "
                    f'limit is {most:,}. solver="auto" gives rigorous bounds in float64.'
                )
        if not points.is_exactly_convex:
            return InputError(
                "The Gram matrix is positive semidefinite only up to rounding, so in exact "
                "arithmetic the problem is not convex. Give it as integers or Fractions, or use a "
                "built-in kernel."
            )
        return None

    _attempt: Attempt | None = None

    def advance(self, target: float, *, patient: bool) -> Attempt:
        from svmqp.solvers.exact.pivoting import solve_exactly

        def give_up(steps: int) -> bool:
            return steps >= self.request.max_iter or self.clock.tick()

        if self._attempt is None:
            start = self.request.start or zero_answer(self.form)
            answer, self.iterations = solve_exactly(start, give_up)
            gap, stop = shortfall(answer), None
            if gap:
                stop = Status.TIME_LIMIT if self.clock.tick() else Status.ITERATION_LIMIT
            self._attempt = Attempt(answer, gap, stop)
        return self._attempt
