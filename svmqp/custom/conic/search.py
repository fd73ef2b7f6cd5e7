"""A witness for a conic program: solvers in turn, each answer refined, until the bounds meet."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.custom.conic.assessment import Point, Witness
from svmqp.custom.conic.backends import Reply, by_clarabel, by_osqp
from svmqp.custom.conic.bound import further_digits
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.conic.refinement import can_refine, newton_iterates
from svmqp.custom.conic.repair import feasible_value
from svmqp.custom.conic.scales import power_of_two
from svmqp.problems.record import SolveInfo
from svmqp.solvers.clock import Clock

_BRIEF_ITERATIONS, _PATIENT_ITERATIONS = 1000, 50_000
_MOST_SETBACKS = 2  # Steps in a row that do not halve the gap, after which refinement gives up.
_LEAST_REPAIR_SECONDS = 0.5  # The best answer is checked even if time has run out.
# For `Clock.runs_out_during`: a check's cost per matrix entry, and SuperLU's slowness beside BLAS.
_CHECK_OPERATIONS, _SPARSE_SLOWNESS = 3000, 20
_GROSS = 1e-3  # A gap or a violation that is more than rounding.
_CONVINCING_GAP = 1e-6  # It outweighs another solver's claim that there is no optimum.
_LARGE = 100_000  # matrix entries
_LEAST_GAP = 1e-12  # Refinement has nothing more to give below this.


class Found(NamedTuple):
    """`has_answer` is False if no solver gave one. The witness is then the start."""

    witness: Witness
    info: SolveInfo
    has_answer: bool


class _Scaling:
    """The program as it is, or with x, the rows and the objective near 1, by exact powers of 2."""

    def __init__(self, program: ConicProgram, *, is_scaled: bool) -> None:
        self._units, self._sizes, self._cost = np.ones_like(program.q), np.ones_like(program.b), 1.0
        if not is_scaled:
            self.program = replace(program, offset=0.0)
            return
        self._units = power_of_two(program.scales.variables)
        self._sizes = power_of_two(program.scales.rows)
        across, down = sparse.diags(self._units), sparse.diags(1 / self._sizes)
        P, q = sparse.csr_matrix(across @ program.P @ across), program.q * self._units
        steps = np.abs(q) + P.diagonal()
        if steps.any():
            self._cost = 2.0 ** np.round(np.median(np.log2(steps[steps > 0])))
        A, b = sparse.csr_matrix(down @ program.A @ across), program.b / self._sizes
        typical = None if program.typical is None else down @ program.typical @ across
        P, q = P / self._cost, q / self._cost
        self.program = ConicProgram(P, q, 0.0, A, b, program.cones, typical=typical)

    def unscaled(self, x: Array, z: Array) -> tuple[Array, Array]:
        return x * self._units, z * self._cost / self._sizes


def _replies(program: ConicProgram, solver: str, clock: Clock) -> Iterator[tuple[_Scaling, Reply]]:
    """Neither scaling suits every program, so both get their turn."""
    if program.A.nnz > _LARGE and clock.tick():
        yield _Scaling(program, is_scaled=False), Reply(solver, "not started", 0, None)
        return
    scaled, unscaled = _Scaling(program, is_scaled=True), _Scaling(program, is_scaled=False)
    if solver != "clarabel" and program.is_quadratic:
        yield scaled, by_osqp(scaled.program, 1e-6, _BRIEF_ITERATIONS, clock)
    for scaling in (scaled, unscaled):
        if solver == "osqp":
            yield scaling, by_osqp(scaling.program, 1e-10, _PATIENT_ITERATIONS, clock)
        else:
            yield scaling, by_clarabel(scaling.program, clock)


def _while_time_lasts(steps: Iterator[Any], cost: float, clock: Clock) -> Iterator[Any]:
    while not clock.runs_out_during(cost) and (step := next(steps, None)):
        yield step


def _refined(found: Found, iterates: Iterator[Witness], clock: Clock) -> Found:
    """The best of the answer and the iterates, which are followed while they make progress."""
    best, info, started = found.witness, found.info, time.perf_counter()
    least_gap, last_gap, setbacks, steps = info.gap, info.gap, 0, 0
    for witness in iterates:
        gap = witness.assessed(info.tol).accuracy
        setbacks = 0 if gap < last_gap / 2 else setbacks + 1
        has_stalled = setbacks > (0 if least_gap <= info.tol else _MOST_SETBACKS)
        last_gap, steps = gap, steps + 1
        if gap < least_gap:
            best, least_gap = witness, gap
        if has_stalled or least_gap <= min(info.tol, _LEAST_GAP) or clock.tick():
            break
    seconds = time.perf_counter() - started
    info = replace(info, gap=least_gap, refinement_steps=steps, refinement_seconds=seconds)
    return found._replace(witness=best, info=info)


def _repaired(found: Found, clock: Clock) -> Found:
    """With a feasible point's value in its upper bound, and if need be a sharper lower one."""
    witness, clock = found.witness, clock.at_least(_LEAST_REPAIR_SECONDS)
    if found.info.gap == math.inf:
        return found._replace(witness=replace(witness, feasible_value=math.inf))
    value = feasible_value(witness.program, witness.point.x, witness.strict_sizes, clock)
    witness = replace(witness, feasible_value=value)
    if found.info.tol < witness.assessed(found.info.tol).accuracy < _GROSS and not clock.tick():
        sharper = replace(
            witness, z_low=further_digits(witness.program, witness.point.x, witness.z)
        )
        witness = max(witness, sharper, key=lambda one: one.lower)
    info = replace(found.info, gap=witness.assessed(found.info.tol).accuracy)
    return found._replace(witness=witness, info=info)


