"""Run a solver in stages, and record the verifier's bounds each time that it stops."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from svmqp._numerics.threads import own_threads
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.answer import Answer
from svmqp.problems.problem import Problem
from svmqp.solvers.base import Request, Solver, problem_of
from svmqp.solvers.clock import Clock
from svmqp.solvers.dispatch import suitable_solvers
from svmqp.solvers.registry import checked_solver, make_solver
from svmqp.solvers.smo.rounds import SMALL_BLOCK
from svmqp.solvers.smo.solver import SMO
from svmqp.studies.verify import solve_for_witness
from svmqp.verification.assessment import assess

_TOL, _SECONDS = 1e-9, 30.0
_EARLY_GAP = 0.01
_PROGRESS = 0.8  # Each stop asks for this share of the last one's gap.


class Stop(NamedTuple):
    iterations: int
    upper: float
    lower: float


def _iterates(solver: Solver) -> Iterator[Answer]:
    target = math.inf
    while True:
        attempt = solver.advance(target, patient=True)
        yield attempt.answer
        if attempt.stop or min(target, attempt.gap) <= _TOL or solver.clock.tick():
            return
        if (
            target == math.inf
            and isinstance(solver, SMO)
            and solver.form.n_constraints < SMALL_BLOCK
        ):
            # SMO would reach even a loose target in one go, which is where most of the gap closes.
            yield from solver.first_steps(_EARLY_GAP)
        target = _PROGRESS * min(target, attempt.gap)


def stops_of(what: Problem | Formulation, solver: str) -> tuple[str, list[Stop]]:
    """A name for the run, and its stops. The solver works alone, without refinement."""
    problem, name = problem_of(what), checked_solver(solver)
    name = suitable_solvers(what)[0] if name == "auto" else name
    if name == "exact" or name.startswith("cvxpy"):
        raise InputError(f'The solver {name} shows no iterates. Try "smo", "interior" or "osqp".')
    if problem.is_hard_margin:  # It raises if there is no optimum to close in on.
        solve_for_witness(problem, "auto", _TOL, _SECONDS)
    stops: dict[int, Stop] = {}
    clock = Clock(_SECONDS, _TOL, None)
    running = make_solver(name, what, Request(tol=_TOL, clock=clock))
    with clock, running.resources(), own_threads():
        for found in _iterates(running):
            if (count := running.iterations) not in stops:
                bounds = assess(found if found.has_primal else found.with_derived_offsets(), _TOL)
                stops[count] = Stop(count, float(bounds.upper), float(bounds.lower))
    return f"{running.formulation_name} by {name}", list(stops.values())
