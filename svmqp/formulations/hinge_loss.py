"""The unconstrained hinge loss."""

from typing import TYPE_CHECKING

from svmqp.errors import InputError
from svmqp.formulations.base import solved_value
from svmqp.formulations.primal import Primal
from svmqp.kernels.functions import latex
from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class HingeLoss(Primal):
    """min (1/n)Σ(Cᵢ/C)max(0, 1 − mᵢ) + (λ/2)‖w‖² with λ = 1/(nC): the soft margin over nC.

    A QP cannot hold a maximum, so `to_qp` puts a variable ξᵢ above each one. A `Solution` is always
    on the soft margin's scale, nC times this one.
    """

    name = "hinge loss"

    def __init__(self, problem: Classification) -> None:
        super().__init__(problem)
        if problem.is_hard_margin:
            raise InputError(
                "The hinge loss needs a finite C, since C = inf makes lambda = 1/(nC) zero. "
                "Use HardMargin or Dual."
            )

    @property
    def _scale(self) -> float:
        """λ."""
        return 1 / (self.problem.n_samples * self.problem.C)

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        w, margins = self._cvxpy_margins()
        loss = self.problem.weights @ cp.pos(1 - margins) / self.problem.n_samples
        return cp.Problem(cp.Minimize(loss + self._scale / 2 * cp.sum_squares(w)))

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        """With no constraints there are no multipliers, so α is derived from (w, b)."""
        return self._solution(solved_value(solved, "w"), solved_value(solved, "b"))

    def _latex_lines(self) -> list[str]:
        weight = r"\text{weight}_i \, " if self._is_weighted else ""
        loss = rf"\frac{{1}}{{n}} \sum_{{i=1}}^{{n}} {weight}\max(0, 1 - {self._latex_margin})"
        return [
            rf"\min_{{w, b}} \quad & {loss} + \frac{{\lambda}}{{2}} \lVert w \rVert^2",
            rf"{self._latex_range(with_C=False)}, \quad \lambda = \frac{{1}}{{nC}} = "
            + latex(self._scale),
        ]
