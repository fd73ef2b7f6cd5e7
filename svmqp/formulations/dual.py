"""The dual for two classes, written out as in a textbook."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.formulations import latex
from svmqp.formulations.base import Blocks, DualBase, Parts, hand_over, solved_value
from svmqp.formulations.general import GeneralDual
from svmqp.formulations.qp import QP
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


@hand_over(to=GeneralDual, when=lambda problem: not problem.is_standard)
class Dual(DualBase):
    """Maximise Σαᵢ − ½αᵀQα subject to Σαᵢyᵢ = 0 and 0 ≤ αᵢ ≤ Cᵢ, with Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ).

    The multiplier of the equality is b, and w = Σαᵢyᵢφ(xᵢ). At C = ∞, α has no upper bound. For any
    other problem it is likewise the dual, with its own linear term, equalities and box.
    """

    def _signed_gram(self) -> Array:
        """Q."""
        y = self.problem.y
        K = self.problem.gram.square(np.arange(len(y)))
        K = (K + K.T) / 2  # Exactly symmetric, whatever order the sums were taken in.
        return y[:, None] * K * y

    # As matrices: minimise ½xᵀPx + qᵀx subject to l ≤ Ax ≤ u, with x = α. A QP minimises, so its
    # objective is the negative of the dual's.

    def _blocks(self) -> Blocks:
        n = self.problem.n_samples
        return {"alpha": n}, {"balance": 1, "box": n}

    def to_qp(self) -> QP:
        self.check_size()
        n, y, C = self.problem.n_samples, self.problem.y, self.problem.costs
        P = self._signed_gram()
        q = -np.ones(n)
        # fmt: off
        #                    Σαᵢyᵢ = 0     0 ≤ α ≤ C
        A = sparse.vstack([  y[None, :],   sparse.eye(n) ])
        l = np.concatenate([ [0],          np.zeros(n)   ])
        u = np.concatenate([ [0],          C             ])
        # fmt: on
        return self._qp(P, q, A, l, u)

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        alpha, multipliers = self._checked_point(x, y)
        b = None if multipliers is None else multipliers[0]
        return Solution(self.problem, alpha=alpha, b=b)

    def qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """The reverse of `from_qp`. The box's multipliers are 1 − margin. :meta private:"""
        return solution.alpha, np.append(solution.b, 1 - solution.margins)

    # In cvxpy

    def cvxpy_parts(self) -> Parts:
        """:meta private:"""
        import cvxpy as cp

        self.check_size()
        X, y, C = self.problem.X, self.problem.y, self.problem.costs
        alpha = cp.Variable(len(y), name="alpha")
        if self.problem.is_linear:
            quadratic = cp.sum_squares(X.T @ cp.multiply(alpha, y))  # αᵀQα = ‖w‖²
        else:
            # The kernel has been checked already. cvxpy's own test fails on rounding alone.
            quadratic = cp.quad_form(alpha, cp.psd_wrap(self._signed_gram()))
        constraints = {"balance": y[None, :] @ alpha == 0, "lower": alpha >= 0}
        if (finite := np.isfinite(C)).any():
            constraints["upper"] = alpha[finite] <= C[finite]
        return Parts({"objective": cp.sum(alpha) - quadratic / 2}, constraints, expressions={})

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        terms, constraints, _ = self.cvxpy_parts()
        return cp.Problem(cp.Maximize(terms["objective"]), list(constraints.values()))

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        alpha = solved_value(solved, "alpha")
        return Solution(self.problem, alpha=alpha, b=solved.constraints[0].dual_value)

    # In LaTeX

    def to_latex(self) -> str:
        problem = self.problem
        kernel = r"x_i^\top x_j" if problem.is_linear else "k(x_i, x_j)"
        box = r"0 \le \alpha_i \le C_i" if latex.is_weighted(problem) else r"0 \le \alpha_i \le C"
        if problem.is_hard_margin:
            box = r"\alpha_i \ge 0"
            if not problem.weights.all():
                box += r", \quad \alpha_i = 0 \text{ wherever } \text{weight}_i = 0"
        return latex.aligned(
            r"\max_{\alpha} \quad & \sum_{i=1}^{n} \alpha_i - \tfrac{1}{2} "
            rf"\sum_{{i=1}}^{{n}} \sum_{{j=1}}^{{n}} \alpha_i \alpha_j y_i y_j \, {kernel}",
            rf"\text{{subject to}} \quad & \sum_{{i=1}}^{{n}} \alpha_i y_i = 0, \quad {box}",
            *latex.two_class_symbols(problem),
        )
