"""How far the optimal offsets can lie from an answer's.

Each function takes `reach`: how far each residual can move when w moves to the optimum.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array
from svmqp.problems.losses import per_cost
from svmqp.problems.offsets import hard_margin_limits, kinks_of, quantile_range
from svmqp.problems.standard_form import StandardForm
from svmqp.problems.weights import COST_ERROR
from svmqp.verification.assessment import Assessment


class Shifts(NamedTuple):
    """The least and the most of Δβ, and of BΔβ. With several outputs, Δβ has the mean 0."""

    low: Array
    high: Array
    least_effects: Array
    most_effects: Array


def within(form: StandardForm, most: Array) -> Shifts:
    """The shifts with |Δβ| ≤ most."""
    effects = 1.01 * (abs(form.B) @ most)
    return Shifts(-most, most, -effects, effects)


def _smooth_limit(form: StandardForm, group: int, members: Array, kinks: Array, side: int) -> float:
    """A shift to this side beyond which a smooth loss is seen to pull the offset back."""
    assert form.groups
    scales, g = form.groups.scales[members], form.g * form.groups.inverse[:, group]
    shift = 64 * UNIT * (form.unit + np.abs(kinks).max(initial=0))
    for _ in range(100):
        blur = 8 * UNIT * (1 / np.abs(scales) + shift + np.abs(kinks))
        slopes = form.loss.slope(scales * (kinks + side * (blur - shift)))
        pulls = np.append(scales * form.costs[members] * slopes, -g)
        if side * pulls.sum() < -(len(pulls) + 1024) * UNIT * np.abs(pulls).sum() - TINY:
            return side * shift
        shift *= 3
    return side * math.inf


def by_groups(form: StandardForm, residuals: Array, reach: Array) -> Shifts:
    """The best offset of a group rises with every kink, so the extreme kinks bound it."""
    groups = form.groups
    assert groups
    ends = np.zeros((2, form.n_offsets), dtype=residuals.dtype)
    for group, members in enumerate(groups.members(form.costs)):
        kinks, moves = kinks_of(form, members, residuals), np.abs(kinks_of(form, members, reach))
        low, high = kinks - moves, kinks + moves
        if form.is_hard_margin:  # At the optimum both classes touch the margin.
            ends[:, group] = max(hard_margin_limits(form, low)), min(hard_margin_limits(form, high))
        elif form.loss.is_smooth:
            ends[0, group] = _smooth_limit(form, group, members, low, -1)
            ends[1, group] = _smooth_limit(form, group, members, high, 1)
        else:
            ends[0, group] = quantile_range(form, group, members, low)[0]
            ends[1, group] = quantile_range(form, group, members, high)[1]
    scales = groups.scales.astype(int) if residuals.dtype == object else groups.scales
    effects = np.where(scales != 0, scales * ends[:, groups.group_of], 0)
    return Shifts(*groups.offset_range(*ends), effects.min(axis=0), effects.max(axis=0))


def _effect_limits(assessment: Assessment, reach: Array) -> tuple[Array, Array]:
    """Bounds on each entry of BΔβ, from complementary slackness.

    A feasible α is within the gap G of the optimum. If αⱼ has the room t to rise, then at every
    optimum ξⱼ ≤ G/t + δ(αⱼ + t/2)/cⱼ, and likewise downwards.
    """
    form, bound = assessment.answer.form, assessment.dual_bound
    gap = 1.01 * (assessment.optimum.high - assessment.dual.value.repaired.low) + TINY
    unknown = np.full(form.n_constraints, math.inf)
    if not (bound.correction and gap > 0 and form.loss.is_quadratic):
        return -unknown, unknown
    alpha, (lowest, highest) = bound.repaired.alpha, form.box
    used = form.per_constraint(form.per_slack(alpha, np.sum))
    # The exactly feasible α is this near.
    blur = np.abs(bound.correction.moves).sum() + bound.correction.drift
    blur = blur + 2 * (bound.correction.shrinkage + COST_ERROR * UNIT) * np.abs(used)
    ridge = per_cost(np.full(len(alpha), form.loss.smoothing), form.costs)
    limits = []
    for room in (highest - used, alpha - lowest):
        step = np.minimum(0.99 * room - blur, np.sqrt(2 * gap / ridge))
        limit = 1.01 * (gap / step + ridge * (step / 2 + blur))
        limits.append(np.where((step > 0) & (form.costs > 0), limit, math.inf))
    middle = assessment.answer.residuals - ridge * alpha
    return middle - limits[0] - reach, middle + limits[1] + reach


def between_outputs(assessment: Assessment, reach: Array) -> Shifts:
    """Each row of B is a difference of two offsets, and shortest paths join the bounds on them."""
    form, (least, most) = assessment.answer.form, _effect_limits(assessment, reach)
    numbers = np.arange(form.n_offsets)
    plus, minus = ((sign * form.B).maximum(0) @ numbers for sign in (1, -1))
    plus, minus = plus.astype(int), minus.astype(int)
    rises = np.full((len(numbers), len(numbers)), math.inf)  # how far βᵢ − βⱼ can rise
    np.minimum.at(rises, (plus, minus), most)
    np.minimum.at(rises, (minus, plus), -least)
    np.fill_diagonal(rises, 0)
    for via in numbers:
        joined = rises[:, via, np.newaxis] + rises[via]
        rises = np.minimum(rises, joined + 2 * UNIT * np.nan_to_num(np.abs(joined)))
    low, high = -1.01 * rises.clip(0).mean(axis=0), 1.01 * rises.clip(0).mean(axis=1)
    return Shifts(low, high, -rises[minus, plus], rises[plus, minus])


def by_free_constraints(assessment: Assessment, reach: Array) -> Shifts:
    """For any B: the constraints that pin BΔβ best form a square matrix M, which is inverted."""
    form, count = assessment.answer.form, assessment.answer.form.n_offsets
    widths = np.abs(_effect_limits(assessment, reach)).max(axis=0) + TINY**0.25
    pinned, unknown = np.flatnonzero(widths < math.inf), within(form, np.full(count, math.inf))
    if len(pinned) < count:
        return unknown
    rows = form.B[pinned].toarray() / form.offset_sizes
    chosen = linalg.qr(rows.T / widths[pinned], mode="r", pivoting=True)[1][:count]
    M = rows[chosen]
    inverse = np.linalg.pinv(M)
    # Δβ = inverse(MΔβ) + (I − inverse·M)Δβ, and the second term is at most this share of Δβ.
    rounding = 4 * (count + 2) * UNIT * np.abs(inverse) @ np.abs(M)
    if not (np.abs(np.eye(count) - inverse @ M) + rounding).sum(axis=1).max() < 0.005:
        return unknown
    most = 1.01 * np.abs(inverse) @ widths[pinned[chosen]]
    return within(form, (most + 0.01 * most.max()) / form.offset_sizes)
