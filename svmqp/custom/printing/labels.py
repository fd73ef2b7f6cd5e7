"""Names for the arrays in a model's trees: the user's own, and those of its problem.

cvxpy keeps a copy of each array, so an array is known by its entries.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.affine.promote import Promote
from scipy import sparse

from svmqp._numerics.inputs import checked, dense
from svmqp.custom.compiled import CompiledModel
from svmqp.custom.expressions import Symbol, copier, nodes_of, uniform_value
from svmqp.errors import InputError
from svmqp.formulations.base import written_constraints
from svmqp.problems.classification import Binary
from svmqp.problems.problem import Problem


class Labelled(NamedTuple):
    """`renamed` maps old names to new ones. `problem` is the one whose arrays may be among them."""

    variables: dict[str, Any]
    terms: dict[str, Any]
    constraints: dict[str, Any]
    renamed: dict[str, str]
    problem: Problem | None


def _is_equal(first: Any, second: Any) -> bool:
    if np.shape(first) != np.shape(second):
        return False
    if sparse.issparse(first) or sparse.issparse(second):
        first, second = (
            sparse.csr_matrix(one.reshape(one.shape[0], -1)) for one in (first, second)
        )
    return not (first != second).sum()


def _symbols_of(problem: Problem) -> Iterator[Symbol]:
    form, rows = problem.form, written_constraints(problem.form)
    if isinstance(problem, Binary):
        yield Symbol(problem.y, "y", "the labels, as 1 and -1")
    if problem.n_features and not problem.points.is_stored:
        yield Symbol(problem.X, "X", "the points, as rows")
    arrays = {"S": form.S[rows], "B": form.B[rows], "r": form.r[rows], "g": form.g}
    for name, array in arrays.items():
        if np.prod(array.shape):
            array = dense(array).ravel() if array.shape[1:] == (1,) else array
            yield Symbol(array, name, "as in the standard form")
    for costs in _costs(problem):
        yield Symbol(costs, "C", "the costs")
    if problem.takes("epsilon") and isinstance(problem.y, np.ndarray):
        yield Symbol(np.append(problem.y, -problem.y), "t", "the targets y, and then -y")


def _costs(problem: Problem) -> list[Any]:
    form = problem.form
    found = [problem.costs, form.costs[written_constraints(form)]]
    return [] if problem.is_hard_margin else found


def labelled(model: CompiledModel, problem: Problem | None, names: Mapping[str, Any]) -> Labelled:
    if not (isinstance(names, Mapping) and all(isinstance(name, str) for name in names)):
        raise InputError('names must be a dict such as {"z": array, "beta": "sign"}.')
    renamed = {old: new for new, old in names.items() if isinstance(old, str)}
    given = [Symbol(checked(v, k).values, k) for k, v in names.items() if not isinstance(v, str)]
    for symbol in given:
        if symbol.size == 1:
            raise InputError(
                f"A number cannot be told from others of its value. Use cvxpy.Parameter(value=..., "
                f"name={symbol.label!r}) in the model."
            )
    own, costs = (list(_symbols_of(problem)), _costs(problem)) if problem else ([], [])
    C = Symbol(costs[0][0], "C", "") if costs else None

    def named(constant: Any) -> Any:
        if (name := constant.name()) != cp.Constant(constant.value).name():
            return Symbol(constant.value, name)
        # Equal entries, such as ones, are equal to the problem's arrays only by chance.
        for symbol in given if uniform_value(constant) is not None else [*given, *own]:
            for one in (symbol, symbol.T) if symbol.ndim == 2 else (symbol,):
                if _is_equal(constant.value, one.value):
                    return one
        return constant

    def change(part: Any) -> Any:
        if type(part) is MulExpression and part.size == 1:  # costs @ losses
            weights = part.args[0]
            if uniform_value(weights) and any(_is_equal(weights.value, one) for one in costs):
                return MulExpression(Promote(C, weights.shape), part.args[1])
        if type(part) is MulExpression and part.args[0].shape[1:] == (1,) and part.ndim == 1:
            column, scalar = part.args  # as a column of B and its offset are
            if type(column) is cp.Constant:
                return cp.multiply(named(cp.Constant(dense(column.value).ravel())), scalar)
        return named(part) if type(part) is cp.Constant else part

    copy = copier(change)
    terms, constraints = (
        {k: copy(v) for k, v in x.items()} for x in (model.terms, model.constraints)
    )
    used = set(map(id, nodes_of([*terms.values(), *constraints.values()])))
    for symbol in given:
        if id(symbol) not in used:
            raise InputError(f"The model has no array with the entries given for {symbol.label!r}.")
    return Labelled(model.variables, terms, constraints, renamed, problem)
