"""One solver on one formulation, followed by the finish, and judged by the verifier."""

import time
from contextlib import closing
from dataclasses import dataclass, replace
from importlib import import_module
from typing import NamedTuple

from svmqp._numerics.threads import own_threads
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.classification import NuClassification
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.solvers.advice import scale_advice
from svmqp.solvers.base import Attempt, Solver, zero_solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.finish.driver import finish, ranking
from svmqp.verification.assessment import Assessment, Verdict, assess
from svmqp.verification.separability import refuse_contradictory_rows

SOLVERS = (
    '"auto", "osqp", "smo", "interior", "coordinate", "newton", "blocks", "exact" or "cvxpy:NAME"'
)
_CLASSES = {
    "osqp": ("osqp", "OSQP"),
    "smo": ("smo.solver", "SMO"),
    "interior": ("interior.solver", "Interior"),
    "coordinate": ("coordinate", "Coordinate"),
    "newton": ("newton", "Newton"),
    "blocks": ("blocks", "Blocks"),
}


@dataclass(frozen=True, kw_only=True)
class Request:
    """`handover` is the gap that the solver must try to reach alone; by default its own choice."""

    tol: float
    clock: Clock
    refine: bool = True
    start: Solution | None = None
    handover: float | None = None


class Outcome(NamedTuple):
    assessment: Assessment
    status: Status
    info: SolveInfo

    @property
    def solution(self) -> Solution:
        return self.assessment.solution._with(status=self.status, info=self.info)


def make_solver(name: str, formulation: Formulation, request: Request) -> Solver:
    arguments = formulation, request.clock, request.start
    if name.startswith("cvxpy:"):
        from svmqp.solvers.cvxpy import Cvxpy

        return Cvxpy(*arguments, name.removeprefix("cvxpy:"))
    if name not in _CLASSES:
        raise InputError(f"There is no solver {name!r}. Choose from {SOLVERS}.")
    module, kind = _CLASSES[name]
    if name == "interior" and formulation.problem._outputs:
        module, kind = "interior.multiclass", "MulticlassInterior"
    return getattr(import_module(f"svmqp.solvers.{module}"), kind)(*arguments)


def _without_dust(found: Assessment) -> Assessment:
    """Where the optimum is proven to have w = 0, a trace of w would still sway the predictions."""
    solution, problem = found.solution, found.solution.problem
    name = "w" if problem.is_linear else "coefficients"
    alpha = solution.alpha * isinstance(problem, NuClassification)
    zero = Solution(problem, alpha=alpha, **{name: 0 * solution._normal.values})
    return min(assess(zero._with_best_intercept(), found.tol), found, key=lambda x: ranking(x)[0])


