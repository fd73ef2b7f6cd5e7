"""The primal soft margin."""

from typing import TYPE_CHECKING

import numpy as np

from svmqp.formulations.base import solved_value
from svmqp.formulations.primal import Primal
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class SoftMargin(Primal):
    """min ½‖w‖² + ΣCᵢξᵢ subject to mᵢ ≥ 1 − ξᵢ and ξᵢ ≥ 0. At C = ∞ the slacks vanish."""

    name = "soft margin"

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        problem = self.problem
        w, margins = self._cvxpy_margins()
        if problem.is_hard_margin:
            counted = margins if problem.weights.all() else margins[problem.counted]
            return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [counted >= 1])
        xi = cp.Variable(problem.n_samples, name="xi")
        objective = cp.sum_squares(w) / 2 + problem.costs @ xi
        return cp.Problem(cp.Minimize(objective), [margins >= 1 - xi, xi >= 0])

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        problem = self.problem
        w, b = solved_value(solved, "w"), solved_value(solved, "b")
        multipliers = [constraint.dual_value for constraint in solved.constraints]
        if not problem.is_hard_margin:
            xi = solved_value(solved, "xi")
            return self._solution(w, b, xi=xi, alpha=multipliers[0], mu=multipliers[1])
        if multipliers[0] is None:
            return self._solution(w, b)
        alpha = np.zeros(problem.n_samples)
        alpha[problem.counted] = multipliers[0]
        return self._solution(w, b, alpha=alpha)

    def _latex_lines(self) -> list[str]:
        norm, margin = r"\tfrac{1}{2} \lVert w \rVert^2", self._latex_margin
        if self.problem.is_hard_margin:
            where = r" \quad \text{wherever } \text{weight}_i > 0" * (
                not self.problem.weights.all()
            )
            return [
                rf"\min_{{w, b}} \quad & {norm}",
                rf"\text{{subject to}} \quad & {margin} \ge 1{where}",
                self._latex_range(),
            ]
        loss = r"\sum_{i=1}^{n} C_i \xi_i" if self._is_weighted else r"C \sum_{i=1}^{n} \xi_i"
        return [
            rf"\min_{{w, b, \xi}} \quad & {norm} + {loss}",
            rf"\text{{subject to}} \quad & {margin} \ge 1 - \xi_i, \quad \xi_i \ge 0",
            self._latex_range(),
        ]
