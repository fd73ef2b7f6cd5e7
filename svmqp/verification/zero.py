"""Proof that the optimum is exactly zero, which no relative gap can show.

It is so for a regression whose tube holds a constant, and for a ν below the smallest useful one.
Only with such a proof does the gap get a floor, so that a tiny optimum is never taken for zero.
"""

import math
from fractions import Fraction

import numpy as np
from scipy import linalg

from svmqp.arithmetic.inputs import dense, to_exact
from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.types import Array
from svmqp.kernels.functions import Polynomial
from svmqp.problems.classification import NuClassification
from svmqp.problems.duplicates import duplicate_groups
from svmqp.problems.normal import Normal
from svmqp.problems.objectives import COST_ERROR
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression

_MOST_EQUATIONS, _MOST_ENTRIES = 300, 2_000_000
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


def _features(problem: Problem, rows: Array) -> Array | None:
    """Exact rows M with Mᵀc = 0 only if Σcᵢφ(xᵢ) = 0, or None if they would be too many."""
    kernel, width = problem._kernel, problem.data.values.shape[1]
    degree = kernel.degree if isinstance(kernel, Polynomial) else 1
    count = math.comb(width + degree, degree)
    if count > _MOST_EQUATIONS or count * len(rows) > _MOST_ENTRIES:
        if not isinstance(kernel, Polynomial) or len(rows) > _MOST_EQUATIONS:
            return None
        from svmqp.kernels.exact import exact_block

        return exact_block(kernel, problem.data, rows, rows)
    if not isinstance(kernel, Polynomial):
        return (
            dense(problem.data.values[rows])
            if problem.data.given is None
            else problem.data.given[rows]
        )
    points = problem.data.exact(rows)
    return np.column_stack([points[:, list(at)].prod(axis=1) for at in kernel.monomials(width)])


def _cancels_exactly(problem: NuClassification, alpha: Array) -> bool:
    """Whether moving the free entries of α gives exactly v = 0, and ν/2 in each class."""
    from svmqp.arithmetic import rational
    from svmqp.kernels.exact import exact_product

    rows = np.flatnonzero(alpha)
    if not problem.is_rational or (features := _features(problem, rows)) is None:
        return False
    y, weights = problem.y[rows].astype(int), to_exact(problem.weights)
    costs = weights[rows] / weights.sum()
    equations = np.vstack([features.T * y.astype(features.dtype), (y > 0) * 1, (y < 0) * 1])
    limit = min(weights[problem.y == sign].sum() for sign in (1, -1)) / weights.sum()
    target = np.zeros(len(equations), dtype=object)
    target[-2:] = min(Fraction(problem.nu) / 2, limit)
    room = np.minimum(alpha, problem.costs - alpha)[rows]
    is_top = room < 1e-12 * problem.costs[rows]
    exact = np.where(is_top & (alpha[rows] > room), costs, to_exact(alpha[rows]))
    # Pivoting puts first the rows that have the most room, and that span the equations best.
    scaled = np.array(equations, dtype=float)
    scaled = scaled / (np.abs(scaled).max(axis=1, keepdims=True) + 1e-300) * room
    movers = linalg.qr(scaled, mode="r", pivoting=True)[1][: len(equations) + 8]
    missing = target - exact_product(equations, exact)
    reduced, pivots = rational.echelon(np.column_stack([equations[:, movers], missing]))
    if len(movers) in pivots:
        return False
    exact[movers[pivots]] += rational.to_fractions(reduced[:, -1])
    is_inside = (exact >= 0).all() and (exact <= costs).all()
    return bool(is_inside and (exact_product(equations, exact) == target).all())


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
