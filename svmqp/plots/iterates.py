"""Run a solver in stages, and record the verifier's bounds each time that it stops."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from svmqp._numerics.threads import own_threads
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Solver, Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.routes import _float_routes, _formulation_for, checked_solver, problem_of
from svmqp.solvers.runs import Request, make_solver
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


def _first_pair_steps(smo: SMO) -> Iterator[tuple[int, Solution]]:
    """SMO would reach even a loose target in one go, and that is where most of the gap closes."""
    rounds, is_paused = smo._rounds, True
    while is_paused and rounds.iterate.gap() > _EARLY_GAP:
        rounds.budget = 1 + rounds.iterations // 6
        try:
            rounds.converge(_EARLY_GAP)
        except Stopped as stopped:
            is_paused = stopped.status is Status.ITERATION_LIMIT
        yield rounds.iterations, Solution(smo.problem, alpha=smo._program.alpha(rounds.iterate.c))


def _iterates(solver: Solver) -> Iterator[tuple[int, Solution]]:
    target = math.inf
    while True:
        attempt = solver.advance(target, patient=True)
        yield attempt.iterations, attempt.solution
        if attempt.stop or min(target, attempt.gap) <= _TOL or solver.clock.tick():
            return
        if target == math.inf and isinstance(solver, SMO) and solver._program.pieces < SMALL_BLOCK:
            yield from _first_pair_steps(solver)
        target = _PROGRESS * min(target, attempt.gap)


def stops_of(what: Problem | Formulation, solver: str) -> tuple[str, list[Stop]]:
    """A name for the run, and its stops. The solver runs alone, without refinement."""
    problem, name = problem_of(what), checked_solver(solver)
    name = _float_routes(what)[0] if name == "auto" else name
    if name == "exact" or name.startswith("cvxpy"):
        raise InputError(f'The solver {name} shows no iterates. Try "smo", "interior" or "osqp".')
    if problem.is_hard_margin:  # It raises if there is no optimum to close in on.
        solve_for_witness(problem, "auto", _TOL, _SECONDS)
    formulation, stops = _formulation_for(what, name), dict[int, Stop]()
    with (
        Clock(_SECONDS, _TOL, None) as clock,
        closing(make_solver(name, formulation, Request(tol=_TOL, clock=clock))) as running,
        own_threads(),
    ):
        for iterations, found in _iterates(running):
            if iterations not in stops:
                bounds = assess(found if found.has_primal else found._with_best_intercept(), _TOL)
                stops[iterations] = Stop(iterations, float(bounds.upper), float(bounds.lower))
    return f"{formulation.name} by {name}", list(stops.values())
