"""Exact proof that some multipliers in a box give Σzᵢyᵢφ(xᵢ) = 0, from floats that nearly do."""

import math

import numpy as np
from scipy import linalg

from svmqp._numerics.inputs import dense, to_exact, to_floats
from svmqp._numerics.types import Array, Real
from svmqp.kernels.functions import Polynomial
from svmqp.problems.duplicates import duplicate_groups
from svmqp.problems.problem import Problem

_MOST_EQUATIONS, _MOST_ENTRIES = 300, 2_000_000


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


def twins_cancel(problem: Problem, rows: Array, lowest: Array, highest: Array) -> bool:
    """Whether z can cancel within each set of equal rows. This holds for every kernel."""
    groups, ends = duplicate_groups(problem, rows), np.zeros((2, 2, len(rows)), dtype=object)
    for end, values in zip(ends, (lowest, highest), strict=True):
        np.add.at(end, ((problem.y[rows] > 0).astype(int), groups), values)
    return bool((ends[0].max(axis=0) <= ends[1].min(axis=0)).all())


def cancels_exactly(
    problem: Problem, rows: Array, near: Array, box: tuple[Array, Array], class_sum: Real = None
) -> bool:
    """Whether moving the free entries of `near` gives exactly Σzyφ = 0 and Σzy = 0.

    The box's two ends are exact. With `class_sum`, z must also sum to that in each class.
    """
    from svmqp._numerics import rational
    from svmqp.kernels.exact import exact_product

    if not problem.is_rational or (features := _features(problem, rows)) is None:
        return False
    y, (lowest, highest) = problem.y[rows].astype(int), box
    sums = [y] if class_sum is None else [(y > 0) * 1, (y < 0) * 1]
    equations = np.vstack([features.T * y.astype(features.dtype), *sums])
    target = np.zeros(len(equations), dtype=object)
    target[-len(sums) :] = class_sum or 0
    below, above = near - to_floats(lowest), to_floats(highest) - near
    room = np.maximum(np.minimum(below, above), 0)
    nearest_end = np.where(above < below, highest, lowest)
    exact = np.where(room < 1e-12 * to_floats(highest), nearest_end, to_exact(near))
    # Pivoting puts first the rows that have the most room, and that span the equations best.
    scaled = np.array(equations, dtype=float)
    scaled = scaled / (np.abs(scaled).max(axis=1, keepdims=True) + 1e-300) * room
    movers = linalg.qr(scaled, mode="r", pivoting=True)[1][: len(equations) + 8]
    missing = target - exact_product(equations, exact)
    reduced, pivots = rational.echelon(np.column_stack([equations[:, movers], missing]))
    if len(movers) in pivots:
        return False
    exact[movers[pivots]] += rational.to_fractions(reduced[:, -1])
    is_inside = (exact >= lowest).all() and (exact <= highest).all()
    return bool(is_inside and (exact_product(equations, exact) == target).all())
