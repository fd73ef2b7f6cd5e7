"""The Lagrangian, sorted by the primal's variables:

    L = constant + Σⱼ gⱼᵀxⱼ + Σⱼ squares in xⱼ,

where the constant and the slopes gⱼ are affine in the multipliers. They come from passing each
multiplier down its constraint's tree, as reverse-mode differentiation does: zᵀ(Ax) = (Aᵀz)ᵀx.
Vectors are flattened by columns.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum as SumAtom
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.quad_form import QuadForm
from scipy import sparse

from svmqp.custom.canonical import affine_parts
from svmqp.custom.duality.sums import Sum, flat
from svmqp.custom.expressions import LinearMap, exponent_of, uniform_value
from svmqp.custom.products import is_product


class Square(NamedTuple):
    """Σ weightᵢxᵢ², or with a matrix, weight·xᵀ(matrix)x."""

    weight: Sum
    matrix: Any = None


def _transposed_times(matrix: Any, shape: tuple[int, ...], z: Any) -> Any:
    """For z in the place of a product of this shape."""
    return matrix @ z if len(shape) < 2 else flat(matrix @ cp.reshape(z, shape, order="F"))


class Lagrangian:
    """`slopes` and `squares` are by the variables' ids."""

    def __init__(self, weighted: list[tuple[Any, Sum]]) -> None:
        """It is the sum of weightᵀtree over these pairs."""
        self.constant = Sum()
        self.slopes: dict[int, Sum] = {}
        self.squares: dict[int, list[Square]] = defaultdict(list)
        self._products: dict[int, tuple[Any, Sum]] = {}
        for tree, weight in weighted:
            self._add(tree, weight)
        # Each kernel product is transposed once, for all its uses. So its error can be bounded.
        while self._products:
            node, weight = self._products.popitem()[1]
            number, u = weight.factored()
            image = _transposed_times(node.args[0].transposed(), node.shape, u.expression)
            self._add(node.args[1], Sum.of(image, number))

    def _add(self, node: Any, z: Sum) -> None:
        if not z:
            return
        if node.is_constant():
            self.constant += z.times(node).total()
        elif isinstance(node, cp.Variable):
            self.slopes[node.id] = self.slopes.get(node.id, Sum(node.size)) + z
        elif is_product(node):
            self._products[id(node)] = node, self._products.get(id(node), (0, Sum(z.size)))[1] + z
        elif isinstance(node, QuadForm):
            self.squares[node.args[0].id].append(Square(z, node.args[1].args[0]))
        elif isinstance(node, cp.quad_over_lin) or exponent_of(node) == 2:
            self.squares[node.args[0].id].append(Square(z.spread(node.args[0].size)))
        else:
            for argument, share in self._by_rule(node, z) or self._by_matrix(node, z):
                self._add(argument, share)

    def _by_rule(self, node: Any, z: Sum) -> list[tuple[Any, Sum]] | None:
        """Each argument of an affine atom, with its weight."""
        first, *others = node.args
        is_aligned = all(arg.size in (1, node.size) for arg in node.args)

        def passed(argument: Any, share: Sum) -> tuple[Any, Sum]:
            return argument, share if argument.size == node.size else share.total()

        if isinstance(node, AddExpression | Promote) and is_aligned:
            return [passed(arg, z) for arg in node.args]
        if isinstance(node, NegExpression):
            return [(first, -z)]
        if isinstance(node, SumAtom) and node.size == 1:
            return [(first, z.spread(first.size))]
        if isinstance(node, DivExpression) and is_aligned:
            divisor = others[0].args[0] if isinstance(others[0], Promote) else others[0]
            value = uniform_value(divisor)
            return [passed(first, z.scaled(1 / value) if value else z.times(1 / divisor))]
        if not isinstance(node, MulExpression):
            return None
        constant, x = node.args if first.is_constant() else node.args[::-1]
        if isinstance(node, cp.multiply):
            return [passed(x, z.times(constant))] if is_aligned else None
        if node.size == 1:  # a dot product
            return [(x, z.spread(x.size).times(constant))]
        if constant.ndim == 2 and (constant is first or x.ndim == 1):
            matrix = constant.T if constant is first else constant
            if x.size == 1:
                return [(x, z.times(constant).total())]
            return [(x, z.mapped(lambda v: _transposed_times(matrix, node.shape, v), x.size))]
        return None

    def _by_matrix(self, node: Any, z: Sum) -> list[tuple[Any, Sum]]:
        """Any other affine atom is Σ Aₖ(argument k) + h, with numbers for A and h."""
        free = {k: cp.Variable(a.shape) for k, a in enumerate(node.args) if not a.is_constant()}
        atom = node.copy([free.get(k, arg) for k, arg in enumerate(node.args)])
        G, h = affine_parts(atom, list(free.values()))
        shares, start = [(cp.Constant(h), z)], 0
        for k, x in free.items():
            A, start = G[:, start : start + x.size], start + x.size
            if A.shape[0] == A.shape[1] and not (A - sparse.identity(x.size)).nnz:
                shares.append((node.args[k], z))
                continue
            zeros = [cp.Constant(np.zeros(arg.shape)) for arg in node.args]
            alone = [x if at == k else one for at, one in enumerate(zeros)]
            matrix = LinearMap(A, x, atom if len(free) == 1 and not h.any() else node.copy(alone))
            shares.append((node.args[k], z.mapped(matrix.T.__matmul__, x.size)))
        return shares
