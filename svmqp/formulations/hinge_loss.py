"""The hinge loss form for two classes, written out as in a textbook: no constraints."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.formulations import latex
from svmqp.formulations.base import Blocks, Parts, hand_over, solved_value
from svmqp.formulations.general import GeneralLossForm
from svmqp.formulations.qp import QP
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class LossForm(GeneralLossForm):
    """Minimise (1/n)Σ(Cᵢ/C)·loss(ξᵢ) + (λ/2)‖w‖² with λ = 1/(nC): `HingeLoss` for any loss.

    A problem with no C, such as ν-SVC, has λ = 1.
    """

    def to_latex(self) -> str:
        return (
            HingeLoss(self.problem).to_latex() if self.problem.is_standard else super().to_latex()
        )


@hand_over(to=GeneralLossForm, when=lambda problem: not problem.is_standard)
class HingeLoss(LossForm):
    """Minimise (1/n)Σ(Cᵢ/C) max(0, 1 − yᵢ(w·φ(xᵢ) + b)) + (λ/2)‖w‖², with λ = 1/(nC).

    That is λ times the soft margin, with each slack replaced by the least value that it may take.
    A `Solution` is always on the soft margin's scale. It takes any other problem whose loss is not
    smooth, and `LossForm` takes them all.
    """

    name = "hinge loss"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if problem.form.loss.is_smooth:
            raise InputError(f"The problem has the {problem.loss} loss. Use LossForm(problem).")

    @property
    def _lambda(self) -> float:
        return 1 / (self.problem.n_samples * self.problem.C)

    # As matrices: minimise ½xᵀPx + qᵀx subject to l ≤ Ax ≤ u. A QP cannot hold a maximum, so each
    # hinge becomes a variable ξᵢ that is at least both of its arguments, and x = (w, b, ξ).

    def _blocks(self) -> Blocks:
        n, d = self.features.shape
        return {"w": d, "b": 1, "xi": n}, {"margin": n, "slack": n}

    def to_qp(self) -> QP:
        self.check_size()
        Phi, y, C = sparse.csr_matrix(self.features), self.problem.y, self.problem.costs
        n, d = Phi.shape
        lam, Y, eye, zero = self._lambda, sparse.diags(y), sparse.eye, sparse.csr_matrix((n, n))
        # fmt: off
        #                       w              b            xi
        P = sparse.block_diag([ lam * eye(d),  [[0]],       zero    ])
        q = np.concatenate([    np.zeros(d),   [0],         lam * C ])   # λCᵢ = weightᵢ/n
        A = sparse.bmat([[      Y @ Phi,       y[:, None],  eye(n)  ],   # ξ ≥ 1 − y(w·φ + b)
                         [      None,          None,        eye(n)  ]])  # ξ ≥ 0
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
        # The multiplier of a lower bound is negative, and here it has the objective's factor λ.
        alpha, mu = np.split(-multipliers / self._lambda, 2)
        return self._solution(w=w, b=b, xi=xi, alpha=alpha, mu=mu)

    def qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """The reverse of `from_qp`. :meta private:"""
        x = np.concatenate([self._w(solution), [solution.b], solution.xi])
        return x, -self._lambda * np.concatenate([solution.alpha, solution.mu])

    # In cvxpy

    def cvxpy_parts(self) -> Parts:
        """:meta private:"""
        import cvxpy as cp

        self.check_size()
        Phi, y, C = self.features, self.problem.y, self.problem.costs
        w = cp.Variable(Phi.shape[1], name="w")
        b = cp.Variable(name="b")
        scores = Phi @ w + b
        margins = cp.multiply(y, scores)
        return Parts(
            terms={"penalty": cp.sum_squares(w) / 2, "loss": C @ cp.pos(1 - margins)},
            constraints={},
            expressions={"margins": margins, "scores": scores},
        )

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        lam, terms = self._lambda, self.cvxpy_parts().terms
        return cp.Problem(cp.Minimize(lam * terms["penalty"] + lam * terms["loss"]))

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        """With no constraints there are no multipliers, so α is derived from (w, b)."""
        return self._solution(w=solved_value(solved, "w"), b=solved_value(solved, "b"))

    # In LaTeX

    def to_latex(self) -> str:
        problem = self.problem
        phi = "x_i" if problem.is_linear else r"\phi(x_i)"
        weight = r"\text{weight}_i \, " if latex.is_weighted(problem) else ""
        hinge = rf"\max(0, 1 - y_i (w^\top {phi} + b))"
        return latex.aligned(
            rf"\min_{{w, b}} \quad & \frac{{1}}{{n}} \sum_{{i=1}}^{{n}} {weight}{hinge}"
            r" + \frac{\lambda}{2} \lVert w \rVert^2",
            *latex.two_class_symbols(problem, lam=self._lambda),
        )
