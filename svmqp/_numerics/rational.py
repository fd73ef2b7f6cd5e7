"""Exact linear algebra. FLINT does the work; Fractions go in and out."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from scipy.linalg import lapack

from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array


def to_flint(value: Any) -> Any:
    """The exact value of a Fraction, an int or a float."""
    return value if isinstance(value, fmpq) else fmpq(*value.as_integer_ratio())


def to_fractions(values: Iterable[Any]) -> Array:
    return np.array([Fraction(int(value.p), int(value.q)) for value in values], dtype=object)


def to_matrix(values: Array) -> Any:
    """A FLINT matrix. A vector becomes one column."""
    shape = values.shape if values.ndim == 2 else (len(values), 1)
    return fmpq_mat(*shape, [to_flint(value) for value in values.ravel().tolist()])


def to_array(matrix: Any) -> Array:
    """A NumPy array of FLINT numbers, for slicing and entrywise work."""
    return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def dot(a: Array, b: Array) -> Fraction:
    terms = (to_flint(p) * to_flint(q) for p, q in zip(a, b.tolist(), strict=True) if p and q)
    return to_fractions([sum(terms, fmpq(0))])[0]


def echelon(matrix: Array) -> tuple[Array, list[int]]:
    """The non-zero rows of the reduced row echelon form, and their pivot columns."""
    reduced, rank = to_matrix(matrix).rref()
    rows = to_array(reduced)[:rank]
    return rows, [int(np.flatnonzero(row)[0]) for row in rows]


def nonnegative_solution(
    matrix: Array, target: Array, give_up: Callable[[], bool] = lambda: False
) -> Array | None:
    """Some x ≥ 0 with matrix @ x = target; None if there is none, or if `give_up` said so.

    This is the dual simplex method with no objective. It starts from the leftmost independent
    columns, and always pivots on the least index, which cannot cycle.
    """
    columns = matrix.shape[1]
    tableau, basis = echelon(np.column_stack([matrix, target]))
    if columns in basis:
        return None
    while negative := [row for row in range(len(basis)) if tableau[row, -1] < 0]:
        row = min(negative, key=basis.__getitem__)
        entering = next((j for j in range(columns) if tableau[row, j] < 0), None)
        if entering is None or give_up():
            return None
        pivot_row = tableau[row] / tableau[row, entering]
        tableau -= np.outer(tableau[:, entering], pivot_row)
        tableau[row], basis[row] = pivot_row, entering
    solution = np.full(columns, Fraction(0), dtype=object)
    solution[basis] = to_fractions(tableau[:, -1])
    return solution


def _is_plainly_definite(matrix: Array) -> bool:
    """Whether a float Cholesky factor exists with a shift that outweighs all its rounding."""
    rounded, count = np.array(matrix, dtype=float), len(matrix)
    shift = 8 * (count + 2) * UNIT * np.abs(np.diagonal(rounded)).sum() + TINY
    return bool(lapack.dpotrf(rounded - shift * np.eye(count))[1] == 0)


def _is_plainly_indefinite(matrix: Array) -> bool:
    """Whether zᵀKz < 0 exactly, for the z that floats suggest. Elimination is far slower."""
    z = np.linalg.eigh(np.array(matrix, dtype=float))[1][:, :1]
    return bool((to_matrix(z.T) * to_matrix(matrix) * to_matrix(z))[0, 0] < 0)


def is_positive_semidefinite(matrix: Array) -> bool:
    """Decide it exactly for a symmetric matrix."""
    if _is_plainly_definite(matrix):
        return True
    if _is_plainly_indefinite(matrix):
        return False
    # It is so exactly when a largest independent set of rows gives a positive definite block.
    _, independent = echelon(matrix)
    block = matrix[np.ix_(independent, independent)]
    if not independent or _is_plainly_definite(block):
        return True
    rest = to_array(to_matrix(block))
    while len(rest):
        pivot, row, rest = rest[0, 0], rest[0, 1:], rest[1:, 1:]
        if pivot <= 0:
            return False
        rest = rest - np.outer(row / pivot, row)
    return True