class _Run:
    """Gives the solver ever tighter targets, with a finish after each, until an answer passes."""

    def __init__(self, solver: Solver, name: str, request: Request) -> None:
        self._solver, self._name, self._request = solver, name, request
        self._found: list[Assessment] = []
        self._finished: Solution | None = None
        self._finish_steps, self._finish_seconds = 0, 0.0
        self._is_final = False
        self._advice: str | None = None

    def _stages(self) -> list[tuple[float, bool]]:
        """Targets, and whether to be patient. They leave room for the verifier's rounding bound."""
        request = self._request
        alone = [(request.tol / 2, True), (request.tol / 100, True)]
        if request.handover is not None:
            return [(request.handover / 2, True), *alone]
        return (
            [(max(self._solver.handover, alone[0][0]), False), *alone] if request.refine else alone
        )

    def _advance(self, target: float, patient: bool) -> Attempt:
        label = f"{self._solver.formulation.name} by {self._name}"
        self._request.clock.label = f"{label} (check feature scale)" if self._advice else label
        attempt = self._solver.advance(target, patient=patient)
        if attempt.stop is not None:
            self._advice = scale_advice(self._solver.problem)
        return attempt

    def _finish(self, attempt: Attempt) -> Assessment | None:
        started, clock = time.perf_counter(), self._request.clock
        is_needless = self._solver.is_the_finish and attempt.gap <= self._request.tol
        if clock.tick(attempt.gap) or attempt.solution is self._finished or is_needless:
            return None
        clock.label, self._finished = "active-set finish", attempt.solution
        best, steps, self._is_final = finish(attempt, self._request.tol, clock)
        self._finish_steps += steps
        self._finish_seconds += time.perf_counter() - started
        return best

    def _raw(self, attempt: Attempt) -> Assessment:
        """The solver's own answer. One that is only α is judged with the (w, b) that it implies."""
        solution, request = attempt.solution, self._request
        if not solution.has_primal:
            solution = solution._with_best_intercept()
        return assess(solution, request.tol, sharpen=not request.clock.tick())

    def _witnessed(self, attempt: Attempt) -> Attempt:
        """A bare (w, b) has no gap of its own, so the finish supplies a lower bound for it."""
        request = self._request
        if attempt.solution.has_dual or attempt.gap <= request.tol or request.clock.tick():
            return attempt
        witness = finish(attempt, request.tol, request.clock).best
        if witness is None:
            return attempt
        raw = self._raw(attempt).with_witness(witness)
        if not request.refine:
            self._found.append(raw)
        return replace(attempt, gap=raw.shortfall)

    def _refuse_if_inseparable(self, target: float) -> None:
        """A patient solver would spend all its iterations on inseparable data, so look first."""
        attempt, request = self._advance(target, False), self._request
        if attempt.gap >= 1 and not request.clock.tick():
            finish(attempt, request.tol, request.clock)

    def _is_certified(self) -> bool:
        return any(found.verdict is Verdict.OPTIMAL for found in self._found)

    def _solve(self) -> Attempt:
        request, problem, stages = self._request, self._solver.problem, self._stages()
        if problem.is_hard_margin:
            refuse_contradictory_rows(problem)
            if stages[0][1] and problem.is_rational:
                self._refuse_if_inseparable(stages[0][0])
        for target, patient in stages:
            attempt = self._witnessed(self._advance(target, patient))
            if getattr(problem, "_proofs", None) and attempt.gap <= request.tol:
                self._found.append(self._raw(attempt))  # A proven w = 0 needs no finish.
            elif request.refine and (finished := self._finish(attempt)):
                self._found.append(finished)
            is_last = request.clock.tick() or attempt.stop is Status.SOLVER_FAILED
            is_last = is_last or self._is_final or (patient and attempt.stop is not None)
            may_be_best = attempt.gap < min((found.gap for found in self._found), default=0)
            is_due = is_last or patient or attempt.gap <= request.tol
            if may_be_best if self._is_certified() else is_due:
                self._found.append(self._raw(attempt))
            if is_last or self._is_certified():
                break
        return attempt

    def outcome(self) -> Outcome:
        started, attempt = time.perf_counter(), self._solve()
        best, status = min(self._found, key=ranking), Status.OPTIMAL
        if best.floor and self._request.refine:
            best = _without_dust(best)
        if best.verdict is not Verdict.OPTIMAL:
            is_late = self._request.clock.tick()
            stop = None if self._is_final else attempt.stop
            status = Status.TIME_LIMIT if is_late else stop or Status.STALLED
            self._advice = self._advice or scale_advice(self._solver.problem)
        info = SolveInfo(
            formulation=self._solver.formulation.name,
            solver=self._name,
            tol=self._request.tol,
            solver_status=str(attempt.words),
            iterations=attempt.iterations,
            gap_before_finish=attempt.gap,
            finish_steps=self._finish_steps,
            gap=best.gap,
            seconds=time.perf_counter() - started,
            finish_seconds=self._finish_seconds,
            advice=self._advice,
        )
        return Outcome(best, status, info)


def run(formulation: Formulation, name: str, request: Request) -> Outcome:
    """Solve with a named float solver. The best answer seen is the one returned."""
    with closing(make_solver(name, formulation, request)) as solver, own_threads():
        return _Run(solver, name, request).outcome()


def run_exact(formulation: Formulation, guess: Outcome, clock: Clock) -> Outcome:
    """Solve in rationals, from the active set that a float solve found."""
    from svmqp.solvers.exact import solve_exactly

    started, start = time.perf_counter(), guess.assessment.solution
    if guess.assessment.shortfall >= 1:
        start = zero_solution(formulation.problem)
    clock.label = "exact arithmetic"
    solution, steps = solve_exactly(start, clock.tick)
    assessment = assess(solution, 0)
    status = Status.OPTIMAL if assessment.verdict is Verdict.OPTIMAL else Status.TIME_LIMIT
    info = replace(
        guess.info,
        formulation=formulation.name,
        solver="exact",
        tol=0.0,
        solver_status=status.value,
        iterations=steps,
        gap_before_finish=assessment.gap,
        finish_steps=0,
        finish_seconds=0.0,
        gap=assessment.gap,
        seconds=guess.info.seconds + time.perf_counter() - started,
    )
    return Outcome(assessment, status, info)
