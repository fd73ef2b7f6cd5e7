"""The constraints of a problem with one decision function, for the barrier and Newton methods."""

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.kernels.gram import squared_norms
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression
from svmqp.solvers.interior.barrier import Design
from svmqp.solvers.interior.normal import normal_matrix

MOST_FEATURES = 3000


def with_ones(*parts: Matrix, ones: int = 1) -> Matrix:
    """The rows of these matrices in one new matrix, with columns of ones after them."""
    count, width = sum(part.shape[0] for part in parts), parts[0].shape[1]
    if sparse.issparse(parts[0]):
        return sparse.hstack([sparse.vstack(parts), np.ones((count, ones))], format="csr")
    result = np.empty((count, width + ones))
    np.concatenate(parts, out=result[:, :width])
    result[:, width:] = 1
    return result


def _scale_column(points: Matrix, column: int, factors: Array | float) -> None:
    if sparse.issparse(points):  # Every row has an entry there, counted from its end.
        points.data[points.indptr[1:] + column] *= factors
    else:
        points[:, column] *= factors


class Features:
    """Points in the coordinates that suit the intercept. `points` ends in ones, and is overwritten.

    A free b allows centring. Any other is a penalised weight on a constant feature s, perhaps 0.
    """

    def __init__(self, problem: Problem, points: Matrix, ones: int = 1) -> None:
        self.points, self._width = points, points.shape[1] - ones
        self._centre, self._constant = np.zeros(points.shape[1]), 1.0
        self.curvature = np.repeat([1.0, 0.0], [self._width, ones])
        if problem.intercept is not Intercept.FREE:
            self._constant, self.curvature[-1] = problem._bias_variance**0.5, 1
            _scale_column(points, -1, self._constant)
        elif not sparse.issparse(points):
            self._centre[: self._width] = (np.ones(len(points)) @ points)[: self._width] / len(
                points
            )
            points -= self._centre

    def hyperplane(self, theta: Array) -> tuple[Array, Array]:
        """w and b, for one θ or a row of each."""
        b = self._constant * theta[..., self._width] - theta @ self._centre
        return theta[..., : self._width], b + 0.0

    def theta_of(self, w: Array, b: float) -> Array:
        return np.append(w, (b + w @ self._centre[:-1]) / (self._constant or 1))


class Margins(Design):
    """θ = (w, b), and each row of A is sign·(x, 1). ν-SVC has ρ as well, with the entry −1."""

    def __init__(self, problem: Problem, points: Matrix, signs: Array, needed: Array) -> None:
        is_nu = isinstance(problem, NuClassification)
        self._features, self._points = Features(problem, points, 1 + is_nu), points
        self._signs, self.curvature = signs, self._features.curvature
        self._level = problem._centre if isinstance(problem, Regression) else 0.0
        self.slope, self.needed = 0 * self.curvature, (needed - signs * self._level)[np.newaxis]
        self.unit = problem._unit
        if isinstance(problem, NuClassification):
            _scale_column(points, -1, -signs)
            self.slope[-1] = -problem.nu

    def spread(self) -> float:
        """The points' mean squared distance from the centre."""
        return float(squared_norms(self._points[:, :-1]).mean())

    def hyperplane(self, theta: Array) -> tuple[Array, float]:
        w, b = self._features.hyperplane(theta)
        return w, float(b + self._level)

    def theta_of(self, w: Array, b: float) -> Array:
        return self._features.theta_of(w, b - self._level)

    def times(self, theta: Array) -> Array:
        return (self._signs * (self._points @ theta))[np.newaxis]

    def transposed_times(self, values: Array) -> Array:
        return (self._signs * values[0]) @ self._points

    def normal(self, weights: Array) -> Array:
        return normal_matrix(self._points, weights)
