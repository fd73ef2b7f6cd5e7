"""`compare` for a custom model: beside the standard SVM, and beside its own dual."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import column_sizes, to_float, to_floats
from svmqp.custom.model import Custom
from svmqp.custom.snapshot import Snapshot
from svmqp.custom.solve import solve_snapshot
from svmqp.custom.verify import verify_custom
from svmqp.errors import NotSeparableError
from svmqp.problems.problem import Problem
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.routes import witness_tolerance
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate
from svmqp.verification.comparison import Agreement


@dataclass(frozen=True, eq=False, kw_only=True)
class CustomRow:
    """One model and solver. The figures after `seconds` are None where it gives no classifier.

    Attributes:
        model: "standard", "custom" or "custom dual".
        objective: None if the answer is not feasible, or its solve gave no bounds.
        standard_objective: the unchanged problem's objective at this (w, b).
        zero_weights: how many entries of w are 0, for the linear kernel.
        training_score: the accuracy, or for regression the root mean squared error.
        distance_w: ‖w − the standard w‖.
        changed: how many training rows get another label than the standard SVM gives.
    """

    model: str
    solver: str
    verdict: Verdict
    objective: float | None
    gap: float
    seconds: float
    standard_objective: float | None = None
    norm_w: float | None = None
    zero_weights: int | None = None
    training_score: float | None = None
    distance_w: float | None = None
    changed: int | None = None
    certificate: Any = field(default=None, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class CustomComparison(Printable):
    """`verdict` says whether the custom model's rows agree. It is true only if they do.

    `coincides` says whether its (w, b) is also optimal for the standard problem: None if unknown.
    """

    problem: Problem | None
    rows: tuple[CustomRow, ...]
    verdict: Agreement
    coincides: bool | None
    summary: str

    def __bool__(self) -> bool:
        return self.agree

    @property
    def agree(self) -> bool:
        return self.verdict is Agreement.AGREE

    def to_dict(self) -> dict[str, Any]:
        names = ("rows", "agree", "verdict", "coincides", "summary")
        return {name: plain(getattr(self, name)) for name in names}

    def sections(self) -> Sequence[str | Table]:
        score = "RMSE" if isinstance(self.problem, Regression) else "accuracy"
        headings = ["model", "solver", "verdict", "objective", "gap", "standard obj."]
        cells = [
            [
                *(row.model, row.solver, row.verdict.replace("_", " ")),
                *(number(row.objective), f"{row.gap:.0e}", number(row.standard_objective, 6)),
                *(number(one, 4) for one in (row.norm_w, row.zero_weights, row.training_score)),
                *(number(row.distance_w, 2), number(row.changed)),
            ]
            for row in self.rows
        ]
        table = Table(cells, [*headings, "|w|", "zeros", score, "dist w", "changed"])
        return [table, self.summary]


def _figures(classifier: Solution, standard: Solution | None) -> dict[str, Any]:
    problem, is_regression = classifier.problem, isinstance(classifier.problem, Regression)

    def predictions(solution: Solution) -> Any:
        values = to_floats(solution._normal.decision_values(solution.b))
        return problem._decide(values)[problem.counted]

    found, weights = predictions(classifier), problem.weights[problem.counted]
    if is_regression:
        score = np.average((found - problem.y[problem.counted]) ** 2, weights=weights) ** 0.5
    else:
        score = np.average(to_floats(classifier.margins)[problem.counted] > 0, weights=weights)
    figures: dict[str, Any] = {
        "standard_objective": to_float(classifier.objective),
        "norm_w": math.sqrt(max(0, to_float(classifier._normal.norm_squared().middle))),
        "training_score": float(score),
    }
    if classifier.w is not None:  # A weight is 0 if it moves no score noticeably.
        effects = np.abs(to_floats(classifier.w)) * column_sizes(problem.X)
        figures["zero_weights"] = int((effects <= 1e-9 * problem._unit).sum())
    if standard is not None:
        figures["distance_w"] = math.sqrt(classifier._normal.distance_squared(standard._normal))
        figures["changed"] = None if is_regression else int((found != predictions(standard)).sum())
    return figures


def _row(name: str, certificate: Any, figures: dict[str, Any], has_value: bool = True) -> CustomRow:
    solution = certificate.solution
    return CustomRow(
        model=name,
        solver=solution.info.solver,
        verdict=certificate.verdict,
        objective=to_float(solution.objective) if has_value else None,
        gap=certificate.gap,
        seconds=solution.info.seconds,
        certificate=certificate,
        **figures,
    )


def _conclude(rows: list[CustomRow], tol: float) -> tuple[Agreement, str]:
    values = [row.certificate.primal for row in rows if row.verdict is Verdict.OPTIMAL]
    if not values:
        why = rows[0].certificate.solution.info.advice or rows[0].certificate.reason
        summary = f"UNDECIDED. No answer to the custom model reached a certificate. {why}"
        return Agreement.UNDECIDED, summary
    wrong = [f"{row.model} by {row.solver}" for row in rows if row.verdict is Verdict.NOT_OPTIMAL]
    if wrong:
        return Agreement.DISAGREE, f"DISAGREE. Not optimal: {', '.join(wrong)}."
    unit = rows[0].certificate.solution._snapshot.conic.objective_unit
    if np.ptp(values) > 2 * tol * max(*np.abs(values), 1e-3 * unit):
        return Agreement.DISAGREE, "DISAGREE. The custom model's certified values differ."
    return Agreement.AGREE, f"AGREE. The custom model's optimum is {number(values[0])}."


def compare(
    model: Custom,
    solvers: list[str],
    tol: float,
    *,
    refine: bool,
    new_clock: Callable[[], Clock],
    solve_builtin: Callable[[Problem, float, Clock], Solution],
    verify_builtin: Callable[..., Certificate],
) -> CustomComparison:
    snapshot, tight = model._snapshot(), witness_tolerance(tol)
    problem, rows, standard = snapshot.base.problem if snapshot.base else None, [], None
    remark, coincides = "It did not start from a built-in primal, so it stands alone.", None

    def custom_row(name: str, which: Snapshot, solver: str) -> CustomRow:
        with new_clock() as clock:
            solution = solve_snapshot(which, solver, tight, clock, refine=refine)
            certificate = verify_custom(solution, tol, tight, clock)
        is_feasible = certificate.kkt["primal_feasibility"].holds
        has_value = bool(is_feasible and solution.info and solution.info.gap < math.inf)
        is_shown = has_value and which.base and solution._function.is_faithful
        figures = _figures(solution.classifier, standard) if is_shown else {}
        return _row(name, certificate, figures, has_value)

    if problem is not None:
        try:
            with new_clock() as clock:
                standard = solve_builtin(problem, tight, clock)
                certificate = verify_builtin(
                    standard, tol=tol, time_limit=max(clock.remaining, 1e-3)
                )
            rows.append(_row("standard", certificate, _figures(standard, standard)))
        except NotSeparableError:
            remark, coincides = "The standard problem has no solution.", False
    own = [custom_row("custom", snapshot, solver) for solver in solvers]
    if not snapshot.curved_by and snapshot.rows:
        own.append(custom_row("custom dual", model.dual()._snapshot(), "auto"))
    verdict, summary = _conclude(own, tol)
    if standard is not None:
        remark = "How it stands to the standard SVM is not known."
        for row in [row for row in own if row.certificate and row.norm_w is not None][:1]:
            judged = verify_builtin(row.certificate.solution.classifier, tol=tol).verdict
            coincides, remark = {
                Verdict.OPTIMAL: (True, "Its (w, b) is optimal for the standard SVM too."),
                Verdict.NOT_OPTIMAL: (False, "Its (w, b) differs from the standard SVM's."),
            }.get(judged, (None, remark))
    return CustomComparison(problem, (*rows, *own), verdict, coincides, f"{summary} {remark}")
