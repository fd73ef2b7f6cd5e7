"""The primal's constraints in explicit features, for the barrier and Newton methods."""

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import dense
from svmqp._numerics.types import Array, Matrix
from svmqp.kernels.gram import centred, squared_norms
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.interior.barrier import Design
from svmqp.solvers.interior.normal import normal_matrix

MOST_FEATURES = 3000


class Margins(Design):
    """θ = (w, offsets) and A = [SΦ, B], for one output. S, B and r may be some of the form's rows.

    Dense features are centred where the offsets can make up for that. A penalised offset is s times
    its entry of θ, which then counts in ‖w‖².
    """

    def __init__(
        self, form: StandardForm, features: Matrix, S: Matrix, B: Matrix, r: Array
    ) -> None:
        self._form, self._width = form, features.shape[1]
        self._centre, self._offset_scale = np.zeros(self._width), form.offset_variance**0.5 or 1.0
        self._store(features, S, self._offset_scale * B)
        self.curvature = np.repeat(
            [1.0, 1.0 if form.offset_variance else 0.0], [self._width, form.n_offsets]
        )
        self.slope = np.append(np.zeros(self._width), form.g)
        self.r, self.unit, self.constant = r[np.newaxis], form.unit, float(form.g @ form.centre)

    def _store(self, features: Matrix, S: Matrix, B: Matrix) -> None:
        if sparse.issparse(features):
            self._A = sparse.hstack([S @ features, B], format="csr")
            return
        # Where a few rows of S sum many points, going by columns reads the features in order.
        by_columns = S.nnz > 2 * S.shape[0]
        self._A = np.hstack([(S.tocsc() if by_columns else S) @ features, B.toarray()])
        rows, sums = self._A[:, : self._width], S @ np.ones(S.shape[1])
        if self._form.n_offsets and self._form.shift_offsets is not None and sums.any():
            self._centre = (sums @ self._A)[: self._width] / (sums @ sums)
            rows -= np.outer(sums, self._centre)

    @property
    def step_cost(self) -> float:
        rows, columns = self._A.shape
        filled = self._A.nnz / rows if sparse.issparse(self._A) else columns
        return super().step_cost + rows * filled**2

    def spread(self) -> float:
        """The points' mean squared distance from the centre."""
        return float(squared_norms(self._A[:, : self._width]).mean())

    def _offsets_at_zero(self, w: Array) -> Array:
        T = self._form.shift_offsets
        return self._form.centre if T is None else self._form.centre - T * (w @ self._centre)

    def hyperplane(self, theta: Array) -> tuple[Array, Array]:
        """w and β."""
        w = theta[: self._width]
        return w, self._offset_scale * theta[self._width :] + self._offsets_at_zero(w)

    def theta_of(self, w: Array, offsets: Array) -> Array:
        return np.append(w, (offsets - self._offsets_at_zero(w)) / self._offset_scale)

    def times(self, theta: Array) -> Array:
        return (self._A @ theta)[np.newaxis]

    def transposed_times(self, values: Array) -> Array:
        return values[0] @ self._A

    def normal(self, weights: Array) -> Array:
        return normal_matrix(self._A, weights)


class Differences(Margins):
    """For more constraints than points, each a difference of scores, and no offsets.

    A = SΦ would be larger than the data, so it is never formed: AᵀDA = Φᵀ(SᵀDS)Φ. Only the rows of
    S that merge many constraints are multiplied out, since each would fill SᵀDS.
    """

    def _store(self, features: Matrix, S: Matrix, B: Matrix) -> None:
        self._S, self._features, self._is_long = S, centred(features), np.diff(S.indptr) > 2
        self._pairs, self._A = S[~self._is_long], S[self._is_long] @ self._features

    @property
    def step_cost(self) -> float:
        return float(
            self._width**3 / 3 + (self._S.shape[1] * self._width + self._S.nnz) * self._width
        )

    def spread(self) -> float:
        return float(self.normal(np.ones(self._S.shape[0])).trace() / self._S.shape[0])

    def times(self, theta: Array) -> Array:
        return (self._S @ (self._features @ theta))[np.newaxis]

    def transposed_times(self, values: Array) -> Array:
        return (values[0] @ self._S) @ self._features

    def normal(self, weights: Array) -> Array:
        laplacian = self._pairs.T @ (sparse.diags(weights[~self._is_long]) @ self._pairs)
        total = np.ascontiguousarray(dense(self._features.T @ (laplacian @ self._features)))
        return total + normal_matrix(self._A, weights[self._is_long]) if self._A.shape[0] else total


def margins_of(form: StandardForm, features: Matrix, S: Matrix, B: Matrix, r: Array) -> Margins:
    is_differences = not form.n_offsets and form.shift_offsets is not None  # S·1 = 0
    kind = Differences if is_differences and S.shape[0] > S.shape[1] else Margins
    return kind(form, features, S, B, r)
