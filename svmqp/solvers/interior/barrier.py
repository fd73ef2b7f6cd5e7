"""Mehrotra's predictor–corrector method for the linear kernel, at O(nd²) a step.

With θ = (w, b), and yᵢ(xᵢ, 1) as the rows of A, it follows the path

    (w, 0) = Aᵀα,   α + μ = C,   s = Aθ + ξ − 1,   α∘s = μ∘ξ = τ → 0.

Newton's equations are diagonal in everything but θ. Eliminating the rest leaves

    (H + AᵀDA)Δθ = Aᵀ(α + Dg) − (w, 0),   D = 1/(s/α + ξ/μ),   Δα = D(g − AΔθ),

where H is the identity on w and g collects the other residuals. A hard margin has no ξ or μ.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from svmqp.arithmetic.threads import for_slices
from svmqp.arithmetic.types import Array, Matrix
from svmqp.kernels.gram import squared_norms

_ENTRIES_AT_ONCE = 1 << 16
_TO_BOUNDARY = 0.995


class _Step(NamedTuple):
    theta: Array
    alpha: Array  # μ moves by the opposite.
    s: Array
    xi: Array
    length: float  # The longest, up to 1, that keeps α, μ, s and ξ from going negative.


class Barrier:
    """The iterates of one problem. `costs` is None for a hard margin."""

    def __init__(self, X: Matrix, y: Array, costs: Array | None) -> None:
        count, self._is_soft = len(y), costs is not None
        if sparse.issparse(X):
            self._centre = np.zeros(X.shape[1])
            self._A = sparse.diags(y) @ sparse.hstack([X, np.ones((count, 1))], format="csr")
        else:
            self._centre, self._A = X.mean(axis=0), np.empty((count, X.shape[1] + 1), order="F")
            np.subtract(X, self._centre, out=self._A[:, :-1])
            self._A[:, -1] = 1
            self._A *= y[:, np.newaxis]
        self._theta = np.zeros(X.shape[1] + 1)
        if costs is None:
            spread = squared_norms(self._A[:, :-1]).mean()
            self.alpha, self._mu = np.full(count, 1 / (spread + 1e-100)), np.ones(count)
            self._s, self._xi = np.ones(count), np.zeros(count)
        else:
            self.alpha, self._mu = costs / 2, costs / 2
            self._s, self._xi = np.ones(count), np.full(count, 2.0)
        self._infeasibility = 0.0 if self._is_soft else 2.0

    @property
    def w(self) -> Array:
        return self._theta[:-1]

    @property
    def b(self) -> float:
        return float(self._theta[-1] - self.w @ self._centre)

    @property
    def objective(self) -> float:
        return float(self.w @ self.w / 2 + (self.alpha + self._mu) @ self._xi)

    @property
    def gap(self) -> float:
        """The relative gap that the iterate would have if it were feasible."""
        products = self.alpha @ self._s + self._mu @ self._xi
        return max(float(products / (self.objective + 1e-300)), self._infeasibility)

    def _normal_matrix(self, weights: Array) -> Array:
        """H + AᵀDA."""
        A, width = self._A, len(self._theta)
        if sparse.issparse(A):
            matrix = (A.T @ (sparse.diags(weights) @ A)).toarray()
        else:
            roots, height = np.sqrt(weights), max(4 * width, _ENTRIES_AT_ONCE // width)
            groups = 1 if A.size * width < 2e7 else 8
            parts, step = np.zeros((groups, width, width)), -(-len(A) // groups)

            def add(group: slice) -> None:
                for start in range(group.start, group.stop, height):
                    rows = slice(start, min(start + height, group.stop))
                    scaled = A[rows] * roots[rows, np.newaxis]
                    parts[group.start // step] += scaled.T @ scaled

            for_slices(add, len(A), step)
            matrix = parts.sum(axis=0)
        matrix[np.diag_indices(width - 1)] += 1
        return matrix

    def step(self) -> bool:
        """Take one step. Return False, with nothing changed, if rounding makes that impossible."""
        A, alpha, mu, s, xi = self._A, self.alpha, self._mu, self._s, self._xi
        s_ratio, xi_ratio = s / alpha, xi / mu
        weights = 1 / (s_ratio + xi_ratio)
        matrix = self._normal_matrix(weights)
        matrix[np.diag_indices(len(matrix))] *= 1 + 1e-14  # Dependent columns leave it singular.
        factor, failed = linalg.lapack.dpotrf(matrix)
        if failed:
            return False
        shortfall = 1 - A @ self._theta

        def newton(new_s: Array | float, new_xi: Array | float) -> _Step:
            """The step towards s + Δs = new_s − (s/α)Δα and ξ + Δξ = new_xi + (ξ/μ)Δα."""
            g = shortfall + new_s - new_xi
            rhs = (alpha + weights * g) @ A - np.append(self.w, 0)
            d_theta = linalg.lapack.dpotrs(factor, rhs)[0]
            d_alpha = weights * (g - A @ d_theta)
            d_s, d_xi = new_s - s - s_ratio * d_alpha, new_xi - xi + xi_ratio * d_alpha
            fastest = -min((d_alpha / alpha).min(), (d_s / s).min())
            if self._is_soft:
                fastest = max(fastest, (d_alpha / mu).max(), -(d_xi / xi).min())
            return _Step(d_theta, d_alpha, d_s, d_xi, 1 / max(1, fastest / _TO_BOUNDARY))

        _, d_alpha, d_s, d_xi, t = newton(0.0, 0.0)
        products = alpha @ s + mu @ xi
        predicted = (1 - t) * products + t * t * (d_alpha @ d_s - d_alpha @ d_xi)
        tau = min(1, abs(predicted / products)) ** 3 * products / (len(s) * (1 + self._is_soft))
        new_xi = (tau + d_alpha * d_xi) / mu if self._is_soft else 0.0
        d_theta, d_alpha, d_s, d_xi, t = newton((tau - d_alpha * d_s) / alpha, new_xi)
        if not (t > 1e-10 and np.abs(d_theta).max() < 1e100 and np.abs(d_alpha).max() < 1e110):
            return False
        self._theta, self.alpha, self._s = (
            self._theta + t * d_theta,
            alpha + t * d_alpha,
            s + t * d_s,
        )
        if self._is_soft:
            self._mu, self._xi = mu - t * d_alpha, xi + t * d_xi
        self._infeasibility *= 1 - t
        return True
