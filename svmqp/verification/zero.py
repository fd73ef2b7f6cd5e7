"""Proof that the optimum is exactly zero, which no relative gap can show.

It is so for a regression whose tube holds a constant, and for a ν below the smallest useful one.
Only with such a proof does the gap get a floor, so that a tiny optimum is never taken for zero.
"""

import math
from fractions import Fraction

import numpy as np

from svmqp._numerics.inputs import to_exact
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.classification import NuClassification
from svmqp.problems.duplicates import duplicate_groups
from svmqp.problems.normal import Normal
from svmqp.problems.objectives import COST_ERROR
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression
from svmqp.verification.cancellation import cancels_exactly

_WORTH_TRYING = 1e-10  # ‖v‖², as a share of a poor α's


def _tube_holds_a_constant(problem: Regression) -> bool:
    targets = problem.y[problem.counted]
    low, high, epsilon = Fraction(targets.min()), Fraction(targets.max()), Fraction(problem.epsilon)
    if problem.intercept is Intercept.FREE:
        return high - low <= 2 * epsilon
    return max(high, -low) <= epsilon


def _twins_suffice(problem: NuClassification) -> bool:
    """Whether the points that have both labels cancel enough α. This holds for every kernel."""
    rows = problem.counted
    groups, costs = duplicate_groups(problem, rows), problem.costs[rows]
    sums = [np.bincount(groups, costs * (problem.y[rows] == sign)) for sign in (1, -1)]
    cancelled = 2 * math.fsum(np.minimum(*sums))
    return cancelled * (1 + COST_ERROR * UNIT) >= problem.nu


def _cancels_exactly(problem: NuClassification, alpha: Array) -> bool:
    """Whether moving the free entries of α gives exactly v = 0, and ν/2 in each class."""
    if not problem.is_rational:
        return False
    rows, weights = np.flatnonzero(alpha), to_exact(problem.weights)
    costs = weights[rows] / weights.sum()
    limit = min(weights[problem.y == sign].sum() for sign in (1, -1)) / weights.sum()
    class_sum = min(Fraction(problem.nu) / 2, limit)
    return cancels_exactly(problem, rows, alpha[rows], (0 * costs, costs), class_sum)


def floor_if_zero(problem: Problem, alpha: Array, normal: Normal) -> float:
    """The gap's floor if the optimum is proven to be 0, and otherwise 0. `normal` is α's v."""
    if isinstance(problem, Regression) and _tube_holds_a_constant(problem):
        typical_loss = problem._unit ** (1 + problem._loss.is_smooth)
        return float(problem.costs[problem.counted].mean()) * typical_loss
    if not isinstance(problem, NuClassification):
        return 0
    poor = problem.nu * problem._unit
    is_worth_trying = not problem._proofs and normal.norm_squared().low < _WORTH_TRYING * poor
    if is_worth_trying and (_twins_suffice(problem) or _cancels_exactly(problem, alpha)):
        problem._proofs.add("zero")
    return poor / 2 if problem._proofs else 0
