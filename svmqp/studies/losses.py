"""`compare_losses`: the same data under each loss."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import to_float
from svmqp.errors import InputError
from svmqp.problems.classification import Classification
from svmqp.problems.losses import LOSSES, Loss
from svmqp.problems.multiclass import MULTICLASS_LOSSES, Multiclass
from svmqp.problems.solution import Solution
from svmqp.studies.reductions import Reduction, one_vs_one, one_vs_rest
from svmqp.studies.solve import solve
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict
from svmqp.verification.categories import Support

_REDUCTIONS = {"one-vs-one": one_vs_one, "one-vs-rest": one_vs_rest}
_HEADINGS = ("loss", "verdict", "objective", "support", "training error", "test error", "seconds")


@dataclass(frozen=True, eq=False)
class LossRow:
    """One model. Errors are shares of the rows, unweighted."""

    loss: str
    verdict: Verdict
    objective: float
    support_vectors: int
    training_error: float
    test_error: float | None
    seconds: float
    model: Solution | Reduction = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class LossComparison(Printable):
    problem: Classification | Multiclass
    rows: tuple[LossRow, ...]

    @property
    def verdict(self) -> Verdict:
        """The worst of the rows' verdicts."""
        return Verdict.worst(row.verdict for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        parts = {"problem": self.problem.to_dict(), "rows": self.rows, "verdict": self.verdict}
        return dict(plain(parts))

    def sections(self) -> Sequence[str | Table]:
        cells = [
            [
                row.loss,
                row.verdict.replace("_", " "),
                number(row.objective),
                str(row.support_vectors),
                *(number(error, 4) for error in (row.training_error, row.test_error)),
                f"{row.seconds:.2f}",
            ]
            for row in self.rows
        ]
        note = "Each row is a problem of its own, so the objectives are not to be compared."
        return [repr(self.problem), Table(cells, _HEADINGS), note]


def compare_losses(
    problem: Classification | Multiclass, X_test: Any = None, y_test: Any = None, **settings: Any
) -> LossComparison:
    """Solve and certify each loss, with the problem's C, kernel, intercept and weights.

    Two classes get the hinge, squared hinge, least squares and logistic losses. A `Multiclass` gets
    Weston–Watkins, Crammer–Singer, one-vs-one and one-vs-rest. If the problem has a `Loss` of its
    own, that comes last. `settings` go to `solve`.
    """
    if not isinstance(problem, Classification | Multiclass):
        raise InputError(
            f"compare_losses needs a Classification or a Multiclass, not {type(problem).__name__}."
        )
    if (X_test is None) != (y_test is None):
        raise InputError("Give both X_test and y_test, or neither.")
    if X_test is not None:
        count, y_test = problem.points.checked_new(X_test).values.shape[0], np.ravel(y_test)
        if len(y_test) != count:
            raise InputError(f"X_test has {count} rows but y_test has {len(y_test)} labels.")
        if not set(y_test.tolist()) & set(problem.classes.tolist()):
            raise InputError(f"y_test has none of the labels {problem.classes.tolist()}.")
    # All the problems come first, so that one that cannot be made is refused before any solve.
    variants: dict[str, Any]
    if isinstance(problem, Multiclass):
        variants = {loss: problem.with_loss(loss) for loss in MULTICLASS_LOSSES}
        variants |= dict.fromkeys(_REDUCTIONS, variants["weston-watkins"])
    else:
        variants = {loss: problem.with_loss(loss) for loss in LOSSES}
    if isinstance(problem.loss, Loss):
        variants[str(problem.loss)] = problem
    rows, labels = [], problem.classes[problem.exact_weights.members]
    for name, variant in variants.items():
        started = time.perf_counter()
        model: Solution | Reduction
        if name in _REDUCTIONS:
            model = _REDUCTIONS[name](variant, **settings)
            verdict, is_support = model.verdict, model.is_support
        else:
            model = solve(variant, **settings)
            certificate = verify(model, time_limit=settings.get("time_limit"))
            verdict, is_support = certificate.verdict, certificate.support != Support.NONE
        seconds = time.perf_counter() - started
        training = float(np.mean(model.predict(problem.X) != labels))
        test = None if X_test is None else float(np.mean(model.predict(X_test) != y_test))
        objective, support = to_float(model.objective), int(is_support.sum())
        rows.append(LossRow(name, verdict, objective, support, training, test, seconds, model))
    return LossComparison(problem, tuple(rows))
