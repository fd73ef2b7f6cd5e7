"""The optimum in rational arithmetic.

SMO in fractions blows up. So a float solve guesses the active set, and the active-set method takes
it from there in rationals: usually one linear solve, with pivots only where the guess was wrong.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from svmqp._numerics import rational
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError, TooLargeError
from svmqp.kernels.exact import exact_block
from svmqp.kernels.functions import Polynomial
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.finish.active_set import ActiveSet, Direction, Space, Unbounded
from svmqp.solvers.program import rebalance
from svmqp.verification.separability import refuse_if_hulls_meet

MOST_ROWS, MOST_ENTRIES, MOST_RANK, MOST_DIGITS = 1000, 200_000, 300, 40_000


def _bits(values: Array) -> float:
    """The bits that the largest entry needs over a denominator common to all."""
    denominator = 1
    for distinct in {value.denominator for value in values.flat}:
        denominator = math.lcm(denominator, distinct)
        if denominator.bit_length() > 4 * MOST_DIGITS:
            break
    return max(1, (int(np.abs(values).max() * denominator)).bit_length())


def check_size(problem: Problem) -> None:
    """Refuse what exact arithmetic cannot do, or could not do in reasonable time."""
    kernel, (rows, features) = problem._kernel, problem.data.values.shape
    if not problem.is_rational:
        raise InputError(
            f"The exact solver cannot take the kernel {kernel}, whose values are not rational. It "
            "takes the linear, polynomial and precomputed kernels."
        )
    if not problem.is_standard:
        raise InputError(
            "The exact solver takes only a Classification with the hinge loss and a free "
            'intercept. solver="auto" gives rigorous bounds in float64.'
        )

    def limit(amount: float, most: int, what: str) -> None:
        if amount > most:
            raise TooLargeError(
                f"The problem is too large for exact arithmetic: {amount:,.0f} {what}, and the "
                f'limit is {most:,}. solver="auto" gives rigorous bounds in float64.'
            )

    limit(rows, MOST_ROWS, "rows")
    limit(rows * features, MOST_ENTRIES, "entries in X")
    degree = kernel.degree if isinstance(kernel, Polynomial) else 1
    rank = min(rows, math.comb(features + degree, degree))
    limit(rank, MOST_RANK, "rows that could be independent in feature space")
    bits = _bits(problem.data.exact()) * (1 if problem._is_stored else 2)
    if isinstance(kernel, Polynomial):
        bits += _bits(np.array([Fraction(kernel.gamma), Fraction(kernel.coef0)]))
    limit(rank * degree * bits * math.log10(2), MOST_DIGITS, "digits that a number might need")
    if not problem.is_exactly_convex:
        raise InputError(
            "The Gram matrix is positive semidefinite only up to rounding, so in exact arithmetic "
            "the problem is not convex. Give it as integers or Fractions, or use a built-in kernel."
        )


class _ExactSpace(Space):
    """Solves afresh at every step. Columns of the Gram matrix are computed on first use."""

    unit = 0

    def __init__(self, problem: Problem, c: Array) -> None:
        self._problem, count = problem, len(c)
        self._K = np.empty((count, count), dtype=object)
        self._is_known = np.zeros(count, dtype=bool)
        self.residuals = problem.terms(exact=True).y[problem.counted] * rational.to_flint(1)
        self._rows = np.flatnonzero(c)
        self._change = c[self._rows]
        self.move(1)

    def _columns(self, columns: Array) -> Array:
        problem, missing = self._problem, columns[~self._is_known[columns]]
        if len(missing):
            rows = problem.counted
            self._K[:, missing] = exact_block(problem._kernel, problem.data, rows, rows[missing])
            self._is_known[missing] = True
        return self._K[:, columns]

    def _products(self, rows: Array) -> Array:
        """aᵢ·aⱼ, with aᵢ = φ(xᵢ) − φ(x_reference) and the reference first in `rows`."""
        K = self._columns(rows)[rows]
        return K[1:, 1:] - K[1:, :1] - K[:1, 1:] + K[0, 0]

    @staticmethod
    def _solve(matrix: Array, vector: Array) -> Array:
        if not len(vector):
            return vector
        return rational.to_array(rational.to_matrix(matrix).solve(rational.to_matrix(vector)))[:, 0]

    def choose_basis(self, candidates: Array) -> None:
        independent = rational.echelon(self._products(candidates))[1] if len(candidates) > 1 else []
        self.basis = np.append(candidates[0], candidates[1:][independent])

    def newton(self) -> Array:
        on_basis = self.residuals[self.basis]
        change = self._solve(self._products(self.basis), on_basis[1:] - on_basis[0])
        self._rows, self._change = self.basis, np.append(-change.sum(), change)
        return self._change

    def direction(self, row: int) -> Direction:
        self._rows = np.append(self.basis, row)
        products, one = self._products(self._rows), rational.to_flint(1)
        change = np.append(-self._solve(products[:-1, :-1], products[-1, :-1]), one)
        self._change = np.append(-change.sum(), change)
        curvature = products[-1] @ change
        return Direction(self._change[:-1], curvature, curvature == 0)

    def move(self, length: Real) -> None:
        if length and len(self._rows):
            columns = rational.to_matrix(self._columns(self._rows))
            effect = columns * rational.to_matrix(length * self._change)
            self.residuals = self.residuals - rational.to_array(effect)[:, 0]

    def add(self, row: int) -> None:
        self.basis = np.append(self.basis, row)

    def remove(self, place: int) -> None:
        self.basis = np.delete(self.basis, place)


def solve_exactly(guess: Solution, give_up: Callable[[], bool]) -> tuple[Solution, int]:
    """The optimum from a float guess, or where the method had got to, and the steps taken."""
    problem, rows = guess.problem, guess.problem.counted
    y, costs, _ = problem.terms(exact=True)
    to_flint = np.vectorize(rational.to_flint, otypes=[object])
    y, zero = y[rows], rational.to_flint(0)
    limits = y * (costs[rows] if problem.is_hard_margin else to_flint(costs[rows]))
    lowest, highest = np.where(y > 0, zero, limits), np.where(y > 0, limits, zero)
    alpha = np.maximum(guess.alpha[rows], 0)
    at_top = alpha >= problem.costs[rows] * (1 - 1e-14)
    c = np.where(at_top, limits, y * to_flint(alpha))
    rebalance(c, np.argsort(np.where(at_top, 0, -alpha), kind="stable"))

    method = ActiveSet(_ExactSpace(problem, c), c, lowest, highest)
    try:
        method.run(lambda _: give_up())
    except Unbounded as ray:
        refuse_if_hulls_meet(problem, rows[ray.rows])
    exact = np.full(problem.n_samples, Fraction(0), dtype=object)
    exact[rows] = rational.to_fractions(c * y)
    return Solution(problem, alpha=exact)._with_best_intercept(), method.steps
