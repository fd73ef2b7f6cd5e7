"""What a custom model starts from: a formulation in cvxpy, with its kernel's features marked."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.custom.expressions import copier, evaluate, nodes_of
from svmqp.custom.features import features_of
from svmqp.custom.functions import FunctionWeights, KernelFunction
from svmqp.custom.products import FeatureMatrix
from svmqp.formulations.base import Formulation, Parts
from svmqp.formulations.dual import Dual
from svmqp.problems.points import linear_points


class Start(NamedTuple):
    """`values` are the variables that must differ from 0 for w = 0 to be feasible."""

    parts: Parts
    values: dict[str, Array]


def _products(trees: list[Any], name: str, matrix: FeatureMatrix) -> list[Any]:
    """The innermost products of a matrix like this one with an expression in the named variable."""

    def is_wanted(node: Any) -> bool:
        if type(node) is not MulExpression or not isinstance(left := node.args[0], cp.Constant):
            return False
        if left.shape != matrix.shape or [one.name() for one in node.variables()] != [name]:
            return False
        is_alike = sparse.issparse(left.value) == sparse.issparse(matrix.value)
        return is_alike and not (left.value != matrix.value).sum()

    found = filter(is_wanted, nodes_of(trees))
    return [node for node in found if not any(map(is_wanted, nodes_of(node.args)))]


def _least_slacks(constraints: dict[str, Any]) -> dict[str, Array]:
    """ξ where all else is 0. Several constraints in a row may share one."""
    margin = constraints.get("margin")
    variables = {} if margin is None else {one.name(): one for one in margin.variables()}
    if margin is None or "xi" not in variables:
        return {}
    needed = evaluate(margin.expr, {one.id: np.zeros(one.shape) for one in variables.values()})
    xi = needed.reshape(variables["xi"].size, -1).max(axis=1)
    return {"xi": np.maximum(xi, 0) if "slack" in constraints else xi}


def written_out(base: Formulation) -> Start:
    """With a kernel, the formulation is written as a linear one on the features."""
    problem, is_dual = base.problem, isinstance(base, Dual)
    features = features_of(problem.points)
    if not problem.is_linear:
        base = base.with_problem(problem.rescaled(linear_points(features.matrix), 1))
    parts, matrix = base.cvxpy_parts(), FeatureMatrix(features, is_transposed=is_dual)
    if is_dual:
        nodes, known = _products([*parts.terms.values()], "alpha", matrix), {}
    else:
        nodes = _products([parts.expressions["scores"]], "w", matrix)
        w = FunctionWeights(features, "w", problem.form.outputs)
        known = {id(nodes[0].variables()[0]): w}
    copy = copier(lambda part: part, known | {id(node.args[0]): matrix for node in nodes})
    parts = Parts(*({name: copy(tree) for name, tree in group.items()} for group in parts))
    if not is_dual:
        parts.expressions["function"] = KernelFunction.of(w, copy(nodes[0]))
    return Start(parts, _least_slacks(parts.constraints))
