"""Proof that the optimum is exactly zero, which no relative gap can show.

It is so for a regression whose tube holds a constant, and for a ν below the smallest useful one.
The proof has two sides: offsets that give w = 0 the value 0, and a feasible α with the value 0.
Only with it does the gap get a floor, so that a tiny optimum is never taken for zero.
"""

import math
from fractions import Fraction

import numpy as np

from svmqp._numerics.compensated import Sums
from svmqp._numerics.inputs import to_exact
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array, Real
from svmqp.problems.answer import Answer
from svmqp.problems.offsets import best_offsets
from svmqp.problems.points import Points
from svmqp.problems.standard_form import StandardForm
from svmqp.verification.cancellation import cancels_exactly, twin_sums

_WORTH_TRYING = 2e-10  # ‖v‖², as a share of a poor answer's objective
_MOST_ROWS_FOR_EXACT_CONVEXITY = 100
_WITHOUT_SCALE = 1e-280  # The floor where nothing gives the objective a size. Only 0 then passes.


def _furthest_kink(form: StandardForm, members: Array, side: int) -> Real:
    """The exact largest (side = 1) or least (side = −1) of rⱼ/scaleⱼ."""
    assert form.groups
    if not len(members):
        return -side * math.inf
    r, scales = form.r[members], form.groups.scales[members]
    kinks = side * r / scales
    near = np.flatnonzero(kinks >= kinks.max() - 8 * UNIT * abs(kinks.max()))
    r_low = np.broadcast_to(form.r_low, len(form.r))[members[near]]
    distinct = set(zip(r[near].tolist(), r_low.tolist(), scales[near].tolist(), strict=True))
    r, r_low, scales = to_exact(np.array(list(distinct))).T
    return side * max(side * (r + r_low) / scales)


def _has_no_loss(form: StandardForm, least: Array, most: Array) -> bool:
    """Whether any residuals between these cost nothing."""
    is_low_enough = form.loss.upper == 0 or (most <= 0).all()
    return bool(is_low_enough and (form.loss.lower == 0 or (least >= 0).all()))


def _is_nearly_zero(feasible: Answer) -> bool:
    """Whether v is so short that a search for a proof is worth its time."""
    return feasible.dual_normal.norm_squared().low < _WORTH_TRYING * _poor_objective(feasible.form)


def _any_offsets_suffice(form: StandardForm) -> bool:
    """For any B: offsets that make every residual exactly 0, or else keep all from any loss."""
    from svmqp._numerics import rational

    rows = form.counted
    reduced, pivots = rational.echelon(np.column_stack([form.offset_columns.T, form.r])[rows])
    if form.n_offsets not in pivots and not np.any(form.r_low):
        g = np.array(form.exact_g, dtype=object)[pivots]
        return bool(g @ rational.to_fractions(reduced[:, -1]) <= 0)
    if form.g.any():
        return False
    # Aim a little beyond the corner of the loss, so that rounding cannot hide the result.
    beyond = 1e-6 * form.unit * (1 if form.loss.upper else -1)
    zeros = Sums(*np.zeros((3, form.points.count)))
    residuals, error = form.residuals(zeros, best_offsets(form, form.r + beyond))
    return _has_no_loss(form, (residuals - error)[rows], (residuals + error)[rows])


def _offsets_suffice(feasible: Answer) -> bool:
    """Whether with w = 0 some β has no loss, and gᵀβ ≤ 0."""
    form = feasible.form
    r = form.r[form.counted]
    if _has_no_loss(form, r, r):
        return True
    if not form.has_equalities or form.is_standard or form.outputs:
        return False
    if form.groups is None:
        return _is_nearly_zero(feasible) and _any_offsets_suffice(form)
    r, value = r[form.groups.scales[form.counted] == 0], 0
    slopes = np.array(form.exact_g, dtype=object) @ to_exact(form.groups.inverse)
    for slope, members in zip(slopes, form.groups.members(form.costs), strict=True):
        # Which constraints would have a loss if the offset fell below their kinks, or rose above.
        is_positive = form.groups.scales[members] > 0
        below, above = (
            members[np.where(sign, form.loss.upper, form.loss.lower) != 0]
            for sign in (is_positive, ~is_positive)
        )
        low, high = _furthest_kink(form, below, 1), _furthest_kink(form, above, -1)
        if low > high:
            return False
        value += min(slope * low, slope * high) if slope else 0
    return _has_no_loss(form, r, r) and value <= 0


