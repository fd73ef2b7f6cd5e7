"""What the primal formulations share: explicit features, margins, and the way back to w."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.arithmetic.types import Array, Matrix
from svmqp.formulations.base import Formulation
from svmqp.formulations.qp import QP, named_slices
from svmqp.kernels.matrices import Factor, factor
from svmqp.problems.solution import Solution


class Primal(Formulation):
    """The variables are w, b and, if C is finite, ξ. The objective is `_scale` times ours."""

    @property
    def _scale(self) -> float:
        return 1.0

    @property
    def _slacks(self) -> int:
        return 0 if self.problem.is_hard_margin else self.problem.n_samples

    @cached_property
    def _factor(self) -> Factor:
        self._check_size()
        rows = np.arange(self.problem.n_samples)
        return factor(self.problem.gram.square(rows))

    @property
    def features(self) -> Matrix:
        """Row i stands for φ(xᵢ): X itself for the linear kernel, otherwise L with K = LLᵀ."""
        return self.problem.X if self.problem.is_linear else self._factor.L

    @property
    def size(self) -> tuple[int, int]:
        return self.features.shape[1] + 1 + self._slacks, self.problem.n_samples + self._slacks

    @property
    def _entries(self) -> int:
        problem = self.problem
        if not problem.is_linear:
            return problem.n_samples**2
        return int(problem.X.size) + problem.n_features + 3 * problem.n_samples

    @property
    def _factoring_cost(self) -> float:
        rows, columns = self.problem.n_samples, self.features.shape[1]
        return float(rows * columns * min(rows, columns))

    def to_qp(self) -> QP:
        #   x = (w, b, ξ)     margin:  1 ≤ yᵢ(w·φᵢ + b) + ξᵢ     slack:  0 ≤ ξᵢ
        self._check_size()
        problem, slacks, width = self.problem, self._slacks, self.features.shape[1]
        signed = sparse.diags(problem.y) @ sparse.csr_matrix(self.features)
        A = sparse.hstack([signed, problem.y[:, np.newaxis]])
        lower = np.append(np.ones(problem.n_samples), np.zeros(slacks))
        variables, constraints = {"w": width, "b": 1}, {"margin": problem.n_samples}
        if slacks:
            A = sparse.bmat([[A, sparse.eye(slacks)], [None, sparse.eye(slacks)]])
            variables["xi"] = constraints["slack"] = slacks
        else:
            lower[problem.weights == 0] = -np.inf
        return QP(
            P=sparse.csc_matrix(sparse.diags(np.repeat([self._scale, 0], [width, 1 + slacks]))),
            q=np.append(np.zeros(width + 1), self._scale * problem.costs[:slacks]),
            A=sparse.csc_matrix(A),
            l=lower,
            u=np.full(len(lower), np.inf),
            variables=named_slices(**variables),
            constraints=named_slices(**constraints),
        )

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, y = self._checked_point(x, y)
        w, (b,), xi = np.split(x, np.cumsum([self.features.shape[1], 1]))
        # Both blocks are lower bounds, so their multipliers are −α and −μ.
        alpha, mu = (None, None) if y is None else np.split(-y / self._scale, [len(self.problem.y)])
        if not self._slacks:
            return self._solution(w, b, alpha=alpha)
        return self._solution(w, b, xi=xi, alpha=alpha, mu=mu)

    def _to_qp_point(self, solution: Solution) -> tuple[Array, Array]:
        w = solution.w if self.problem.is_linear else self.features.T @ solution.coefficients
        x = np.concatenate([w, [solution.b], solution.xi[: self._slacks]])
        mu = solution.mu
        return x, -self._scale * np.append(solution.alpha, np.zeros(0) if mu is None else mu)

    def _cvxpy_margins(self) -> tuple[Any, Any]:
        """The variable w, and the margins yᵢ(w·φᵢ + b)."""
        import cvxpy as cp

        self._check_size()
        w, b = cp.Variable(self.features.shape[1], name="w"), cp.Variable(name="b")
        return w, cp.multiply(self.problem.y, self.features @ w + b)

    def _solution(self, w: Array, b: Any, **parts: Array | None) -> Solution:
        problem, alpha = self.problem, parts.get("alpha")
        if problem.is_linear:
            normal = {"w": w}
        else:
            near = np.zeros(problem.n_samples) if alpha is None else alpha * problem.y
            normal = {"coefficients": self._factor.coefficients(w, near)}
        ignored, xi = problem.weights == 0, parts.get("xi")
        if xi is not None and ignored.any():  # A slack that costs nothing is left anywhere.
            parts["xi"] = np.where(ignored, Solution(problem, b=b, **normal).xi, xi)
        return Solution(problem, b=b, **normal, **parts)

    @property
    def _latex_margin(self) -> str:
        point = "x_i" if self.problem.is_linear else r"\phi(x_i)"
        return rf"y_i (w^\top {point} + b)"
