"""`leave_one_out`: what the model without each row predicts for it, with a proof for each.

Leaving a row out sets its cost to 0. Its residual is then enclosed at every optimum of the smaller
problem, as a certificate does for the points' positions. So a rough solve is enough for most rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, numbers, plain
from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.locks import Locked
from svmqp._numerics.threads import own_threads
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.problems.answer import Answer
from svmqp.problems.classification import Classification
from svmqp.problems.margin_problem import MarginProblem
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Request
from svmqp.solvers.batch.omissions import Omissions, suits_omissions
from svmqp.solvers.clock import Clock
from svmqp.solvers.dispatch import dispatch
from svmqp.solvers.limits import checked_time_limit
from svmqp.verification.assessment import Assessment
from svmqp.verification.enclosure import enclose_optima

_TOL, _FINEST_TOL = 1e-9, 1e-13
_FINEST_SECONDS = 5.0  # For a row so near the boundary that it may lie on it.
_ROUGH_REACH = 0.1  # The first solve for a row aims to know each score this well.


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Locked, Printable):
    """What `leave_one_out` found.

    Attributes:
        predictions: for each row, the label that the model without it gives it.
        errors: how many of those are wrong, among the rows with weight.
        proven: for each row, whether every optimum without it predicts the same.
        solves: how many rows needed a solve of their own.
        assumptions: as for a certificate, what the proofs take for granted.
    """

    predictions: Array
    errors: int
    proven: Array
    solves: int
    assumptions: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))

    def sections(self) -> Sequence[str | Table]:
        count, open_rows = len(self.proven), np.flatnonzero(~self.proven)
        rows = [["errors", f"{self.errors} of {count}"], ["rows solved again", str(self.solves)]]
        verdict = "Every prediction is proven."
        if len(open_rows):
            verdict = (
                f"The predictions at rows {numbers(open_rows)} are not proven. Such a row lies on "
                "the boundary, or on either side of it at different optima, or time ran out."
            )
        return [Table(rows), " ".join([verdict, *self.assumptions])]


def _bounds(assessment: Assessment) -> tuple[Array, Array]:
    """On each residual at every optimum, as a table with a row for each of the user's rows."""
    with np.errstate(all="ignore"):
        low, high = enclose_optima(assessment, assessment.optimum.low).residuals
    form = assessment.answer.form
    # A row's own class stands at the residual 1, where the two scores are equal.
    low, high = (np.where(form.is_placeholder, 1, ends) for ends in (low, high))
    return form.as_table(low), form.as_table(high)


def _is_decided(low: Array, high: Array) -> Array:
    """Whether one class scores above all others. With two, its residual is not 1."""
    if low.shape[-1] == 1:
        return ((high < 1) | (low > 1))[..., 0].astype(bool)
    return (high >= low.max(axis=-1, keepdims=True)).sum(axis=-1) == 1


def _settled(form: StandardForm, low: Array, high: Array) -> Array:
    """The rows whose prediction is the whole model's.

    Without a row that costs nothing near any optimum, the optima stay the same. And a row's loss
    can only rise when it is left out, so with two classes a wrong row stays wrong.
    """
    is_free = form.as_table(form.is_placeholder | (form.costs == 0))
    if form.loss.lower == 0 and form.loss.is_quadratic:
        is_free = is_free | (high < 0)
    stays_wrong = form.loss.lower == 0 < form.loss.upper and not form.outputs
    return is_free.all(axis=1) | (stays_wrong & (low[:, 0] > 1))


def _without(row: int, whole: Assessment, clock: Clock) -> tuple[Answer, bool]:
    """An answer to the problem without the row, and whether its prediction there is proven."""
    form, everywhere = whole.answer.form, np.arange(whole.answer.form.n_constraints)
    is_kept = ~np.isin(everywhere, form.as_table(everywhere)[row])
    smaller = replace(form, exact_costs=form.exact_costs.take(everywhere, is_kept))
    problem = MarginProblem.of(smaller)
    start = Answer(smaller, alpha=to_floats(whole.answer.alpha) * is_kept)
    # ‖w − w*‖² ≤ 2(P − D), and a score moves by ‖w − w*‖ times a point's length.
    gap = _ROUGH_REACH**2 / (2 * form.typical_curvature * (to_float(whole.upper) or 1))
    rough_tol = float(np.clip(gap, _TOL, 1e-2))
    for tol, refine in ((rough_tol, False), (_TOL, True), (_FINEST_TOL, True)):
        allowed = clock.within(_FINEST_SECONDS) if tol == _FINEST_TOL else clock
        request = Request(tol=tol, clock=allowed, refine=refine, start=start)
        found = dispatch(problem, "auto", request).assessment
        if is_proven := bool(_is_decided(*(ends[row] for ends in _bounds(found)))):
            break
        start = Answer(smaller, alpha=to_floats(found.answer.alpha))
    return found.answer, is_proven


def _predictions(problem: Classification | Multiclass, answer: Answer) -> Array:
    bias = problem.bias(problem.named_offsets(answer.offsets))
    return problem.decide(to_floats(answer.normal.decision_values(bias)))


def _check(problem: Any) -> None:
    if not isinstance(problem, Classification | Multiclass):
        hint = " Use its equivalent C." if hasattr(problem, "nu") else ""
        raise InputError(
            f"leave_one_out needs a Classification or a Multiclass, not {type(problem).__name__}."
            + hint
        )
    sizes = np.bincount(problem.exact_weights.members[problem.counted])
    for label in problem.classes[sizes == 1][:1].tolist():
        raise InputError(f"The class {label!r} has only one row, so that row cannot be left out.")


def leave_one_out(
    problem: Classification | Multiclass,
    *,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> LeaveOneOut:
    """Predict each row by the model that is trained without it, at the same costs.

    Args:
        time_limit: seconds in all. A row that is not reached gets the whole model's prediction, and
            is not `proven`.
        progress: as for `solve`.
    """
    _check(problem)
    form, solves = problem.form, 0
    with Clock(checked_time_limit(time_limit), _TOL, progress) as clock, own_threads():
        whole = dispatch(problem, "auto", Request(tol=_TOL, clock=clock)).assessment
        low, high = _bounds(whole)
        predictions = _predictions(problem, whole.answer)
        proven = _settled(form, low, high) & _is_decided(low, high)
        left = np.flatnonzero(~proven).tolist()
        quick = Omissions(form, to_floats(whole.answer.alpha)) if suits_omissions(form) else None
        with quick.caching() if quick else form.gram.caching():
            for row in left:
                clock.report(solves / len(left), f"row {solves + 1} of {len(left)}")
                if clock.tick():
                    break
                solves += 1
                if side := quick and quick.side(row, clock.tick):
                    predictions[row], proven[row] = problem.classes[int(side > 0)], True
                else:
                    answer, proven[row] = _without(row, whole, clock)
                    predictions[row] = _predictions(problem, answer)[row]
    labels = problem.classes[problem.exact_weights.members]
    errors = int((predictions != labels)[problem.counted].sum())
    return LeaveOneOut(predictions, errors, proven, solves, form.assumptions)
