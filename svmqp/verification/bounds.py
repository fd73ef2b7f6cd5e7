"""Bounds on the optimum from any answer, however bad. `docs/certificates.md` has the argument.

Every feasible (w, b, ξ) gives an upper bound and every feasible α a lower one. An answer that is
not feasible is first repaired. All values are intervals that allow for rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from svmqp.arithmetic.compensated import dot, total
from svmqp.arithmetic.inputs import to_float
from svmqp.arithmetic.interval import TINY, UNIT, Interval, round_down, round_up
from svmqp.arithmetic.types import Array, Real
from svmqp.kernels.functions import Precomputed
from svmqp.kernels.gram import squared_norms
from svmqp.problems.classification import Classification
from svmqp.problems.normal import Normal, normal_from
from svmqp.problems.solution import Solution

_UNBOUNDED = Interval(math.inf, math.inf)
_LARGEST_ALPHA = 1e140  # A hard margin's α is clipped here, so that its sum cannot overflow.
# An imbalance Σαᵢyᵢ below this share of Σαᵢ is what rounding α to float64 leaves.
_ROUNDING_IMBALANCE = 4 * UNIT


class Value(NamedTuple):
    """The objective of one half of an answer: as it was given, and once made feasible."""

    given: Interval
    repaired: Interval


class PrimalBound(NamedTuple):
    """The repair multiplied (w, b) by `scale`."""

    value: Value
    scale: Real


def primal_bound(solution: Solution) -> PrimalBound:
    problem, normal = solution.problem, solution._normal
    _, costs, unit = problem.terms(solution.is_exact)
    half_norm = normal.norm_squared().halved()
    excess, error = normal.excess(solution.b)

    if problem.is_hard_margin:
        # (w, b)/m is feasible, where m > 0 is the least margin.
        least = round_down(1 + round_down((excess - error)[problem.counted].min()))
        if not least > 0:
            return PrimalBound(Value(half_norm, _UNBOUNDED), 1)
        scale = round_up(1 / least)
        if solution.has_primal:  # A w that is too long is judged as it stands.
            scale = max(scale, 1)
        factor = Interval.point(scale)
        return PrimalBound(Value(half_norm, half_norm * factor * factor), scale)

    def objective(least_xi: Array, most_xi: Array) -> Interval:
        loss = Interval(dot(costs, least_xi).low, dot(costs, most_xi).high)
        # Cᵢ took up to five roundings, and ξᵢ one.
        return half_norm + loss.widened(8 * unit)

    has_xi = "xi" in solution.given
    floor = np.maximum(solution.xi, 0) if has_xi else 0
    repaired = objective(np.maximum(-excess - error, floor), np.maximum(-excess + error, floor))
    return PrimalBound(
        Value(objective(solution.xi, solution.xi) if has_xi else repaired, repaired), 1
    )


def _imbalance(signed: Array) -> Real:
    """Σαᵢyᵢ, rounded once at most, so that its sign is right."""
    terms = signed[np.flatnonzero(signed)]
    return total(terms).middle if signed.dtype == object else math.fsum(terms.tolist())


def _nearly_feasible(problem: Classification, alpha: Array) -> Array:
    """α clipped to its box, with the heavier class scaled down until the two balance."""
    y, costs, unit = problem.terms(alpha.dtype == object)
    alpha = np.minimum(np.maximum(alpha, 0), np.minimum(costs, _LARGEST_ALPHA) if unit else costs)
    positive, negative = (total(alpha * (y == sign)).middle for sign in (1, -1))
    if abs(positive - negative) > (unit and _ROUNDING_IMBALANCE * (positive + negative)):
        heavier = y > 0 if positive > negative else y < 0
        alpha[heavier] *= max(0, min(positive, negative)) / max(positive, negative)
    return alpha


def _largest_diagonal(problem: Classification, row: int) -> float:
    """A number above k(x, x) at one row."""
    if problem.is_linear:
        return 2 * float(squared_norms(problem.X[row : row + 1])[0]) + TINY
    if isinstance(problem.kernel, Precomputed):
        return 2 * abs(float(problem.X[row, row])) + TINY
    return 2 * float(problem.gram.diagonal[row]) + TINY


def _balanced_value(problem: Classification, signed: Array, normal: Normal) -> Interval:
    """The dual value once the last imbalance r is taken off the largest α of the heavier class.

    That point is exactly feasible, though floats cannot hold it. With j for that row,
    its Σα is smaller by |r|, and its v is v − rφ(xⱼ).
    """
    value = total(np.abs(signed)) - normal.norm_squared().halved()
    imbalance = _imbalance(signed)
    if not imbalance:
        return value
    row = int(np.argmax(signed) if imbalance > 0 else np.argmin(signed))
    if abs(signed[row]) < 2 * abs(imbalance):
        return Interval(-math.inf, math.inf)
    r = Interval.around(imbalance, 0.0)
    score = normal.score_at(row)
    curvature = Interval(0.0, _largest_diagonal(problem, row))
    return value - Interval.around(abs(imbalance), 0.0) + r * score - (r * r * curvature).halved()


class DualBound:
    """The dual value of an answer's α. It keeps the repaired v, so that it can be sharpened."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        problem, alpha = solution.problem, solution.alpha
        repaired = _nearly_feasible(problem, alpha)
        self._signed = repaired * problem.terms(solution.is_exact).y
        self._was_feasible = np.array_equal(repaired, alpha)
        self.normal = (
            solution._dual_normal if self._was_feasible else normal_from(problem, self._signed)
        )

    def value(self) -> Value:
        solution = self._solution
        repaired = _balanced_value(solution.problem, self._signed, self.normal)
        # α is within the rounded Cᵢ, so α/(1 + 8u) is within the true ones, and D is concave.
        repaired = repaired.widened(8 * solution.problem.terms(solution.is_exact).unit)
        if self._was_feasible:
            return Value(repaired, repaired)
        given = total(solution.alpha) - solution._dual_normal.norm_squared().halved()
        return Value(given, repaired)


def relative_gap(lower: Real, upper: Real) -> float:
    """(upper − lower)/upper, which is 1 when there is no upper bound.

    With two classes the optimum is positive. `TINY` is the floor for one that underflows.
    """
    if upper == math.inf:
        return 1.0
    return to_float((upper - lower) / (max(upper, TINY) if isinstance(upper, float) else upper))