def _twins_suffice(form: StandardForm) -> bool:
    """Whether constraints of opposite sign on equal points can carry all of α, for every kernel.

    If each sign has one row of B and one r, then α = t on both of a pair adds t(B₊ + B₋) to Bᵀα.
    """
    if form.signs is None or not form.loss.is_hinge:
        return False
    table, signs = (
        np.column_stack([form.offset_columns.T, form.r])[form.counted],
        form.signs[form.counted],
    )
    rows = [np.unique(table[signs == sign], axis=0) for sign in (-1, 1)]
    if any(len(distinct) != 1 for distinct in rows) or np.any(form.r_low):
        return False
    pair, wanted = to_exact(rows[0][0]) + to_exact(rows[1][0]), np.array([*form.exact_g, 0])
    at = np.argmax(wanted != 0)
    if not pair[at] or (wanted * pair[at] != pair * wanted[at]).any():
        return False
    most = twin_sums(form, form.counted, form.exact_costs.exact[form.counted]).min(axis=0).sum()
    return bool(0 <= wanted[at] / pair[at] <= Fraction(form.loss.upper) * most)


def _is_known_to_be_convex(points: Points) -> bool:
    """Equal rows of a stored matrix no longer cancel once its diagonal is shifted."""
    is_small = points.count <= _MOST_ROWS_FOR_EXACT_CONVEXITY
    return not points.diagonal_shift.any() or (is_small and points.is_exactly_convex)


def _multipliers_cancel(form: StandardForm, alpha: Array) -> bool:
    """Whether some feasible α, perhaps near this one, has the dual value 0."""
    if form.loss.is_smooth or np.any(form.r_low) or not _is_known_to_be_convex(form.points):
        return False
    if _twins_suffice(form):
        return True
    if not np.isfinite(alpha).all():
        return False
    support = np.flatnonzero(alpha)
    costs = form.exact_costs.exact[support]
    box = Fraction(form.loss.lower) * costs, Fraction(form.loss.upper) * costs
    return cancels_exactly(form, support, alpha[support], box)


def _poor_objective(form: StandardForm) -> float:
    """The size of the objective for a poor answer. Of several estimates the least is the safest."""
    diagonal = form.gram.diagonal[form.counted_points]
    if not diagonal.any():  # Equal points have no spread, so their distance from 0 must serve.
        diagonal = form.points.gram.diagonal[form.counted_points]
    if form.is_homogeneous and not (form.least_mass and diagonal.any()):
        return _WITHOUT_SCALE
    curvature = form.typical_curvature
    if diagonal.any():  # One far point must not raise it.
        typical = float(np.median(diagonal[diagonal > 0])) + form.offset_variance
        curvature = min(curvature, typical * float(np.mean(form.S.data**2)))
    if form.least_mass:
        return form.least_mass * min(form.unit, form.least_mass * curvature) / 2 or TINY
    # A wide tube, or a constraint that is far from binding, must not raise it.
    r, cost = form.centred_r[form.counted], float(np.median(form.costs[form.counted]))
    spread = float(np.median(np.abs(r - np.median(r))))
    unit = min(form.unit, spread or math.inf, float(np.abs(form.r[form.counted]).max()) or math.inf)
    of_loss = cost * float(form.loss([unit, -unit]).max())
    return min(of_loss, cost**2 * curvature / 2) or TINY


def floor_if_zero(feasible: Answer) -> float:
    """The gap's floor if the optimum is proven to be 0, and otherwise 0.

    `feasible` has a nearly feasible α, from which the search for a proof starts.
    """
    form = feasible.form
    if form.is_standard or not form.loss.is_quadratic:
        return 0
    if not _offsets_suffice(feasible):
        return 0
    if not form.g.any():  # α = 0 has the value 0.
        return _poor_objective(form)
    is_zero = _is_nearly_zero(feasible) and _multipliers_cancel(form, feasible.alpha)
    return _poor_objective(form) if is_zero else 0
