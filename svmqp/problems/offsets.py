"""The best offsets β for a given w: those that minimise gᵀβ + Σcⱼ·loss(zⱼ − Bⱼβ).

Here z = r − SΦw are the residuals at β = 0. The gradient is g − Bᵀα with αⱼ = cⱼ·loss′(zⱼ − Bⱼβ).

Where constraint j depends on one offset γ, as zⱼ − sⱼγ, its residual changes sign at its *kink*,
γ = zⱼ/sⱼ. Under a loss with a corner the slope jumps there, so the best γ is a weighted quantile of
the kinks. Any other case is left to Newton's method.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from svmqp._numerics.compensated import product
from svmqp._numerics.interval import UNIT
from svmqp._numerics.line_search import step_length
from svmqp._numerics.types import Array, Real
from svmqp.problems.standard_form import StandardForm
from svmqp.problems.weights import COST_ERROR

_MOST_NEWTON_STEPS = 200


class Slopes(NamedTuple):
    """From kinks[i] to the next kink, the slope in γ is rising[i] − falling[i]. kinks[0] is −∞."""

    kinks: Array
    rising: Array
    falling: Array


def _slopes(form: StandardForm, group: int, members: Array, kinks: Array) -> Slopes:
    assert form.groups
    order = np.argsort(kinks)
    members = members[order]
    scales, g = form.groups.scales[members], float(form.g @ form.groups.inverse[:, group]) or 0
    lowest, highest = (bound[members] for bound in form.box)
    if kinks.dtype == object:
        lowest, highest = form.loss.box(form.exact_costs.exact[members])
        scales = scales.astype(int)
    ends = scales * lowest, scales * highest
    above, below = -np.minimum(*ends), np.maximum(*ends)  # how hard each pulls γ to its kink
    rising = np.append(0, np.cumsum(above)) + max(g, 0)
    falling = np.append(np.cumsum(below[::-1])[::-1], 0) + max(-g, 0)
    return Slopes(np.append(-math.inf, kinks[order]), rising, falling)


def quantile_range(
    form: StandardForm, group: int, members: Array, kinks: Array
) -> tuple[Real, Real]:
    """The best γ of one group under a loss with a corner. Both ends rise with every kink.

    Sums of costs that tie within rounding count as tied, which can only widen the range.
    """
    ends, rising, falling = _slopes(form, group, members, kinks)
    blur: Real = 0
    if kinks.dtype != object:
        blur = 4 * UNIT * (len(kinks) + COST_ERROR) * np.minimum(rising, falling)
        if form.groups and form.groups.are_mixed:  # The group's g is a difference of rounded ones.
            blur += 4 * UNIT * np.abs(form.g).sum()
    not_falling, is_rising = rising + blur >= falling, rising > falling + blur
    low = ends[np.argmax(not_falling)] if not_falling.any() else ends[-1]
    return low, ends[np.argmax(is_rising)] if is_rising.any() else math.inf


def hard_margin_limits(form: StandardForm, kinks: Array) -> tuple[Real, Real]:
    """The least b that puts every positive row beyond its margin, and the most for the others.

    `kinks` has an entry for each counted constraint.
    """
    is_positive = form.B.data[form.counted] > 0
    return kinks[is_positive].max(), kinks[~is_positive].min()


def newton_offsets(
    form: StandardForm,
    response: Callable[[Array], tuple[Array, Array]],
    steepest: Array,
    offsets: Array,
) -> Array:
    """Solve Bᵀα = g for β, by Newton's method from these offsets. A penalised β adds β/s² to g.

    `response` maps Bβ to α, which falls as Bβ rises, and to the rate of that fall. `steepest` is
    about the most that the rate can be. If there is no solution, the last β is returned.
    """
    stiffness = 1 / form.offset_variance if form.offset_variance else 0.0
    # Steps keep to the directions in which B acts, scaled so that the curvature is 1 at most. It
    # is taken as no less than 1e-9, since in some of them no α may respond.
    penalty = stiffness * np.eye(form.n_offsets)
    full = form.offset_products(steepest) + penalty
    if not np.isfinite(full).all():
        return offsets
    sizes = np.sqrt(full.diagonal() + 1e-300)
    strengths, directions = np.linalg.eigh(full / sizes / sizes[:, np.newaxis])
    acts = strengths > 8 * form.n_offsets * UNIT
    basis = directions[:, acts] / np.sqrt(strengths[acts]) / sizes[:, np.newaxis]

    def slope(offsets: Array, step: Array, length: float) -> float:
        moved = offsets + length * step
        return float(
            (form.g + stiffness * moved - form.offset_sums(response(form.B @ moved)[0])) @ step
        )

    last = math.inf
    for _ in range(_MOST_NEWTON_STEPS):
        alpha, rates = response(form.B @ offsets)
        descent = form.offset_sums(alpha) - form.g - stiffness * offsets
        miss, mass = np.abs(descent / form.offset_sizes).max(), np.abs(alpha).sum()
        # Rounding Bβ moves α by this much, so no smaller miss can be relied on.
        noise = 4 * UNIT * rates.sum() * (form.offset_sizes @ np.abs(offsets))
        if not miss > 2 * UNIT * mass or last <= miss < max(1e-12 * mass, noise):
            break
        curvatures, axes = np.linalg.eigh(basis.T @ (form.offset_products(rates) + penalty) @ basis)
        step, last = basis @ axes @ (descent @ basis @ axes / np.maximum(curvatures, 1e-9)), miss
        after = offsets + step_length(partial(slope, offsets, step)) * step
        if (
            not np.isfinite(after).all()
            or (np.abs(after - offsets) <= 2 * UNIT * np.abs(offsets)).all()
        ):
            break
        offsets = after
    return offsets


def _smooth_offsets(form: StandardForm, z: Array, start: Array) -> Array:
    loss, costs = form.loss, form.costs

    def response(shifts: Array) -> tuple[Array, Array]:
        return costs * loss.slope(z - shifts), costs * loss.curvature(z - shifts)

    return newton_offsets(form, response, costs / (loss.smoothing or 1), start)


def clipped_response(
    alpha: Array, rates: Array, z: Array | float, box: tuple[Array, Array], shifts: Array
) -> tuple[Array, Array]:
    """α + rates·(z − Bβ) within its box, as a response for `newton_offsets`."""
    wanted = alpha + rates * (z - shifts)
    clipped = np.clip(wanted, *box)
    return clipped, rates * (clipped == wanted)


def _proximal_offsets(form: StandardForm, z: Array, offsets: Array) -> Array:
    """For a loss with a corner: the method of multipliers, with the corner ever less rounded."""
    alpha = np.zeros(len(z))
    for sharpness in 100.0 ** np.arange(7):
        rates = sharpness / form.unit * form.costs
        response = partial(clipped_response, alpha, rates, z, form.box)
        offsets = newton_offsets(form, response, rates, offsets)
        alpha = response(form.B @ offsets)[0]
    return offsets


def _flat_range(form: StandardForm, members: Array, kinks: Array, best: float) -> tuple[Real, Real]:
    """The range around a best γ in which a smooth loss is straight for every member."""
    assert form.groups
    loss, scales = form.loss, form.groups.scales[members]
    if not loss.is_quadratic:
        return best, best
    ends = [kinks - loss.smoothing * slope / scales for slope in (loss.lower, loss.upper)]
    first, last = np.minimum(*ends), np.maximum(*ends)  # The loss curves between these.
    is_below = best - last > first - best
    low, high = last[is_below].max(initial=-math.inf), first[~is_below].min(initial=math.inf)
    blur = 1e-12 * (form.unit + abs(best))  # Newton's method may stop just short of the range.
    return (low, high) if low <= high and low - blur <= best <= high + blur else (best, best)


def kinks_of(form: StandardForm, members: Array, residuals: Array) -> Array:
    assert form.groups
    scales = form.groups.scales[members]
    return residuals[members] / (scales.astype(int) if residuals.dtype == object else scales)


def group_ranges(form: StandardForm, z: Array) -> tuple[Array, Array]:
    """The least and the most of each best γ, or just one best γ twice."""
    assert form.groups
    if form.loss.is_smooth:
        start = form.fit_offsets(z, form.costs) if form.has_equalities else 0 * form.g
        best = form.groups.matrix @ _smooth_offsets(form, z, start)
    ranges = np.zeros((2, form.n_offsets), dtype=z.dtype)
    for group, members in enumerate(form.groups.members(form.costs)):
        kinks = kinks_of(form, members, z)
        if form.is_hard_margin:
            ranges[:, group] = sum(hard_margin_limits(form, kinks)) / 2
        elif form.loss.is_smooth and form.offset_variance:
            ranges[:, group] = best[group]
        elif form.loss.is_smooth:
            ranges[:, group] = _flat_range(form, members, kinks, best[group])
        elif form.offset_variance:  # The least γ at which the slope plus γ/s² is not negative.
            ends, rising, falling = _slopes(form, group, members, kinks)
            ranges[:, group] = np.maximum(ends, form.offset_variance * (falling - rising)).min()
        else:
            ranges[:, group] = quantile_range(form, group, members, kinks)
    return ranges[0], ranges[1]


def _middle(low: Real, high: Real) -> Real:
    ends = [end for end in (low, high) if abs(end) != math.inf]
    return sum(ends) / len(ends) if ends else 0.0


def _fitted_to_free_constraints(form: StandardForm, z: Array, alpha: Array) -> Array:
    """A constraint whose α is strictly inside its box has no residual."""
    used = form.per_constraint(form.per_slack(alpha, np.sum))
    room = np.maximum(np.minimum(alpha, form.costs - used), 0) / (np.abs(alpha).max() or 1.0)
    return form.fit_offsets(z, room**2 + 1e-13 * (alpha > 0))


def best_offsets(form: StandardForm, z: Array, alpha: Array | None = None) -> Array:
    """The middle of the best β. Where constraints share a slack, it is an estimate from α."""
    if not form.n_offsets or (z.dtype != object and not np.isfinite(z).all()):
        return np.zeros(form.n_offsets)
    if form.groups:
        middles = np.array(list(map(_middle, *group_ranges(form, z))))
        return middles if z.dtype == object else form.groups.inverse @ middles + 0.0
    if form.offset_variance and alpha is not None:
        return form.offset_variance * form.offset_sums(alpha) + 0.0
    if form.shares_slack:
        assert alpha is not None
        return _fitted_to_free_constraints(form, z, alpha)
    solve = _smooth_offsets if form.loss.is_smooth else _proximal_offsets
    if form.outputs:
        offsets = solve(form, z, form.fit_offsets(z, form.costs))
        return offsets - offsets.mean()
    # Solve for a small change, along orthonormal columns: years or times are far from that.
    rotated, T = form.orthonormal
    start = T @ rotated.fit_offsets(z, form.costs)
    if not rotated.n_offsets:
        return start
    high, low, _ = product(form.B, start)
    return start + T @ solve(rotated, (z - high) - low, np.zeros(rotated.n_offsets))


def completed_offsets(form: StandardForm, z: Array, known: Array) -> Array:
    """The best values for the entries of β that are NaN. `z` has the others in it already."""
    unknown, offsets = np.flatnonzero(np.isnan(known)), known.copy()
    rest = replace(form, B=form.B[:, unknown], exact_g=tuple(form.exact_g[k] for k in unknown))
    offsets[unknown] = best_offsets(rest, z)
    return offsets
