"""A feasible α near a given one: first in floats, and then exactly.

Floats can rarely meet Bᵀα = g exactly. So `nearly_feasible` comes within rounding, and
`exact_correction` shows that a tiny further move, which floats cannot hold, meets it in full.
"""

import math
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from svmqp._numerics.compensated import total
from svmqp._numerics.exact_sums import exact_dot
from svmqp._numerics.inputs import to_exact, to_floats
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array, Real
from svmqp.problems.offsets import clipped_response, newton_offsets
from svmqp.problems.standard_form import StandardForm
from svmqp.problems.weights import COST_ERROR

_LARGEST_ALPHA = 1e140  # An unbounded α is clipped here, so that its sum cannot overflow.
_ROUNDING_MISS = 16 * UNIT  # What rounding α to float64 may leave, as a share of Σ|α|.
_MOST_ONE_WAY_MOVES = 400


def equality_misses(form: StandardForm, alpha: Array, least_mass: float = 0) -> Array:
    """|Bᵀα − g| for each offset, as a share of the most that its terms could add up to."""
    if not form.has_equalities:
        return np.zeros(form.n_offsets)
    mass = max(total(np.abs(alpha)).middle, form.least_mass, least_mass)
    if not mass > 0:
        return np.zeros(form.n_offsets)
    if alpha.dtype == object:
        return to_floats(np.array([abs(exact_dot(alpha, form.B.data)) / mass]))
    return np.abs(form.offset_sums(alpha) - form.g) / form.offset_sizes / mass


def _scale_down_heavier_side(alpha: Array, entries: Array) -> None:
    """For one equality Σ entryⱼαⱼ = 0. This works for Fractions too."""
    terms = alpha * (entries.astype(int) if alpha.dtype == object else entries)
    positive, negative = (total(terms * (sign * terms > 0)).middle * sign for sign in (1, -1))
    heavier = terms > 0 if positive > negative else terms < 0
    alpha[heavier] *= max(0, min(positive, negative)) / max(positive, negative)


def _projected(form: StandardForm, alpha: Array, box: tuple[Array, Array], rates: Array) -> Array:
    """The feasible point with the least Σ(change²/rate), which is clip(α − rates·Bλ) for some λ."""
    response = partial(clipped_response, alpha, rates, 0.0, box)
    return response(form.B @ newton_offsets(form, response, rates, np.zeros(form.n_offsets)))[0]


def nearly_feasible(form: StandardForm, alpha: Array) -> Array:
    """α within its box, and within rounding of Bᵀα = g if that can be met."""
    if alpha.dtype == object:
        lowest, highest = form.loss.box(form.exact_costs.exact)
    else:
        lowest, highest = (np.clip(bound, -_LARGEST_ALPHA, _LARGEST_ALPHA) for bound in form.box)
    alpha = np.minimum(np.maximum(alpha, lowest), highest)
    if form.shares_slack:
        used = form.per_constraint(form.per_slack(alpha, np.sum))
        is_over = used > form.costs * (1 + form.per_row * UNIT)
        alpha[is_over] *= form.costs[is_over] / (used[is_over] + TINY)
        highest = alpha + np.maximum(form.costs - used, 0) / form.per_row

    def is_met(alpha: Array) -> bool:
        allowed = 0 if alpha.dtype == object else _ROUNDING_MISS
        return bool(equality_misses(form, alpha).max(initial=0) <= allowed)

    if is_met(alpha):
        return alpha
    if form.exact_g == (0,):
        _scale_down_heavier_side(alpha, form.offset_columns[0])
        return alpha
    # Move the free entries if they can do it, or else the non-zero ones, or else all.
    room = np.minimum(np.minimum(alpha - lowest, highest - alpha), np.abs(alpha))
    for rates in (room, np.abs(alpha), form.costs):
        moved = _projected(form, alpha, (lowest, highest), rates)
        if not is_met(moved):  # A large move leaves rounding that a second, small one removes.
            moved = _projected(form, moved, (lowest, highest), rates)
        if is_met(moved):
            return moved
    return moved if form.g.any() else 0 * alpha


