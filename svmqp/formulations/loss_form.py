"""The unconstrained form: mean loss plus a penalty on w."""

from typing import TYPE_CHECKING

from svmqp.errors import InputError
from svmqp.formulations.base import Parts
from svmqp.formulations.notation import SUM, Notation
from svmqp.formulations.primal import Primal
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class LossForm(Primal):
    """min (1/n)Σ(Cᵢ/C)·loss(mᵢ) + (λ/2)‖w‖² with λ = 1/(nC): the soft margin over nC.

    A QP cannot hold a maximum, so `to_qp` has the slacks as variables. A `Solution` is always on
    the soft margin's scale, nC times this one. ν-SVC has its 1/n already, so λ = 1.
    """

    name = "loss form"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if problem.is_hard_margin:
            raise InputError(
                "The hinge loss needs a finite C, since C = inf makes lambda = 1/(nC) zero. "
                "Use HardMargin or Dual."
            )

    @property
    def _scale(self) -> float:
        """λ."""
        problem = self.problem
        return 1.0 if isinstance(problem, NuClassification) else 1 / (problem.n_samples * problem.C)

    def _cvxpy_parts(self) -> Parts:
        import cvxpy as cp

        problem, model = self.problem, self._cvxpy_model()
        xi = model.needed - model.margins
        if problem._shares_slack:
            xi = cp.max(cp.reshape(xi, (problem.n_samples, -1), order="C"), axis=1)
        if problem._loss.is_quadratic and not problem._loss.is_two_sided:
            xi = cp.pos(xi)
        costs = self._layout.pack_slacks(problem._slack_costs())
        return model.parts(self._cvxpy_loss(costs, xi), {})

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        """With no constraints there are no multipliers, so α is derived from (w, b)."""
        return self._solution(self._solved_parts(solved, "w", "b", "rho"))

    def _latex_lines(self, notation: Notation) -> list[str]:
        if isinstance(self.problem, NuClassification):
            objective = f"{notation.costed(notation.loss())} + {notation.regulariser()}"
        else:
            weight = r"\text{weight}_i \, " * notation.is_weighted
            penalty = notation.regulariser(r"\frac{\lambda}{2}")
            objective = rf"\frac{{1}}{{n}} {SUM} {weight}{notation.loss()} + {penalty}"
        return [
            rf"\min_{{{notation.variables()}}} \quad & {objective}",
            f"& {notation.values(scale=self._scale)}",
        ]


class HingeLoss(LossForm):
    """`LossForm` for the losses that are made of hinges: those that are not smooth."""

    name = "hinge loss"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if problem._loss.is_smooth:
            raise InputError(f"The problem has the {problem.loss} loss. Use LossForm(problem).")
