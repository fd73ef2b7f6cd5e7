"""The matrix G of `program.py`. Like a `Gram`, it is never stored."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix

_FEW_EQUALITIES, _MOST_DENSE_EQUALITIES = 4, 256


class ConstraintGram:
    """S(K + constant)Sᵀ + diag(ridge), where S has a row for each variable.

    With several outputs, S has a column for each point and output, as in the standard form.
    """

    def __init__(
        self,
        base: Any,
        S: Matrix,
        ridge: Array | None,
        outputs: tuple[int, ...] = (),
        constant: float = 0.0,
    ) -> None:
        self._base, self._S, self._ridge, self._constant = base, S, ridge, constant
        self._outputs, self._width = outputs, math.prod(outputs)
        self._count = S.shape[1] // self._width
        # Where each variable has one point, G is that point's kernel value times a direction.
        entries = np.diff(S.indptr)
        self._points: Array | None = None
        if outputs or entries.max(initial=0) <= 1:
            owners = np.repeat(np.arange(len(entries)), entries)
            self._points = np.zeros(len(entries), dtype=int)
            self._points[owners] = S.indices // self._width
            shape = len(entries), self._width
            self._directions = sparse.csr_matrix((S.data, S.indices % self._width, S.indptr), shape)
            self._is_empty, self._is_unsigned = entries == 0, bool((S.data == 1).all())
        self._transposed = S.T

    def _distinct_points(self, variables: Array) -> Array:
        is_used = np.zeros(self._count, dtype=bool)
        is_used[self._S[variables].indices if self._points is None else self._points[variables]] = (
            True
        )
        return np.flatnonzero(is_used)

    def square(self, variables: Array) -> Array:
        if self._points is None:
            points = self._distinct_points(variables)
            S = self._S[variables][:, points]
            block = np.ascontiguousarray(S @ (S @ self._base.square(points)).T)
        else:
            block, empty = self._base.square(self._points[variables]), self._is_empty[variables]
            if self._constant:
                block += self._constant
            if not self._is_unsigned:
                directions = self._directions[variables].toarray()
                block *= directions @ directions.T
            block[empty] = block[:, empty] = 0
        if self._ridge is not None:
            block[np.diag_indices(len(block))] += self._ridge[variables]
        return block

    def product(self, variables: Array, moved: Array, weights: Array) -> Array:
        """G[variables][:, moved] @ weights."""
        change = np.bincount(moved, weights, self._S.shape[0])
        coefficients = (self._transposed @ change).reshape(self._count, *self._outputs)
        columns = np.flatnonzero(coefficients.reshape(self._count, -1).any(axis=1))
        scores = np.zeros(coefficients.shape)
        if len(rows := self._distinct_points(variables)) and len(columns):
            scores[rows] = self._base.product(rows, columns, coefficients[columns])
        result = self._S @ (scores + self._constant * coefficients.sum(axis=0)).ravel()
        return (result if self._ridge is None else result + self._ridge * change)[variables]


class Penalised:
    """G + weight·AᵀA, for the method of multipliers on Ac = d."""

    def __init__(self, gram: Any, A: Matrix, weight: float) -> None:
        self._gram, self.weight = gram, weight
        self._A = A.toarray() if A.shape[0] <= _FEW_EQUALITIES else A.tocsc()

    def square(self, variables: Array) -> Array:
        block, part = self._gram.square(variables), self._A[:, variables]
        if not isinstance(part, np.ndarray):
            head, rest = part[:_MOST_DENSE_EQUALITIES], part[_MOST_DENSE_EQUALITIES:]
            products, part = (rest.T @ rest).tocoo(), head.toarray()
            block[products.row, products.col] += self.weight * products.data
        block += self.weight * part.T @ part
        return block

    def product(self, variables: Array, moved: Array, weights: Array) -> Array:
        pushes = self._A.T @ (self._A[:, moved] @ weights)
        return self._gram.product(variables, moved, weights) + self.weight * pushes[variables]
