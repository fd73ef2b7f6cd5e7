"""The Karush–Kuhn–Tucker conditions, each with its worst rows.

The duality gap splits exactly into them, with v = Σαᵢyᵢφ(xᵢ) and μᵢ = Cᵢ − αᵢ:

    P − D = ½‖w − v‖² + Σαᵢ(mᵢ − 1 + ξᵢ) + Σμᵢξᵢ − bΣαᵢyᵢ

So stationarity in w and complementary slackness are measured as shares of the objective. So is
what takes the place of a linear condition under a smooth loss or a penalised intercept.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, plain
from svmqp._numerics.compensated import total
from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.interval import TINY
from svmqp._numerics.types import Array
from svmqp.problems.classification import NuClassification
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.verification import feasibility

_ROWS_NAMED = 5


@dataclass(frozen=True)
class Condition:
    """One condition. `worst_rows` counts from 0, worst first, and `worst_values` goes with it."""

    name: str
    formula: str
    residual: float
    holds: bool
    worst_rows: tuple[int, ...]
    worst_values: tuple[float, ...]


class KKT(Printable, Mapping[str, Condition]):
    """The conditions by name."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self._conditions = {one.name: one for one in conditions}

    def __getitem__(self, name: str) -> Condition:
        return self._conditions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._conditions)

    def __len__(self) -> int:
        return len(self._conditions)

    @property
    def worst(self) -> Condition:
        return max(self.values(), key=lambda condition: condition.residual)

    @property
    def failed(self) -> list[Condition]:
        return [condition for condition in self.values() if not condition.holds]

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))

    def table(self) -> Table:
        rows = [
            [
                condition.name.replace("_", " "),
                condition.formula,
                f"{condition.residual:.1e}",
                "yes" if condition.holds else "NO",
                ", ".join(map(str, condition.worst_rows)),
            ]
            for condition in self.values()
        ]
        return Table(rows, ["KKT condition", "", "residual", "holds", "worst rows"])

    def sections(self) -> Sequence[str | Table]:
        return [self.table()]


def _by_row(values: Array, join: Any = np.sum) -> Array:
    return join(values, axis=1) if values.ndim == 2 else values


def _gap_terms(solution: Solution) -> tuple[Array, Array]:
    """α(excess + ξ) for each piece, and for each slack μξ or a smooth loss's mismatch."""
    problem, xi, mu, alpha = solution.problem, solution.xi, solution.mu, solution.alpha
    tightness = alpha * (solution._excess()[0].T + xi.T).T
    if problem._loss.is_smooth:
        return tightness, problem._loss.mismatch(alpha, xi, problem._piece_costs)
    return tightness, 0 * xi if mu is None else mu * xi


def gap_shares(solution: Solution) -> Array:
    """Each row's share of the gap."""
    return np.add(*map(_by_row, _gap_terms(solution)))


def condition(
    name: str, formula: str, tol: float, by_row: Array, residual: float | None = None
) -> Condition:
    by_row = np.nan_to_num(_by_row(by_row, np.max), nan=np.inf, posinf=np.inf)
    residual = by_row.max(initial=0) if residual is None else residual
    residual = np.inf if np.isnan(residual) else float(residual)
    rows = np.flatnonzero(by_row > 0)
    if len(rows) > _ROWS_NAMED:
        rows = np.sort(rows[np.argpartition(-by_row[rows], _ROWS_NAMED)[:_ROWS_NAMED]])
    rows = rows[np.argsort(-by_row[rows], kind="stable")]
    worst = tuple(rows.tolist()), tuple(by_row[rows].tolist())
    return Condition(name, formula, residual, residual <= tol, *worst)


def _formulas(problem: Problem) -> dict[str, str]:
    """The conditions in this problem's own terms."""
    loss, c, excess = problem._loss, "alpha y", "m - 1"
    if isinstance(problem, Regression):
        c, excess = "(alpha - alpha*)", "eps -+ (y - f)"
    elif isinstance(problem, Multiclass):
        c = "c"
    elif isinstance(problem, NuClassification):
        excess = "m - rho"
    margin = f"{excess} + xi {'=' if loss.is_two_sided else '>='} 0"
    formulas = {
        "stationarity_w": f"w = sum({c} phi(x))",
        "stationarity_b": {
            Intercept.FREE: f"sum({c}) = 0",
            Intercept.ABSENT: "(no intercept)",
            Intercept.PENALISED: f"b = s^2 sum({c})",
        }[problem.intercept],
        "stationarity_rho": "sum(alpha) = nu",
        "stationarity_xi": loss.slope_formula,
        "primal_feasibility": margin if loss.is_smooth else f"{margin}, xi >= 0",
        "dual_feasibility": loss.box_formula,
        "complementary_slackness": f"alpha ({excess} + xi) = 0"
        + ", mu xi = 0" * (not loss.is_smooth),
    }
    if problem._shares_slack:
        formulas["stationarity_xi"] = "sum(alpha) + mu = C"
        formulas["dual_feasibility"] = "alpha >= 0, mu >= 0"
    if problem.is_hard_margin:
        formulas["stationarity_xi"], formulas["primal_feasibility"] = "(no slack)", "m >= 1"
        formulas["dual_feasibility"] = "alpha >= 0"
        formulas["complementary_slackness"] = "alpha (m - 1) = 0"
    return formulas


def check_kkt(solution: Solution, objective: Any, floor: float, tol: float) -> KKT:
    """Measure every condition. `objective` is the scale of those that are shares of the gap."""
    problem, no_rows = solution.problem, np.zeros(0)
    scale, mass = (
        max(abs(to_float(objective)), floor, TINY),
        feasibility.least_mass(solution, floor),
    )
    distance = solution._normal.distance_squared(solution._dual_normal)
    mismatch = no_rows
    if not problem.is_linear:
        mismatch = np.abs(to_floats(solution.coefficients - solution._signed_alpha))
    (balance,) = feasibility.balance_violation(solution, mass).amounts
    if variance := problem._bias_variance:
        sums = np.array([total(c).middle for c in np.atleast_2d(solution._signed_alpha.T)])
        balance = np.square(solution.b - variance * sums).sum() / (2 * variance * scale)
    slackness, in_slack = (
        _by_row(to_floats(np.abs(term))) / scale for term in _gap_terms(solution)
    )
    in_xi: tuple[Array, float | None] = in_slack, in_slack.sum()
    if not problem._loss.is_smooth:
        slackness = slackness + in_slack
        in_xi = feasibility.slack_multiplier_violation(solution).amounts, None
    measures = {
        "stationarity_w": (mismatch, distance / 2 / scale),
        "stationarity_b": (no_rows, balance),
        "stationarity_rho": (no_rows, feasibility.nu_violation(solution).at_most()),
        "stationarity_xi": in_xi,
        "primal_feasibility": (feasibility.primal_violation(solution).amounts, None),
        "dual_feasibility": (feasibility.box_violation(solution, mass).amounts, None),
        "complementary_slackness": (slackness, slackness.sum()),
    }
    if not isinstance(problem, NuClassification):
        del measures["stationarity_rho"]
    formulas = _formulas(problem)
    return KKT([condition(name, formulas[name], tol, *found) for name, found in measures.items()])
