"""Better coordinates for an outside solver, and the way back to the user's.

With x' = (x − centre)V/s and V orthonormal, the problem with C' = s²C has the same margins:
w = Vw'/s, b = b' − w·centre and α = α'/s². V holds the principal axes, so that the solver's own
diagonal scaling amounts to whitening. Only a free intercept allows the centre, and only with a C
beside it the scale.
"""

import copy

import numpy as np
from scipy import linalg, sparse

from svmqp.formulations.base import Formulation
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Intercept
from svmqp.problems.solution import Solution


class Frame:
    """Only dense data with the linear kernel are moved. Anything else passes through."""

    def __init__(self, formulation: Formulation) -> None:
        self._original = problem = formulation.problem
        self.formulation = formulation
        if not problem.is_linear or sparse.issparse(problem.X):
            return
        is_free = problem.intercept is Intercept.FREE
        self._centre = problem.X[problem.counted].mean(axis=0) * is_free
        centred = problem.X - self._centre
        _, spreads, axes = linalg.svd(centred, full_matrices=False, lapack_driver="gesvd")
        kept = spreads[spreads > spreads[0] * 1e-13] / np.sqrt(problem.n_samples)
        self._axes = axes[: max(1, len(kept))].T
        self._scale = 2.0 ** np.round(np.log2(kept).mean()) if len(kept) else 1.0
        costs = problem.costs[problem.counted] * self._scale**2
        is_in_range = problem.is_hard_margin or 1e-99 < costs.min() <= costs.max() < 1e99
        if not (is_in_range and is_free) or isinstance(problem, NuClassification):
            self._scale = 1.0
        moved = problem._with_points(centred @ self._axes / self._scale, problem.C * self._scale**2)
        self.formulation = copy.copy(formulation)
        self.formulation.problem = moved
        vars(self.formulation).pop("_layout", None)

    def forward(self, solution: Solution) -> Solution:
        if self.formulation.problem is self._original:
            return solution
        return Solution(
            self.formulation.problem,
            alpha=solution.alpha * self._scale**2,
            w=solution.w @ self._axes * self._scale,
            b=solution.b + solution.w @ self._centre,
        )

    def back(self, solution: Solution) -> Solution:
        if solution.problem is self._original:
            return solution
        parts = dict(solution._parts)
        for name in parts.keys() & {"alpha", "mu"}:
            parts[name] = parts[name] / self._scale**2
        # w is carried over even from the dual: rebuilding it from α far from the origin loses it.
        parts["w"] = solution.w @ self._axes.T / self._scale
        parts["b"] = solution.b - parts["w"] @ self._centre
        return Solution(self._original, **parts)
