"""Exact proof that some α in a box has v = ΦᵀSᵀα = 0 and Bᵀα = g, from floats that nearly do."""

import math

import numpy as np

from svmqp._numerics.inputs import dense, to_exact, to_floats
from svmqp._numerics.types import Array
from svmqp.kernels.functions import Polynomial
from svmqp.problems.feasible import two_way_moves
from svmqp.problems.points import Points
from svmqp.problems.standard_form import StandardForm

_MOST_EQUATIONS, _MOST_ENTRIES = 300, 2_000_000


def _features(points: Points, rows: Array) -> Array | None:
    """Exact rows M with Mᵀc = 0 only if Σcᵢφ(xᵢ) = 0, or None if they would be too many."""
    kernel, width = points.working_kernel, points.data.values.shape[1]
    if not points.is_rational:  # Only equal points are known to cancel.
        groups = points.duplicate_groups(rows)
        return np.eye(groups.max() + 1)[groups] if groups.max() < _MOST_EQUATIONS else None
    degree = kernel.degree if isinstance(kernel, Polynomial) else 1
    count = math.comb(width + degree, degree)
    if count > _MOST_EQUATIONS or count * len(rows) > _MOST_ENTRIES:
        if not isinstance(kernel, Polynomial) or len(rows) > _MOST_EQUATIONS:
            return None
        from svmqp.kernels.exact import exact_block

        return exact_block(kernel, points.data, rows, rows)
    if not isinstance(kernel, Polynomial):
        return dense(points.data.as_given[rows])
    X = points.data.exact(rows)
    return np.column_stack([X[:, list(at)].prod(axis=1) for at in kernel.monomials(width)])


def constraint_features(form: StandardForm, constraints: Array) -> Array | None:
    """Likewise for these rows of SΦ."""
    from svmqp._numerics import rational

    S = form.S[constraints]
    rows = np.unique(S.indices)
    if not len(rows) > 0 or (features := _features(form.points, rows)) is None:
        return None
    if form.signs is not None:
        signs = S.data.astype(int).astype(features.dtype)
        return features[np.searchsorted(rows, S.indices)] * signs[:, np.newaxis]
    if len(rows) * len(constraints) > _MOST_ENTRIES:
        return None
    return rational.to_array(rational.to_matrix(dense(S[:, rows])) * rational.to_matrix(features))


def twin_sums(form: StandardForm, constraints: Array, values: Array) -> Array:
    """For each set of equal points, the values' sums where S is −1 (row 0) and +1 (row 1)."""
    assert form.signs is not None
    groups = form.points.duplicate_groups(form.S.indices[constraints])
    sums = np.zeros((2, len(constraints)), dtype=object)
    np.add.at(sums, ((form.signs[constraints] > 0).astype(int), groups), values)
    return sums


def twins_cancel(form: StandardForm, constraints: Array, lowest: Array, highest: Array) -> bool:
    """Whether α can cancel within each set of equal points. This holds for every kernel."""
    least, most = (twin_sums(form, constraints, bound) for bound in (lowest, highest))
    return bool((least.max(axis=0) <= most.min(axis=0)).all())


def cancels_exactly(
    form: StandardForm, constraints: Array, near: Array, box: tuple[Array, Array]
) -> bool:
    """Whether moving the free entries of `near` gives exactly v = 0 and Bᵀα = g.

    α is 0 but for these constraints, and the box's two ends are exact. Where g is not 0, rᵀα must
    vanish too, so that the dual value is 0.
    """
    from svmqp.kernels.exact import exact_product

    if (features := constraint_features(form, constraints)) is None:
        return False
    rows = [form.r[constraints]] if form.g.any() else []
    equations = np.vstack([features.T, *rows, dense(form.B[constraints]).T])
    target = np.zeros(len(equations), dtype=object)
    target[-form.n_offsets :] = form.exact_g
    lowest, highest = box
    below, above = near - to_floats(lowest), to_floats(highest) - near
    room = np.maximum(np.minimum(below, above), 0)
    is_at_end = room <= 1e-12 * np.minimum(below + above, np.abs(near).max())
    alpha = np.where(is_at_end, np.where(above < below, highest, lowest), to_exact(near))
    places, moves = two_way_moves(equations, target - exact_product(equations, alpha), room)
    if moves is None:
        return False
    alpha[places] += moves
    is_inside = (alpha >= lowest).all() and (alpha <= highest).all()
    return bool(is_inside and (exact_product(equations, alpha) == target).all())
