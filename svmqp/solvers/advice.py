"""Why a solver was slow, where the data show it."""

import numpy as np
from scipy import sparse

from svmqp.kernels.functions import Polynomial
from svmqp.problems.standard_form import StandardForm

_WIDE_RATIO = 300


def scale_advice(form: StandardForm) -> str | None:
    """A pointer at feature scale, or None if the features are well scaled."""
    X, kernel = form.points.X, form.points.kernel
    if not (form.points.is_linear or isinstance(kernel, Polynomial)):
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
    if isinstance(kernel, Polynomial) and (largest := form.points.gram.diagonal.max()) > 1e8:
        return remedy.format(f"kernel values reach {largest:.1e}", ", or lower gamma")
    if ranges[widest] > _WIDE_RATIO * ranges[narrowest] and ranges[widest] > 10:
        spans = f"column {widest} spans {ranges[widest]:.3g} and column {narrowest} only"
        return remedy.format(f"{spans} {ranges[narrowest]:.3g} (counting from 0)", "")
    if ranges[widest] > _WIDE_RATIO and not form.is_hard_margin:
        return remedy.format(
            f"column {widest} spans {ranges[widest]:.3g}, which acts as a huge C", ""
        )
    return None
