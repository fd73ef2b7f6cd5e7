"""Sums Σⱼcⱼk(x, xⱼ) at new points x."""

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import dense
from svmqp._numerics.threads import for_slices
from svmqp._numerics.types import Array, Matrix
from svmqp.kernels.base import Kernel
from svmqp.kernels.families import gram_of
from svmqp.kernels.gram import Gram

_BLOCK = 512  # rows and columns of kernel values at a time


def joint_gram(kernel: Kernel, old: Matrix, new: Matrix) -> tuple[Gram, Array, Array]:
    """The Gram matrix of both sets of points, and the rows in it of the old and of the new."""
    if sparse.issparse(old):
        both = sparse.vstack([old, new], format="csr")
    else:
        both = np.vstack([old, dense(new)])
    rows = np.arange(both.shape[0])
    return gram_of(kernel, both), rows[: old.shape[0]], rows[old.shape[0] :]


def expansion_values(
    kernel: Kernel, points: Matrix, coefficients: Matrix, groups: Array, new: Matrix
) -> Array:
    """K(new, points) @ coefficients, for sparse coefficients, with each kernel value computed once.

    The points of a group have their non-zero coefficients in much the same columns, as those of a
    class have under one against one. So each group takes one small dense product.
    """
    support = np.flatnonzero(np.diff(coefficients.indptr))
    support = support[np.argsort(groups[support], kind="stable")]
    gram, old, added = joint_gram(kernel, points[support], new)
    values, pieces = np.zeros((coefficients.shape[1], len(added))), []
    for group in np.unique(groups[support]):
        members = old[groups[support] == group]
        weights = coefficients[support[members]]
        columns = np.unique(weights.indices)
        for part in np.array_split(members, -(-len(members) // _BLOCK)):
            pieces.append((part, columns, weights[part - members[0]][:, columns].toarray().T))

    def add(rows: slice) -> None:
        for part, columns, weights in pieces:
            values[columns, rows] += weights @ gram.block(part, added[rows])

    for_slices(add, len(added), _BLOCK)
    return values.T
