"""What the primal formulations share: explicit features, margins, and the way back to w."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.formulations.base import Formulation, Parts, solved_value
from svmqp.formulations.qp import QP, named_slices
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Intercept
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy


class Model(NamedTuple):
    """In cvxpy: every piece wants margins ≥ needed, and `penalty` is the rest of the objective."""

    margins: Any
    needed: Any
    penalty: Any
    scores: Any  # f(x) for each row

    def parts(self, loss: Any, constraints: dict[str, Any]) -> Parts:
        terms = {"penalty": self.penalty} | ({} if loss is None else {"loss": loss})
        return Parts(terms, constraints, {"margins": self.margins, "scores": self.scores})


class Primal(Formulation):
    """The variables are w, b, ρ and ξ, where there are any. The objective is `_scale` times ours.

    With several classes, w lists one class after another.
    """

    @property
    def _scale(self) -> float:
        return 1.0

    @property
    def features(self) -> Matrix:
        """Row i stands for φ(xᵢ): X itself for the linear kernel, otherwise L with K = LLᵀ."""
        if self.problem.is_linear:
            return self.problem.X
        self._check_size()
        return self.problem._factor.L

    def _blocks(self) -> tuple[dict[str, int], dict[str, int]]:
        problem, layout = self.problem, self._layout
        variables = {
            "w": layout.outputs * self.features.shape[1],
            "b": layout.outputs * (problem.intercept is not Intercept.ABSENT),
            "rho": int(isinstance(problem, NuClassification)),
            "xi": layout.slacks,
        }
        constraints = {
            "margin": layout.count,
            "slack": layout.slacks * (not problem._loss.is_smooth),
        }
        return variables, constraints

    @property
    def _entries(self) -> int:
        problem, layout = self.problem, self._layout
        copies = layout.count // problem.n_samples * min(2, layout.outputs)
        if not problem.is_linear:
            return copies * problem.n_samples**2
        return copies * (int(problem.X.size) + problem.n_features) + 3 * layout.count

    @property
    def _factoring_cost(self) -> float:
        rows, columns = self._layout.count, self._blocks()[0]["w"]
        return float(rows * columns * min(rows, columns))

    def to_qp(self) -> QP:
        #   margin:  needed ≤ direction·(wφ + b) − ρ + ξ     slack:  0 ≤ ξ
        self._check_quadratic()
        self._check_size()
        problem, layout, (variables, constraints) = self.problem, self._layout, self._blocks()
        points, directions = sparse.csr_matrix(self.features)[layout.rows], layout.directions
        columns = [sparse.diags(column) @ points for column in directions.toarray().T]
        columns += [directions[:, : variables["b"]], -np.ones((layout.count, variables["rho"]))]
        A = sparse.hstack([*columns, layout.sharing] if layout.slacks else columns)
        if bounded := constraints["slack"]:
            A = sparse.vstack([A, sparse.eye(bounded, A.shape[1], A.shape[1] - bounded)])
        lower = np.append(layout.pack(problem._needed), np.zeros(bounded))
        if problem.is_hard_margin:
            lower[problem.weights == 0] = -np.inf
        costs, variance = layout.pack_slacks(problem._slack_costs()), problem._bias_variance
        squares, linear = (2 * costs, 0 * costs) if problem._loss.is_smooth else (0 * costs, costs)
        others = [variables[name] for name in ("w", "b", "rho")]
        squares = np.append(np.repeat([1, 1 / variance if variance else 0, 0], others), squares)
        linear = np.append(np.repeat([0, 0, -getattr(problem, "nu", 0)], others), linear)
        return QP(
            P=sparse.csc_matrix(sparse.diags(self._scale * squares)),
            q=self._scale * linear,
            A=sparse.csc_matrix(A),
            l=lower,
            u=lower.copy() if problem._loss.is_two_sided else np.full(len(lower), np.inf),
            variables=named_slices(**variables),
            constraints=named_slices(**constraints),
        )

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, y = self._checked_point(x, y)
        variables, constraints = (named_slices(**block) for block in self._blocks())
        parts = {name: x[span] for name, span in variables.items()}
        if y is not None:  # Both blocks are lower bounds, so their multipliers are −α and −μ.
            names = {"margin": "alpha", "slack": "mu"}
            parts |= {names[name]: -y[span] / self._scale for name, span in constraints.items()}
        return self._solution(parts)

    def _to_qp_point(self, solution: Solution) -> tuple[Array, Array]:
        layout, (variables, _), mu = self._layout, self._blocks(), solution.mu
        w = (
            solution._normal.values
            if self.problem.is_linear
            else solution.coefficients.T @ self.features
        )
        parts = w, solution.b, solution.rho, layout.pack_slacks(solution.xi)
        x = [np.ravel(part)[:size] for part, size in zip(parts, variables.values(), strict=True)]
        y = np.append(layout.pack(solution.alpha), [] if mu is None else layout.pack_slacks(mu))
        return np.concatenate(x), -self._scale * y

    def _cvxpy_model(self) -> Model:
        import cvxpy as cp

        self._check_size()
        problem, layout, outputs = self.problem, self._layout, self.problem._outputs
        w = cp.Variable((*outputs, self.features.shape[1]), name="w")
        values, penalty = self.features @ w.T, cp.sum_squares(w) / 2
        if problem.intercept is not Intercept.ABSENT:
            b = cp.Variable(outputs, name="b")
            values += cp.outer(np.ones(problem.n_samples), b) if outputs else b
            if problem.intercept is Intercept.PENALISED:
                penalty += cp.sum_squares(b / problem.intercept_scaling) / 2
        if outputs:
            own = values[layout.rows, problem.y[layout.rows]]
            return Model(own - values[layout.index], 1, penalty, values)
        if isinstance(problem, Regression):
            sides = cp.hstack([values - problem.y, problem.y - values])
            return Model(sides, -problem.epsilon, penalty, values)
        if isinstance(problem, NuClassification):
            rho = cp.Variable(name="rho")
            return Model(cp.multiply(problem.y, values), rho, penalty - problem.nu * rho, values)
        return Model(cp.multiply(problem.y, values), 1, penalty, values)

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        terms, constraints, _ = self._cvxpy_parts()
        scaled = [term if self._scale == 1 else self._scale * term for term in terms.values()]
        return cp.Problem(cp.Minimize(sum(scaled[1:], scaled[0])), list(constraints.values()))

    def _cvxpy_loss(self, weights: Array, xi: Any) -> Any:
        """Σ weight·loss(ξ), for ξ that the hinges have already kept from going negative."""
        import cvxpy as cp

        if not self.problem._loss.is_quadratic:
            return weights @ cp.logistic(xi - 1)
        if self.problem._loss.is_smooth:
            return cp.sum_squares(cp.multiply(np.sqrt(weights), xi))
        return weights @ xi

    def _solved_parts(self, solved: Any, *names: str) -> dict[str, Array]:
        present = self._blocks()[0]
        return {name: solved_value(solved, name) for name in names if present[name]}

    def _solution(self, vectors: dict[str, Array]) -> Solution:
        """The answer from vectors in this formulation's order."""
        problem, layout = self.problem, self._layout
        unpack = {"alpha": layout.unpack, "xi": layout.unpack_slacks, "mu": layout.unpack_slacks}
        parts = {name: unpack.get(name, np.asarray)(vector) for name, vector in vectors.items()}
        parts["w"] = parts["w"].reshape(*problem._outputs, -1)
        if not problem.is_linear:
            near = problem._coefficients(parts.get("alpha", np.zeros(problem._piece_costs.shape)))
            parts["coefficients"] = problem._factor.coefficients(parts.pop("w").T, near)
        if "xi" in parts and not problem.weights.all():  # A slack that costs nothing is anywhere.
            least = Solution(problem, **{name: parts[name] for name in parts.keys() - unpack}).xi
            parts["xi"] = np.where(problem._slack_costs() == 0, least, parts["xi"])
        return Solution(problem, **parts)
