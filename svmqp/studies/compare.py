"""`compare`: every formulation and solver on one problem, side by side."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from svmqp._display.tables import number
from svmqp._numerics.inputs import to_float, to_floats
from svmqp.errors import InputError, NotSeparableError, TooLargeError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.hinge_loss import HingeLoss, LossForm
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Request
from svmqp.solvers.clock import Clock
from svmqp.solvers.dispatch import dispatch
from svmqp.solvers.limits import checked_time_limit, checked_tolerance
from svmqp.solvers.outside import primal_of
from svmqp.solvers.registry import SOLVERS, Choice, checked_choice, checked_solver, solver_class
from svmqp.solvers.user import USERS_FORMULATION, name_of
from svmqp.studies.solve import is_custom
from svmqp.studies.verify import certificate_of, verify
from svmqp.verification.assessment import Verdict, assess
from svmqp.verification.comparison import Agreement, Comparison, HardMarginRelation, Row

if TYPE_CHECKING:
    from svmqp.custom.entry import Custom, CustomComparison

_NOT_SEPARABLE, _TOO_LARGE = "not_separable", "too_large"
_SOLVE_TOL = 1e-9


def _plan(
    problem: Problem, solvers: Sequence[Choice]
) -> Iterator[tuple[Formulation | Problem, Choice]]:
    """A bundled solver gets the one formulation that it works on, and a user's the problem."""
    formulations: list[Formulation] = [HardMargin(problem)] if problem.is_standard else []
    if not problem.is_hard_margin:
        unconstrained = HingeLoss if problem.form.loss.is_hinge else LossForm
        formulations += [SoftMargin(problem), unconstrained(problem)]
    only = {"primal": type(primal_of(problem)), "dual": Dual}
    for formulation in [*(formulations or [primal_of(problem)]), Dual(problem)]:
        for name in (solver for solver in solvers if isinstance(solver, str)):
            works_on = "either" if name == "auto" else solver_class(name).works_on
            if only.get(works_on, type(formulation)) is type(formulation):
                yield formulation, name
    yield from ((problem, solver) for solver in solvers if callable(solver))


def _default_solvers(form: StandardForm) -> list[str]:
    """A general solver, and the bundled ones that suit the problem."""
    if not form.loss.is_quadratic:
        return ["cvxpy:CLARABEL", "newton"]
    on_dual = "smo" if SOLVERS["blocks"].refusal(form) else "blocks"
    on_primal = "newton" if form.loss.is_smooth else "interior"
    is_suited = form.points.is_tall and not (form.outputs and form.loss.is_smooth)
    return ["osqp", on_dual, on_primal] if is_suited else ["osqp", on_dual]


def _row(what: Formulation | Problem, solver: Choice, request: Request, tol: float) -> Row:
    started = time.perf_counter()

    def row(status: str, **figures: Any) -> Row:
        figures.setdefault("seconds", time.perf_counter() - started)
        figures["formulation"] = USERS_FORMULATION
        if isinstance(what, Formulation):
            figures.update(formulation=what.name, size=None if status == _TOO_LARGE else what.size)
        name = solver if isinstance(solver, str) else name_of(solver)
        return Row(solver=name, status=status, **figures)

    try:
        outcome = dispatch(what, solver, request)
    except TooLargeError as error:
        return row(status=_TOO_LARGE, note=f"too large. {error}")
    except NotSeparableError:
        note = "no solution. A point lies in both classes' convex hulls, as checked exactly."
        return row(status=_NOT_SEPARABLE, note=note)
    solution, info, found = outcome.solution, outcome.info, outcome.assessment
    has_time = outcome.status is not Status.TIME_LIMIT
    assessment = assess(solution.answer, tol, sharpen=has_time, floor=found.floor)
    certificate = certificate_of(solution, assessment.with_witness(found.witness))
    is_optimal = certificate.verdict is Verdict.OPTIMAL
    note = "ran out of time." if outcome.status is Status.TIME_LIMIT else certificate.reason
    return row(
        status=Status.OPTIMAL if is_optimal else outcome.status,
        seconds=info.seconds,
        verdict=certificate.verdict,
        objective=to_float(certificate.solution.objective),
        gap_before_finish=info.gap_before_refinement,
        gap=certificate.gap,
        worst_kkt=certificate.kkt.worst.residual,
        counts=certificate.counts,
        rescued=is_optimal and info.gap_before_refinement > tol,
        note="" if is_optimal else f"{note} {info.advice or ''}".strip(),
        certificate=certificate,
    )


def _with_distances(row: Row, reference: Row) -> Row:
    if row.certificate is None or reference.certificate is None:
        return row
    solution, other = row.certificate.solution, reference.certificate.solution
    b, low, high = (to_floats(np.array(x)) for x in (solution.b, *reference.certificate.b_interval))
    b = b - b.mean() if solution.problem.form.outputs else b
    distance = math.sqrt(solution.answer.normal.distance_squared(other.answer.normal))
    return replace(
        row, distance_w=distance, distance_b=float(np.max([low - b, b - high], initial=0))
    )


