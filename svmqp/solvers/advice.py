"""Why a solver was slow, where the data show it."""

import numpy as np
from scipy import sparse

from svmqp.kernels.functions import Polynomial
from svmqp.problems.problem import Problem

_WIDE_RATIO = 300


def scale_advice(problem: Problem) -> str | None:
    """A pointer at feature scale, or None if the features are well scaled."""
    X, kernel = problem.X, problem.kernel
    if not (problem.is_linear or isinstance(kernel, Polynomial)):
        return None
    # One pass with no copy; the ranges of sparse columns include their zeros.
    highs, lows = X.max(axis=0), X.min(axis=0)
    if sparse.issparse(X):
        highs, lows = highs.toarray().ravel(), lows.toarray().ravel()
    ranges = highs - lows
    varying = np.flatnonzero(ranges)
    if not len(varying):
        return None
    widest, narrowest = ranges.argmax(), varying[ranges[varying].argmin()]
    remedy = "Feature scale is the likely cause: {}. Standardise the features (--standardize){}."
    if isinstance(kernel, Polynomial) and (largest := problem.gram.diagonal.max()) > 1e8:
        return remedy.format(f"kernel values reach {largest:.1e}", ", or lower gamma")
    if ranges[widest] > _WIDE_RATIO * ranges[narrowest] and ranges[widest] > 10:
        spans = f"column {widest} spans {ranges[widest]:.3g} and column {narrowest} only"
        return remedy.format(f"{spans} {ranges[narrowest]:.3g} (counting from 0)", "")
    if ranges[widest] > _WIDE_RATIO and not problem.is_hard_margin:
        return remedy.format(
            f"column {widest} spans {ranges[widest]:.3g}, which acts as a huge C", ""
        )
    return None
