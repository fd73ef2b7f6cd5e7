"""The interior point for several classes, in explicit features.

Adding one vector to every class changes no margin, so the classes' (wₖ, bₖ) are kept summing to
zero: they are Bθ for an orthonormal B. Each row ties pairs of classes together, with weights dₖₗ:

    AᵀDA = Σ over pairs k < l of (Bₖ − Bₗ)(Bₖ − Bₗ)ᵀ ⊗ Xᵀ diag(dₖₗ) X.
"""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import linalg

from svmqp._numerics.types import Array
from svmqp.errors import TooLargeError
from svmqp.formulations.base import Formulation
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import MOST_FACTORED_ROWS, Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped, shortfall
from svmqp.solvers.clock import Clock
from svmqp.solvers.interior.barrier import Barrier, Design
from svmqp.solvers.interior.margins import Features, with_ones
from svmqp.solvers.interior.normal import normal_matrix

MOST_VARIABLES = 5000


def _uses_columns(problem: Problem) -> bool:
    return problem.is_linear and problem.n_features <= problem.n_samples


def variables_of(problem: Problem) -> int:
    """The most that θ can have. Without the columns of X, a factor of the Gram matrix serves."""
    width = problem.n_features if _uses_columns(problem) else problem.n_samples
    return (problem._outputs[0] - 1) * (width + 1)


class _ClassPairs(Design):
    """`wrong[j, i]` is the j-th class other than row i's."""

    def __init__(self, problem: Multiclass) -> None:
        rows, self._is_shared = problem.counted, problem._shares_slack
        X = problem.X if _uses_columns(problem) else problem._factor.L
        self.features, self._y = Features(problem, with_ones(X[rows])), problem.y[rows]
        self._classes, self._rows = len(problem.classes), np.arange(len(rows))
        self._basis = linalg.helmert(self._classes).T
        self._wrong = np.nonzero(~problem._is_own[rows])[1].reshape(len(rows), -1).T
        self.curvature = np.tile(self.features.curvature, self._classes - 1)
        self.slope = 0 * self.curvature
        self.needed = np.ones(self._wrong.shape if self._is_shared else (1, self._wrong.size))
        self._members = [np.flatnonzero(self._y == k) for k in range(self._classes)]

    def by_class(self, values: Array, own: Array | float = 0.0) -> Array:
        """Values of the pieces as rows × classes."""
        result = np.empty((len(self._y), self._classes))
        result[self._rows, self._wrong] = values.reshape(self._wrong.shape)
        result[self._rows, self._y] = own
        return result

    def unfolded(self, theta: Array) -> Array:
        return self._basis @ theta.reshape(self._classes - 1, -1)

    def times(self, theta: Array) -> Array:
        scores = self.features.points @ self.unfolded(theta).T
        margins = scores[self._rows, self._y] - scores[self._rows, self._wrong]
        return margins.reshape(self.needed.shape)

    def transposed_times(self, values: Array) -> Array:
        c = self.by_class(-values, values.reshape(self._wrong.shape).sum(axis=0))
        return ((c @ self._basis).T @ self.features.points).ravel()

    def normal(self, weights: Array) -> Array:
        points, classes = self.features.points, self._classes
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


class MulticlassInterior(Solver):
    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        problem, variables = self.problem, variables_of(self.problem)
        can_factor = not _uses_columns(problem) and problem.n_samples <= MOST_FACTORED_ROWS
        if variables > MOST_VARIABLES and can_factor:  # The rank may be low enough.
            variables = (problem._outputs[0] - 1) * (problem._factor.L.shape[1] + 1)
        if variables > MOST_VARIABLES:
            raise TooLargeError(
                f"The interior-point solver takes at most {MOST_VARIABLES:,} variables (classes x "
                f'features), and this problem has {variables:,}. Use solver="blocks".'
            )

    @cached_property
    def _design(self) -> _ClassPairs:
        assert isinstance(self.problem, Multiclass)
        return _ClassPairs(self.problem)

    @cached_property
    def _barrier(self) -> Barrier:
        costs = self.problem.costs[self.problem.counted]
        return Barrier(self._design, np.resize(costs, self._design.needed.shape[1]))

    def advance(self, target: float, *, patient: bool) -> Attempt:
        problem, barrier, design, stop = self.problem, self._barrier, self._design, None
        with np.errstate(all="ignore"):
            try:
                barrier.follow_path(target, self.clock)
            except Stopped as stopped:
                stop = stopped.status
        alpha = np.zeros(problem._piece_costs.shape)
        alpha[problem.counted] = design.by_class(barrier.alpha)
        w, b = design.features.hyperplane(design.unfolded(barrier.theta))
        if _uses_columns(problem):
            solution = Solution(problem, alpha=alpha, w=w, b=b)
        else:
            c = problem._factor.coefficients(w.T, problem._coefficients(alpha))
            solution = Solution(problem, alpha=alpha, coefficients=c, b=b)
        return Attempt(solution, shortfall(solution), barrier.steps, stop or "converged", stop)
