"""The formulations and solvers that a sweep is asked for."""

from collections.abc import Callable, Mapping
from typing import Any

from svmqp.errors import InputError
from svmqp.formulations.names import BY_NAME
from svmqp.problems.losses import chosen
from svmqp.problems.problem import Problem
from svmqp.solvers.registry import NAMES, SOLVERS, checked_solver
from svmqp.studies.sweeps.grid import several

Formulate = Callable[[Problem], Any]


def _left_to_solve(problem: Problem) -> Problem:
    return problem


_FORMULATIONS: dict[str, Formulate] = {"auto": _left_to_solve, **BY_NAME}


def _formulate(item: Any) -> Formulate:
    if callable(item):
        formulate: Formulate = item
        return formulate
    hint = " A class such as Dual, or a function from a problem to a formulation, also serves."
    return _FORMULATIONS[chosen(item, "A formulation", _FORMULATIONS, hint)]


def _name(formulate: Formulate) -> str:
    built_in = (name for name, known in _FORMULATIONS.items() if known is formulate)
    name = next(built_in, getattr(formulate, "__name__", "<lambda>"))
    if name == "<lambda>":
        raise InputError('This formulation needs a name: formulations={"mine": lambda p: ...}.')
    return name


def named_formulations(formulations: Any) -> dict[str, Formulate]:
    named: dict[str, Formulate] = {}
    for item in several(formulations, "formulations"):
        if isinstance(item, Mapping):
            pairs = [(str(name), _formulate(value)) for name, value in item.items()]
        else:
            pairs = [(_name(_formulate(item)), _formulate(item))]
        for name, formulate in pairs:
            if named.setdefault(name, formulate) is not formulate:
                raise InputError(f"Two formulations are named {name!r}. Name them in a dict.")
    if not named:
        raise InputError("formulations is empty. Give at least one value.")
    return named


def known_solver(solver: Any) -> str:
    name = checked_solver(solver)
    if name.startswith("cvxpy:"):
        from cvxpy import installed_solvers

        if name.removeprefix("cvxpy:").strip() not in (installed := installed_solvers()):
            raise InputError(f"cvxpy has no solver {name!r}, only {', '.join(installed)}.")
    elif name not in ("auto", "clarabel", *SOLVERS):
        custom = 'A custom model also takes "clarabel".'
        raise InputError(f"There is no solver {name!r}. Choose from {NAMES}. {custom}")
    return name
