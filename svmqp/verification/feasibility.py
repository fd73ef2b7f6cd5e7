"""How far an answer is from the constraints, on scales that do not depend on the data's units.

`floor` is not 0 only where the optimum is proven to be 0. The answer's own sizes are then no scale.
"""

import math
from typing import NamedTuple

import numpy as np

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.types import Array
from svmqp.problems.answer import Answer
from svmqp.problems.feasible import equality_misses


class Violation(NamedTuple):
    """A violation for each constraint, slack or offset, and a bound on its rounding error."""

    amounts: Array
    error: Array | float = 0.0

    def at_least(self) -> float:
        return float(np.fmax.reduce(self.amounts - self.error, initial=0))

    def at_most(self) -> float:
        most = float(np.max(self.amounts + self.error, initial=0))
        return math.inf if math.isnan(most) else most


_NONE = Violation(np.zeros(0))


def residual_unit(answer: Answer, floor: float) -> float:
    return answer.form.unit if floor else answer.unit


def primal_violation(answer: Answer, floor: float) -> Violation:
    """How far each slack is from covering its residual, and for a hinge from ξ ≥ 0."""
    form, has_xi = answer.form, "xi" in answer.given
    if not (form.is_hard_margin or has_xi):
        return _NONE
    residuals, error = (form.per_slack(part, np.max) for part in answer.residuals_with_error)
    xi = answer.xi
    if form.is_hard_margin:
        amounts = np.maximum(residuals, np.abs(xi)) if has_xi else residuals
    elif form.loss.is_hinge:
        amounts = np.maximum(residuals - xi, -xi)
    else:
        amounts = np.abs(residuals - xi) if form.loss.is_two_sided else residuals - xi
    # A margin near rounding level is too small a unit to call an answer infeasible by.
    counts, unit = form.slack_costs() > 0, max(residual_unit(answer, floor), 1e-9 * form.unit)
    return Violation(*(np.where(counts, to_floats(x), 0) / unit for x in (amounts, error)))


def _ratio(amounts: Array, scales: Array) -> Array:
    """amounts/scales, where a positive amount stays positive: exact answers get no tolerance."""
    amounts = to_floats(amounts)
    return np.where(amounts > 0, np.maximum(amounts / scales, 5e-324), 0)


def _largest_alpha(answer: Answer) -> float:
    return float(np.abs(to_floats(answer.alpha)).max()) or 1.0


def _bound_scales(answer: Answer, bounds: Array) -> Array:
    """The size of each bound on α, or the largest α where the bound is 0 or infinite."""
    sizes = np.abs(bounds)
    return np.where((sizes > 0) & (sizes < np.inf), sizes, _largest_alpha(answer))


def _least_mass(answer: Answer, floor: float) -> float:
    """A scale for α where the optimal α is 0."""
    return 0 if answer.form.least_mass else floor / answer.form.unit


def box_violation(answer: Answer, floor: float = 0) -> Violation:
    """How far each α lies outside its bounds, and μ below 0."""
    form, alpha = answer.form, answer.alpha
    lowest, highest = form.loss.box(form.exact_costs.exact) if answer.is_exact else form.box
    # A bound of 0 has no size. The other one stands in, or the largest α if that is less.
    at_zero = np.minimum(_bound_scales(answer, form.box[1] - form.box[0]), _largest_alpha(answer))
    at_zero = np.maximum(at_zero, _least_mass(answer, floor))
    over = np.where(form.costs > 0, 0, alpha) if form.is_hard_margin else alpha - highest
    amounts = np.zeros(len(alpha))
    for beyond, bounds in zip((lowest - alpha, over), form.box, strict=True):
        scales = np.where(bounds == 0, at_zero, _bound_scales(answer, bounds))
        amounts = np.maximum(amounts, _ratio(beyond, scales))
    if answer.form.shares_slack or "mu" in answer.given:
        assert answer.mu is not None
        by_slack = _ratio(-np.minimum(answer.unused_costs, answer.mu), _slack_scales(answer))
        amounts = np.maximum(amounts, form.per_constraint(by_slack))
    return Violation(amounts)


def _slack_scales(answer: Answer) -> Array:
    return _bound_scales(answer, answer.form.per_slack(answer.form.box[1], np.max))


def equality_violation(answer: Answer, floor: float) -> Violation:
    """|Bᵀα − g| for each offset, as a share of Σ|α| times the column's largest entry."""
    return Violation(equality_misses(answer.form, answer.alpha, _least_mass(answer, floor)))


def slack_multiplier_violation(answer: Answer) -> Violation:
    """|C − α − μ| as a share of C."""
    if "mu" not in answer.given:
        return _NONE
    return Violation(_ratio(np.abs(answer.unused_costs - answer.mu), _slack_scales(answer)))


def dual_violations(answer: Answer, floor: float) -> list[Violation]:
    return [
        box_violation(answer, floor),
        equality_violation(answer, floor),
        slack_multiplier_violation(answer),
    ]
