"""The result of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from svmqp._display.tables import Printable, Table, number, numbers, plain
from svmqp._numerics.types import Array
from svmqp.auditing.case import Case
from svmqp.auditing.findings import Cause
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Intercept, Problem
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate

_PARTS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class AuditPart:
    """One function of the model, on some `rows` of the data. `name` says what it separates."""

    name: str
    rows: Array
    certificate: Certificate


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Printable):
    """What `audit` found. It is true only if the verdict is "optimal".

    Attributes:
        verdict, gap, certificate: as from `verify`, for the worst of the `parts`.
        met_own_tolerance: whether the tool's own stopping rule holds; None if that is unknown.
        causes: for a model that is not optimal, the explanations that were tested and hold.
        violating_rows: rows with more than an even share of the allowed gap, worst first.
        changed_predictions: how many rows the optimum predicts otherwise. In regression, a change
            counts from 1% of y's standard deviation. It is None if no optimum was found.
        largest_change: the most that any row's f(x) differs from the optimum's.
        differences: how the tool's problem differs from the standard SVM.
        notes: what was inferred or assumed.
    """

    tool: str
    verdict: Verdict
    met_own_tolerance: bool | None
    gap: float
    certificate: Certificate
    causes: tuple[Cause, ...]
    violating_rows: Array
    changed_predictions: int | None
    largest_change: float | None
    differences: tuple[str, ...]
    notes: tuple[str, ...]
    parts: tuple[AuditPart, ...]

    def __bool__(self) -> bool:
        return self.verdict is Verdict.OPTIMAL

    @property
    def worst_part(self) -> AuditPart:
        """The part that `certificate` is for."""
        return next(part for part in self.parts if part.certificate is self.certificate)

    def to_dict(self) -> dict[str, Any]:
        whole = {"certificate", "causes", "parts"}
        result = {name: plain(value) for name, value in vars(self).items() if name not in whole}
        return result | {
            "causes": [{"kind": cause.kind.value, "text": str(cause)} for cause in self.causes],
            "parts": [
                plain({"name": p.name, "verdict": p.certificate.verdict, "gap": p.certificate.gap})
                for p in self.parts
            ],
            "certificate": self.certificate.to_dict(),
        }

    def _parts_table(self) -> Table:
        worst = sorted(self.parts, key=lambda part: -part.certificate.gap)[:_PARTS_SHOWN]
        rows = [
            [p.name, p.certificate.verdict.replace("_", " "), f"{p.certificate.gap:.1e}"]
            for p in worst
        ]
        return Table(rows, [f"worst {len(rows)} of {len(self.parts)} parts", "verdict", "gap"])

    def sections(self) -> Sequence[str | Table]:
        certificate, rows = self.certificate, self.violating_rows
        met = {True: "yes", False: "no", None: "not known"}[self.met_own_tolerance]
        changed = (
            f"{self.changed_predictions}; f(x) moves by up to {number(self.largest_change, 2)}"
        )
        # The model's own vectors may follow the data in the problem, and are no rows of the user's.
        part, judged = self.worst_part, certificate.solution.problem
        problem = repr(judged).replace(f"({judged.n_samples} ", f"({len(part.rows)} ", 1)
        facts = [
            ["model", self.tool],
            ["problem", problem],
            ["relative gap", f"{self.gap:.2g}"],
            ["met its own tolerance", met],
            [
                "violating rows (from 0)",
                f"{len(rows)}" + f", worst first {numbers(rows, 12)}" * bool(len(rows)),
            ],
            ["predictions that change", "not known" if self.largest_change is None else changed],
        ]
        reason = certificate.reason
        if len(self.parts) > 1:
            reason = f"In the worst part ({part.name}, with rows counted within it): {reason}"
        causes = [f"Cause: {cause}" for cause in self.causes]
        if self.verdict is Verdict.NOT_OPTIMAL and not causes:
            causes = ["None of the usual explanations holds."]
        return [
            f"{self.verdict.replace('_', ' ').upper()}. {reason}",
            Table(facts),
            *[self._parts_table()] * (len(self.parts) > 1),
            *causes,
            *[f"Unlike the standard SVM: {' '.join(self.differences)}"] * bool(self.differences),
            *[" ".join(self.notes)] * bool(self.notes),
        ]


def differences_of(case: Case, problem: Problem) -> tuple[str, ...]:
    """How the problem that was judged differs from the hinge loss with a free intercept."""
    scaling, words = problem.intercept_scaling, []
    if problem.loss not in ("hinge", "epsilon-insensitive"):
        words.append(f"It has the {problem.loss.replace('-', ' ')} loss.")
    if problem.intercept is Intercept.PENALISED:
        words.append(f"Its intercept is penalised, by (b/{scaling:g})^2/2.")
    if problem.intercept is Intercept.ABSENT:
        words.append("It has no intercept.")
    if isinstance(problem, NuClassification):
        words.append("It fixes nu in place of C.")
    if case.functions[0].negative is None:
        weights = ", and only the one gets its class weight" * bool((case.class_weight != 1).any())
        words.append(f"It sets each class against the rest{weights}.")
    return (*words, *case.model.differences)