def exact_moves(
    equations: Array, missing: Array, down: Array, up: Array
) -> tuple[Array, Array] | None:
    """A few places and Fractions δ, with equations[:, places] @ δ = missing and −down ≤ δ ≤ up.

    None means that no such δ was found.
    """
    if not any(missing):
        return np.zeros(0, dtype=int), np.zeros(0, dtype=object)
    if len(equations) == 1:
        room = np.where((equations[0] > 0) == (missing[0] > 0), up, down) * np.abs(equations[0])
        places = np.argmax(room, keepdims=True)
        moves = missing / Fraction(equations[0, places[0]]) if room.any() else None
    else:
        places, moves = two_way_moves(equations, missing, np.minimum(down, up))
        if moves is None or not _fit(moves, down[places], up[places]):
            places, moves = _one_way_moves(equations, missing, down, up)
    return (places, moves) if moves is not None and _fit(moves, down[places], up[places]) else None


def _fit(moves: Array, down: Array, up: Array) -> bool:
    limits = zip(moves, down.tolist(), up.tolist(), strict=True)
    return all(-below <= move <= above for move, below, above in limits)


def _spanning_first(equations: Array, room: Array) -> Array:
    """The columns with room, led by those that have the most and span the equations best."""
    places = np.flatnonzero(room > 0)
    if not len(places):
        return places
    scaled = np.array(equations[:, places], dtype=float)
    scaled /= np.abs(scaled).max(axis=1, keepdims=True) + 1e-300
    scaled *= np.minimum(room[places], _LARGEST_ALPHA)
    return places[linalg.qr(scaled, mode="r", pivoting=True, check_finite=False)[1]]


def two_way_moves(equations: Array, missing: Array, room: Array) -> tuple[Array, Array | None]:
    """Solve the equations exactly with the entries that have the most room. It may not suffice."""
    from svmqp._numerics import rational

    places = _spanning_first(equations, room)[: len(equations) + 8]
    reduced, pivots = rational.echelon(np.column_stack([equations[:, places], missing]))
    if len(places) in pivots:
        return places, None
    return places[pivots], rational.to_fractions(reduced[:, -1])


def _one_way_moves(
    equations: Array, missing: Array, down: Array, up: Array
) -> tuple[Array, Array | None]:
    """An entry at a bound can move only inwards, which makes this a linear program."""
    from svmqp._numerics import rational

    count, room = len(down), np.append(down, up)
    signed = np.hstack([-equations, equations])
    # Of equal columns only the one with the most room is kept, and of too many a random part.
    by_room = np.argsort(-room, kind="stable")[: np.count_nonzero(room > 1e-9 * room.max())]
    distinct = by_room[np.unique(signed[:, by_room], axis=1, return_index=True)[1]]
    order = distinct[_spanning_first(signed[:, distinct], room[distinct])]
    np.random.default_rng(0).shuffle(order[len(equations) :])
    chosen = order[:_MOST_ONE_WAY_MOVES]
    places, signs = chosen % count, np.where(chosen < count, -1, 1)
    lengths = rational.nonnegative_solution(equations[:, places] * signs, missing)
    return places, None if lengths is None else lengths * signs


class Correction(NamedTuple):
    """α is exactly feasible after α[places] += moves, and a further change of 1-norm ≤ `drift`.

    Where g = 0, it may then pass its bounds by the rounding of the costs. Shrinking all of α by
    `shrinkage` (relative) mends that, and keeps Bᵀα = 0.
    """

    places: Array
    moves: Array
    drift: float
    shrinkage: float


def _moves_within_box(
    form: StandardForm, alpha: Array, columns: Array, missing: Array, mass: float
) -> tuple[Array, Array] | None:
    """Places and rounded moves that add `missing` to Bᵀα, well within the exact bounds."""
    sizes, (lowest, highest) = np.abs(alpha), form.box
    down, up = (
        np.maximum(0.99 * np.minimum(room, mass) - COST_ERROR * UNIT * sizes, 0)
        for room in (alpha - lowest, highest - alpha)
    )
    # A move that stays within α's own size keeps to the support vectors, so it is tried first.
    found = exact_moves(columns, missing, np.minimum(down, sizes), np.minimum(up, sizes))
    found = found or exact_moves(columns, missing, down, up)
    return found and (found[0], to_floats(found[1]))


