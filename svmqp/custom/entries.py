"""The terms and constraints that a user puts into a model, checked and named."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp

from svmqp.custom.expressions import unused_name
from svmqp.errors import InputError

_BY_NAME = (
    'constraints is a dict. Give each a name, as in model.constraints["sign"] = model.w >= 0.'
)


class Constraints(dict[str, Any]):
    """A dict that explains itself to those who take it for cvxpy's list."""

    def append(self, *_: Any) -> Any:
        raise InputError(_BY_NAME)

    extend = insert = __add__ = append


def checked_term(name: str, term: Any) -> Any:
    if isinstance(term, int | float):
        return cp.Constant(term)
    if not isinstance(term, cp.Expression):
        raise InputError(f"The {name} must be a cvxpy expression, not {type(term).__name__}.")
    if term.size != 1:
        raise InputError(
            f"The {name} must be one number, but its shape is {term.shape}. Sum it, as in "
            "problem.costs @ losses."
        )
    return cp.sum(term) if term.ndim else term


def flattened(constraints: Any) -> dict[str, Any]:
    """A list under one name becomes name_0, name_1 and so on."""
    if not isinstance(constraints, Mapping):
        raise InputError(_BY_NAME)
    flat: dict[str, Any] = {}
    for name, given in constraints.items():
        is_list = isinstance(given, list | tuple)
        for at, constraint in enumerate(given if is_list else [given]):
            if not isinstance(constraint, cp.constraints.constraint.Constraint):
                raise InputError(
                    f"The constraint {name!r} must be a cvxpy constraint, such as model.w >= 0, "
                    f"but it is a {type(constraint).__name__}."
                )
            key = unused_name(f"{name}_{at}", constraints) if is_list else str(name)
            if constraint.size:
                flat[key] = constraint
    return flat


def named_constraints(problem: Any, names: Mapping[str, Any]) -> dict[str, Any]:
    """A constraint without a name gets its cvxpy label, or else its place in the list."""
    given = {id(constraint): name for name, constraint in flattened(names).items()}
    for key in given.keys() - set(map(id, problem.constraints)):
        raise InputError(f"The constraint named {given[key]!r} is not one of the problem's.")
    named: dict[str, Any] = {}
    for at, constraint in enumerate(problem.constraints):
        name = given.get(id(constraint)) or getattr(constraint, "label", None) or f"constraint_{at}"
        named[unused_name(name, named)] = constraint
    return named
