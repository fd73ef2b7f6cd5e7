"""The tools' stopping rules, recomputed from the data in the tools' own arithmetic."""

from typing import NamedTuple

import numpy as np

from svmqp._numerics.compensated import Sums
from svmqp._numerics.types import Array
from svmqp.auditing.claims import Claim
from svmqp.auditing.models.model import Model, Rule
from svmqp.problems.solution import Solution

_AT_BOUND = 1 - 1e-6
_LEEWAY = 1.01  # For the digits that a file drops.
_ENTRIES_AT_ONCE = 1 << 22


class Measured(NamedTuple):
    """What a rule measures, and the worst margin in the same units, which depends on b too."""

    measure: float
    worst_margin: float


def _float32_scores(solution: Solution) -> Array:
    """LIBSVM caches kernel values in float32, and sums them in float64."""
    c, problem = solution._signed_alpha, solution.problem
    support, rows = np.flatnonzero(c), np.arange(problem.n_samples)
    pieces = np.array_split(rows, 1 + len(rows) * len(support) // _ENTRIES_AT_ONCE)
    with np.errstate(all="ignore"):
        blocks = (problem.gram.block(piece, support).astype(np.float32) for piece in pieces)
        return np.concatenate([block @ c[support] for block in blocks])


def _excess_in(solution: Solution, *, float32: bool) -> Array:
    """Each piece's excess over its margin, from α."""
    scores = solution._dual_normal.scores
    if float32:
        scores = Sums(_float32_scores(solution), 0 * scores.low, scores.error)
    return solution.problem._excess(scores, solution.b, solution.rho)[0]


def _by_margins(solution: Solution, rule: Rule, *, float32: bool) -> Measured:
    """An optimum has a b above the kinks of one set of pieces, and below those of another."""
    problem, alpha, signs = solution.problem, solution.alpha, solution.problem._signs
    kinks, costs = -signs * _excess_in(solution, float32=float32), problem._piece_costs
    can_rise, can_fall = (alpha < _AT_BOUND * costs), (alpha > 0)
    below, above = np.where(signs > 0, can_rise, can_fall), np.where(signs > 0, can_fall, can_rise)
    groups = [signs > 0, signs < 0] if rule is Rule.NU_PAIRS else [signs != 0]
    ends = np.array(
        [
            [kinks[below & g].max(initial=-np.inf), kinks[above & g].min(initial=np.inf)]
            for g in groups
        ]
    )
    ends /= problem.C if rule is Rule.NU_PAIRS else 1
    worst = float(max(0, ends[:, 0].max(), -ends[:, 1].min()))
    pair = float(max(0, (ends[:, 0] - ends[:, 1]).max()))
    return Measured(worst if rule is Rule.MARGINS else pair, worst)


def _by_gradient(solution: Solution) -> float:
    """‖∇‖ over that at w = 0, and over the smaller class's share."""
    problem = solution.problem

    def gradient_norm(w: Array, b: float, alpha: Array) -> float:
        c, scaling = alpha * problem.y, problem._bias_variance**0.5
        in_b = b / scaling - scaling * c.sum() if scaling else 0.0
        return float(np.hypot(np.linalg.norm(w - problem.X.T @ c), in_b))

    w, at_zero = solution._normal.values, problem.costs * problem._loss.slope(np.ones(1))
    share = min(np.mean(problem.y > 0), np.mean(problem.y < 0))
    first = gradient_norm(0 * w, 0, at_zero) * share
    return gradient_norm(w, solution.b, solution.alpha) / (first or 1e-300)


def measure_rule(claim: Claim, model: Model, *, as_the_tool: bool = True) -> Measured | None:
    """None where the rule cannot be recomputed."""
    solution, rule = claim.solution, model.rule
    if rule is Rule.GRADIENT:
        return Measured(_by_gradient(solution), np.inf)
    if rule is Rule.UNKNOWN or not solution.has_dual:
        return None
    return _by_margins(solution, rule, float32=as_the_tool and rule is not Rule.MARGINS)


def is_within(value: float, model: Model) -> bool:
    return value <= _LEEWAY * model.tolerance + 1e-12
