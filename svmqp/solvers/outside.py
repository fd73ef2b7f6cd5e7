"""What OSQP and cvxpy share: they solve a formulation as it is written, in better coordinates.

With x' = (x − centre)V/s and V orthonormal, the problem with s² times the costs has the same
residuals: w = Vw'/s, α = α'/s², and the offsets take up w·centre. V holds the principal axes, so
that the solver's own diagonal scaling amounts to whitening. Only dense data with the linear kernel
are moved. The centre needs offsets that can take it up, and the scale needs g = 0 as well.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from svmqp._numerics.types import Array
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.answer import Answer
from svmqp.problems.points import linear_points
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Request, Solver


def primal_of(problem: Problem) -> Formulation:
    is_hard = problem.is_hard_margin and problem.is_standard
    return HardMargin(problem) if is_hard else SoftMargin(problem)


class Frame:
    """`formulation` is in the new coordinates."""

    def __init__(self, formulation: Formulation) -> None:
        self._form = form = formulation.problem.form
        self.formulation, X = formulation, form.points.X
        if not form.points.is_linear or sparse.issparse(X):
            return
        can_centre = form.shift_offsets is not None and len(form.counted_points)
        self._centre = X[form.counted_points].mean(axis=0) if can_centre else np.zeros(X.shape[1])
        centred = X - self._centre
        _, spreads, axes = linalg.svd(centred, full_matrices=False, lapack_driver="gesvd")
        kept = spreads[spreads > spreads[0] * 1e-13] / np.sqrt(len(X))
        self._axes = axes[: max(1, len(kept))].T
        self._scale = 2.0 ** np.round(np.log2(kept).mean()) if len(kept) else 1.0
        costs = form.costs[form.counted] * self._scale**2
        is_in_range = form.is_hard_margin or 1e-99 < costs.min() <= costs.max() < 1e99
        if not (is_in_range and can_centre) or form.g.any():
            self._scale = 1.0
        points = linear_points(centred @ self._axes / self._scale)
        moved = formulation.problem.rescaled(points, float(self._scale) ** 2)
        self.formulation = formulation.with_problem(moved)

    def _shift(self, w: Array) -> Array | float:
        """What the offsets gain when the centre becomes the origin."""
        T = self._form.shift_offsets
        return 0.0 if T is None else np.dot(T, w @ self._centre)

    def forward(self, answer: Answer) -> Solution:
        problem = self.formulation.problem
        if problem.form is not self._form:
            w, alpha = answer.normal.values, answer.alpha * self._scale**2
            offsets = answer.offsets + self._shift(w)
            answer = Answer(
                problem.form, alpha=alpha, w=w @ self._axes * self._scale, offsets=offsets
            )
        return Solution.of(problem, answer)

    def back(self, solution: Solution) -> Answer:
        answer = solution.answer
        if answer.form is self._form:
            return answer
        parts = dict(answer.given)
        for name in parts.keys() & {"alpha", "mu"}:
            parts[name] = parts[name] / self._scale**2
        # w is carried over even from the dual: rebuilding it from α far from the origin loses it.
        parts["w"] = answer.normal.values @ self._axes.T / self._scale
        parts["offsets"] = answer.offsets - self._shift(parts["w"])
        return Answer(self._form, **parts)


class OutsideSolver(Solver):
    """Given a bare problem, it takes the primal or the dual, whichever is smaller."""

    works_on = "either"
    takes_options = True

    def __init__(self, what: Problem | Formulation, request: Request) -> None:
        super().__init__(what, request)
        if isinstance(what, Problem):
            points = self.form.points
            is_primal_smaller = points.is_tall or (points.is_linear and sparse.issparse(points.X))
            what = primal_of(what) if is_primal_smaller else Dual(what)
        self.formulation = what

    @property
    def formulation_name(self) -> str:
        return self.formulation.name

    @cached_property
    def _frame(self) -> Frame:
        return Frame(self.formulation)
