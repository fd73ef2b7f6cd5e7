"""Work on cvxpy's expression trees: private copies of them, their values and their convexity."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.quad_form import QuadForm

from svmqp._numerics.inputs import dense
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.kernels.matrices import is_semidefinite

_LONGEST_TEXT = 120
# Their values come from a solve of their own, or allow for a violation.
_UNCHECKABLE = ("perspective", "indicator", "PartialProblem")
_REFUSED_ATTRIBUTES = {
    "boolean": "makes the model non-convex",
    "integer": "makes the model non-convex",
    **dict.fromkeys(("complex", "imag", "hermitian"), "is not supported: use real variables"),
    **dict.fromkeys(("diag", "sparsity"), "is not supported: use a vector of the free entries"),
}


class PlainVariable(cp.Variable):
    """A variable's copy. It keeps the sign for cvxpy's rules, but implies no constraint."""

    def __init__(self, original: Any, name: str) -> None:
        for attribute, why in _REFUSED_ATTRIBUTES.items():
            if original.attributes.get(attribute):
                raise InputError(f"The variable {name} is declared {attribute}, which {why}.")
        self._signs = original.is_nonneg(), original.is_nonpos()
        super().__init__(original.shape, name=name)

    def is_nonneg(self) -> bool:
        return bool(self._signs[0])

    def is_nonpos(self) -> bool:
        return bool(self._signs[1])


class Symbol(cp.Constant):
    """A constant with a name, which formulas show in place of its value.

    One of svmqp's own says in `meaning` what it is. It gives way to a namesake of the user's.
    """

    def __init__(self, value: Any, label: str, meaning: str | None = None) -> None:
        super().__init__(value)
        self.label, self.meaning = label, meaning

    def name(self) -> str:
        return self.label


class LinearMap(Symbol):
    """The matrix of an atom that has no rule of its own. `image` is what it makes of `argument`."""

    def __init__(self, value: Any, argument: Any, image: Any) -> None:
        super().__init__(value, "A", "")
        self.argument, self.image = argument, image


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name


def declared_constraints(variable: Any, name: str) -> dict[str, Any]:
    """What a variable's attributes, such as nonneg=True, stand for."""
    found = list(variable.domain)
    if variable.ndim == 2 and variable.size > 1 and variable.is_symmetric():
        found.append(cp.upper_tri(variable - variable.T) == 0)
    if len(found) == 1:
        return {f"{name}_domain": found[0]}
    return {f"{name}_domain_{at}": one for at, one in enumerate(found, start=1)}


def nodes_of(trees: Iterable[Any]) -> Iterator[Any]:
    """Each part once, from the top down and from left to right."""
    waiting, seen = list(trees)[::-1], set()
    while waiting:
        if id(node := waiting.pop()) not in seen:
            seen.add(id(node))
            yield node
            waiting += node.args[::-1]


def copier(change: Callable[[Any], Any], known: Mapping[int, Any] | None = None) -> Any:
    """A function that copies trees, with `change` applied from the leaves up.

    A part that they share stays shared. `known` has ready copies, by the `id` of their originals.
    """
    seen, originals = dict(known or {}), []

    def visit(part: Any) -> Any:
        if id(part) not in seen:
            args = [visit(arg) for arg in part.args]
            is_same = all(new is old for new, old in zip(args, part.args, strict=True))
            seen[id(part)] = change(part if is_same else part.copy(args))
            originals.append(part)  # Once it was freed, another part could get its id.
        return seen[id(part)]

    return visit


def copied(node: Any, change: Callable[[Any], Any]) -> Any:
    return copier(change)(node)


def present_value(parameter: Any) -> Any:
    if parameter.value is None:
        raise InputError(f"The parameter {parameter.name()} has no value.")
    return parameter.value.copy() if np.ndim(parameter.value) else parameter.value


def _as_constant(parameter: Any) -> Any:
    value, has_name = present_value(parameter), not re.fullmatch(r"param\d+", parameter.name())
    return Symbol(value, parameter.name()) if has_name else cp.Constant(value)


