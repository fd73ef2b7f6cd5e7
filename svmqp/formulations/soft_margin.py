"""The soft margin for two classes, written out as in a textbook."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.formulations import latex
from svmqp.formulations.base import Blocks, Parts, PrimalBase, hand_over, solved_value
from svmqp.formulations.general import GeneralSoftMargin
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.qp import QP
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


@hand_over(to=GeneralSoftMargin, when=lambda problem: not problem.is_standard)
@hand_over(to=HardMargin, when=lambda problem: problem.is_hard_margin)
class SoftMargin(PrimalBase):
    """Minimise ½‖w‖² + ΣCᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξᵢ ≥ 0.

    The two constraints' multipliers are α and μ. At C = ∞ the slacks vanish, which leaves the
    `HardMargin`. For any other problem it is likewise the primal with its slacks as variables.
    """

    name = "soft margin"

    # As matrices: minimise ½xᵀPx + qᵀx subject to l ≤ Ax ≤ u, with x = (w, b, ξ).

    def _blocks(self) -> Blocks:
        n, d = self.features.shape
        return {"w": d, "b": 1, "xi": n}, {"margin": n, "slack": n}

    def to_qp(self) -> QP:
        self.check_size()
        Phi, y, C = sparse.csr_matrix(self.features), self.problem.y, self.problem.costs
        n, d = Phi.shape
        Y, eye, zero = sparse.diags(y), sparse.eye, sparse.csr_matrix((n, n))
        # fmt: off
        #                       w             b            xi
        P = sparse.block_diag([ eye(d),       [[0]],       zero   ])
        q = np.concatenate([    np.zeros(d),  [0],         C      ])
        A = sparse.bmat([[      Y @ Phi,      y[:, None],  eye(n) ],   # y(w·φ + b) + ξ ≥ 1
                         [      None,         None,        eye(n) ]])  # ξ ≥ 0
        # fmt: on
        l = np.concatenate([np.ones(n), np.zeros(n)])
        u = np.full(2 * n, np.inf)
        return self._qp(P, q, A, l, u)

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, multipliers = self._checked_point(x, y)
        d = self.features.shape[1]
        w, b, xi = np.split(x, [d, d + 1])
        if multipliers is None:
            return self._solution(w=w, b=b, xi=xi)
        alpha, mu = np.split(-multipliers, 2)  # The multiplier of a lower bound is negative.
        return self._solution(w=w, b=b, xi=xi, alpha=alpha, mu=mu)

    def qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """The reverse of `from_qp`. :meta private:"""
        x = np.concatenate([self._w(solution), [solution.b], solution.xi])
        return x, -np.concatenate([solution.alpha, solution.mu])

    # In cvxpy

    def cvxpy_parts(self) -> Parts:
        """:meta private:"""
        import cvxpy as cp

        self.check_size()
        Phi, y, C = self.features, self.problem.y, self.problem.costs
        n, d = Phi.shape
        w = cp.Variable(d, name="w")
        b = cp.Variable(name="b")
        xi = cp.Variable(n, name="xi")
        scores = Phi @ w + b
        margins = cp.multiply(y, scores)
        return Parts(
            terms={"penalty": cp.sum_squares(w) / 2, "loss": C @ xi},
            constraints={"margin": margins >= 1 - xi, "slack": xi >= 0},
            expressions={"margins": margins, "scores": scores},
        )

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        terms, constraints, _ = self.cvxpy_parts()
        return cp.Problem(cp.Minimize(terms["penalty"] + terms["loss"]), list(constraints.values()))

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        w, b, xi = (solved_value(solved, name) for name in ("w", "b", "xi"))
        alpha, mu = (constraint.dual_value for constraint in solved.constraints[:2])
        return self._solution(w=w, b=b, xi=xi, alpha=alpha, mu=mu)

    # In LaTeX

    def to_latex(self) -> str:
        problem = self.problem
        phi = "x_i" if problem.is_linear else r"\phi(x_i)"
        loss = (
            r"\sum_{i=1}^{n} C_i \xi_i" if latex.is_weighted(problem) else r"C \sum_{i=1}^{n} \xi_i"
        )
        return latex.aligned(
            rf"\min_{{w, b, \xi}} \quad & \tfrac{{1}}{{2}} \lVert w \rVert^2 + {loss}",
            rf"\text{{subject to}} \quad & y_i (w^\top {phi} + b) \ge 1 - \xi_i, \quad \xi_i \ge 0",
            *latex.two_class_symbols(problem),
        )


SoftMargin.register(HardMargin)  # A hard margin is a soft margin, as far as isinstance goes.