def _related(row: Row, problem: Problem, reference: Row | None) -> Row:
    """Say how a hard-margin row stands to the soft margin. It is a problem of its own."""
    hard, soft = row.certificate, reference.certificate if reference else None
    if row.status == _NOT_SEPARABLE:
        return replace(row, relation=HardMarginRelation.NO_SOLUTION)
    if hard is None or hard.verdict is not Verdict.OPTIMAL:
        cause = (
            row.note
            if hard is None or row.status == Status.TIME_LIMIT
            else ("neither a certified optimum nor an exact proof that there is none was found.")
        )
        note = f"undecided, which is no disagreement: {cause}"
        return replace(row, relation=HardMarginRelation.UNDECIDED, note=note)
    counted = problem.counted
    least_C = (to_floats(hard.solution.alpha)[counted] / problem.weights[counted]).max()
    # Where α is not unique, this one may pass C although another does not. The values then tell.
    if soft.upper < hard.lower if soft else least_C > problem.C:
        note = (
            "a different optimum, certified against its own dual. The soft margin would "
            f"coincide with it from C = max alpha = {least_C:.6g}."
        )
        return replace(row, relation=HardMarginRelation.DIFFERENT, note=note)
    why = f"C >= max alpha = {least_C:.6g}" if least_C <= problem.C else "their optima are equal"
    row = replace(
        row,
        relation=HardMarginRelation.COINCIDES,
        note=f"coincides with the soft margin, as {why}.",
    )
    return _with_distances(row, reference) if reference else row


def _conclude(rows: Sequence[Row], reference: Row | None, tol: float) -> tuple[Agreement, str]:
    """The verdict from the rows that answer the problem itself."""
    if any(row.status == _NOT_SEPARABLE for row in rows):
        return Agreement.NO_SOLUTION, "NO SOLUTION. The classes are not separable. Use a finite C."
    ended = [row for row in rows if row.status != Status.TIME_LIMIT]
    if wrong := [row.label for row in ended if row.verdict is Verdict.NOT_OPTIMAL]:
        optimum = f" The optimum is {number(reference.objective)}." if reference else ""
        return Agreement.DISAGREE, f"DISAGREE. Not optimal: {', '.join(wrong)}.{optimum}"
    if reference is None:
        return Agreement.UNDECIDED, "UNDECIDED. No row reached a certificate."
    certified = sum(row.verdict is Verdict.OPTIMAL for row in rows)
    subject = "The only row that finished is" if certified == 1 else f"{certified} rows are"
    summary = (
        f"AGREE. {subject} certified within {tol:g} of the optimum, {number(reference.objective)}."
    )
    if certified < len(rows):
        summary += f" Without a verdict: {len(rows) - certified} more."
    return Agreement.AGREE, summary


def _solve_builtin(problem: Problem, tol: float, clock: Clock) -> Solution:
    return dispatch(problem, "auto", Request(tol=tol, clock=clock)).solution


@overload
def compare(problem: Problem, **options: Any) -> Comparison: ...
@overload
def compare(problem: "Custom", **options: Any) -> "CustomComparison": ...
def compare(  # type: ignore[misc]
    problem: Any,
    *,
    solvers: Sequence[Choice] | None = None,
    tol: float = 1e-6,
    refine: bool = True,
    time_limit: float | None = 30.0,
    progress: bool | None = None,
) -> Any:
    """Solve every formulation with every solver that takes it, and verify each answer.

    Each solver is first asked to reach `tol` alone. Refinement follows, unless `refine` is False.
    Rows agree when each is certified within `tol`, so two valid optima never disagree.

    A `Custom` model is set beside the standard problem that it started from, and its own dual.

    Args:
        solvers: names or functions, as for `solve`. By default "osqp" (for the logistic loss,
            Clarabel) and the bundled solvers that suit the problem.
        time_limit: seconds for each row. A row that runs out says so, and the others still run.
    """
    if not (isinstance(problem, Problem) or is_custom(problem)):
        raise InputError(
            f"compare needs a problem such as Classification, not {type(problem).__name__}."
        )
    tol, seconds = checked_tolerance(tol), checked_time_limit(time_limit)
    if solvers is None:
        solvers = _default_solvers(problem.form) if isinstance(problem, Problem) else "auto"
    is_several = not (isinstance(solvers, str) or callable(solvers))
    names = list(map(checked_choice, solvers if is_several else [solvers]))
    if not names:
        raise InputError("solvers is empty. Name at least one.")
    if not isinstance(problem, Problem):
        from svmqp.custom import entry

        return entry.compare(
            problem,
            list(map(checked_solver, names)),
            tol,
            refine=refine,
            new_clock=lambda: Clock(seconds, tol, progress),
            solve_builtin=_solve_builtin,
            verify_builtin=verify,
        )
    rows = []
    for formulation, solver in _plan(problem, names):
        with Clock(seconds, tol, progress) as clock:
            request = Request(tol=min(tol, _SOLVE_TOL), clock=clock, refine=refine, handover=tol)
            rows.append(_row(formulation, solver, request, tol))

    def is_aside(row: Row) -> bool:
        return row.formulation == HardMargin.name and not problem.is_hard_margin

    certified = [row for row in rows if not is_aside(row) and row.verdict is Verdict.OPTIMAL]
    reference = min(certified, key=lambda row: row.gap or 0.0, default=None)
    measured = [
        _related(row, problem, reference)
        if is_aside(row)
        else _with_distances(row, reference)
        if reference
        else row
        for row in rows
    ]
    verdict, summary = _conclude([row for row in rows if not is_aside(row)], reference, tol)
    reference = measured[rows.index(reference)] if reference else None
    return Comparison(problem, tuple(measured), reference, verdict, summary)
