"""Whether the optimal α is unique.

Off the margin α is fixed at 0 or Cᵢ. On it, cᵢ = αᵢyᵢ can move in any direction d that keeps
Σdᵢφ(xᵢ) = 0 and Σdᵢ = 0, and stays within the box.
"""

import math
from fractions import Fraction

import numpy as np
from scipy import linalg

from svmqp._numerics.compensated import total
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.duplicates import duplicate_groups
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.verification.enclosure import Enclosure, distances_from_centre

_MOST_ROWS = 3000


def exact_alpha_is_unique(solution: Solution) -> bool:
    """Decide it for an exact optimum."""
    from svmqp._numerics import rational
    from svmqp.kernels.exact import hull_equations

    problem, alpha = solution.problem, solution.alpha
    y, costs, _ = problem.terms(exact=True)
    rows = np.flatnonzero((solution.margins == 1) & (problem.weights > 0))
    is_free = ((alpha > 0) & (alpha < costs))[rows]
    rows, free = np.concatenate([rows[is_free], rows[~is_free]]), int(is_free.sum())
    if not len(rows):
        return True
    # Signed so that a row at a bound moves inwards when its entry of d is positive.
    inwards = np.where(alpha[rows] > 0, -y[rows], y[rows])
    equations = hull_equations(problem._kernel, problem.data, rows).astype(object)
    reduced, pivots = rational.echelon(np.vstack([equations * inwards, inwards]))
    if pivots[:free] != list(range(free)):
        return False
    if len(pivots) == len(rows):
        return True
    # The free rows can make up for anything in their span. Is there a d ≥ 0 for what is left?
    rest = np.vstack([reduced[free:, free:], np.full(len(rows) - free, Fraction(1))])
    target = np.append(np.zeros(len(rest) - 1), 1)
    return rational.nonnegative_solution(rest, target) is None


def _independence(problem: Problem, rows: Array) -> float:
    """A lower bound on ‖Σdᵢφ(xᵢ)‖/‖d‖ over Σdᵢ = 0; 0 where none is found."""
    gram = problem.centred_gram
    if problem.is_linear and len(rows) > problem.n_features + 1:
        return 0.0
    block = gram.square(rows)
    if problem.intercept is not Intercept.ABSENT:  # A multiple of 11ᵀ changes nothing on Σdᵢ = 0.
        block += gram.diagonal[rows].mean() or 1.0
    shares, scales = (part[rows] for part in gram.entry_errors())
    size = float(np.linalg.norm(block))
    rounding = (2 * shares.max() + 16 * (len(rows) + 4) * UNIT) * size + 2 * scales @ scales
    least = linalg.eigvalsh(block, subset_by_index=(0, 0))[0]
    return math.sqrt(least / 2) if least > 4 * rounding else 0.0


def alpha_is_unique(solution: Solution, enclosure: Enclosure) -> bool | None:
    """Decide it from a float answer and the enclosure of the optima; None where that fails."""
    problem = solution.problem
    if problem._loss.is_smooth:  # The dual is strictly concave.
        return True
    if isinstance(problem, Regression) and not problem.epsilon:  # α and α* can then rise together.
        return None
    # With several classes, a row inside the margin may still have a piece on it.
    may_touch = (enclosure.lowest <= 0) & ((enclosure.highest >= 0) | bool(problem._outputs))
    rows = np.flatnonzero(may_touch := may_touch & (problem.weights > 0))
    if len(rows) <= (problem.intercept is not Intercept.ABSENT):
        return True
    if len(rows) > _MOST_ROWS or problem.data.residue is not None:
        return None
    groups = duplicate_groups(problem, rows)
    _, first, sizes = np.unique(groups, return_index=True, return_counts=True)
    independence = _independence(problem, rows[first])
    if not independence:
        return None
    if len(first) == len(rows):
        return True
    if not problem.is_standard:
        return None

    if (problem.y[rows] != problem.y[rows[first]][groups]).any():
        return None  # A point with both labels is on the margin with only one of them.

    # Only identical rows can trade α, and they can if their sum is not at an end of its range.
    # That sum is pinned by w*, once the other rows are where every optimum has them.
    lowest, highest = (end(problem.y * problem.costs, 0) for end in (np.minimum, np.maximum))
    c = solution._signed_alpha
    inside = enclosure.highest < 0
    if (c != np.where(inside, lowest + highest, 0))[~may_touch].any():
        return None
    distances, _ = distances_from_centre(problem)
    loose = abs(total(c).middle) + 8 * UNIT * np.abs(c).sum()
    moved = math.sqrt(solution._normal.distance_squared(solution._dual_normal)) + enclosure.radius
    doubt = 4 * (moved + 2 * loose * distances.max()) / independence + 4 * loose
    above, below = (np.bincount(groups, room[rows]) for room in (c - lowest, highest - c))
    return False if ((sizes > 1) & (np.minimum(above, below) > doubt)).any() else None
