"""Reads LIBSVM's layout of a one-against-one model, which `estimators/pairs.py` describes."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from svmqp._numerics.types import Array
from svmqp.auditing.models.model import Function


def unpacked(coefficients: Array, counts: Array, intercepts: Array) -> Iterator[Function]:
    """One function for each pair. Positive means the earlier class."""
    groups = np.split(np.arange(coefficients.shape[1]), np.cumsum(counts)[:-1])
    for b, (i, j) in zip(intercepts, combinations(range(len(counts)), 2), strict=True):
        c = np.append(coefficients[j - 1, groups[i]], coefficients[i, groups[j]])
        support = np.append(groups[i], groups[j])[c != 0]
        yield Function(positive=i, negative=j, b=b, support=support, coefficients=c[c != 0])
