"""A kernel's feature space as explicit columns, and how far they are from the kernel itself.

Here w has a column for each output, and so have the scores and their multipliers v.
"""

import math

import numpy as np
from scipy import linalg

from svmqp._numerics.compensated import dot, product
from svmqp._numerics.inputs import Numbers
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array, Matrix
from svmqp.kernels.functions import Polynomial
from svmqp.kernels.matrices import Factor
from svmqp.problems.normal import Normal, normal_from
from svmqp.problems.points import Points

_MOST_ERROR = 1e-3  # of Lᵀv. More means that v lies in directions that the factor drops.
_NEGLIGIBLE = 1e-20  # of a row's length. Such entries of L only make the factorisations dense.


def _times(matrix: Matrix, columns: Array, *, transposed: bool = False) -> Array:
    return np.column_stack([product(matrix, one, transposed=transposed).high for one in columns.T])


class Features:
    """Row i of `matrix` stands for φ(xᵢ). This kind is the linear kernel's: X, with no error."""

    def __init__(self, points: Points, matrix: Matrix) -> None:
        self.points, self.matrix = points, matrix

    def scores(self, new: Numbers, w: Array) -> Array:
        """w·φ(x) for new points."""
        return _times(new.values, w)

    def weights(self, c: Array) -> Array:
        """The w that stands for Σcᵢφ(xᵢ)."""
        return _times(self.matrix, c, transposed=True)


class KernelFeatures(Features):
    """Columns that give the kernel only nearly. So each product with them has an error bound."""

    def coefficients(self, w: Array) -> Array:
        """c with w = Σcᵢφ(xᵢ)."""
        raise NotImplementedError

    def score_errors(self, w: Array) -> Array:
        """How far the true scores may be from `matrix` @ w."""
        raise NotImplementedError

    def expansion_errors(self, v: Array) -> Array:
        """How far Σvᵢφ(xᵢ) may be from `matrix`ᵀv."""
        raise NotImplementedError

    def _function(self, c: Array) -> Normal:
        function = normal_from(self.points, c.copy())
        function.sharpen()
        return function

    def has_length_of(self, w: Array, c: Array, share: float = _MOST_ERROR) -> bool:
        """Whether ‖w‖² is within that share of cᵀKc. If not, `discrepancy` is no small error."""
        for weights, coefficients in zip(w.T, c.T, strict=True):
            if coefficients.any():
                both = self._function(coefficients).norm_squared().hull(dot(weights, weights))
                if not both.width <= share * both.low < math.inf:
                    return False
        return True

    def has_entries_of(self, w: Array, c: Array, share: float) -> bool:
        """Whether w is within that share of Σcᵢφ(xᵢ). A factor's single entries mean nothing."""
        return True

    def discrepancy(self, w: Array, c: Array) -> Array:
        """A bound on |Kc − Lw|, also once c is rescaled so that cᵀKc = ‖w‖²."""
        bounds = []
        for weights, function in zip(w.T, map(self._function, c.T), strict=True):
            true, ours = function.scores, product(self.matrix, weights)
            apart = np.abs((true.high - ours.high) + (true.low - ours.low))
            both = function.norm_squared().hull(dot(weights, weights))
            share = both.width / both.high if weights.any() or function.values.any() else 0
            bounds.append(apart + true.error + ours.error + share * np.abs(true.high))
        return np.column_stack(bounds)


class Factored(KernelFeatures):
    """A factor L, with K ≈ LLᵀ. Any rotation of its columns would serve as well.

    Large multipliers magnify K − LLᵀ, and an optimum can use the directions that the factor drops.
    So both errors are measured against the kernel itself.
    """

    def __init__(self, points: Points, factor: Factor) -> None:
        self.lengths = np.linalg.norm(factor.L, axis=1)
        L = np.where(np.abs(factor.L) < _NEGLIGIBLE * self.lengths[:, np.newaxis], 0.0, factor.L)
        super().__init__(points, L)
        self.factor = Factor(L, factor.pivots)

    def scores(self, new: Numbers, w: Array) -> Array:
        return normal_from(self.points, self.coefficients(w)).evaluate(new)

    def coefficients(self, w: Array) -> Array:
        return self.factor.coefficients(w, np.zeros((len(self.matrix), w.shape[1])))

    def score_errors(self, w: Array) -> Array:
        return self.discrepancy(w, self.coefficients(w))

    def expansion_errors(self, v: Array) -> Array:
        """A model that sees w only through its scores and its length is the same after a rotation.

        So the true sum may be taken along Lᵀv, and only its length √(vᵀKv) differs.
        """
        errors = self.weights(v)
        for expansion, multipliers in zip(errors.T, v.T, strict=True):
            if multipliers.any():
                both = self._function(multipliers).norm_squared().hull(dot(expansion, expansion))
                share = both.width / both.low / 2 + 2 * UNIT if both.low > 0 else math.inf
                expansion[:] = share * np.abs(expansion) if share <= _MOST_ERROR else math.inf
        return errors


class Monomials(KernelFeatures):
    """A polynomial kernel's own feature map, whose only error is each entry's rounding."""

    def __init__(self, points: Points) -> None:
        assert isinstance(points.kernel, Polynomial)
        self._kernel = points.kernel
        # Each factor of a monomial is rounded at most five times, and its weight four times.
        self._rounding = (5 * self._kernel.degree + 4) * UNIT
        super().__init__(points, self._kernel.feature_map(points.X))

    def scores(self, new: Numbers, w: Array) -> Array:
        """No coefficients in floats need come as close."""
        return _times(self._kernel.feature_map(new.values), w)

    def coefficients(self, w: Array) -> Array:
        sizes = np.linalg.norm(self.matrix, axis=0)[:, np.newaxis]
        sizes[sizes == 0] = 1
        return linalg.lstsq(self.matrix.T / sizes, w / sizes, check_finite=False)[0]

    def has_entries_of(self, w: Array, c: Array, share: float) -> bool:
        errors, lengths = (np.linalg.norm(one, axis=0) for one in (self.expansion_errors(c), w))
        return bool((errors <= share * lengths).all())

    def score_errors(self, w: Array) -> Array:
        return self._rounding * (np.abs(self.matrix) @ np.abs(w))

    def expansion_errors(self, v: Array) -> Array:
        return self._rounding * (np.abs(self.matrix).T @ np.abs(v))


def features_of(points: Points) -> Features:
    """The feature map itself, if it is no wider than a factor could be."""
    if points.is_linear:
        return Features(points, points.X)
    if isinstance(kernel := points.kernel, Polynomial):
        inputs = points.n_features + bool(kernel.coef0)
        if math.comb(inputs + kernel.degree - 1, kernel.degree) <= points.count:
            return Monomials(points)
    return Factored(points, points.factor)
