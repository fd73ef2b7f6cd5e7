"""The interior point for several classes, in explicit features.

Adding one vector to every class changes no margin, so the classes' (wₖ, bₖ) are kept summing to
zero: they are Bθ for an orthonormal B. Each row ties pairs of classes together, with weights dₖₗ:

    AᵀDA = Σ over pairs k < l of (Bₖ − Bₗ)(Bₖ − Bₗ)ᵀ ⊗ Xᵀ diag(dₖₗ) X.
"""

from itertools import combinations

import numpy as np
from scipy import linalg, sparse

from svmqp._numerics.types import Array
from svmqp.problems.answer import Answer
from svmqp.problems.points import Points
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.clock import Clock
from svmqp.solvers.interior.barrier import Barrier, Design
from svmqp.solvers.interior.normal import normal_matrix

MOST_VARIABLES = 5000


def uses_columns(points: Points) -> bool:
    return points.is_linear and points.n_features <= points.count


def variables_of(form: StandardForm) -> int:
    """The most that θ can have. Without the columns of X, a factor of the Gram matrix serves."""
    points = form.points
    return (form.per_row - 1) * (1 + (points.n_features if uses_columns(points) else points.count))


class _ClassPairs(Design):
    """`wrong[j, i]` is the j-th class other than row i's.

    The features end in a constant, whose weights give the offsets. Free offsets allow centring.
    """

    def __init__(self, form: StandardForm, rows: Array) -> None:
        X = (form.points.X if uses_columns(form.points) else form.points.factor.L)[rows]
        self._level = 1.0 if form.has_equalities else form.offset_variance**0.5
        self._centre, constant = np.zeros(X.shape[1]), np.full((len(rows), 1), self._level)
        if sparse.issparse(X):
            self._features = sparse.hstack([X, constant], format="csr")
        else:
            self._centre = X.mean(axis=0) if form.has_equalities else self._centre
            self._features = np.hstack([X - self._centre, constant])
        is_own = form.as_table(form.is_placeholder)[rows]
        self._y, self._classes, self._rows = (
            is_own.argmax(axis=1),
            form.per_row,
            np.arange(len(rows)),
        )
        self._basis = linalg.helmert(self._classes).T
        self._wrong = np.nonzero(~is_own)[1].reshape(len(rows), -1).T
        self.curvature = np.tile(
            [*np.ones(X.shape[1]), 0 if form.has_equalities else 1], self._classes - 1
        )
        self.slope = 0 * self.curvature
        self.r = np.ones(self._wrong.shape if form.shares_slack else (1, self._wrong.size))
        self._members = [np.flatnonzero(self._y == k) for k in range(self._classes)]

    def by_class(self, values: Array, own: Array | float = 0.0) -> Array:
        """Values of the constraints as rows × classes."""
        result = np.empty((len(self._y), self._classes))
        result[self._rows, self._wrong] = values.reshape(self._wrong.shape)
        result[self._rows, self._y] = own
        return result

    def unfolded(self, theta: Array) -> Array:
        return self._basis @ theta.reshape(self._classes - 1, -1)

    def hyperplanes(self, theta: Array) -> tuple[Array, Array]:
        """w and b for each class."""
        w, last = np.hsplit(self.unfolded(theta), [-1])
        return w, self._level * last[:, 0] - w @ self._centre + 0.0

    def times(self, theta: Array) -> Array:
        scores = self._features @ self.unfolded(theta).T
        margins = scores[self._rows, self._y] - scores[self._rows, self._wrong]
        return margins.reshape(self.r.shape)

    def transposed_times(self, values: Array) -> Array:
        c = self.by_class(-values, values.reshape(self._wrong.shape).sum(axis=0))
        return ((c @ self._basis).T @ self._features).ravel()

    def normal(self, weights: Array) -> Array:
        points, classes = self._features, self._classes
        is_dense = weights.ndim == 2  # A shared slack ties the wrong classes to each other too.
        ratios = self.by_class(weights[:-1], weights[-1]) if is_dense else self.by_class(weights)
        totals, width = ratios.sum(axis=1), points.shape[1]
        blocks = np.zeros((classes, classes, width, width))
        for k, l in combinations(range(classes), 2):
            if is_dense:
                block = normal_matrix(points, ratios[:, k] * (ratios[:, l] / totals))
            else:
                rows = np.append(self._members[k], self._members[l])
                block = normal_matrix(points[rows], ratios[rows, k] + ratios[rows, l])
            block = np.triu(block) + np.triu(block, 1).T
            blocks[k, l] = blocks[l, k] = -block
            blocks[k, k] += block
            blocks[l, l] += block
        folded = np.einsum("ka,klij,lb->aibj", self._basis, blocks, self._basis, optimize=True)
        return np.ascontiguousarray(folded).reshape(len(self.curvature), -1)


class MulticlassBarrier:
    def __init__(self, form: StandardForm, clock: Clock) -> None:
        self._form, self._clock, self._rows = form, clock, form.counted_points
        self._design = _ClassPairs(form, self._rows)
        costs = np.resize(form.by_row(form.costs, np.max)[self._rows], self._design.r.shape[1])
        self._barrier = Barrier(self._design, form.loss.box(costs))

    @property
    def steps(self) -> int:
        return self._barrier.steps

    def follow_path(self, target: float, most_steps: int) -> None:
        self._barrier.follow_path(target, most_steps - self.steps, self._clock)

    def answer(self) -> Answer:
        form, alpha = self._form, np.zeros(self._form.n_constraints)
        form.as_table(alpha)[self._rows] = self._design.by_class(self._barrier.alpha)
        w, b = self._design.hyperplanes(self._barrier.theta)
        if uses_columns(form.points):
            return Answer(form, alpha=alpha, w=w.copy(), offsets=b[: form.n_offsets])
        c = form.points.factor.coefficients(w.T, form.coefficients(alpha))
        return Answer(form, alpha=alpha, coefficients=c, offsets=b[: form.n_offsets])