def substituter(replacements: Mapping[int, Any]) -> Callable[[Any], Any]:
    """It copies trees with leaves replaced by id, and each other parameter at its present value."""

    def change(part: Any) -> Any:
        if type(part).__name__ in _UNCHECKABLE:
            raise InputError(
                f"cvxpy's {type(part).__name__} cannot be checked. Write it with explicit "
                "variables and constraints."
            )
        if isinstance(part, cp.Variable | cp.Parameter) and part.id in replacements:
            return replacements[part.id]
        return _as_constant(part) if isinstance(part, cp.Parameter) else part

    def substituted(node: Any) -> Any:
        copy = visit(node)
        # A few of cvxpy's constructs keep variables and parameters outside their arguments.
        for missed in [*copy.parameters(), *(v for v in copy.variables() if v.id in replacements)]:
            raise InputError(
                f"{missed.name()} is used in a way that cannot be checked, in {described(node)}. "
                "Write that part with explicit variables, constraints and numbers."
            )
        return copy

    visit = copier(change)
    return substituted


def evaluate(expression: Any, values: Mapping[int, Array]) -> Array:
    """Its value, with no variable's own `value` read or written."""
    if unknown := [one.name() for one in expression.variables() if one.id not in values]:
        raise InputError(f"The model has no variable {unknown[0]}.")
    constants = {key: cp.Constant(value) for key, value in values.items()}
    with np.errstate(all="ignore"):
        return np.asarray(dense(substituter(constants)(expression).value), dtype=float)


def described(node: Any) -> str:
    """An expression as text, with its matrices shown by shape."""

    def change(part: Any) -> Any:
        is_large = type(part) is cp.Constant and part.size > 4
        shape = "x".join(map(str, part.shape))
        return cp.Parameter(part.shape, name=f"<{shape}>") if is_large else part

    text = " ".join(str(copied(node, change)).split())
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def with_checked_forms(node: Any, where: str) -> Any:
    """Check each quadratic form's matrix ourselves.

    cvxpy's own test fails on a singular Gram matrix, and `psd_wrap` skips it. A solver then calls a
    saddle point optimal.
    """

    def change(part: Any) -> Any:
        if not isinstance(part, QuadForm) or part.args[0].is_constant():
            return part
        vector, matrix = part.args[0], dense(part.args[1].value)
        matrix = matrix / 2 + matrix.T / 2
        for sign in (1, -1):
            if is_semidefinite(sign * matrix):
                return sign * cp.quad_form(vector, cp.psd_wrap(sign * matrix))
        raise InputError(
            f"The model is not convex: {where} holds {described(part)}, whose matrix is indefinite."
        )

    return copied(node, change)


def _culprit(node: Any, *, wants_convex: bool) -> tuple[Any, str]:
    """The smallest part that has no known curvature, or else the summand with the wrong one."""
    for arg in node.args:
        if not arg.is_dcp():
            return _culprit(arg, wants_convex=wants_convex)
    if isinstance(node, cp.atoms.affine.add_expr.AddExpression):
        for arg in node.args:
            if not (arg.is_convex() if wants_convex else arg.is_concave()):
                return _culprit(arg, wants_convex=wants_convex)
    if node.is_dcp():
        return node, "is concave" if wants_convex else "is convex"
    return node, "has no curvature that cvxpy's rules (DCP) can tell"


def uniform_value(node: Any) -> float | None:
    """The one value of all entries, if the node is a constant without a name."""
    if type(node) is not cp.Constant or not isinstance(node.value, np.ndarray | np.generic | float):
        return None
    return None if np.ptp(node.value) else float(np.max(node.value))


def exponent_of(node: Any) -> float | None:
    """p for an elementwise power, whose class differs between versions of cvxpy. Otherwise None."""
    if not type(node).__name__.lower().startswith("power"):
        return None
    return float(getattr(node.p, "value", node.p))


def square_hint(node: Any) -> str:
    """A sentence for a tree with a sum of squares that cvxpy does not know for one, or else ""."""
    args = node.args
    is_product = isinstance(node, MulExpression) and not any(arg.is_constant() for arg in args)
    is_own_square = is_product and len({frozenset(v.id for v in a.variables()) for a in args}) == 1
    if is_own_square or (exponent_of(node) and isinstance(args[0], cp.Pnorm)):
        return " Write a squared length as cvxpy.sum_squares(w)."
    return next(filter(None, map(square_hint, args)), "")


def require_curvature(expression: Any, wanted: str, where: str) -> None:
    """`wanted` is "convex", "concave" or "affine"."""
    for wants_convex in {"convex": [True], "concave": [False], "affine": [True, False]}[wanted]:
        if not (expression.is_convex() if wants_convex else expression.is_concave()):
            part, why = _culprit(expression, wants_convex=wants_convex)
            raise InputError(
                f"The model is not convex, or is not written so that it shows: {where} must be "
                f"{wanted}, but its term {described(part)} {why}.{square_hint(part)}"
            )
