"""The Karush–Kuhn–Tucker conditions, each with its worst rows.

The duality gap splits exactly into them, with v = Σαᵢyᵢφ(xᵢ) and μᵢ = Cᵢ − αᵢ:

    P − D = ½‖w − v‖² + Σαᵢ(mᵢ − 1 + ξᵢ) + Σμᵢξᵢ − bΣαᵢyᵢ

So stationarity in w and complementary slackness are measured as shares of the objective.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.arithmetic.inputs import to_float, to_floats
from svmqp.arithmetic.interval import TINY
from svmqp.arithmetic.types import Array
from svmqp.problems.solution import Solution
from svmqp.tables import Printable, Table, plain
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
        self._conditions = {condition.name: condition for condition in conditions}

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

    def _sections(self) -> Sequence[str | Table]:
        return [self.table()]


def slackness_terms(solution: Solution) -> tuple[Array, Array]:
    """αᵢ(mᵢ − 1 + ξᵢ) and μᵢξᵢ. Their sum is row i's share of the gap."""
    excess, _ = solution._normal.excess(solution.b)
    xi, mu = solution.xi, solution.mu
    return solution.alpha * (excess + xi), 0 * xi if mu is None else mu * xi


def _condition(
    name: str, formula: str, tol: float, by_row: Array, residual: float | None = None
) -> Condition:
    by_row = np.nan_to_num(by_row, nan=np.inf, posinf=np.inf)
    residual = by_row.max(initial=0) if residual is None else residual
    residual = np.inf if np.isnan(residual) else float(residual)
    rows = np.flatnonzero(by_row > 0)
    if len(rows) > _ROWS_NAMED:
        rows = np.sort(rows[np.argpartition(-by_row[rows], _ROWS_NAMED)[:_ROWS_NAMED]])
    rows = rows[np.argsort(-by_row[rows], kind="stable")]
    worst = tuple(rows.tolist()), tuple(by_row[rows].tolist())
    return Condition(name, formula, residual, residual <= tol, *worst)


def check_kkt(solution: Solution, objective: Any, tol: float) -> KKT:
    """Measure every condition. `objective` is the scale of those that are shares of the gap."""
    problem, no_rows = solution.problem, np.zeros(0)
    scale = max(to_float(objective), TINY)
    distance = solution._normal.distance_squared(solution._dual_normal)
    mismatch = no_rows
    if not problem.is_linear:
        mismatch = np.abs(to_floats(solution.coefficients - solution._signed_alpha))
    slackness = to_floats(sum(map(np.abs, slackness_terms(solution)), np.zeros(1, int))) / scale
    (balance,) = feasibility.balance_violation(solution).amounts
    is_hard = problem.is_hard_margin
    return KKT(
        [
            _condition(
                "stationarity_w", "w = sum(alpha y phi(x))", tol, mismatch, distance / 2 / scale
            ),
            _condition("stationarity_b", "sum(alpha y) = 0", tol, no_rows, balance),
            _condition(
                "stationarity_xi",
                "(no slack)" if is_hard else "alpha + mu = C",
                tol,
                feasibility.slack_multiplier_violation(solution).amounts,
            ),
            _condition(
                "primal_feasibility",
                "m >= 1" if is_hard else "m >= 1 - xi, xi >= 0",
                tol,
                feasibility.primal_violation(solution).amounts,
            ),
            _condition(
                "dual_feasibility",
                "alpha >= 0" if is_hard else "0 <= alpha <= C, mu >= 0",
                tol,
                feasibility.box_violation(solution).amounts,
            ),
            _condition(
                "complementary_slackness",
                "alpha (m - 1) = 0" if is_hard else "alpha (m - 1 + xi) = 0, mu xi = 0",
                tol,
                slackness,
                slackness.sum(),
            ),
        ]
    )
