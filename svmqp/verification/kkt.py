"""The Karush–Kuhn–Tucker conditions, each with its worst rows.

The duality gap splits exactly into them. For two classes, with v = Σαᵢyᵢφ(xᵢ) and μᵢ = Cᵢ − αᵢ:

    P − D = ½‖w − v‖² + Σαᵢ(mᵢ − 1 + ξᵢ) + Σμᵢξᵢ − bΣαᵢyᵢ

For any standard form, with v = ΦᵀSᵀα and the residuals e = r − SΦw − Bβ, that reads

    P − D = ½‖w − v‖² + αᵀ(ξ − e) + Σ(c·loss(ξ) + penalty(α) − αξ) + βᵀ(g − Bᵀα)

So stationarity in w and complementary slackness are measured as shares of the objective. So is
what takes the place of a linear condition under a smooth loss or a penalised intercept.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, plain
from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.interval import TINY
from svmqp._numerics.types import Array
from svmqp.problems.answer import Answer
from svmqp.problems.losses import Loss
from svmqp.problems.problem import Problem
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


def _gap_terms(answer: Answer) -> tuple[Array, Array]:
    """For each constraint α(ξ − residual), and for each slack the loss's share, such as μξ."""
    form, xi, mu = answer.form, answer.xi, answer.mu
    of_constraints = answer.alpha * (form.per_constraint(xi) - answer.residuals)
    if form.loss.is_hinge:
        return of_constraints, 0 * xi if mu is None else mu * xi
    return of_constraints, form.loss.gap_shares(answer.alpha, xi, form.costs)


def gap_shares(answer: Answer) -> Array:
    """Each row's share of the gap."""
    return np.add(*(answer.form.by_row(term, np.sum) for term in _gap_terms(answer)))


def condition(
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


def _loss_formulas(loss: Loss) -> tuple[str, str, str]:
    """Stationarity in ξ, the bounds on α, and complementary slackness in ξ."""
    if not loss.is_quadratic:
        return "alpha = C / (1 + exp(1 - xi))", "0 <= alpha <= C", ""
    lowest, highest = (
        {0.0: "0", 1.0: "C"}.get(end, f"{end:g} C") for end in (loss.lower, loss.upper)
    )
    box = f"{lowest} <= alpha <= {highest}"
    if loss.upper == math.inf:
        box = "(alpha has no sign)" if loss.lower == -math.inf else f"alpha >= {lowest}"
    elif loss.lower == -math.inf:
        box = f"alpha <= {highest}"
    if loss.is_hinge:
        return f"alpha + mu = {highest}", f"{box}, mu >= 0", ", mu xi = 0"
    if not loss.is_smooth:
        return "(the loss has a corner)", box, ", C loss(xi) = alpha xi"
    is_square = loss.upper == math.inf and loss.lower in (0, -math.inf)
    return f"alpha = {1 / loss.smoothing:g} C xi" if is_square else "alpha = C loss'(xi)", box, ""


def _formulas(problem: Problem) -> dict[str, str]:
    """The conditions in this problem's own words."""
    form, wording = problem.form, problem.wording
    in_xi, box, slackness = _loss_formulas(form.loss)
    tightness = f"{wording.surplus} + xi"
    margin = f"{tightness} = 0" if form.loss.is_two_sided else f"{tightness} >= 0"
    if form.loss.is_hinge:
        margin += ", xi >= 0"
    if form.shares_slack:
        in_xi, box = "sum(alpha) + mu = C", "alpha >= 0, mu >= 0"
    if form.is_hard_margin:
        in_xi, box, slackness = "(no slack)", "alpha >= 0", ""
        tightness, margin = wording.surplus, f"{wording.surplus} >= 0"
    formulas = {"stationarity_w": f"w = sum({wording.coefficient} phi(x))"}
    for name in problem.offset_shapes:
        equality = wording.equalities.get(name, f"sum({wording.coefficient}) = 0")
        if form.offset_variance:
            equality = f"b = s^2 sum({wording.coefficient})"
        formulas[f"stationarity_{name}"] = equality if form.n_offsets else "(no intercept)"
    return formulas | {
        "stationarity_xi": in_xi,
        "primal_feasibility": margin,
        "dual_feasibility": box,
        "complementary_slackness": f"alpha ({tightness}) = 0{slackness}",
    }


def check_kkt(problem: Problem, answer: Answer, objective: Any, floor: float, tol: float) -> KKT:
    """Measure every condition. `objective` is the scale of those that are shares of the gap."""
    form, scale = answer.form, max(abs(to_float(objective)), floor, TINY)
    # Each condition gets its residual in every row, and its whole residual if that is not the most.
    measures: dict[str, tuple[Array, float | None]] = {}

    mismatch = no_rows = np.zeros(0)
    if not form.points.is_linear:
        mismatch = np.abs(to_floats(answer.coefficients - answer.dual_coefficients))
        mismatch = mismatch.reshape(form.points.count, -1).max(axis=1)
    measures["stationarity_w"] = (
        mismatch,
        answer.normal.distance_squared(answer.dual_normal) / 2 / scale,
    )

    misses = feasibility.equality_violation(answer, floor).amounts
    if variance := form.offset_variance:
        apart = answer.offsets - variance * form.offset_sums(answer.alpha)
        misses = apart**2 / (2 * variance * scale)
    for name, part in problem.named_offsets(misses).items():
        measures[f"stationarity_{name}"] = (
            no_rows,
            np.sum(part) if variance else np.max(part, initial=0),
        )

    slackness, of_loss = (
        form.by_row(to_floats(np.abs(term)), np.sum) / scale for term in _gap_terms(answer)
    )
    violations = {
        "stationarity_xi": feasibility.slack_multiplier_violation(answer),
        "primal_feasibility": feasibility.primal_violation(answer, floor),
        "dual_feasibility": feasibility.box_violation(answer, floor),
    }
    measures |= {name: (form.by_row(v.amounts, np.max), None) for name, v in violations.items()}
    if form.loss.is_smooth:
        measures["stationarity_xi"] = of_loss, of_loss.sum()
    else:
        slackness = slackness + of_loss
    measures["complementary_slackness"] = slackness, slackness.sum()
    formulas = _formulas(problem)
    return KKT([condition(name, formulas[name], tol, *found) for name, found in measures.items()])
