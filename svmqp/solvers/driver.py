"""One solve: advance the solver, refine its answer, and check. Repeat with a tighter target."""

import time
from typing import NamedTuple

from svmqp._numerics.threads import own_threads
from svmqp.problems.answer import Answer, zero_answer
from svmqp.problems.problem import Problem
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.solvers.advice import precision_advice, scale_advice
from svmqp.solvers.base import Attempt, Request, Solver
from svmqp.solvers.refinement.refine import NOT_REFINED, Refined, refine
from svmqp.verification.assessment import Assessment, Verdict, assess, ranking
from svmqp.verification.reasons import advice_on_stored_matrix
from svmqp.verification.separability import refuse_contradictory_rows


class Outcome(NamedTuple):
    problem: Problem
    assessment: Assessment
    status: Status
    info: SolveInfo

    @property
    def solution(self) -> Solution:
        return Solution.of(self.problem, self.assessment.answer, self.status, self.info)


def run(solver: Solver) -> Outcome:
    """The best answer seen is the one returned. Only the verifier can call it optimal."""
    started, request, clock = time.perf_counter(), solver.request, solver.clock
    checked: list[Assessment] = []
    refinements: list[Refined] = []
    with solver.resources(), own_threads():
        stages = _stages(solver)
        if solver.form.is_hard_margin:
            _refuse_if_inseparable(solver, *stages[0])
        for target, patient in stages:
            clock.label = f"{solver.formulation_name} by {solver.name}"
            attempt = _without_nan(solver.advance(target, patient=patient))
            refined = _refine(attempt, solver)
            gap, found = _check(attempt, refined, request)

            checked += found
            refinements += [refined] if request.refine else []
            best = min(checked, key=ranking)
            if best.floor and request.refine:
                best = _snapped_to_zero_weights(best)
            is_spent = attempt.stop is not None and (
                patient or solver.iterations >= request.max_iter
            )
            is_hopeless = attempt.stop is Status.SOLVER_FAILED or (
                request.refine and refined.is_final
            )
            if best.verdict is Verdict.OPTIMAL or is_spent or is_hopeless or clock.tick():
                break

    if best.verdict is Verdict.OPTIMAL:
        status = Status.OPTIMAL
    elif clock.tick():
        status = Status.TIME_LIMIT
    else:
        status = (
            Status.STALLED
            if request.refine and refined.is_final
            else attempt.stop or Status.STALLED
        )
    info = SolveInfo(
        formulation=solver.formulation_name,
        solver=solver.name,
        tol=float(best.tol),
        solver_status=str(attempt.words or attempt.stop or "converged"),
        iterations=solver.iterations,
        gap_before_refinement=gap,
        refinement_steps=sum(one.steps for one in refinements),
        gap=best.gap,
        seconds=time.perf_counter() - started,
        refinement_seconds=sum(one.seconds for one in refinements),
        advice=_advice(best, status) if attempt.stop or status is not Status.OPTIMAL else None,
    )
    return Outcome(solver.problem, best, status, info)


def _without_nan(attempt: Attempt) -> Attempt:
    """A solver whose arithmetic broke down has got no further than α = 0."""
    if attempt.answer.is_finite:
        return attempt
    return Attempt(zero_answer(attempt.answer.form), 1.0, Status.SOLVER_FAILED, attempt.words)


def _advice(best: Assessment, status: Status) -> str | None:
    stored = (
        advice_on_stored_matrix(best) if status is not Status.OPTIMAL and best.is_blurred else None
    )
    advice = stored or scale_advice(best.answer.form)
    is_stuck = status in (Status.STALLED, Status.ITERATION_LIMIT)
    return advice or (precision_advice(best.answer) if is_stuck else None)


def _stages(solver: Solver) -> list[tuple[float, bool]]:
    """Targets, and whether to be patient. They leave room for the verifier's rounding bound."""
    request = solver.request
    alone = [(request.tol / 2, True), (request.tol / 100, True)]
    if request.handover is not None:
        return [(request.handover / 2, True), *alone]
    if request.refine:
        return [(max(solver.handover, request.tol / 2), False), *alone]
    return alone


def _refuse_if_inseparable(solver: Solver, target: float, patient: bool) -> None:
    """A patient solver would spend all its iterations on inseparable data, so look first."""
    refuse_contradictory_rows(solver.form)
    if patient and solver.form.points.is_rational:
        attempt = solver.advance(target, patient=False)
        if attempt.gap >= 1 and not attempt.answer.is_exact and not solver.clock.tick():
            refine(attempt, solver.request)  # It raises if it comes upon a proof.


def _refine(attempt: Attempt, solver: Solver) -> Refined:
    """Refinement also serves to supply a lower bound for an answer that came without α."""
    request, falls_short = solver.request, attempt.gap > solver.request.tol
    is_wanted = request.refine and (solver.needs_refinement or falls_short)
    lacks_bound = falls_short and not attempt.answer.has_dual
    if not (is_wanted or lacks_bound) or attempt.answer.is_exact or request.clock.tick(attempt.gap):
        return NOT_REFINED
    return refine(attempt, request)


def _check(attempt: Attempt, refined: Refined, request: Request) -> tuple[float, list[Assessment]]:
    """The solver's own gap, and the assessments of the answers that could be returned."""
    best, answer = refined.best, attempt.answer
    found = [best] if best and request.refine else []
    # A check costs a pass over the kernel, so a solver's answer that cannot win is spared it.
    if (
        found
        and found[0].verdict is Verdict.OPTIMAL
        and found[0].gap <= attempt.gap
        and answer.has_dual
    ):
        return attempt.gap, found
    # α alone is judged with the (w, β) that it implies.
    whole = answer if answer.has_primal else answer.with_derived_offsets()
    own = assess(whole, request.tol, sharpen=not request.clock.tick())
    if answer.has_dual:
        return attempt.gap, [*found, own]
    own = own.with_witness(best)
    return own.shortfall, found if found and found[0].verdict is Verdict.OPTIMAL else [*found, own]


def _snapped_to_zero_weights(found: Assessment) -> Assessment:
    """Where the optimum is proven to have w = 0, a trace of w would still sway the predictions."""
    answer, form = found.answer, found.answer.form
    name = "w" if form.points.is_linear else "coefficients"
    alpha = answer.alpha if form.g.any() else 0 * answer.alpha
    zero = Answer(form, alpha=alpha, **{name: 0 * answer.normal.values}).with_derived_offsets()
    snapped = assess(zero, found.tol, floor=found.floor)
    is_no_worse = snapped.verdict is Verdict.OPTIMAL or found.verdict is not Verdict.OPTIMAL
    return snapped if is_no_worse else found
