"""`compare` for a custom model: beside the standard SVM, and beside its own dual."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._display.tables import Table, number
from svmqp._numerics.inputs import column_sizes, to_float, to_floats
from svmqp.custom.classifier import Classifier
from svmqp.custom.model import Custom, compiled
from svmqp.custom.verify import solve_and_certify
from svmqp.errors import NotSeparableError
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.limits import witness_tolerance
from svmqp.verification.assessment import Verdict
from svmqp.verification.comparison import Agreement, Comparison, Row
from svmqp.verification.report import BaseCertificate

_COINCIDES = {Verdict.OPTIMAL: True, Verdict.NOT_OPTIMAL: False, Verdict.UNDECIDED: None}
_REMARKS = {
    True: "Its (w, b) is optimal for the standard SVM too.",
    False: "Its (w, b) differs from the standard SVM's.",
    None: "How it stands to the standard SVM is not known.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class CustomRow(Row):
    """One model and solver. `objective` is None if the answer is infeasible or has no bounds.

    The figures about w and the predictions are None where it gives no classifier.

    Attributes:
        model: "standard", "custom" or "custom dual".
        standard_objective: the unchanged problem's objective at this (w, b).
        zero_weights: how many entries of w are 0, for the linear kernel.
        training_score: the accuracy, or for regression the root mean squared error.
        distance_w: ‖w − the standard w‖.
        changed: how many training rows get another label than the standard SVM gives.
    """

    model: str
    standard_objective: float | None = None
    norm_w: float | None = None
    zero_weights: int | None = None
    training_score: float | None = None
    changed: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class CustomComparison(Comparison):
    """`verdict` says whether the custom model's own rows agree.

    `coincides` says whether its (w, b) is also optimal for the standard problem: None if unknown.
    """

    problem: Any  # None, unless the model started from a built-in primal.
    rows: tuple[CustomRow, ...]
    coincides: bool | None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"coincides": self.coincides}

    def sections(self) -> Sequence[str | Table]:
        score = "RMSE" if isinstance(self.problem, Regression) else "accuracy"
        headings = ["model", "solver", "verdict", "objective", "gap", "standard obj."]
        cells = [
            [
                *(row.model, row.solver, str(row.verdict).replace("_", " ")),
                *(number(row.objective), f"{row.gap:.0e}", number(row.standard_objective, 6)),
                *(number(one, 4) for one in (row.norm_w, row.zero_weights, row.training_score)),
                *(number(row.distance_w, 2), number(row.changed)),
            ]
            for row in self.rows
        ]
        table = Table(cells, [*headings, "|w|", "zeros", score, "dist w", "changed"])
        return [table, self.summary]


def _figures(classifier: Solution, standard: Solution | None) -> dict[str, Any]:
    problem = classifier.problem

    def predictions(solution: Solution) -> Any:
        values = to_floats(solution.training_values)
        return problem.decide(values)[problem.counted]

    figures: dict[str, Any] = {
        "standard_objective": to_float(classifier.objective),
        "norm_w": math.sqrt(max(0, to_float(classifier.answer.normal.norm_squared().middle))),
    }
    if classifier.w is not None:  # A weight is 0 if it moves no score noticeably.
        effects = np.abs(to_floats(classifier.w)) * column_sizes(problem.X)
        figures["zero_weights"] = int((effects <= 1e-9 * problem.form.unit).sum())
    if standard is not None:
        figures["distance_w"] = math.sqrt(
            classifier.answer.normal.distance_squared(standard.answer.normal)
        )
    if problem.takes("groups") or problem.takes("S"):
        return figures  # Its constraints are not rows, so there are no predictions to count.
    predicted, weights = predictions(classifier), problem.weights[problem.counted]
    if isinstance(problem, Regression):
        squares = (predicted - problem.y[problem.counted]) ** 2
        return figures | {"training_score": math.sqrt(np.average(squares, weights=weights))}
    if standard is not None:
        figures["changed"] = int((predicted != predictions(standard)).sum())
    is_right = to_floats(classifier.margins)[problem.counted] > 0
    return figures | {"training_score": float(np.average(is_right, weights=weights))}


def _row(name: str, certificate: Any, **figures: Any) -> CustomRow:
    info = certificate.solution.info
    return CustomRow(
        model=name,
        formulation=name,
        solver=info.solver,
        status=Status.OPTIMAL if certificate else certificate.solution.status,
        seconds=info.seconds,
        verdict=certificate.verdict,
        gap_before_finish=info.gap_before_finish,
        gap=certificate.gap,
        worst_kkt=certificate.kkt.worst.residual,
        rescued=bool(certificate) and info.gap_before_finish > certificate.tol,
        note="" if certificate else info.advice or certificate.reason,
        certificate=certificate,
        **figures,
    )


def _conclude(rows: list[CustomRow], tol: float, unit: float) -> tuple[Agreement, str]:
    """`unit` is the objective's, which sets the scale near an optimum of 0."""
    values = [row.certificate.primal for row in rows if row.certificate]
    if not values:
        summary = f"UNDECIDED. No answer to the custom model reached a certificate. {rows[0].note}"
        return Agreement.UNDECIDED, summary
    if wrong := [row.label for row in rows if row.verdict is Verdict.NOT_OPTIMAL]:
        return Agreement.DISAGREE, f"DISAGREE. Not optimal: {', '.join(wrong)}."
    if np.ptp(values) > 2 * tol * max(*np.abs(values), 1e-3 * unit):
        return Agreement.DISAGREE, "DISAGREE. The custom model's certified values differ."
    return Agreement.AGREE, f"AGREE. The custom model's optimum is {number(values[0])}."


