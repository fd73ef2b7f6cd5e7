"""A solver's way to the optimum, with the verifier's bounds at each stop."""

import math
from contextlib import closing
from typing import NamedTuple

from svmqp.arithmetic.threads import own_threads
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.solvers.clock import Clock
from svmqp.solvers.routes import _float_routes, _formulation_for, checked_solver, problem_of
from svmqp.solvers.runs import Request, make_solver
from svmqp.studies.verify import solve_for_witness
from svmqp.verification.assessment import assess

_TOL, _SECONDS = 1e-9, 30.0
_PROGRESS = 0.8  # Each stop asks for this share of the last one's gap.


class Stop(NamedTuple):
    iterations: int
    upper: float
    lower: float


def stops_of(what: Problem | Formulation, solver: str) -> tuple[str, list[Stop]]:
    """A name for the run, and its stops. The solver works alone, without the finish."""
    problem, name = problem_of(what), checked_solver(solver)
    name = _float_routes(what)[0] if name == "auto" else name
    if name == "exact" or name.startswith("cvxpy"):
        raise InputError(f'The solver {name} shows no iterates. Try "smo", "interior" or "osqp".')
    if problem.is_hard_margin:  # It raises if there is no optimum to close in on.
        solve_for_witness(problem, "auto", _TOL, _SECONDS)
    formulation, target, stops = _formulation_for(what, name), math.inf, list[Stop]()
    with (
        Clock(_SECONDS, _TOL, None) as clock,
        closing(make_solver(name, formulation, Request(tol=_TOL, clock=clock))) as running,
        own_threads(),
    ):
        while True:
            attempt = running.advance(target, patient=True)
            if not stops or attempt.iterations > stops[-1].iterations:
                found = attempt.solution
                bounds = assess(found if found.has_primal else found._with_best_intercept(), _TOL)
                stops.append(Stop(attempt.iterations, float(bounds.upper), float(bounds.lower)))
            if attempt.stop or min(target, attempt.gap) <= _TOL or clock.tick():
                return f"{formulation.name} by {name}", stops
            target = _PROGRESS * min(target, attempt.gap)
