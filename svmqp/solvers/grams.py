"""The matrix G of `program.py` for each kind of dual. Like a `Gram`, none is ever stored."""

from typing import Any

import numpy as np

from svmqp._numerics.types import Array, Matrix

_MOST_DENSE_EQUALITIES = 256


def _distinct(rows: Array, count: int) -> tuple[Array, Array]:
    """The distinct rows, and the place of each given one among them, without a sort."""
    is_used = np.zeros(count, dtype=bool)
    is_used[rows] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[rows]


class Pieces:
    """One or two variables for each row, perhaps the origin after them, and a ridge."""

    def __init__(self, base: Any, count: int, pieces: int, ridge: Array | None) -> None:
        self._base, self._count, self._pieces, self._ridge = base, count, pieces, ridge

    def _rows(self, variables: Array) -> Array:
        return np.minimum(variables, self._pieces - 1) // (self._pieces // self._count)

    def square(self, variables: Array) -> Array:
        block, origin = self._base.square(self._rows(variables)), variables == self._pieces
        block[origin] = block[:, origin] = 0
        if self._ridge is not None:
            block[np.diag_indices(len(block))] += self._ridge[variables]
        return block

    def product(self, variables: Array, moved: Array, weights: Array) -> Array:
        sums = np.bincount(self._rows(moved), weights * (moved < self._pieces), self._count)
        (rows, places), columns = (
            _distinct(self._rows(variables), self._count),
            np.flatnonzero(sums),
        )
        result = self._base.product(rows, columns, sums[columns])[places] * (
            variables < self._pieces
        )
        if self._ridge is not None:
            result += (self._ridge * np.bincount(moved, weights, len(self._ridge)))[variables]
        return result


class ClassPairs:
    """Variable (i, k) has the features (φ(xᵢ), s) in its own class, and their negative in class k.

    So it is 0 where k is the row's own class, as is the origin, which comes last.
    """

    def __init__(self, base: Any, y: Array, classes: int, variance: float) -> None:
        self._base, self._y, self._classes, self._variance = base, y, classes, variance

    def _places(self, variables: Array) -> tuple[Array, Array, Array]:
        rows, others = np.divmod(variables, self._classes)
        is_origin, rows = rows == len(self._y), np.minimum(rows, len(self._y) - 1)
        return rows, self._y[rows], np.where(is_origin, self._y[rows], others)

    def square(self, variables: Array) -> Array:
        (rows, own, others), units = self._places(variables), np.eye(self._classes)
        block, directions = self._base.square(rows), units[own] - units[others]
        block += self._variance
        block *= directions @ directions.T
        return block

    def product(self, variables: Array, moved: Array, weights: Array) -> Array:
        rows, own, others = self._places(moved)
        (columns, places), weights = _distinct(rows, len(self._y)), weights * (own != others)
        sums = np.zeros((len(columns), self._classes))
        np.add.at(sums, (places, own), weights)
        np.add.at(sums, (places, others), -weights)
        rows, own, others = self._places(variables)
        rows, places = _distinct(rows, len(self._y))
        scores = self._base.product(rows, columns, sums) + self._variance * sums.sum(axis=0)
        return scores[places, own] - scores[places, others]


class Penalised:
    """G + weight·AᵀA, for the method of multipliers on Ac = d."""

    def __init__(self, gram: Any, A: Matrix, weight: float) -> None:
        self._gram, self.weight = gram, weight
        self._A = A.toarray() if A.shape[0] == 1 else A.tocsc()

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
