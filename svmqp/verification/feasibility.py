"""How far each row is from the constraints, on scales that do not depend on the data's units."""

from typing import NamedTuple

import numpy as np

from svmqp.arithmetic.compensated import total
from svmqp.arithmetic.inputs import to_float, to_floats
from svmqp.arithmetic.types import Array
from svmqp.problems.solution import Solution


class Violation(NamedTuple):
    """A violation for each row, and a bound on its rounding error."""

    amounts: Array
    error: Array | float = 0.0

    def at_least(self) -> float:
        return float(np.nan_to_num(self.amounts - self.error, nan=0).max(initial=0))

    def at_most(self) -> float:
        return float(np.nan_to_num(self.amounts + self.error, nan=np.inf).max(initial=0))


def primal_violation(solution: Solution) -> Violation:
    """mᵢ ≥ 1 − ξᵢ and ξᵢ ≥ 0 (ξᵢ = 0 at a hard margin), in units of the margin."""
    problem = solution.problem
    if not problem.is_hard_margin and "xi" not in solution.given:
        return Violation(np.zeros(problem.n_samples))
    excess, error = solution._normal.excess(solution.b)
    xi = solution.xi
    if problem.is_hard_margin:
        amounts = np.maximum(-excess, np.abs(xi) if "xi" in solution.given else -excess)
    else:
        amounts = np.maximum(-excess - xi, -xi)
    counts = problem.weights > 0
    return Violation(np.where(counts, to_floats(amounts), 0), np.where(counts, to_floats(error), 0))


def _box_scales(solution: Solution) -> tuple[Array, Array]:
    """The scale of α near 0 and near Cᵢ. Where every α is far below Cᵢ, the largest α is used."""
    costs, alpha = solution.problem.costs, np.abs(to_floats(solution.alpha))
    largest = alpha.max() or 1.0
    at_top = np.where((costs > 0) & (costs < np.inf), costs, largest)
    return np.minimum(at_top, largest), at_top


def box_violation(solution: Solution) -> Violation:
    """0 ≤ αᵢ ≤ Cᵢ and μᵢ ≥ 0."""
    problem, alpha = solution.problem, solution.alpha
    at_zero, at_top = _box_scales(solution)
    if problem.is_hard_margin:
        over = np.where(problem.weights > 0, 0, alpha)
    else:
        over = alpha - problem.terms(solution.is_exact).costs
        if "mu" in solution.given:
            over = np.maximum(over, -solution._parts["mu"])
    return Violation(np.maximum(_ratio(-alpha, at_zero), _ratio(over, at_top)))


def balance_violation(solution: Solution) -> Violation:
    """|Σαᵢyᵢ| as a share of Σ|αᵢ|."""
    imbalance, mass = total(solution._signed_alpha), total(np.abs(solution.alpha)).middle
    if not mass > 0:
        return Violation(np.zeros(1))
    return Violation(np.array([to_float(abs(imbalance.middle) / mass)]))


def slack_multiplier_violation(solution: Solution) -> Violation:
    """|Cᵢ − αᵢ − μᵢ| as a share of Cᵢ."""
    if "mu" not in solution.given:
        return Violation(np.zeros(solution.problem.n_samples))
    costs = solution.problem.terms(solution.is_exact).costs
    return Violation(_ratio(np.abs(costs - solution.alpha - solution.mu), _box_scales(solution)[1]))


def _ratio(amounts: Array, scales: Array) -> Array:
    """amounts/scales, where a positive amount stays positive: exact answers get no tolerance."""
    amounts = to_floats(amounts)
    return np.where(amounts > 0, np.maximum(amounts / scales, 5e-324), 0)


def dual_violations(solution: Solution) -> list[Violation]:
    checks = (box_violation, balance_violation, slack_multiplier_violation)
    return [check(solution) for check in checks]
