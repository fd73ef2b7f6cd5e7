"""Sums that are a cvxpy expression and a formula at once, so that the two cannot differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmqp._display.tables import number
from svmqp._numerics.types import Array, Matrix
from svmqp.custom.compiled import CompiledModel
from svmqp.problems.classification import Binary


class Term(NamedTuple):
    """`text` stands for `sign` times `expression`, so that it can be written without a minus.

    A term whose value is 0 may have no text.
    """

    expression: Any
    text: str
    sign: int


@dataclass(frozen=True)
class Sum:
    terms: tuple[Term, ...] = ()

    @staticmethod
    def of(expression: Any, text: str, sign: float = 1) -> "Sum":
        """One term, or none if the sign is 0."""
        return Sum((Term(expression, text, 1 if sign > 0 else -1),) if sign else ())

    def __add__(self, other: "Sum") -> "Sum":
        return Sum(self.terms + other.terms)

    def __neg__(self) -> "Sum":
        return Sum(tuple(Term(-term.expression, term.text, -term.sign) for term in self.terms))

    @property
    def expression(self) -> Any:
        parts = [cp.Expression.cast_to_const(term.expression) for term in self.terms]
        return sum(parts[1:], parts[0]) if parts else cp.Constant(0)

    @property
    def text(self) -> str:
        ordered = sorted((term for term in self.terms if term.text), key=lambda term: -term.sign)
        text = " ".join(f"{'+' if term.sign > 0 else '-'} {term.text}" for term in ordered)
        return text.removeprefix("+ ") or "0"

    def relation(self, symbol: str) -> str:
        """0 ≤ sum, or 0 = sum, with the negative terms moved to the left."""
        left, right = (
            " + ".join(term.text for term in self.terms if term.text and term.sign == sign) or "0"
            for sign in (-1, 1)
        )
        return f"{right} = {left}" if symbol == "=" and left == "0" else f"{left} {symbol} {right}"


def multiple_of_identity(matrix: Matrix) -> float:
    """c if the matrix is cI, and otherwise 0."""
    diagonal = matrix.diagonal()
    is_diagonal = matrix.shape[0] == matrix.shape[1] == matrix.nnz and diagonal.all()
    return float(diagonal[0]) if is_diagonal and not np.ptp(diagonal) else 0.0


def _factor(matrix: Matrix, pattern: Matrix) -> float:
    """c if the matrix is c times the pattern, to rounding, and otherwise 0."""
    if matrix.shape != pattern.shape or not pattern.nnz:
        return 0.0
    at = np.unravel_index(abs(pattern).argmax(), pattern.shape)
    factor = float(matrix[at] / pattern[at])
    is_multiple = (abs(matrix - factor * pattern) - 1e-14 * abs(matrix)).max() <= 0
    return factor if is_multiple else 0.0


def _scaled(factor: float, text: str) -> str:
    return text if abs(factor) == 1 else f"{number(abs(factor))} {text}"


class Symbols:
    """Writes blocks of numbers as formulas. It knows X, y and C, and gives other blocks a name."""

    def __init__(self, model: CompiledModel) -> None:
        self.declared: list[list[str]] = []
        self._problem, self._features = model.problem, model.features

    def declare(self, symbol: str, meaning: str) -> str:
        if [symbol, meaning] not in self.declared:
            self.declared.append([symbol, meaning])
        return symbol

    def _patterns(self, shape: tuple[int, int]) -> Iterator[tuple[Matrix, str]]:
        """Matrices M of this shape, each with a formula for Mᵀz."""
        if shape[0] == shape[1]:
            yield sparse.identity(shape[0], format="csr"), "{}"
        if shape[1] == 1:
            yield sparse.csr_matrix(np.ones(shape)), "sum({})"
        problem, kernel = self._problem, self._features
        if problem and shape[0] == problem.n_samples:
            name, features = (kernel.symbol, kernel.matrix) if kernel else ("X", problem.X)
            features = sparse.csr_matrix(features)
            if isinstance(problem, Binary):
                yield sparse.csr_matrix(problem.y[:, np.newaxis]), "y'{}"
                yield sparse.csr_matrix(sparse.diags(problem.y) @ features), name + "'(y*{})"
            yield features, name + "'{}"

    def transposed(self, matrix: Matrix, z: Any, symbol: str) -> Sum:
        """matrixᵀz."""
        if not matrix.nnz:
            return Sum()
        for pattern, formula in self._patterns(matrix.shape):
            if factor := _factor(matrix, pattern):
                if self._features and formula.startswith(self._features.symbol):
                    self.declare(self._features.symbol, self._features.meaning)
                return Sum.of(matrix.T @ z, _scaled(factor, formula.format(z.name())), factor)
        self.declare(symbol, "{} x {}".format(*matrix.shape))
        return Sum.of(matrix.T @ z, f"{symbol}'{z.name()}")

    def times(self, vector: Array, z: Any, symbol: str) -> Sum:
        """vectorᵀz. An unknown vector is shown as the negative of the block that `symbol` names."""
        total = -self.transposed(sparse.csr_matrix(-vector[:, np.newaxis]), z, symbol)
        return Sum(tuple(term._replace(expression=vector @ z) for term in total.terms))

    def constant(self, vector: Array, symbol: str) -> Sum:
        if self._problem and np.array_equal(vector, self._problem.costs):
            meaning = "each row's cost" if np.ptp(vector) else number(vector[0])
            return Sum.of(vector, self.declare("C", meaning))
        if not np.ptp(vector):
            return Sum.of(vector, number(abs(vector[0])), vector[0])
        return Sum.of(vector, self.declare(symbol, f"{len(vector)} entries"))
