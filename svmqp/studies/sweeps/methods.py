"""The formulations and solvers that a sweep is asked for."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from svmqp.errors import InputError
from svmqp.formulations.names import BY_NAME
from svmqp.problems.losses import chosen
from svmqp.problems.problem import Problem
from svmqp.solvers.registry import NAMES, SOLVERS, Choice, named_choices
from svmqp.studies.sweeps.grid import several

Formulate = Callable[..., Any]  # It takes a problem, and any of the user's own parameters.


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


def _check_known(name: str) -> None:
    if name.startswith("cvxpy:"):
        from cvxpy import installed_solvers

        if name.removeprefix("cvxpy:").strip() not in (installed := installed_solvers()):
            raise InputError(f"cvxpy has no solver {name!r}, only {', '.join(installed)}.")
    elif name not in ("auto", "clarabel", *SOLVERS):
        custom = 'A custom model also takes "clarabel".'
        raise InputError(f"There is no solver {name!r}. Choose from {NAMES}. {custom}")


def named_solvers(solvers: Any) -> dict[str, Choice]:
    named = named_choices(several(solvers, "solvers"))
    for name, solver in named.items():
        if isinstance(solver, str):
            _check_known(solver)
        elif name.startswith("<lambda>"):
            raise InputError('This solver needs a name: solvers={"mine": lambda p: ...}.')
    return named


def taken_by(function: Any, names: Iterable[str]) -> list[str]:
    """Those of the names that a formulation or a solver takes as arguments, after the problem."""
    if not (names := list(names)) or not callable(function):
        return []
    _, *others = inspect.signature(function).parameters.values()
    if any(one.kind is one.VAR_KEYWORD for one in others):
        return names
    return [name for name in names if name in (one.name for one in others)]
