"""AᵀDA for a tall A and a diagonal D ≥ 0, which is most of an interior-point step."""

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import read_only
from svmqp._numerics.jit import compiled
from svmqp._numerics.lanes import WIDTH, fma, load, padding, store
from svmqp._numerics.threads import for_slices
from svmqp._numerics.types import Array, Matrix

_MOST_NARROW_COLUMNS = 128  # With more, BLAS is as quick.
_ROWS_IN_CACHE = 48
_ENTRIES_AT_ONCE = 1 << 16


@compiled
def _add_narrow(A: Array, roots: Array, total: Array) -> None:
    """Add the upper triangle, 4 × WIDTH entries at a time. `total` is padded to whole lanes."""
    columns, width = A.shape[1], len(total)
    scaled = np.empty((_ROWS_IN_CACHE, width))
    for i in range(_ROWS_IN_CACHE):
        for j in range(columns, width):
            scaled[i, j] = 0.0
    for top in range(0, len(A), _ROWS_IN_CACHE):
        height = min(_ROWS_IN_CACHE, len(A) - top)
        for i in range(height):
            source, target, root = A[top + i], scaled[i], roots[top + i]
            for j in range(columns):
                target[j] = root * source[j]
        for k in range(0, width, WIDTH):
            for j in range(0, min(k + WIDTH, columns), 4):
                at = j * width + k
                a, b = load(total, at), load(total, at + width)
                c, d = load(total, at + 2 * width), load(total, at + 3 * width)
                for i in range(height):
                    x = load(scaled, i * width + k)
                    a, b = fma(x, scaled[i, j], a), fma(x, scaled[i, j + 1], b)
                    c, d = fma(x, scaled[i, j + 2], c), fma(x, scaled[i, j + 3], d)
                store(total, at, a)
                store(total, at + width, b)
                store(total, at + 2 * width, c)
                store(total, at + 3 * width, d)


def _add_wide(A: Array, roots: Array, total: Array) -> None:
    height = max(4 * len(total), _ENTRIES_AT_ONCE // len(total))
    for top in range(0, len(A), height):
        scaled = A[top : top + height] * roots[top : top + height, np.newaxis]
        total += scaled.T @ scaled


def normal_matrix(A: Matrix, weights: Array) -> Array:
    """Aᵀ diag(weights) A. Only the upper triangle is to be read."""
    if sparse.issparse(A):
        return (A.T @ (sparse.diags(weights) @ A)).toarray(order="C")
    columns, roots = A.shape[1], np.sqrt(weights)
    add, width = _add_wide, columns
    if columns <= _MOST_NARROW_COLUMNS:
        add, width = _add_narrow, columns + padding(columns)
    # The groups depend on the shape alone, so that the sum does not depend on the threads.
    groups = 1 if len(A) * width**2 < 3e7 else 2 if len(A) * width**2 < 2e8 else 8
    parts, step = np.zeros((groups, width, width)), -(-len(A) // groups)
    for_slices(
        lambda rows: add(read_only(A[rows]), roots[rows], parts[rows.start // step]), len(A), step
    )
    return parts[:, :columns, :columns].sum(axis=0)
