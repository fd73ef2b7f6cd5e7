"""The products in a kernel model that only stand in for the kernel's, and their errors."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.expressions import copied
from svmqp.custom.features import Features
from svmqp.formulations.base import Formulation, Parts
from svmqp.formulations.dual import Dual


class StandIn(NamedTuple):
    """`verification.conic.doubt.Doubt`, in terms of a model's expressions.

    The product is `nodes`, flattened by columns and joined. `G` pairs variables with their blocks.
    """

    nodes: list[Any]
    G: list[tuple[Any, Matrix]]
    offset: Array
    errors: Callable[[Array], Array]
    slopes: Callable[[Array], Array]

    def marked(self, tree: Any, marker: Any) -> Any:
        """The tree with `marker` added to the product, so that its columns show where that went."""
        sums, start = {}, 0
        for node in self.nodes:
            share = cp.reshape(marker[start : start + node.size], node.shape, order="F")
            sums[id(node)], start = node + share, start + node.size
        return copied(tree, lambda part: sums.get(id(part), part))


def _products(tree: Any, name: str) -> Iterator[Any]:
    """Each dense matrix times an expression in the variable of this name, from left to right."""
    if (
        type(tree) is MulExpression
        and tree.args[0].ndim == 2
        and isinstance(tree.args[0].value, np.ndarray)
        and [variable.name() for variable in tree.variables()] == [name]
    ):
        yield tree
    else:
        for arg in tree.args:
            yield from _products(arg, name)


def kernel_parts(base: Formulation, features: Features) -> tuple[Parts, StandIn]:
    """The formulation as a linear one on the features.

    A primal's product is Lw. A dual's is Lᵀc, with c = αy or the like, so the errors change places.
    """
    linear = copy.copy(base)
    linear.problem = features.linear_problem()
    parts, errors = linear._cvxpy_parts(), [features.score_errors, features.pull_errors]
    if isinstance(base, Dual):
        nodes, layout = list(_products(parts.terms["objective"], "alpha")), base._layout
        to_rows = sparse.identity(base.problem.n_samples, format="csr")[layout.rows].T
        G = sparse.vstack([to_rows @ sparse.diags(u) for u in layout.directions.toarray().T])
        errors.reverse()
    else:
        nodes = list(_products(parts.expressions["scores"], "w"))
        (w,) = nodes[0].variables()
        transposed = np.arange(w.size).reshape(w.shape, order="F").ravel()
        G = sparse.identity(w.size, format="csr")[transposed]
    (variable,) = nodes[0].variables()
    return parts, StandIn(nodes, [(variable, sparse.csr_matrix(G))], np.zeros(G.shape[0]), *errors)
