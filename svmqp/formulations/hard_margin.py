"""The hard margin for two classes, written out as in a textbook."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.formulations import latex
from svmqp.formulations.base import Blocks, Parts, PrimalBase, solved_value
from svmqp.formulations.qp import QP
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class HardMargin(PrimalBase):
    """Minimise ½‖w‖² subject to yᵢ(w·φ(xᵢ) + b) ≥ 1: the problem that is given, with C = ∞.

    The constraints' multipliers are α. A row of weight 0 constrains nothing.
    """

    name = "hard margin"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if not problem.is_standard:
            raise InputError(
                "The hard margin is for a Classification with the hinge loss and a free "
                "intercept. Use SoftMargin."
            )
        if not problem.is_hard_margin:
            self.problem = problem.with_C(math.inf)

    # As matrices: minimise ½xᵀPx + qᵀx subject to l ≤ Ax ≤ u, with x = (w, b).

    def _blocks(self) -> Blocks:
        n, d = self.features.shape
        return {"w": d, "b": 1}, {"margin": n}

    def to_qp(self) -> QP:
        self.check_size()
        Phi, y = sparse.csr_matrix(self.features), self.problem.y
        n, d = Phi.shape
        Y = sparse.diags(y)
        # fmt: off
        #                       w               b
        P = sparse.block_diag([ sparse.eye(d),  [[0]]      ])
        q = np.concatenate([    np.zeros(d),    [0]        ])
        A = sparse.bmat([[      Y @ Phi,        y[:, None] ]])  # y(w·φ + b) ≥ 1
        # fmt: on
        l = np.where(self.problem.weights > 0, 1.0, -np.inf)
        u = np.full(n, np.inf)
        return self._qp(P, q, A, l, u)

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, multipliers = self._checked_point(x, y)
        # The multiplier of a lower bound is negative in a QP.
        alpha = None if multipliers is None else -multipliers
        return self._solution(w=x[:-1], b=x[-1], alpha=alpha)

    def qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """The reverse of `from_qp`. :meta private:"""
        return np.append(self._w(solution), solution.b), -solution.alpha

    # In cvxpy

    def cvxpy_parts(self) -> Parts:
        """:meta private:"""
        import cvxpy as cp

        self.check_size()
        Phi, y = self.features, self.problem.y
        w = cp.Variable(Phi.shape[1], name="w")
        b = cp.Variable(name="b")
        scores = Phi @ w + b
        margins = cp.multiply(y, scores)
        return Parts(
            terms={"penalty": cp.sum_squares(w) / 2},
            constraints={"margin": margins[self.problem.weights > 0] >= 1},
            expressions={"margins": margins, "scores": scores},
        )

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        terms, constraints, _ = self.cvxpy_parts()
        return cp.Problem(cp.Minimize(terms["penalty"]), [constraints["margin"]])

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        w, b = solved_value(solved, "w"), solved_value(solved, "b")
        if (multipliers := solved.constraints[0].dual_value) is None:
            return self._solution(w=w, b=b)
        alpha = np.zeros(self.problem.n_samples)
        alpha[self.problem.weights > 0] = multipliers
        return self._solution(w=w, b=b, alpha=alpha)

    # In LaTeX

    def to_latex(self) -> str:
        problem = self.problem
        phi = "x_i" if problem.is_linear else r"\phi(x_i)"
        rows = "" if problem.weights.all() else r" \quad \text{wherever } \text{weight}_i > 0"
        return latex.aligned(
            r"\min_{w, b} \quad & \tfrac{1}{2} \lVert w \rVert^2",
            rf"\text{{subject to}} \quad & y_i (w^\top {phi} + b) \ge 1{rows}",
            *latex.two_class_symbols(problem),
        )
