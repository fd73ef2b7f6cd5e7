"""Why a solver was slow or fell short, where the data or the answer show it."""

import numpy as np
from scipy import sparse

from svmqp.kernels.functions import RBF, Polynomial
from svmqp.problems.answer import Answer
from svmqp.problems.standard_form import StandardForm

_WIDE_RATIO, _MOST_CANCELLATION = 300, 1e5


def precision_advice(answer: Answer) -> str | None:
    """Whether rounding α to floats alone moves the margins by more than a solve allows."""
    form = answer.form
    if answer.is_exact or form.points.is_linear or not answer.has_dual:
        return None
    lengths = form.points.lengths()
    terms = np.abs(answer.alpha) @ form.combine_sizes(lengths) * lengths.max()
    if not terms > _MOST_CANCELLATION * form.unit:
        return None
    cause = f"Rounding is the likely cause: the terms alpha K of f(x) may add up to {terms:.0e}."
    if not form.is_hard_margin:
        return f"{cause} Lower C, or raise tol."
    if isinstance(form.points.kernel, RBF):
        return f"{cause} Raise gamma, or use a finite C."
    return f"{cause} Use a finite C, since the classes may not be separable."


def scale_advice(form: StandardForm) -> str | None:
    """A pointer at feature scale, or None if the features are well scaled."""
    kernel = form.points.kernel
    if not (form.points.is_linear or isinstance(kernel, Polynomial)):
        return None
    X, columns = form.points.used
    # One pass with no copy; the ranges of sparse columns include their zeros.
    highs, lows = X.max(axis=0), X.min(axis=0)
    if sparse.issparse(X):
        highs, lows = highs.toarray().ravel(), lows.toarray().ravel()
    ranges = highs - lows
    varying = np.flatnonzero(ranges)
    if not len(varying):
        return None
    widest, narrowest = ranges.argmax(), varying[ranges[varying].argmin()]
    wide, narrow = (at if isinstance(columns, slice) else columns[at] for at in (widest, narrowest))
    remedy = "Feature scale is the likely cause: {}. Standardise the features (--standardize){}."
    if isinstance(kernel, Polynomial) and (largest := form.points.gram.diagonal.max()) > 1e8:
        return remedy.format(f"kernel values reach {largest:.1e}", ", or lower gamma")
    if ranges[widest] > _WIDE_RATIO * ranges[narrowest] and ranges[widest] > 10:
        spans = f"column {wide} spans {ranges[widest]:.3g} and column {narrow} only"
        return remedy.format(f"{spans} {ranges[narrowest]:.3g} (counting from 0)", "")
    if ranges[widest] > _WIDE_RATIO and not form.is_hard_margin:
        return remedy.format(
            f"column {wide} spans {ranges[widest]:.3g}, which acts as a huge C", ""
        )
    return None
