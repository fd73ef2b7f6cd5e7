"""The dual of every problem."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.formulations.base import Formulation, Parts, solved_value
from svmqp.formulations.notation import Notation
from svmqp.formulations.qp import QP, named_slices
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Intercept
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class Dual(Formulation):
    """max Σαᵢ − ½αᵀQα subject to Σαᵢyᵢ = 0 and 0 ≤ αᵢ ≤ Cᵢ, with Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ).

    The QP minimises the negative. The multiplier of the equality is b, and only a free b has one.
    Other problems change the linear term and the box. ν-SVC adds Σα = ν, and Crammer–Singer limits
    the sum of each row's α.
    """

    name = "dual"

    def _blocks(self) -> tuple[dict[str, int], dict[str, int]]:
        problem, layout = self.problem, self._layout
        return {"alpha": layout.count}, {
            "balance": layout.outputs * (problem.intercept is Intercept.FREE),
            "nu": int(isinstance(problem, NuClassification)),
            "shared": problem.n_samples * problem._shares_slack,
            "box": layout.count,
        }

    @property
    def _entries(self) -> int:
        return self._layout.count**2

    @property
    def _factoring_cost(self) -> float:
        return self._layout.count**3 / 3

    def _signed_gram(self) -> Array:
        """Q, in which a penalised intercept adds s² to the kernel."""
        directions = self._layout.directions.toarray()
        Q = self.problem.gram.square(self._layout.rows)
        Q += Q.T  # Exact symmetry, whatever order the sums were taken in.
        Q += 2 * self.problem._bias_variance
        Q *= directions / 2 @ directions.T
        return Q

    def _ridge(self) -> Array | None:
        return self.problem._loss.ridge(self._layout.pack(self.problem._piece_costs))

    def _box(self) -> tuple[Array, Array]:
        problem = self.problem
        lowest, highest = problem._loss.box(self._layout.pack(problem._piece_costs))
        return lowest, np.full(len(lowest), np.inf) if problem._shares_slack else highest

    def to_qp(self) -> QP:
        self._check_quadratic()
        self._check_size()
        problem, layout, (variables, constraints) = self.problem, self._layout, self._blocks()
        Q, nu = self._signed_gram(), getattr(problem, "nu", 0.0)
        if (ridge := self._ridge()) is not None:
            Q[np.diag_indices(len(Q))] += ridge
        blocks: dict[str, tuple[Matrix, Any, Any]] = {
            "balance": (layout.directions.T, 0.0, 0.0),
            "nu": (np.ones((1, layout.count)), nu, nu),
            "shared": (layout.sharing.T, -np.inf, problem.costs),
            "box": (sparse.eye(layout.count), *self._box()),
        }
        present = [blocks[name] for name, size in constraints.items() if size]
        lower, upper = (
            np.concatenate([np.broadcast_to(block[end], block[0].shape[0]) for block in present])
            for end in (1, 2)
        )
        return QP(
            P=sparse.csc_matrix(Q),
            q=0 - layout.pack(problem._needed),
            A=sparse.csc_matrix(sparse.vstack([block[0] for block in present])),
            l=lower,
            u=upper,
            variables=named_slices(**variables),
            constraints=named_slices(**constraints),
        )

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, y = self._checked_point(x, y)
        intercepts = self._blocks()[1]["balance"]
        b = y[:intercepts] if y is not None and intercepts else None
        return Solution(self.problem, alpha=self._layout.unpack(x), b=b)

    def _to_qp_point(self, solution: Solution) -> tuple[Array, Array]:
        problem, layout, excess = self.problem, self._layout, solution._excess()[0]
        if problem._shares_slack or problem._loss.is_smooth:
            excess = (excess.T + solution.xi.T).T
        parts = solution.b, -solution.rho, solution.xi, -layout.pack(excess)
        sizes = self._blocks()[1].values()
        y = [np.ravel(part)[:size] for part, size in zip(parts, sizes, strict=True)]
        return layout.pack(solution.alpha), np.concatenate(y)

    def _cvxpy_reward(self, alpha: Any) -> Any:
        import cvxpy as cp

        problem, needed = self.problem, self._layout.pack(self.problem._needed)
        if not problem._loss.is_quadratic:
            costs = problem.costs[problem.counted]
            shares = alpha[problem.counted] / costs
            return costs @ (cp.entr(shares) + cp.entr(1 - shares))
        reward = cp.sum(alpha) if (needed == 1).all() else needed @ alpha
        if (ridge := self._ridge()) is not None:
            reward -= cp.sum_squares(cp.multiply(np.sqrt(ridge), alpha)) / 2
        return reward

    def _cvxpy_parts(self) -> Parts:
        import cvxpy as cp

        self._check_size()
        problem, layout = self.problem, self._layout
        alpha = cp.Variable(layout.count, name="alpha")
        sums = layout.directions.T @ alpha  # Σαᵢyᵢ, or the like for each class
        if problem.is_linear:
            points = problem.X[layout.rows].T
            columns = layout.directions.toarray().T
            norm_squared = sum(cp.sum_squares(points @ cp.multiply(alpha, u)) for u in columns)
            if problem._bias_variance:
                norm_squared += problem._bias_variance * cp.sum_squares(sums)
        else:
            # The kernel has been checked already. cvxpy's own test fails on rounding alone.
            norm_squared = cp.quad_form(alpha, cp.psd_wrap(self._signed_gram()))
        constraints = {"balance": sums == 0} if problem.intercept is Intercept.FREE else {}
        if isinstance(problem, NuClassification):
            constraints["nu"] = cp.sum(alpha) == problem.nu
        if problem._shares_slack:
            constraints["shared"] = layout.sharing.T @ alpha <= problem.costs
        for name, bound in zip(("lower", "upper"), self._box(), strict=True):
            if len(rows := np.flatnonzero(np.isfinite(bound))):
                some = alpha if len(rows) == len(bound) else alpha[rows]
                constraints[name] = some <= bound[rows] if name == "upper" else some >= 0
        return Parts({"objective": self._cvxpy_reward(alpha) - norm_squared / 2}, constraints, {})

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        terms, constraints, _ = self._cvxpy_parts()
        return cp.Problem(cp.Maximize(terms["objective"]), list(constraints.values()))

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        alpha = self._layout.unpack(solved_value(solved, "alpha"))
        b = solved.constraints[0].dual_value if self.problem.intercept is Intercept.FREE else None
        return Solution(self.problem, alpha=alpha, b=b)

    def _latex_lines(self, notation: Notation) -> list[str]:
        return [
            rf"\max_{{\alpha}} \quad & {notation.dual_objective()}",
            rf"\text{{subject to}} \quad & {notation.dual_constraints()}",
            f"& {notation.values()}",
        ]