def compare(
    custom: Custom,
    solvers: list[str],
    tol: float,
    *,
    refine: bool,
    new_clock: Callable[[], Clock],
    solve_builtin: Callable[[Problem, float, Clock], Solution],
    verify_builtin: Callable[..., BaseCertificate],
) -> CustomComparison:
    model, rows, standard = compiled(custom), [], None
    coincides, remark = None, "It did not start from a built-in primal, so it stands alone."
    if model.problem is not None:
        try:
            with new_clock() as clock:
                standard = solve_builtin(model.problem, witness_tolerance(tol), clock)
                checked = verify_builtin(standard, tol=tol, time_limit=max(clock.remaining, 1e-3))
            objective = to_float(standard.objective)
            rows = [_row("standard", checked, objective=objective, **_figures(standard, standard))]
        except NotSeparableError:
            coincides, remark = False, "The standard problem has no solution."

    runs, own, classifiers = [("custom", model, solver) for solver in solvers], [], []
    if not model.curved and model.rows:
        runs.append(("custom dual", compiled(custom.dual()), "auto"))
    for name, which, solver in runs:
        with new_clock() as clock:
            certificate = solve_and_certify(which, tol, clock, solver, refine=refine)
        solution, figures = certificate.solution, {}
        has_bounds = solution.info and solution.info.gap < math.inf
        if has_bounds and certificate.kkt["primal_feasibility"].holds:
            figures = {"objective": solution.objective}
            classifier = Classifier(which, solution.values) if which.has_classifier else None
            if classifier and classifier.is_accurate:
                classifiers.append(classifier.solution)
                figures |= _figures(classifier.solution, standard)
        own.append(_row(name, certificate, **figures))

    if standard is not None:
        if classifiers:
            coincides = _COINCIDES[verify_builtin(classifiers[0], tol=tol).verdict]
        remark = _REMARKS[coincides]
    verdict, summary = _conclude(own, tol, model.program.scales.objective)
    best = min((row for row in own if row.certificate), key=lambda row: row.gap or 0, default=None)
    summary = f"{summary} {remark}"
    return CustomComparison(model.problem, (*rows, *own), best, verdict, summary, coincides)
