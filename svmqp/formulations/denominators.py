"""Common denominators for the true entries of a QP's arrays, from which its fractions are printed.

A QP holds floats. If the true entries are whole multiples of 1/D, and rounding moved them by far
less than 1/D, the nearest multiple is the true value. D = 0 says that no such D is known, and any
product or least common multiple with it is 0 too.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import Numbers
from svmqp._numerics.types import Matrix, Real
from svmqp.kernels.functions import Polynomial
from svmqp.problems.standard_form import StandardForm

# An entry is trusted while D × the size of its terms × its number of roundings stays below this.
# Its error is then below 1e-2/D.
MOST_STEPS = 10**13


def _of(values: Iterable[Real]) -> int:
    common = 1
    for value in values:
        common = math.lcm(common, Fraction(value).denominator)
        if common > MOST_STEPS:
            return 0
    return common


def _of_floats(*arrays: Matrix) -> int:
    """Floats count as exact only if they are whole."""
    stored = (array.data if sparse.issparse(array) else array for array in arrays)
    return 0 if any(np.any(values != np.round(values)) for values in stored) else 1


def _of_data(data: Numbers) -> int:
    return _of_floats(data.values) if data.given is None else _of(data.given.flat)


def _costs(form: StandardForm) -> Iterator[Fraction]:
    """Every value that a finite cost other than 0 may have."""
    for weight in set(form.exact_costs.by_row.as_given.tolist()):
        for factor in form.exact_costs.by_class:
            if weight and 0 < factor < math.inf:
                yield Fraction(factor) * Fraction(weight)


def _of_costs_times_slopes(form: StandardForm, scale: Real = 1) -> int:
    slopes = [Fraction(end) for end in (form.loss.lower, form.loss.upper) if math.isfinite(end)]
    return _of(scale * cost * slope for cost in _costs(form) for slope in slopes)


def _variance(form: StandardForm) -> Fraction:
    return Fraction(math.sqrt(form.offset_variance)) ** 2


def _row_sums(form: StandardForm) -> tuple[float, int]:
    """The largest Σ|entries| in a row of S, and the largest number of them."""
    return float(abs(form.S).sum(axis=1).max()), int(np.diff(form.S.indptr).max())


def primal_denominators(form: StandardForm, scale: Real) -> dict[str, int]:
    """For the primal whose objective is multiplied by `scale`."""
    P = _of([scale, scale / _variance(form)] if form.offset_variance else [scale])
    if form.loss.is_smooth:
        P = math.lcm(P, _of(scale * cost / Fraction(form.loss.smoothing) for cost in _costs(form)))
    q = math.lcm(
        _of(scale * Fraction(g) for g in form.exact_g), _of_costs_times_slopes(form, scale)
    )
    A = _of_data(form.points.data) * _of_floats(form.S, form.B) if form.points.is_linear else 0
    size, terms = _row_sums(form)
    if A * size * abs(form.points.data.values).max() * (terms + 2) > MOST_STEPS:
        A = 0
    r = _of_floats(form.r, form.r_low)
    return {"P": P, "q": q, "A": A, "l": r, "u": r}


def _of_quadratic(form: StandardForm) -> int:
    """For the dual's P, which is S(K + s²)Sᵀ + δ/c."""
    points, kernel, degree = form.points, form.points.working_kernel, 1
    common = _of_data(points.data) if points.is_rational else 0
    if not points.is_stored:
        common **= 2
    if isinstance(kernel, Polynomial):
        degree = kernel.degree
        common = math.lcm(common * _of([kernel.gamma]), _of([kernel.coef0])) ** degree
    common = math.lcm(common, _of([_variance(form)])) * _of_floats(form.S)
    if form.loss.is_smooth:
        common = math.lcm(common, _of(Fraction(form.loss.smoothing) / c for c in _costs(form)))
    if not 0 < common <= MOST_STEPS:
        return 0
    # No kernel value, and no term of one, is larger than the largest on the diagonal.
    size, terms = _row_sums(form)
    largest = size**2 * (float(points.lengths().max()) ** 2 + form.offset_variance)
    roundings = degree * (points.n_features + 8) + 2 * terms
    return common if common * largest * roundings <= MOST_STEPS else 0


def dual_denominators(form: StandardForm) -> dict[str, int]:
    bounds = math.lcm(_of(form.exact_g), _of_costs_times_slopes(form))
    q = _of_floats(form.r, form.r_low)
    return {"P": _of_quadratic(form), "q": q, "A": _of_floats(form.B), "l": bounds, "u": bounds}
