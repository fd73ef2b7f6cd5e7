"""Rows that are the same point."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.problems.problem import Problem


def duplicate_groups(problem: Problem, rows: Array) -> Array:
    """A group number, from 0 up, for each of these rows. Exactly equal rows share one."""
    X = problem.data.values
    keys: Iterable[Hashable]
    if problem.data.residue is not None:
        keys = map(tuple, problem.data.exact(rows))
    elif sparse.issparse(X):
        spans = (slice(X.indptr[row], X.indptr[row + 1]) for row in rows)
        keys = ((X.indices[span].tobytes(), X.data[span].tobytes()) for span in spans)
    else:
        keys = ((X[row] + 0.0).tobytes() for row in rows)  # Adding 0 turns −0 into +0.
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
