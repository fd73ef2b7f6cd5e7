"""Bounds on the optimum from any answer, however bad. `docs/certificates.md` has the argument.

Every feasible (w, b, ξ) gives an upper bound and every feasible α a lower one. An answer that is
not feasible is first repaired. All values are intervals that allow for rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from svmqp._numerics.inputs import to_float
from svmqp._numerics.interval import TINY, Interval, round_down, round_up
from svmqp._numerics.types import Array, Real
from svmqp.kernels.gram import squared_norms
from svmqp.problems.classification import NuClassification
from svmqp.problems.normal import normal_from
from svmqp.problems.objectives import COST_ERROR, dual_value, primal_value
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.verification.repairs import distance_to_feasible, imbalance_of, nearly_feasible

_UNBOUNDED = Interval(math.inf, math.inf)


class Value(NamedTuple):
    """The objective of one half of an answer: as it was given, and once made feasible."""

    given: Interval
    repaired: Interval


class PrimalBound(NamedTuple):
    """The repair multiplied (w, b) by `scale`."""

    value: Value
    scale: Real


def primal_bound(solution: Solution) -> PrimalBound:
    problem, (excess, error) = solution.problem, solution._excess()

    def objective(least_xi: Array, most_xi: Array) -> Interval:
        return primal_value(problem, solution._normal, solution.b, solution.rho, least_xi, most_xi)

    if problem.is_hard_margin:
        # (w, b)/m is feasible, where m > 0 is the least margin.
        half_norm = solution._normal.norm_squared().halved()
        least = round_down(1 + round_down((excess - error)[problem.counted].min()))
        if not least > 0:
            return PrimalBound(Value(half_norm, _UNBOUNDED), 1)
        scale = round_up(1 / least)
        if solution.has_primal:  # A w that is too long is judged as it stands.
            scale = max(scale, 1)
        factor = Interval.point(scale)
        return PrimalBound(Value(half_norm, half_norm * factor * factor), scale)

    least_xi, most_xi = solution._least_slack(excess + error), solution._least_slack(excess - error)
    if "xi" not in solution.given:
        value = objective(least_xi, most_xi)
        return PrimalBound(Value(value, value), 1)
    xi = solution.xi
    if not problem._loss.is_two_sided:
        least_xi, most_xi = np.maximum(least_xi, xi), np.maximum(most_xi, xi)
    return PrimalBound(Value(objective(xi, xi), objective(least_xi, most_xi)), 1)


def _largest_diagonal(problem: Problem, rows: slice) -> float:
    """A number above k(x, x) at these rows."""
    if problem.is_linear:
        return 2 * float(squared_norms(problem.X[rows]).max()) + TINY
    if problem._is_stored:
        return 2 * float(np.abs(problem.data.values.diagonal()[rows]).max()) + TINY
    return 2 * float(problem.gram.diagonal[rows].max()) + TINY


class DualBound:
    """The dual value of an answer's α. It keeps the repaired v, so that it can be sharpened.

    `alpha` is feasible but for rounding. The point that is valued is exactly feasible, though
    floats cannot hold it, and lies within `distance` of α in the 1-norm.
    """

    def __init__(self, solution: Solution) -> None:
        self._solution, problem = solution, solution.problem
        self._problem, self.alpha = problem, nearly_feasible(problem, solution.alpha)
        self._was_feasible = np.array_equal(self.alpha, solution.alpha)
        self._signed = problem._coefficients(self.alpha)
        self.normal = (
            solution._dual_normal if self._was_feasible else normal_from(problem, self._signed)
        )
        self._has_one_equality = not (problem._outputs or isinstance(problem, NuClassification))
        self.distance = 0.0 if self._has_one_equality else distance_to_feasible(problem, self.alpha)

    def _for_balance(self) -> Interval:
        """The change when the last imbalance r is taken off the largest cⱼ of its sign.

        The linear term changes by −r·yⱼ, give or take the slope of the rest, and v by −rφ(xⱼ).
        """
        problem, signed = self._problem, self._signed
        if problem.intercept is not Intercept.FREE or not (imbalance := imbalance_of(signed)):
            return Interval.point(0)
        row = int(np.argmax(signed) if imbalance > 0 else np.argmin(signed))
        if abs(signed[row]) < 2 * abs(imbalance):
            return Interval(-math.inf, math.inf)
        slope = problem._loss.steepest_penalty(signed[row], problem.costs[row])
        slope += problem.epsilon if isinstance(problem, Regression) else 0.0
        r, target = Interval.around(imbalance, 0.0), Interval.around(float(problem.y[row]), slope)
        curvature = Interval(0.0, _largest_diagonal(problem, slice(row, row + 1)))
        return r * (self.normal.score_at(row) - target) - (r * r * curvature).halved()

    def _for_distance(self) -> Interval:
        """The most that the value changes when α moves by δ, and so c by 2δ at most."""
        problem, (high, low, error) = self._problem, self.normal.scores
        variance, moved = problem._bias_variance, 2 * self.distance
        slope = (np.abs(high) + np.abs(low) + error).max() + problem._needed.max()
        if variance:
            sums = np.abs(self._signed.sum(axis=0)) + problem.n_samples * moved
            slope += variance * sums.max()
        curvature = _largest_diagonal(problem, slice(None)) + variance
        return Interval.around(0.0, float(1.01 * moved * (slope + moved * curvature)))

    def value(self) -> Value:
        solution, problem = self._solution, self._problem
        repaired = dual_value(problem, self.alpha, self.normal)
        repaired += self._for_balance() if self._has_one_equality else self._for_distance()
        # α is within the rounded Cᵢ, so α/(1 + 16u) is within the true ones, and D is concave.
        repaired = repaired.widened(COST_ERROR * problem.terms(solution.is_exact).unit)
        if self._was_feasible:
            return Value(repaired, repaired)
        return Value(dual_value(problem, solution.alpha, solution._dual_normal), repaired)


def relative_gap(lower: Real, upper: Real, floor: float = 0) -> float:
    """(upper − lower) over the larger of their sizes and the floor. It is 1 at most."""
    if upper == math.inf or lower == -math.inf:
        return 1.0
    size = max(abs(upper), abs(lower), floor)
    return min(
        1.0, to_float((upper - lower) / (max(size, TINY) if isinstance(size, float) else size))
    )