def _rank(found: Found) -> tuple[float, float]:
    if not found.has_answer:
        return math.inf, math.inf
    return found.info.gap, found.info.gap_before_finish


def _is_worse(found: Found, start: Witness, tol: float) -> bool:
    """Whether a feasible start is a better answer than one that is not certified."""
    if found.info.gap <= tol or start.assessed(tol).violation > tol:
        return False
    is_better = found.witness.point.value <= start.point.value
    return not is_better or found.witness.assessed(tol).violation > _GROSS


def _claim_of_no_optimum(attempts: list[Found]) -> str | None:
    """Both solvers put it in the same terms."""
    for _, info, _ in reversed(attempts):
        words = info.solver_status.lower()
        if "infeasible" in words:
            claim = "no point meets all the constraints" if "primal" in words else "it is unbounded"
            return f"The solver {info.solver} claims that {claim}, which is not proven."
    return None


@np.errstate(all="ignore")
def search(
    program: ConicProgram,
    tol: float,
    clock: Clock,
    *,
    solver: str = "auto",
    refine: bool = True,
    repair: bool = True,
    measure: Callable[[Array], Point] | None = None,
    start: Array | None = None,
) -> Found:
    """`measure` gives a point's value and slacks from a model's own expressions.

    The answer is never worse than `start`, if that is feasible.
    """
    nominal = program.nominal  # No solver can lessen the uncertainty, so it comes in last.
    entries = nominal.A.nnz + nominal.P.nnz
    is_large = entries > _LARGE

    def witness_at(x: Array, z: Array) -> Witness:
        x = np.clip(x, *nominal.box)
        point = measure(x) if measure else Point(x, nominal.objective(x), nominal.b - nominal.A @ x)
        return Witness(nominal, point, z)

    def at_start() -> Witness:
        return witness_at(np.zeros_like(nominal.q) if start is None else start, 0 * nominal.b)

    def cannot_check() -> bool:
        """A small model's last answer is checked even after time has run out."""
        return is_large and clock.runs_out_during(_CHECK_OPERATIONS * entries)

    def attempt(scaling: _Scaling, reply: Reply) -> Found:
        witness = witness_at(*scaling.unscaled(*reply.point)) if reply.point else at_start()
        gap = math.inf if cannot_check() else witness.assessed(tol).accuracy
        info = SolveInfo(
            formulation="custom",
            solver=reply.solver,
            tol=tol,
            solver_status=reply.words,
            iterations=reply.iterations,
            gap_before_refinement=gap,
            refinement_steps=0,
            gap=gap,
            seconds=0.0,
            refinement_seconds=0.0,
        )
        found = Found(witness, info, reply.point is not None)
        if reply.point and refine and can_refine(nominal) and not clock.tick(min(gap, 1)):
            cost = _SPARSE_SLOWNESS * nominal.factoring_cost
            pairs = _while_time_lasts(newton_iterates(scaling.program, *reply.point), cost, clock)
            found = _refined(found, (witness_at(*scaling.unscaled(*pair)) for pair in pairs), clock)
        return _repaired(found, clock) if repair else found

    started, attempts = time.perf_counter(), []
    clock.label = "custom model"
    for scaling, reply in _replies(nominal, solver, clock):
        attempts.append(attempt(scaling, reply))
        if attempts[-1].info.gap <= tol or clock.tick():
            break
    best = min(reversed(attempts), key=_rank)
    if start is not None and best.has_answer and _is_worse(best, at_start(), tol):
        best = _repaired(best._replace(witness=at_start()), clock)
    witness = replace(best.witness, program=program)
    gap, advice = math.inf, None
    if not cannot_check():
        gap, advice = (assessment := witness.assessed(tol)).accuracy, assessment.obstacle
    if not best.info.gap <= max(tol, _CONVINCING_GAP) and (claim := _claim_of_no_optimum(attempts)):
        gap, advice = math.inf, claim  # A nearly feasible point says nothing, if none is feasible.
    others = dict.fromkeys(one.info.solver for one in attempts)
    del others[best.info.solver]
    seconds = time.perf_counter() - started
    info = replace(best.info, gap=gap, advice=advice, seconds=seconds, tried_first=tuple(others))
    return Found(witness, info, best.has_answer)
