"""The primal soft margin."""

from typing import TYPE_CHECKING

import numpy as np

from svmqp.formulations.base import Parts
from svmqp.formulations.notation import Notation
from svmqp.formulations.primal import Primal
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class SoftMargin(Primal):
    """min ½‖w‖² + ΣCᵢξᵢ subject to mᵢ ≥ 1 − ξᵢ and ξᵢ ≥ 0. At C = ∞ the slacks vanish.

    For any other problem it is likewise the primal with its slacks as variables.
    """

    name = "soft margin"

    def _cvxpy_parts(self) -> Parts:
        import cvxpy as cp

        problem, layout, loss = self.problem, self._layout, self.problem._loss
        model = self._cvxpy_model()
        margins, needed = model.margins, model.needed
        if problem.is_hard_margin:
            counted = margins if problem.weights.all() else margins[problem.counted]
            return model.parts(None, {"margin": counted >= 1})
        xi = cp.Variable(layout.slacks, name="xi")
        eased = needed - (xi[layout.rows] if problem._shares_slack else xi)
        constraints = {"margin": eased == margins if loss.is_two_sided else margins >= eased}
        constraints |= {} if loss.is_smooth else {"slack": xi >= 0}
        costs = layout.pack_slacks(problem._slack_costs())
        return model.parts(self._cvxpy_loss(costs, xi), constraints)

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        problem, parts = self.problem, self._solved_parts(solved, "w", "b", "rho", "xi")
        for name, constraint in zip(("alpha", "mu"), solved.constraints, strict=False):
            if constraint.dual_value is not None:
                parts[name] = constraint.dual_value
        if problem.is_hard_margin and "alpha" in parts:
            parts["alpha"] = np.bincount(problem.counted, parts["alpha"], problem.n_samples)
        return self._solution(parts)

    def _latex_lines(self, notation: Notation) -> list[str]:
        objective, variables = notation.regulariser(), notation.variables()
        if not self.problem.is_hard_margin:
            objective += f" + {notation.costed(notation.slack_loss())}"
            variables = notation.variables(r"\xi")
        return [
            rf"\min_{{{variables}}} \quad & {objective}",
            rf"\text{{subject to}} \quad & {notation.primal_constraints()}",
            f"& {notation.values()}",
        ]
