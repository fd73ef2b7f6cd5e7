"""A witness for a conic program: solvers in turn, each polished, until the bounds meet."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.custom.conic.backends import Reply, by_clarabel, by_osqp
from svmqp.custom.conic.doubt import BLURRED
from svmqp.custom.conic.judgement import Judgement, Point, Witness
from svmqp.custom.conic.polish import can_polish, polished
from svmqp.custom.conic.program import Conic
from svmqp.problems.record import SolveInfo
from svmqp.solvers.clock import Clock

_BRIEF_ITERATIONS, _PATIENT_ITERATIONS = 1000, 50_000
_MOST_SETBACKS = 2  # in a row, after which the finish is taken to have lost its way
_POLISHED = 1e-12  # The finish has nothing more to give below this.


class Found(NamedTuple):
    """`has_answer` is False if every solver claimed that there is none. The witness is then 0."""

    witness: Witness
    info: SolveInfo
    has_answer: bool


class _Frame:
    """The program with x in its natural units and each row of size 1, by exact powers of 2."""

    def __init__(self, conic: Conic, *, is_scaled: bool) -> None:
        self._units, self._sizes = (
            2.0 ** (np.round(np.log2(values)) * is_scaled) for values in (conic.units, conic.sizes)
        )
        across, down = sparse.diags(self._units), sparse.diags(1 / self._sizes)
        P, q = sparse.csr_matrix(across @ conic.P @ across), conic.q * self._units
        steps = np.abs(q) + P.diagonal()
        typical = np.median(np.log2(steps[steps > 0])) if steps.any() else 0
        self._worth = 2.0 ** (np.round(typical) * is_scaled)
        A, b = sparse.csr_matrix(down @ conic.A @ across), conic.b / self._sizes
        self.conic = Conic(P / self._worth, q / self._worth, 0.0, A, b, conic.cones)

    def back(self, x: Array, z: Array) -> tuple[Array, Array]:
        return x * self._units, z * self._worth / self._sizes


def _attempts(conic: Conic, solver: str, clock: Clock) -> Iterator[tuple[str, _Frame, Reply]]:
    """Neither choice of units suits every program, so both get their turn."""
    frames = [_Frame(conic, is_scaled=is_scaled) for is_scaled in (True, False)]
    if solver != "clarabel" and conic.is_quadratic:
        yield "osqp", frames[0], by_osqp(frames[0].conic, 1e-6, _BRIEF_ITERATIONS, clock.remaining)
    for frame in frames:
        if solver == "osqp":
            yield "osqp", frame, by_osqp(frame.conic, 1e-10, _PATIENT_ITERATIONS, clock.remaining)
        else:
            yield "clarabel", frame, by_clarabel(frame.conic, clock.remaining)


def _claim(found: list[Found]) -> str | None:
    """A solver's word that there is no optimum. Both solvers put it in the same terms."""
    for one in reversed(found):
        words = one.info.solver_status.lower()
        if "infeasible" in words:
            claim = "no point meets all the constraints" if "primal" in words else "it is unbounded"
            return f"The solver {one.info.solver} claims that {claim}, which is not proven."
    return None


def search(
    conic: Conic,
    tol: float,
    clock: Clock,
    *,
    solver: str = "auto",
    refine: bool = True,
    measure: Callable[[Array], Point] | None = None,
) -> Found:
    """`measure` gives a point's value and slacks from a model's own expressions."""
    whole, conic = conic, conic.as_written  # No solver can lessen the doubt, so it comes in last.

    def judged(x: Array, z: Array) -> tuple[float, Witness]:
        x = np.minimum(np.maximum(x, conic.box[0]), conic.box[1])
        with np.errstate(all="ignore"):
            witness = Witness(conic, measure(x) if measure else Point.of(conic, x), z)
            return Judgement(witness.point, witness, tol).shortfall, witness

    def attempt(name: str, frame: _Frame, reply: Reply) -> Found:
        nothing = np.zeros(len(conic.q)), np.zeros(len(conic.b))
        raw, witness = judged(*frame.back(*reply.point) if reply.point else nothing)
        gap, steps, polish_started = raw, 0, time.perf_counter()
        last, setbacks = raw, 0
        if reply.point and refine and can_polish(conic) and not clock.tick(min(raw, 1)):
            for pair in polished(frame.conic, *reply.point):
                new_gap, new_witness = judged(*frame.back(*pair))
                setbacks, steps = 0 if new_gap < last / 2 else setbacks + 1, steps + 1
                is_settled, last = setbacks > (0 if gap <= tol else _MOST_SETBACKS), new_gap
                gap, witness = (new_gap, new_witness) if new_gap < gap else (gap, witness)
                if is_settled or gap <= min(tol, _POLISHED) or clock.tick():
                    break
        info = SolveInfo(
            formulation="custom",
            solver=name,
            tol=tol,
            solver_status=reply.words,
            iterations=reply.iterations,
            gap_before_finish=raw,
            finish_steps=steps,
            gap=gap,
            seconds=0.0,
            finish_seconds=time.perf_counter() - polish_started if steps else 0.0,
        )
        return Found(witness, info, reply.point is not None)

    started, found, clock.label = time.perf_counter(), [], "custom model"
    for name, frame, reply in _attempts(conic, solver, clock):
        found.append(attempt(name, frame, reply))
        if found[-1].info.gap <= tol or clock.tick():
            break
    best = min(reversed(found), key=lambda one: one.info.gap if one.has_answer else math.inf)
    others = dict.fromkeys(one.info.solver for one in found if one.info.solver != best.info.solver)
    seconds = time.perf_counter() - started
    info = replace(best.info, seconds=seconds, tried_first=tuple(others))
    witness, advice, claim = (
        best.witness.on(whole),
        None,
        None if info.gap <= tol else _claim(found),
    )
    if whole.doubt:
        with np.errstate(all="ignore"):
            judgement = Judgement(witness.point, witness, tol)
            info = replace(info, gap=judgement.shortfall)
            advice = BLURRED if judgement.is_blurred else None
    # A point that is near to feasible says nothing, if no point is feasible.
    gap = math.inf if claim else info.gap
    return Found(witness, replace(info, gap=gap, advice=claim or advice), best.has_answer)
