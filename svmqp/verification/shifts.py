"""How far the optimal intercepts can lie from an answer's, given each score's reach."""

import math

import numpy as np

from svmqp._numerics.interval import TINY, UNIT, Interval
from svmqp._numerics.types import Array, Real
from svmqp.problems.classification import NuClassification
from svmqp.problems.intercept import class_limits, quantile_interval, smooth_pulls
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.objectives import COST_ERROR
from svmqp.problems.problem import Intercept, Problem
from svmqp.verification.assessment import Assessment


def _smooth_limit(problem: Problem, kinks: Array, side: int, step: float) -> float:
    """A shift to this side beyond which a smooth loss is seen to pull b back."""
    step += 64 * UNIT * (1 + np.abs(kinks).max())
    for _ in range(100):
        blur = 8 * UNIT * (1 + step + np.abs(kinks))
        pulls = smooth_pulls(problem, kinks + side * blur, side * step)
        if side * pulls.sum() < -(pulls.size + 1024) * UNIT * np.abs(pulls).sum() - TINY:
            return side * step
        step *= 2
    return side * math.inf


def of_intercept(problem: Problem, kinks: Array, reach: Array, radius: float) -> tuple[Real, Real]:
    """The least and the most shift of one intercept. The best b rises with every kink."""
    if problem.intercept is not Intercept.FREE:  # b/s is then one more entry of w.
        most = 1.01 * radius * math.sqrt(problem._bias_variance)
        return -most, most
    low, high = kinks - reach, kinks + reach
    if problem.is_hard_margin:  # At the optimum both classes touch the margin.
        return max(class_limits(problem, low)), min(class_limits(problem, high))
    if problem._loss.is_smooth:
        step = float(reach.mean())
        return _smooth_limit(problem, low, -1, step), _smooth_limit(problem, high, 1, step)
    return quantile_interval(problem, low)[0], quantile_interval(problem, high)[1]


def of_edges(problem: NuClassification, excess: Array, reach: Array) -> list[Interval]:
    """How much each class's excess can gain through b and ρ. Its edge is a quantile at ν/2."""
    gains = []
    for sign in (-1, 1):
        rows, ends = np.flatnonzero(problem.costs * (problem.y == sign)), []
        for side in (1, -1):
            values = excess[rows] + side * reach[rows]
            order, slack = np.argsort(values), 4 * (len(rows) + COST_ERROR) * UNIT
            below = np.cumsum(problem.costs[rows[order]])
            at = np.searchsorted(below, problem.nu / 2 * (1 + side * slack))
            ends.append(-float(values[order[at]]) if at < len(rows) else -math.inf)
        gains.append(Interval(*ends))
    return gains


def between_classes(assessment: Assessment, excess: Array, reach: Array, radius: float) -> Array:
    """most[y, k]: how much b_y − bₖ can rise.

    A feasible α is within the gap G of the optimum, so at every optimum each piece has
    α·excess ≤ G and μ·ξ ≤ G. That bounds differences of intercepts, and shortest paths join them.
    """
    problem, bound = assessment.solution.problem, assessment.dual_bound
    assert isinstance(problem, Multiclass)
    others = 1 - np.eye(len(problem.classes))
    if problem.intercept is not Intercept.FREE:
        return 1.5 * radius * math.sqrt(problem._bias_variance) * others
    gap = 1.01 * (assessment.optimum.high - assessment.dual.value.repaired.low) + TINY
    alpha, costs = bound.alpha, problem._piece_costs
    used = alpha.sum(axis=1, keepdims=True) if problem._shares_slack else alpha
    loose = bound.distance + (COST_ERROR + len(others)) * UNIT * costs
    most = np.where(others, math.inf, 0)
    for multipliers, sign, ends in ((alpha, -1, most), (costs - used, 1, most.T)):
        is_used = multipliers > 2 * loose
        limits = np.where(is_used, 1.01 * gap / (multipliers - loose), math.inf)
        np.minimum.at(ends, problem.y, limits + sign * excess + reach)
    for via in range(len(most)):
        joined = most[:, via, np.newaxis] + most[via]
        most = np.minimum(most, joined + 2 * UNIT * np.nan_to_num(np.abs(joined)))
    return most if gap > 0 else np.where(others, math.inf, 0)
