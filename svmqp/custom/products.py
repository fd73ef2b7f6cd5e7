"""Products with a kernel's features, Φw or Φᵀv: found in a model's trees, and put into its program.

cvxpy compiles each product as a variable p, and so never sees the dense Φ. That gives a `Skeleton`.
Putting Φ back in shows exactly where its error acts.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.program import ConicProgram, Uncertainty
from svmqp.custom.expressions import Symbol, nodes_of
from svmqp.custom.features import Factored, Features, KernelFeatures


class FeatureMatrix(Symbol):
    """Φ or Φᵀ as a constant. `owner` is its function's name, or "" for the problem's own."""

    def __init__(self, features: Features, owner: str = "", *, is_transposed: bool = False) -> None:
        is_kernel = isinstance(features, KernelFeatures)
        letter, meaning = ("Phi", "the points' features") if is_kernel else ("X", "the points")
        matrix = features.matrix.T if is_transposed else features.matrix
        super().__init__(matrix, f"{letter}_{owner}" if owner else letter, f"{meaning}, as rows")
        self.features, self.owner, self.is_transposed = features, owner, is_transposed

    def transposed(self) -> "FeatureMatrix":
        return FeatureMatrix(self.features, self.owner, is_transposed=not self.is_transposed)


def is_product(node: Any) -> bool:
    """Whether it is a kernel's Φ or Φᵀ times an expression in the variables."""
    matrix = node.args[0] if type(node) is MulExpression else None
    is_kernel = isinstance(matrix, FeatureMatrix) and isinstance(matrix.features, KernelFeatures)
    return is_kernel and bool(node.variables())


def products_in(trees: Iterable[Any]) -> list[Any]:
    return [node for node in nodes_of(trees) if is_product(node)]


class Product(NamedTuple):
    """p = Mu, where M is Φ or Φᵀ. Both p and u are flattened from `outputs` columns."""

    features: KernelFeatures
    is_transposed: bool
    outputs: int

    @property
    def shape(self) -> tuple[int, int]:
        """The lengths of p and of u."""
        rows, columns = (self.outputs * size for size in self.features.matrix.shape)
        return (columns, rows) if self.is_transposed else (rows, columns)

    def _flat(self, matrix: Array) -> Matrix:
        block = sparse.csr_matrix(matrix.T if self.is_transposed else matrix)
        return sparse.block_diag([block] * self.outputs, format="csr")

    def matrix(self) -> Matrix:
        return self._flat(self.features.matrix)

    def typical_entries(self) -> Matrix:
        """A factor's entries run from a row's length to 0 by chance, so each counts as that."""
        if not isinstance(features := self.features, Factored):
            return sparse.csr_matrix(self.shape)
        return self._flat((features.matrix != 0) * features.lengths[:, np.newaxis])

    def errors(self, u: Array, *, of_transpose: bool) -> Array:
        """A bound on the error in Mu, or in Mᵀu."""
        features, is_expansion = self.features, self.is_transposed != of_transpose
        bound = features.expansion_errors if is_expansion else features.score_errors
        return bound(u.reshape(-1, self.outputs, order="F")).ravel(order="F")


def _errors(products: Sequence[Product], of_transpose: bool, u: Array) -> Array:
    ends = np.cumsum([one.shape[0 if of_transpose else 1] for one in products])
    pairs = zip(products, np.split(u, ends[:-1]), strict=True)
    return np.concatenate([one.errors(part, of_transpose=of_transpose) for one, part in pairs])


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A program in (x, p), where p lists the products. Their arguments are u = Gx + offset."""

    program: ConicProgram
    products: tuple[Product, ...]
    G: Matrix
    offset: Array

    def filled_in(self) -> ConicProgram:
        """The program in x alone, with p = M(Gx + offset)."""
        whole, G, n = self.program, self.G, self.G.shape[1]
        if not self.products:
            return whole

        def joined(block: Callable[[Product], Matrix]) -> Matrix:
            return sparse.block_diag([block(one) for one in self.products], format="csr")

        E, weights, M = whole.A[:, n:], whole.q[n:], joined(Product.matrix)
        slope, constant = M @ G, M @ self.offset
        A = sparse.csr_matrix(whole.A[:, :n] + E @ slope)
        A.eliminate_zeros()
        A.sort_indices()
        errors = (partial(_errors, self.products, of_transpose) for of_transpose in (False, True))
        return replace(
            whole,
            P=whole.P[:n, :n],
            q=whole.q[:n] + slope.T @ weights,
            offset=whole.offset + float(weights @ constant),
            A=A,
            b=whole.b - E @ constant,
            typical=sparse.csr_matrix(abs(E) @ joined(Product.typical_entries) @ abs(G)),
            uncertainty=Uncertainty(E, weights, G, self.offset, *errors),
        )
