"""The solvers by name. Each class says what it accepts, in its `works_on` and its `refusal`."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.solvers.base import Request, Solver
from svmqp.solvers.blocks import Blocks
from svmqp.solvers.coordinate import Coordinate
from svmqp.solvers.cvxpy import Cvxpy
from svmqp.solvers.exact.solver import Exact
from svmqp.solvers.interior.solver import Interior
from svmqp.solvers.newton import Newton
from svmqp.solvers.osqp import OSQP
from svmqp.solvers.smo.solver import SMO
from svmqp.solvers.user import UserSolver, name_of

Choice = str | Callable[..., Any]  # A solver's name, or a user's function.

SOLVERS: dict[str, type[Solver]] = {
    kind.name: kind for kind in (OSQP, SMO, Interior, Coordinate, Newton, Blocks, Exact)
}
NAMES = ", ".join(f'"{name}"' for name in ("auto", *SOLVERS)) + ' or "cvxpy:NAME"'


def checked_solver(solver: object) -> str:
    """A solver's name in its usual case. Whether the solver exists is found out on its use."""
    if not isinstance(solver, str):
        raise InputError(f"solver must be one of {NAMES}, not {solver!r}.")
    family, colon, backend = solver.strip().partition(":")
    return family.lower() + colon + backend.upper()


def checked_choice(solver: object) -> Choice:
    return solver if callable(solver) else checked_solver(solver)


def named_choices(solvers: Any) -> dict[str, Choice]:
    """From one solver, a list or a dict. Functions that share a name are numbered."""
    is_one = isinstance(solvers, str | Mapping) or not isinstance(solvers, Iterable)
    named: dict[str, Choice] = {}
    for item in [solvers] if is_one else solvers:
        if isinstance(item, Mapping):
            named |= {str(name): checked_choice(one) for name, one in item.items()}
        elif (choice := checked_choice(item)) not in named.values():
            name = choice if isinstance(choice, str) else name_of(choice)
            names = (f"{name} #{number}".removesuffix(" #1") for number in count(1))
            named[next(one for one in names if one not in named)] = choice
    if not named:
        raise InputError("solvers is empty. Name at least one.")
    return named


def solver_class(choice: Choice) -> type[Solver]:
    if callable(choice):
        return UserSolver
    if choice.startswith("cvxpy:"):
        return Cvxpy
    if choice not in SOLVERS:
        raise InputError(f"There is no solver {choice!r}. Choose from {NAMES}.")
    return SOLVERS[choice]


def make_solver(choice: Choice, what: Problem | Formulation, request: Request) -> Solver:
    if callable(choice):
        return UserSolver(what, request, choice)
    kind = solver_class(choice)
    return Cvxpy(what, request, choice) if kind is Cvxpy else kind(what, request)
