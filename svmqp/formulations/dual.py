"""The dual, of both the hard and the soft margin."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from svmqp.arithmetic.types import Array
from svmqp.formulations.base import Formulation, solved_value
from svmqp.formulations.qp import QP, named_slices
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class Dual(Formulation):
    """max Σαᵢ − ½αᵀQα subject to Σαᵢyᵢ = 0 and 0 ≤ αᵢ ≤ Cᵢ, with Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ).

    The QP minimises the negative. The multiplier of the equality is b.
    """

    name = "dual"

    @property
    def size(self) -> tuple[int, int]:
        return self.problem.n_samples, self.problem.n_samples + 1

    @property
    def _entries(self) -> int:
        return self.problem.n_samples**2

    @property
    def _factoring_cost(self) -> float:
        return self.problem.n_samples**3 / 3

    def _signed_gram(self) -> Array:
        y, rows = self.problem.y, np.arange(self.problem.n_samples)
        Q = self.problem.gram.square(rows)
        Q += Q.T  # Exact symmetry, whatever order the sums were taken in.
        Q *= y / 2
        Q *= y[:, np.newaxis]
        return Q

    def to_qp(self) -> QP:
        self._check_size()
        problem, count = self.problem, self.problem.n_samples
        return QP(
            P=sparse.csc_matrix(self._signed_gram()),
            q=-np.ones(count),
            A=sparse.csc_matrix(sparse.vstack([problem.y[np.newaxis], sparse.eye(count)])),
            l=np.zeros(count + 1),
            u=np.append(0.0, problem.costs),
            variables=named_slices(alpha=count),
            constraints=named_slices(balance=1, box=count),
        )

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, y = self._checked_point(x, y)
        return Solution(self.problem, alpha=x, b=None if y is None else y[0])

    def _to_qp_point(self, solution: Solution) -> tuple[Array, Array]:
        return solution.alpha, np.append(solution.b, 1 - solution.margins)

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        self._check_size()
        problem = self.problem
        alpha = cp.Variable(problem.n_samples, name="alpha")
        if problem.is_linear:
            norm_squared = cp.sum_squares(problem.X.T @ cp.multiply(alpha, problem.y))
        else:
            # The kernel has been checked already. cvxpy's own test fails on rounding alone.
            norm_squared = cp.quad_form(alpha, cp.psd_wrap(self._signed_gram()))
        constraints = [problem.y @ alpha == 0, alpha >= 0]
        if not problem.is_hard_margin:
            constraints.append(alpha <= problem.costs)
        elif not problem.weights.all():
            constraints.append(alpha[np.flatnonzero(problem.weights == 0)] <= 0)
        return cp.Problem(cp.Maximize(cp.sum(alpha) - norm_squared / 2), constraints)

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        alpha = solved_value(solved, "alpha")
        return Solution(self.problem, alpha=alpha, b=solved.constraints[0].dual_value)

    def _latex_lines(self) -> list[str]:
        problem = self.problem
        kernel = r"x_i^\top x_j" if problem.is_linear else "k(x_i, x_j)"
        if not problem.is_hard_margin:
            box = r"0 \le \alpha_i \le " + ("C_i" if self._is_weighted else "C")
        elif problem.weights.all():
            box = r"\alpha_i \ge 0"
        else:
            box = r"\alpha_i \ge 0, \quad \alpha_i = 0 \text{ wherever } \text{weight}_i = 0"
        return [
            r"\max_{\alpha} \quad & \sum_{i=1}^{n} \alpha_i - \tfrac{1}{2} \sum_{i=1}^{n} "
            rf"\sum_{{j=1}}^{{n}} \alpha_i \alpha_j y_i y_j \, {kernel}",
            rf"\text{{subject to}} \quad & \sum_{{i=1}}^{{n}} \alpha_i y_i = 0, \quad {box}",
            self._latex_range(),
        ]
