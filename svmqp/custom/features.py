"""A kernel's feature space as explicit columns, and how far they are from the kernel itself.

Here w has a column for each output, and so have the scores and their multipliers v.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from scipy import linalg, sparse

from svmqp._numerics.compensated import dot, product
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array, Matrix
from svmqp.custom.expressions import copied
from svmqp.formulations.base import Formulation, Parts, written_constraints
from svmqp.formulations.dual import Dual
from svmqp.kernels.functions import Polynomial
from svmqp.problems.normal import Normal, normal_from
from svmqp.problems.points import linear_points
from svmqp.problems.problem import Problem

_MOST_ERROR = 1e-3  # of Lᵀv. More means that v lies in directions that the factor drops.


class Features:
    """Row i of `matrix` stands for φ(xᵢ). This kind is a factor L, with K = LLᵀ only nearly.

    Nearly is not enough. Large multipliers magnify K − LLᵀ, and an optimum can use the directions
    that the factor drops. So both errors are measured against the kernel itself.
    """

    symbol, meaning = "L", "a factor of the Gram matrix, K = LL'"

    def __init__(self, problem: Problem, matrix: Array) -> None:
        self.problem, self.matrix = problem, matrix

    def linear_problem(self) -> Problem:
        """The same problem, with these columns as its data."""
        return self.problem.rescaled(linear_points(self.matrix), 1)

    def coefficients(self, w: Array) -> Array:
        """c with w = Σcᵢφ(xᵢ)."""
        return self.problem.points.factor.coefficients(w, np.zeros((len(self.matrix), w.shape[1])))

    def weights(self, c: Array) -> Array:
        """The reverse: w = Lᵀc."""
        return np.column_stack([product(self.matrix, one, transposed=True).high for one in c.T])

    def _function(self, c: Array) -> Normal:
        function = normal_from(self.problem.points, c.copy())
        function.sharpen()
        return function

    def discrepancy(self, w: Array, c: Array) -> Array:
        """A bound on |Kc − Lw|, also once c is rescaled so that cᵀKc = ‖w‖²."""
        bounds = []
        for weights, function in zip(w.T, map(self._function, c.T), strict=True):
            true, ours = function.scores, product(self.matrix, weights)
            apart = np.abs((true.high - ours.high) + (true.low - ours.low))
            both = function.norm_squared().hull(dot(weights, weights))
            share = both.width / both.high if weights.any() or function.values.any() else 0
            bounds.append(apart + true.error + ours.error + share * np.abs(true.high))
        return np.column_stack(bounds)

    def score_errors(self, w: Array) -> Array:
        """How far the true scores may be from `matrix` @ w."""
        return self.discrepancy(w, self.coefficients(w))

    def expansion_errors(self, v: Array) -> Array:
        """How far Σvᵢφ(xᵢ) may be from `matrix`ᵀv.

        A model that sees w only through its scores and its length is the same after a rotation.
        So the true sum may be taken along Lᵀv, and only its length √(vᵀKv) differs.
        """
        errors = self.weights(v)
        for expansion, multipliers in zip(errors.T, v.T, strict=True):
            if multipliers.any():
                both = self._function(multipliers).norm_squared().hull(dot(expansion, expansion))
                share = both.width / both.low / 2 + 2 * UNIT if both.low > 0 else math.inf
                expansion[:] = share * np.abs(expansion) if share <= _MOST_ERROR else math.inf
        return errors


class Monomials(Features):
    """A polynomial kernel's own feature map, whose only error is each entry's rounding."""

    symbol, meaning = "Phi", "the kernel's feature map of X"

    def __init__(self, problem: Problem, kernel: Polynomial) -> None:
        # Each factor of a monomial is rounded at most five times, and its weight four times.
        self._kernel, self._rounding = kernel, (5 * kernel.degree + 4) * UNIT
        super().__init__(problem, kernel.feature_map(problem.X))

    def scores(self, X: object, w: Array) -> Array:
        """w·φ(x) for new points. No coefficients in floats need come as close."""
        mapped = self._kernel.feature_map(self.problem.points.checked_new(X).values)
        return np.column_stack([product(mapped, one).high for one in w.T])

    def coefficients(self, w: Array) -> Array:
        sizes = np.linalg.norm(self.matrix, axis=0)[:, np.newaxis]
        sizes[sizes == 0] = 1
        return linalg.lstsq(self.matrix.T / sizes, w / sizes, check_finite=False)[0]

    def score_errors(self, w: Array) -> Array:
        return self._rounding * (np.abs(self.matrix) @ np.abs(w))

    def expansion_errors(self, v: Array) -> Array:
        return self._rounding * (np.abs(self.matrix).T @ np.abs(v))


def _features_of(problem: Problem) -> Features:
    """The feature map itself, if it is no wider than a factor could be."""
    if isinstance(kernel := problem.kernel, Polynomial):
        inputs = problem.n_features + bool(kernel.coef0)
        if math.comb(inputs + kernel.degree - 1, kernel.degree) <= problem.n_samples:
            return Monomials(problem, kernel)
    return Features(problem, problem.points.factor.L)


class InexactProduct(NamedTuple):
    """A conic program's `Uncertainty`, in terms of a model's expressions.

    The product is `nodes`, flattened by columns and joined. `G` pairs variables with their blocks.
    """

    nodes: list[Any]
    G: list[tuple[Any, Matrix]]
    offset: Array
    errors: Callable[[Array], Array]
    slopes: Callable[[Array], Array]

    @property
    def size(self) -> int:
        return sum(node.size for node in self.nodes)

    def with_error(self, tree: Any, error: Any) -> Any:
        """The tree with this vector added to the product."""
        sums, start = {}, 0
        for node in self.nodes:
            share = cp.reshape(error[start : start + node.size], node.shape, order="F")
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


def _on_flat(function: Callable[[Array], Array], rows: int, flat: Array) -> Array:
    """A function of a matrix, with its argument and its result flattened by columns."""
    return function(flat.reshape(rows, -1, order="F")).ravel(order="F")


def written_out(base: Formulation) -> tuple[Parts, Features | None, InexactProduct | None]:
    """A formulation in cvxpy. With a kernel, it is written as a linear one on the features.

    A primal's product is Lw. A dual's is Lᵀc, with c = αy or the like, so the errors change places.
    """
    if base.problem.is_linear:
        return base.cvxpy_parts(), None, None
    features = _features_of(base.problem)
    linear = base.with_problem(features.linear_problem())
    parts, (n, d) = linear.cvxpy_parts(), features.matrix.shape
    errors = [
        partial(_on_flat, features.score_errors, d),
        partial(_on_flat, features.expansion_errors, n),
    ]
    if isinstance(base, Dual):  # G takes α to c.
        nodes, form = list(_products(parts.terms["objective"], "alpha")), base.problem.form
        by_output = np.arange(form.S.shape[1]).reshape(n, -1).ravel(order="F")
        G = form.S[written_constraints(form)][:, by_output].T
        errors.reverse()
    else:  # G transposes w, which has a row for each output in the model.
        nodes = list(_products(parts.expressions["scores"], "w"))
        (w,) = nodes[0].variables()
        transposed = np.arange(w.size).reshape(w.shape, order="F").ravel()
        G = sparse.identity(w.size, format="csr")[transposed]
    (variable,) = nodes[0].variables()
    blocks, offset = [(variable, sparse.csr_matrix(G))], np.zeros(G.shape[0])
    return parts, features, InexactProduct(nodes, blocks, offset, *errors)
