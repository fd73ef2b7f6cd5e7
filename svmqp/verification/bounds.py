"""Bounds on the optimum from any answer, however bad. `docs/certificates.md` has the argument.

Every feasible (w, β, ξ) gives an upper bound and every feasible α a lower one. An answer that is
not feasible is first repaired. All values are intervals that allow for rounding.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from svmqp._numerics.compensated import dot, product
from svmqp._numerics.inputs import to_float
from svmqp._numerics.interval import TINY, UNIT, Interval, round_down, round_up
from svmqp._numerics.types import Array, Real
from svmqp.problems.answer import Answer
from svmqp.problems.feasible import Correction, exact_correction, nearly_feasible

_BESIDE = 1e-13  # A move of α by less than this share of its size is a matter of rounding.
_UNBOUNDED, _UNKNOWN = Interval(math.inf, math.inf), Interval(-math.inf, math.inf)


class Value(NamedTuple):
    """The primal or the dual objective of an answer: as it was given, and once made feasible.

    `estimate` gives the best guess at the first. Errors are lopsided, so that is not its middle.
    """

    given: Interval
    repaired: Interval
    estimate: Callable[[], Real]


class PrimalBound(NamedTuple):
    """The repair multiplied (w, β) by `scale`."""

    value: Value
    scale: Real


def primal_bound(answer: Answer) -> PrimalBound:
    form, (residuals, error) = answer.form, answer.residuals_with_error
    if form.is_hard_margin:
        # (w, b)/m is feasible, where m > 0 is the least margin.
        half_norm = answer.normal.norm_squared().halved()
        least = round_down(1 - round_up((residuals + error)[form.counted].max()))
        if not least > 0:
            return PrimalBound(Value(half_norm, _UNBOUNDED, answer.primal_estimate), 1)
        scale = round_up(1 / least)
        if answer.has_primal:  # A w that is too long is judged as it stands.
            scale = max(scale, 1)
        factor = Interval.point(scale)
        return PrimalBound(
            Value(half_norm, half_norm * factor * factor, answer.primal_estimate), scale
        )

    least_xi, most_xi = answer.least_slack(residuals - error), answer.least_slack(residuals + error)
    xi = answer.given.get("xi")
    if xi is not None and not form.loss.is_two_sided:
        least_xi, most_xi = np.maximum(least_xi, xi), np.maximum(most_xi, xi)
    repaired = answer.primal_value(least_xi, most_xi)
    given = repaired if xi is None else answer.primal_value(xi, xi)
    return PrimalBound(Value(given, repaired, answer.primal_estimate), 1)


def _plus(estimate: Callable[[], Real], change: Real) -> Real:
    return estimate() + change


class DualBound:
    """The dual value of an answer's α, and of an exactly feasible point near it.

    Attributes:
        repaired: α made feasible but for rounding. It keeps its v, so that this can be sharpened.
        correction: the rest of the way, which floats cannot hold. None if it was not found.
    """

    def __init__(self, answer: Answer) -> None:
        self._answer, form = answer, answer.form
        alpha = answer.alpha if answer.is_feasible else nearly_feasible(form, answer.alpha)
        is_unchanged = np.array_equal(alpha, answer.alpha)
        self.repaired = answer if is_unchanged else Answer(form, alpha=alpha)
        self._is_feasible = answer.is_exact or answer.is_feasible
        self.correction = None if self._is_feasible else exact_correction(form, alpha)

    def value(self) -> Value:
        """An α that is feasible but for rounding is valued at the feasible point beside it."""
        value, likely_change = self.repaired.dual_value(), 0
        is_beside = self.repaired is self._answer
        if self.correction:
            change, likely_change = _change(self.repaired, self.correction)
            if np.abs(self.correction.moves).sum() > _BESIDE * np.abs(self.repaired.alpha).sum():
                is_beside = False  # The columns of B are nearly dependent.
            # D is concave and D(0) = 0, so shrinking α takes no more than that share off D.
            value = (value + change).widened(self.correction.shrinkage)
        elif not self._is_feasible:
            value = Interval(-math.inf, _value_as_given(self.repaired).high)
        if is_beside:
            return Value(value, value, partial(_plus, self._answer.dual_estimate, likely_change))
        return Value(_value_as_given(self._answer), value, self._answer.dual_estimate)


def _change(answer: Answer, correction: Correction) -> tuple[Interval, Real]:
    """What the correction δ does to the dual value, and its likeliest size.

    v was computed from rounded coefficients, and the exact ones for α + δ differ from those by
    some Δ. The value changes by rᵀδ − Δᵀ(Φv) − ½‖ΦᵀΔ‖², less the change in the penalty.
    """
    form, normal = answer.form, answer.dual_normal
    places, moves, drift, _ = correction
    change, blur = _coefficient_change(answer, places, moves)
    rows = np.flatnonzero((blur if blur.ndim == 1 else blur.sum(axis=1)) > 0)
    high, low, error = normal.scores_at(rows)
    change, blur = change[rows], blur[rows]
    known = dot(moves, form.r[places]) - dot(change, high)
    unknown = np.sum(blur * np.abs(high) + (np.abs(change) + blur) * (np.abs(low) + error))
    unknown += 4 * UNIT * np.abs(moves) @ np.abs(form.r[places])
    length = np.sum((np.abs(change) + blur).T @ form.points.lengths(rows))

    reach = np.abs(moves).sum() + drift
    penalty_slopes = form.loss.steepest_penalty(answer.alpha, reach, form.costs)
    unknown += np.abs(moves) @ penalty_slopes[places]
    if drift:  # Nothing but its size is known, so the steepest slope of all counts.
        scores = np.abs(normal.scores).sum(axis=0)
        slopes = form.combine_sizes(scores.reshape(len(scores), -1).max(axis=1))
        unknown += drift * (slopes + np.abs(form.r) + penalty_slopes).max()
        length += drift * form.combine_sizes(form.points.lengths()).max()
    if not math.isfinite(unknown + length):
        return _UNKNOWN, 0.0
    unknown = 1.01 * float(unknown) + TINY
    return known + Interval(-unknown - 0.51 * float(length) ** 2, unknown), known.middle


def _coefficient_change(answer: Answer, places: Array, moves: Array) -> tuple[Array, Array]:
    """Δ, and a bound on its error, which is 0 only where Δ is 0."""
    form, alpha = answer.form, answer.alpha
    change, blur = np.zeros((2, form.S.shape[1]))
    for place, move in zip(places, moves, strict=True):
        entries = slice(*form.S.indptr[place : place + 2])
        rows, terms = form.S.indices[entries], move * form.S.data[entries]
        change[rows] += terms
        blur[rows] += (len(places) + 8) * UNIT * np.abs(terms) + TINY
    if not form.has_exact_coefficients:
        _, lost, error = product(form.S, alpha, transposed=True)
        is_used = np.zeros(len(change), dtype=bool)
        is_used[form.S.indices[np.repeat(alpha != 0, np.diff(form.S.indptr))]] = True
        change, blur = change + lost, blur + is_used * (error + 2 * UNIT * np.abs(lost))
    shape = form.points.count, *form.outputs
    return change.reshape(shape), blur.reshape(shape)


def _value_as_given(answer: Answer) -> Interval:
    """With no correction, but with what rounding took from Sᵀα. Long points magnify that."""
    value = answer.dual_value()
    if answer.form.has_exact_coefficients:
        return value
    return value + _change(answer, Correction(np.zeros(0, dtype=int), np.zeros(0), 0.0, 0.0))[0]


def relative_gap(lower: Real, upper: Real, floor: float = 0) -> float:
    """(upper − lower) over the larger of their sizes and the floor. It is 1 at most."""
    if upper == math.inf or lower == -math.inf:
        return 1.0
    size = max(abs(upper), abs(lower), floor)
    return min(
        1.0, to_float((upper - lower) / (max(size, TINY) if isinstance(size, float) else size))
    )
