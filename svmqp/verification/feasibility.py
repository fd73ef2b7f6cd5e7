"""How far each row is from the constraints, on scales that do not depend on the data's units."""

from typing import NamedTuple

import numpy as np

from svmqp._numerics.compensated import total
from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.types import Array
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Intercept
from svmqp.problems.solution import Solution


class Violation(NamedTuple):
    """A violation for each row or piece, and a bound on its rounding error."""

    amounts: Array
    error: Array | float = 0.0

    def at_least(self) -> float:
        return float(np.nan_to_num(self.amounts - self.error, nan=0).max(initial=0))

    def at_most(self) -> float:
        return float(np.nan_to_num(self.amounts + self.error, nan=np.inf).max(initial=0))


_NONE = Violation(np.zeros(0))


def primal_violation(solution: Solution) -> Violation:
    """mᵢ ≥ 1 − ξᵢ and ξᵢ ≥ 0 (ξᵢ = 0 at a hard margin), in units of the margin."""
    problem, loss = solution.problem, solution.problem._loss
    if not problem.is_hard_margin and "xi" not in solution.given:
        return _NONE
    (excess, error), xi = solution._excess(), solution.xi
    if problem._shares_slack:
        excess, error = excess.min(axis=1), error.max(axis=1)
    if problem.is_hard_margin:
        amounts = np.maximum(-excess, np.abs(xi) if "xi" in solution.given else -excess)
    elif loss.is_smooth:
        amounts = np.abs(excess + xi) if loss.is_two_sided else -excess - xi
    else:
        amounts = np.maximum(-excess - xi, -xi)
    # A ρ near rounding level is no unit to convict by.
    counts, unit = problem._slack_costs() > 0, max(solution._unit, 1e-9 * problem._unit)
    return Violation(*(np.where(counts, to_floats(x), 0) / unit for x in (amounts, error)))


def _box_scales(solution: Solution, tops: Array) -> tuple[Array, Array]:
    """The scale of α near 0 and near Cᵢ. Where every α is far below Cᵢ, the largest α is used."""
    largest = np.abs(to_floats(solution.alpha)).max() or 1.0
    at_top = np.where((tops > 0) & (tops < np.inf), tops, largest)
    return np.minimum(at_top, largest), at_top


def box_violation(solution: Solution, mass: float = 0) -> Violation:
    """0 ≤ αᵢ ≤ Cᵢ and μᵢ ≥ 0, or the loss's own box. `mass` is a least scale for α."""
    problem, alpha = solution.problem, solution.alpha
    lowest, highest = problem._loss.box(problem.terms(solution.is_exact).costs)
    at_zero, at_top = _box_scales(solution, problem._loss.box(problem._piece_costs)[1])
    over = np.where(problem.weights > 0, 0, alpha) if problem.is_hard_margin else alpha - highest
    amounts = np.maximum(_ratio(lowest - alpha, np.maximum(at_zero, mass)), _ratio(over, at_top))
    if problem._shares_slack or "mu" in solution.given:
        costs = problem._slack_costs(solution.is_exact)
        assert solution.mu is not None
        over = np.maximum(solution._slack_alpha - costs, -solution.mu)
        by_slack = _ratio(over, _box_scales(solution, problem._slack_costs())[1])
        amounts = np.maximum(amounts.T, by_slack.T).T
    return Violation(amounts)


def balance_violation(solution: Solution, mass: float = 0) -> Violation:
    """|Σαᵢyᵢ|, or the largest such sum for a class, as a share of Σ|α|. It is for a free b."""
    mass = max(total(np.abs(solution.alpha)).middle, mass)
    if not mass > 0 or solution.problem.intercept is not Intercept.FREE:
        return Violation(np.zeros(1))
    imbalance = max(abs(total(c).middle) for c in np.atleast_2d(solution._signed_alpha.T))
    return Violation(np.array([to_float(imbalance / mass)]))


def nu_violation(solution: Solution) -> Violation:
    """|Σα − ν| as a share of ν."""
    if not isinstance(problem := solution.problem, NuClassification):
        return _NONE
    return Violation(np.array([abs(total(solution.alpha).middle / problem.nu - 1)]))


def slack_multiplier_violation(solution: Solution) -> Violation:
    """|Cᵢ − αᵢ − μᵢ| as a share of Cᵢ."""
    if "mu" not in solution.given:
        return _NONE
    problem = solution.problem
    left = problem._slack_costs(solution.is_exact) - solution._slack_alpha - solution.mu
    return Violation(_ratio(np.abs(left), _box_scales(solution, problem._slack_costs())[1]))


def _ratio(amounts: Array, scales: Array) -> Array:
    """amounts/scales, where a positive amount stays positive: exact answers get no tolerance."""
    amounts = to_floats(amounts)
    return np.where(amounts > 0, np.maximum(amounts / scales, 5e-324), 0)


def least_mass(solution: Solution, floor: float) -> float:
    """Where the optimal α is 0, its own size is no scale, and the gap's floor gives one."""
    problem = solution.problem
    return floor / problem._unit if floor and not isinstance(problem, NuClassification) else 0


def dual_violations(solution: Solution, floor: float) -> list[Violation]:
    mass = least_mass(solution, floor)
    return [
        box_violation(solution, mass),
        balance_violation(solution, mass),
        nu_violation(solution),
        slack_multiplier_violation(solution),
    ]
