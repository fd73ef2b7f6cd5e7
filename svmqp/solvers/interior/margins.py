"""The constraints of a problem with one decision function, for the barrier method."""

import numpy as np
from scipy import sparse

from svmqp.arithmetic.types import Array, Matrix
from svmqp.kernels.gram import squared_norms
from svmqp.solvers.interior.barrier import Design
from svmqp.solvers.interior.normal import normal_matrix


class Margins(Design):
    """θ = (w, b), and row i of A is yᵢ(xᵢ − centre, 1). `points` is (X, 1), and is overwritten."""

    def __init__(self, points: Matrix, y: Array) -> None:
        self._points, self._y, self._centre = points, y, np.zeros(points.shape[1])
        if not sparse.issparse(points):
            self._centre[:-1] = (np.ones(len(y)) @ points)[:-1] / len(y)
            points -= self._centre
        self.curvature = np.append(np.ones(points.shape[1] - 1), 0)
        self.slope, self.needed = 0 * self.curvature, np.ones((1, len(y)))

    def spread(self) -> float:
        """The points' mean squared distance from the centre."""
        return float(squared_norms(self._points[:, :-1]).mean())

    def hyperplane(self, theta: Array) -> tuple[Array, float]:
        return theta[:-1], float(theta[-1] - theta @ self._centre)

    def times(self, theta: Array) -> Array:
        return (self._y * (self._points @ theta))[np.newaxis]

    def transposed_times(self, values: Array) -> Array:
        return (self._y * values[0]) @ self._points

    def normal(self, weights: Array) -> Array:
        return normal_matrix(self._points, weights)