def exact_correction(form: StandardForm, alpha: Array) -> Correction | None:
    """For a float α from `nearly_feasible`. None means that no correction was found."""
    if not np.isfinite(alpha).all():
        return None
    nowhere, shrinkage = np.zeros(0, dtype=int), (COST_ERROR + 3 * form.per_row) * UNIT
    if not form.has_equalities:
        return Correction(nowhere, np.zeros(0), 0.0, shrinkage)
    if form.outputs:
        # Each row of B is eᵢ − eⱼ, so α is a flow between the offsets. Any surplus can be taken
        # off along one simple path, which has fewer edges than there are offsets.
        surplus = (
            np.abs(form.offset_sums(alpha)).sum() + (len(alpha) * UNIT) ** 2 * 16 * alpha.sum()
        )
        return Correction(nowhere, np.zeros(0), 0.51 * (form.n_offsets - 1) * surplus, shrinkage)
    columns, mass = form.offset_columns, max(float(np.abs(alpha).sum()), form.least_mass)
    if not form.g.any():
        missing = -np.array([exact_dot(alpha, entries) for entries in columns])
        found = _moves_within_box(form, alpha, columns, missing, mass)
        return found and Correction(*found, 0.0, shrinkage)
    # Shrinking would spoil Bᵀα = g, so an entry at a rounded bound goes to the exact one. Where the
    # feasible set is thin, as at the largest ν, so must entries that rounding kept from a bound.
    for tolerance in (0, 4 * _ROUNDING_MISS * mass):
        missing, snapped, drift = np.array(form.exact_g, dtype=object), alpha.copy(), 0.0
        is_loose = np.ones(len(alpha), dtype=bool)
        for bound, slope in zip(form.box, (form.loss.lower, form.loss.upper), strict=True):
            if math.isfinite(slope):
                distance, error = np.abs(alpha - bound), COST_ERROR * UNIT * np.abs(bound)
                is_there = is_loose & (distance <= tolerance + error)
                sums = [form.exact_costs.exact_dot(entries * is_there) for entries in columns]
                missing -= Fraction(slope) * np.array(sums)
                drift += 1.01 * float((distance + error)[is_there].sum())
                snapped[is_there], is_loose = bound[is_there], is_loose & ~is_there
        missing -= [exact_dot(alpha * is_loose, entries) for entries in columns]
        if found := _moves_within_box(form, snapped, columns, missing, mass):
            return Correction(*found, drift, 0.0)
    return None


def is_proven_infeasible(form: StandardForm) -> bool:
    """Whether some d has gᵀd above every (Bd)ᵀα in the box, as checked exactly (Farkas's lemma).

    A linear program for the least Σ|Bᵀα − g| suggests d, as its multipliers.
    """
    from scipy.optimize import linprog

    units, sizes = np.eye(form.n_offsets), form.offset_sizes
    bounds = [*np.column_stack(form.box) / form.least_mass, *[(0, None)] * 2 * len(units)]
    fit = linprog(
        np.repeat([0, 1], [form.n_constraints, 2 * len(units)]),
        A_eq=np.hstack([form.offset_columns / sizes[:, np.newaxis], units, -units]),
        b_eq=form.g / sizes / form.least_mass,
        bounds=bounds,
    )
    if not fit.success:
        return False
    # Where the box is open, Bd must vanish exactly, which short fractions make likely.
    d = np.array([Fraction(entry).limit_denominator(10**6) for entry in fit.eqlin.marginals])
    d /= to_exact(sizes)
    effects = (d @ to_exact(form.offset_columns)) * form.exact_costs.exact
    most: Real = 0
    for slope, part in ((form.loss.lower, effects < 0), (form.loss.upper, effects > 0)):
        if part.any():
            most += math.inf if math.isinf(slope) else Fraction(slope) * effects[part].sum()
    return bool(d @ np.array(form.exact_g, dtype=object) > most)
