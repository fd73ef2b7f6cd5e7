"""A kernel's feature space as explicit columns, and how far they are from the kernel itself.

Here w has a column for each output, and so have the scores and their prices v.
"""

import math

import numpy as np
from scipy import linalg

from svmqp._numerics.compensated import dot, product
from svmqp._numerics.inputs import Numbers
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.kernels.functions import Polynomial
from svmqp.problems.normal import Normal, normal_from
from svmqp.problems.problem import LINEAR, Problem

_LOST = 1e-3  # An error past this share of Lᵀv means that v points where L is blind.


class Features:
    """Row i of `matrix` stands for φ(xᵢ). This kind is a factor L, with K = LLᵀ only nearly.

    Nearly is not enough. Large multipliers magnify K − LLᵀ, and an optimum can use the directions
    that the factor drops. So both errors are measured against the kernel itself.
    """

    symbol, meaning = "L", "a factor of the Gram matrix, K = LL'"

    def __init__(self, problem: Problem) -> None:
        self.problem, self.matrix = problem, self._matrix(problem)

    def _matrix(self, problem: Problem) -> Array:
        return problem._factor.L

    def linear_problem(self) -> Problem:
        """The same problem, with these columns as its data."""
        points = {"X": self.matrix, "data": Numbers(self.matrix), "feature_names": None}
        return self.problem._copy(keeps_gram=False, kernel=LINEAR, _kernel=LINEAR, **points)

    def coefficients(self, w: Array) -> Array:
        """c with w = Σcᵢφ(xᵢ)."""
        return self.problem._factor.coefficients(w, np.zeros((len(self.matrix), w.shape[1])))

    def weights(self, c: Array) -> Array:
        """The reverse: w = Lᵀc."""
        return np.column_stack([product(self.matrix, one, transposed=True).high for one in c.T])

    def _function(self, c: Array) -> Normal:
        function = normal_from(self.problem, c.copy())
        function.sharpen()
        return function

    def drift(self, w: Array, c: Array) -> Array:
        """A bound on |Kc − Lw|, also once c is rescaled so that cᵀKc = ‖w‖²."""
        drifts = []
        for weights, function in zip(w.T, map(self._function, c.T), strict=True):
            true, ours = function.scores, product(self.matrix, weights)
            apart = np.abs((true.high - ours.high) + (true.low - ours.low))
            both = function.norm_squared().hull(dot(weights, weights))
            share = both.width / both.high if weights.any() or function.values.any() else 0
            drifts.append(apart + true.error + ours.error + share * np.abs(true.high))
        return np.column_stack(drifts)

    def _score_errors(self, w: Array) -> Array:
        return self.drift(w, self.coefficients(w))

    def _pull_errors(self, v: Array) -> Array:
        """A model that sees w only through its scores and its length is the same after a rotation.

        So the true Σvᵢφ(xᵢ) may be taken along Lᵀv, and only its length √(vᵀKv) differs.
        """
        errors = self.weights(v)
        for pull, prices in zip(errors.T, v.T, strict=True):
            if prices.any():
                both = self._function(prices).norm_squared().hull(dot(pull, pull))
                share = both.width / both.low / 2 + 2 * UNIT if both.low > 0 else math.inf
                pull[:] = share * np.abs(pull) if share <= _LOST else math.inf
        return errors

    def score_errors(self, w: Array) -> Array:
        """How far the true scores may be from `matrix` @ w. Both are flattened by columns."""
        return self._score_errors(w.reshape(self.matrix.shape[1], -1, order="F")).ravel("F")

    def pull_errors(self, v: Array) -> Array:
        """How far Σvᵢφ(xᵢ) may be from `matrix`ᵀv, flattened likewise."""
        return self._pull_errors(v.reshape(len(self.matrix), -1, order="F")).ravel("F")


class Monomials(Features):
    """A polynomial kernel's own feature map, whose only error is each entry's rounding."""

    symbol, meaning = "Phi", "the kernel's feature map of X"

    def __init__(self, problem: Problem, kernel: Polynomial) -> None:
        # Each factor of a monomial is rounded at most five times, and its weight four times.
        self._kernel, self._rounding = kernel, (5 * kernel.degree + 4) * UNIT
        super().__init__(problem)

    def _matrix(self, problem: Problem) -> Array:
        return self._kernel.feature_map(problem.X)

    def scores(self, X: object, w: Array) -> Array:
        """w·φ(x) for new points. No coefficients in floats need come as close."""
        mapped = self._kernel.feature_map(self.problem._new_points(X).values)
        return np.column_stack([product(mapped, one).high for one in w.T])

    def coefficients(self, w: Array) -> Array:
        sizes = np.linalg.norm(self.matrix, axis=0)[:, np.newaxis]
        sizes[sizes == 0] = 1
        return linalg.lstsq(self.matrix.T / sizes, w / sizes, check_finite=False)[0]

    def _score_errors(self, w: Array) -> Array:
        return self._rounding * (np.abs(self.matrix) @ np.abs(w))

    def _pull_errors(self, v: Array) -> Array:
        return self._rounding * (np.abs(self.matrix).T @ np.abs(v))


def features_of(problem: Problem) -> Features:
    """The feature map itself, if it is no wider than a factor could be."""
    if isinstance(kernel := problem.kernel, Polynomial):
        inputs = problem.n_features + bool(kernel.coef0)
        if math.comb(inputs + kernel.degree - 1, kernel.degree) <= problem.n_samples:
            return Monomials(problem, kernel)
    return Features(problem)
