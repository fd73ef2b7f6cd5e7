"""The formulations of every other problem, written from its standard form alone.

    minimise  ½‖w‖² + gᵀβ + Σⱼ cⱼ·loss(ξⱼ)     subject to  SΦw + Bβ ≥ r − ξ
    maximise  rᵀα − ½αᵀSKSᵀα − Σⱼ δαⱼ²/(2cⱼ)   subject to  Bᵀα = g and lower·c ≤ α ≤ upper·c

A two-sided loss has = in place of ≥, and a hinge adds ξ ≥ 0. With several outputs, w lists one
output after another. The textbook classes hand over to these. They also take the two-class problem,
so that each can be tested against the other.
"""

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import split_sum
from svmqp._numerics.types import Array, Matrix
from svmqp.errors import InputError
from svmqp.formulations import latex
from svmqp.formulations.base import (
    Blocks,
    DualBase,
    Parts,
    PrimalBase,
    solved_value,
    written_constraints,
)
from svmqp.formulations.denominators import primal_denominators
from svmqp.formulations.qp import QP, named_slices
from svmqp.problems.losses import Loss
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.problems.standard_form import StandardForm

if TYPE_CHECKING:
    import cvxpy

# The dual's name for the equalities whose multipliers are these offsets.
_EQUALITY_NAMES = {"b": "balance", "rho": "nu", "epsilon": "nu"}


def S_by_output(form: StandardForm) -> list[Matrix]:
    """For each output, the matrix of constraints × points that acts on its scores."""
    S, outputs = form.S[written_constraints(form)], math.prod(form.outputs)
    return [S[:, output::outputs] for output in range(outputs)]


def _offset_sizes(problem: Problem) -> dict[str, int]:
    if not problem.form.n_offsets:
        return {}
    return {name: math.prod(shape) for name, shape in problem.offset_shapes.items()}


def _slack_matrix(form: StandardForm) -> Matrix:
    """Which slack each constraint has, as a matrix of constraints × slacks."""
    rows = written_constraints(form)
    if form.shares_slack:
        return sparse.eye(form.n_constraints // form.per_row, format="csr")[rows // form.per_row]
    return sparse.eye(len(rows), format="csr")


def _written_slacks(form: StandardForm) -> Array | slice:
    return slice(None) if form.shares_slack else written_constraints(form)


def _as_table(form: StandardForm, values: Array, rows: Array) -> Array:
    """Values for some of the constraints, and 0 for the rest, in a solution's shape."""
    full = np.zeros(form.n_constraints)
    full[rows] = values
    return form.as_table(full)


class _SlackBlock(NamedTuple):
    """QP variables t that make up a part of ξ. Each has the cost c·(linear·t + ½·quadratic·t²)."""

    sign: int
    linear: float = 0
    quadratic: float = 0  # Where this is 0, t ≥ 0.


def _slack_blocks(form: StandardForm) -> dict[str, _SlackBlock]:
    """A QP cannot hold a loss in pieces, so ξ = middle + above − below, with one block for each.

    The cheapest such split costs loss(ξ). Most losses have one piece, and its block is ξ itself.
    """
    loss, blocks = form.loss, {}
    if form.is_hard_margin:
        return {}
    if not loss.is_quadratic:
        return {"xi": _SlackBlock(1, quadratic=math.nan)}  # It has a size, but no QP.
    if loss.is_smooth:
        blocks["xi_middle"] = _SlackBlock(1, quadratic=1 / loss.smoothing)
    if loss.upper < math.inf:
        blocks["xi_above"] = _SlackBlock(1, linear=loss.upper)
    if -math.inf < loss.lower < 0:
        blocks["xi_below"] = _SlackBlock(-1, linear=-loss.lower)
    return blocks if len(blocks) > 1 else {"xi": blocks.popitem()[1]}


def _cvxpy_loss(loss: Loss, costs: Array, xi: Any) -> Any:
    """Σc·loss(ξ) in cvxpy, for slacks as in `Loss.value`."""
    import cvxpy as cp

    def side(slack: Any, slope: float) -> Any:
        """The loss on one side of 0, where its slope rises to this."""
        if not loss.is_smooth or not slope:
            return (slope * costs) @ slack
        weights = costs / (2 * loss.smoothing)
        if slope == math.inf:
            return cp.sum_squares(cp.multiply(np.sqrt(weights), slack))
        return weights @ cp.huber(slack, loss.smoothing * slope)

    if not loss.is_quadratic:
        return costs @ cp.logistic(xi - 1)
    if not loss.is_two_sided or (loss.is_smooth and loss.lower == -loss.upper):
        return side(xi, loss.upper)
    return side(cp.pos(xi), loss.upper) + side(cp.neg(xi), -loss.lower)


class _GeneralPrimal(PrimalBase):
    """The QP that both primals have, in the variables w, β and ξ."""

    def _factor(self) -> float:
        """What the objective is multiplied by."""
        return 1.0

    def _blocks(self) -> Blocks:
        form = self.problem.form
        rows, slacks = _slack_matrix(form).shape
        blocks = _slack_blocks(form)
        variables = {"w": math.prod(form.outputs) * self.features.shape[1]}
        variables |= _offset_sizes(self.problem) | dict.fromkeys(blocks, slacks)
        bounded = sum(slacks for block in blocks.values() if not block.quadratic)
        return variables, {"margin": rows, "slack": bounded}

    def to_qp(self) -> QP:
        self.check_quadratic()
        self.check_size()
        form, (variables, constraints) = self.problem.form, self._blocks()
        rows, blocks = written_constraints(form), _slack_blocks(form).values()
        Phi, costs = sparse.csr_matrix(self.features), form.slack_costs()[_written_slacks(form)]
        offset_weight = 1 / form.offset_variance if form.offset_variance else 0

        # The columns of w, then of β, then of ξ.
        P = [np.ones(variables["w"]), np.full(form.n_offsets, offset_weight)]
        P += [block.quadratic * costs for block in blocks]
        q = [np.zeros(variables["w"]), form.g]
        q += [block.linear * costs for block in blocks]
        margin = [*(S @ Phi for S in S_by_output(form)), form.B[rows]]
        margin += [block.sign * _slack_matrix(form) for block in blocks]

        width, bounded = sum(variables.values()), constraints["slack"]
        A = sparse.vstack(
            [sparse.hstack(margin), sparse.eye(width, format="csr")[width - bounded :]]
        )
        r = form.r[rows]
        if form.is_hard_margin:  # With no slacks, a constraint that costs nothing must be lifted.
            r = np.where(costs > 0, r, -np.inf)
        l = np.append(r, np.zeros(bounded))
        u = np.full(len(l), np.inf)
        if form.loss.is_two_sided:
            u[: len(r)] = r
        factor = self._factor()
        return self._qp(
            sparse.diags(factor * np.concatenate(P)), factor * np.concatenate(q), A, l, u
        )

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, y = self._checked_point(x, y)
        variables, constraints = self._blocks()
        # A slack that was split into blocks is left to be derived.
        names = {"w", "xi", *self.problem.offset_shapes}
        parts = {name: x[span] for name, span in named_slices(**variables).items() if name in names}
        if y is not None:  # The multiplier of a lower bound is negative.
            parts["alpha"], mu = np.split(-y / self._factor(), [constraints["margin"]])
            if self.problem.form.loss.is_hinge and len(mu):
                parts["mu"] = mu
        return self._from_vectors(parts)

    def qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """:meta private:"""
        form, answer = self.problem.form, solution.answer
        loss, slacks, blocks = form.loss, _written_slacks(form), _slack_blocks(form)
        xi, alpha = answer.xi[slacks], answer.alpha[written_constraints(form)]
        x, multipliers = [self._w(solution).ravel(), answer.offsets], [alpha]
        if "xi" in blocks:
            x.append(xi)
            if answer.mu is not None:
                multipliers.append(answer.mu[slacks])
        elif blocks:
            middle, costs = loss.smoothing * loss.slope(xi), form.costs[slacks]
            for block in blocks.values():
                if block.quadratic:
                    x.append(middle)
                else:
                    x.append(np.maximum(block.sign * (xi - middle), 0))
                    multipliers.append(block.linear * costs - block.sign * alpha)
        return np.concatenate(x), -self._factor() * np.concatenate(multipliers)

    def _from_vectors(self, parts: dict[str, Array]) -> Solution:
        """The solution from vectors in this formulation's order."""
        form = self.problem.form
        for name in parts.keys() & ({"alpha"} if form.shares_slack else {"alpha", "xi", "mu"}):
            parts[name] = _as_table(form, parts[name], written_constraints(form))
        return self._solution(parts.pop("w").reshape(*form.outputs, -1), **parts)

    def _cvxpy_model(self) -> tuple[Any, Any, dict[str, Any]]:
        """The objective but for the loss, the level for the margins, and named expressions.

        The residual r − SΦw − Bβ is split as level − margins, in the way that users know: the
        intercept is part of the margins, and the level is 1, ρ or −ε.
        """
        import cvxpy as cp

        self.check_size()
        problem, form = self.problem, self.problem.form
        rows, columns = written_constraints(form), named_slices(**_offset_sizes(problem))
        w = cp.Variable((*form.outputs, self.features.shape[1]), name="w")
        offsets = {name: cp.Variable(problem.offset_shapes[name], name=name) for name in columns}
        scores, penalty = self.features @ w.T, cp.sum_squares(w) / 2

        level = problem.margin_level(problem.named_offsets(np.zeros(form.n_offsets)))
        level -= latex.parameters(problem).get("epsilon", 0)
        high, low = split_sum(form.r, -level)  # Keeping the low parts gives back the exact targets.
        margins = form.S[rows] @ cp.vec(scores, order="C") - (high + (low + form.r_low))[rows]
        for name, span in columns.items():
            offset = cp.vec(offsets[name], order="C")
            if name == "b":
                margins += form.B[rows][:, span] @ offset
            else:
                level -= form.B[rows][:, span] @ offset
            if form.offset_variance:
                penalty += cp.sum_squares(offset / math.sqrt(form.offset_variance)) / 2
            if form.g[span].any():
                penalty += form.g[span] @ offset
        if offsets and isinstance(bias := problem.bias(offsets), cp.Expression):
            scores += cp.outer(np.ones(problem.n_samples), bias) if form.outputs else bias
        return penalty, level, {"margins": margins, "scores": scores}

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        (terms, constraints, _), factor = self.cvxpy_parts(), self._factor()
        first, *others = (term if factor == 1 else factor * term for term in terms.values())
        return cp.Problem(cp.Minimize(sum(others, first)), list(constraints.values()))

    def _solved_parts(self, solved: "cvxpy.Problem", *others: str) -> dict[str, Array]:
        names = ["w", *_offset_sizes(self.problem), *others]
        return {name: solved_value(solved, name) for name in names}


class GeneralSoftMargin(_GeneralPrimal):
    """The primal with its slacks as variables."""

    name = "soft margin"

    def cvxpy_parts(self) -> Parts:
        """:meta private:"""
        import cvxpy as cp

        form, (penalty, level, expressions) = self.problem.form, self._cvxpy_model()
        margins, costs = expressions["margins"], form.slack_costs()[_written_slacks(form)]
        if form.is_hard_margin:
            return Parts({"penalty": penalty}, {"margin": margins[costs > 0] >= level}, expressions)
        xi = cp.Variable(len(costs), name="xi")
        lowered = level - (_slack_matrix(form) @ xi if form.shares_slack else xi)
        constraints = {
            "margin": lowered == margins if form.loss.is_two_sided else margins >= lowered
        }
        if form.loss.is_hinge:
            constraints["slack"] = xi >= 0
        terms = {"penalty": penalty, "loss": _cvxpy_loss(form.loss, costs, xi)}
        return Parts(terms, constraints, expressions)

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        form = self.problem.form
        parts = (
            self._solved_parts(solved) if form.is_hard_margin else self._solved_parts(solved, "xi")
        )
        for name, constraint in zip(("alpha", "mu"), solved.constraints, strict=False):
            if constraint.dual_value is not None:
                parts[name] = constraint.dual_value
        if form.is_hard_margin and "alpha" in parts:
            parts["alpha"] = _as_table(form, parts["alpha"], form.counted).ravel()
        return self._from_vectors(parts)

    def to_latex(self) -> str:
        return latex.general_soft_margin(self.problem)


class GeneralLossForm(_GeneralPrimal):
    """The primal with no constraints, times λ = 1/(nC), or times 1 for a problem with no C."""

    name = "loss form"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if problem.is_hard_margin:
            raise InputError(
                "The hinge loss needs a finite C, since C = inf makes lambda = 1/(nC) zero. "
                "Use HardMargin or Dual."
            )

    def _denominators(self) -> dict[str, int]:
        C = latex.parameters(self.problem).get("C")
        scale = 1 if C is None else 1 / (self.problem.n_samples * Fraction(C))
        return primal_denominators(self.problem.form, scale)

    def _factor(self) -> float:
        problem = self.problem
        return 1 / (problem.n_samples * problem.C) if "C" in latex.parameters(problem) else 1.0

    def cvxpy_parts(self) -> Parts:
        """:meta private:"""
        import cvxpy as cp

        form, (penalty, level, expressions) = self.problem.form, self._cvxpy_model()
        xi, costs = level - expressions["margins"], form.slack_costs()[_written_slacks(form)]
        if form.shares_slack:
            xi = cp.max(cp.reshape(xi, (len(costs), -1), order="C"), axis=1)
        if form.loss.is_quadratic and not form.loss.is_two_sided:
            xi = cp.pos(xi)
        return Parts(
            {"penalty": penalty, "loss": _cvxpy_loss(form.loss, costs, xi)}, {}, expressions
        )

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        """With no constraints there are no multipliers, so α is derived from w and the offsets."""
        return self._from_vectors(self._solved_parts(solved))

    def to_latex(self) -> str:
        return latex.general_loss_form(self.problem, self._factor())


class GeneralDual(DualBase):
    """The dual. The way back takes b from its multipliers, and derives any other offsets."""

    def _equalities(self) -> list[tuple[str, slice, int]]:
        """Bᵀα = g in blocks: a name, B's columns, and the sign that turns −Σα = −ν into Σα = ν."""
        form = self.problem.form
        if not form.has_equalities:
            return []
        return [
            (_EQUALITY_NAMES.get(name, name), span, -1 if name == "rho" else 1)
            for name, span in named_slices(**_offset_sizes(self.problem)).items()
        ]

    def _blocks(self) -> Blocks:
        form = self.problem.form
        rows, slacks = _slack_matrix(form).shape
        constraints = {name: span.stop - span.start for name, span, _ in self._equalities()}
        if form.shares_slack:
            constraints["shared"] = slacks
        return {"alpha": rows}, constraints | {"box": rows}

    def _quadratic(self) -> Array:
        """SKSᵀ, summed over the outputs. Penalised offsets add s² to K."""
        form, by_output = self.problem.form, S_by_output(self.problem.form)
        used = np.unique(form.S.indices.astype(int) // len(by_output))
        K = self.problem.gram.square(used)
        K = (K + K.T) / 2 + form.offset_variance
        Q = np.zeros((by_output[0].shape[0],) * 2)
        for S in by_output:
            Q += S[:, used] @ (S[:, used] @ K).T
        return (Q + Q.T) / 2  # Exactly symmetric, whatever order the sums were taken in.

    def _box(self) -> tuple[Array, Array]:
        """Where constraints share a slack, the upper bound is on the sum of their α instead."""
        form = self.problem.form
        lowest, highest = (bound[written_constraints(form)] for bound in form.box)
        return lowest, np.full(len(lowest), np.inf) if form.shares_slack else highest

    def to_qp(self) -> QP:
        self.check_quadratic()
        self.check_size()
        form, rows = self.problem.form, written_constraints(self.problem.form)
        P = self._quadratic()
        if (ridge := form.loss.ridge(form.costs[rows])) is not None:
            P[np.diag_indices(len(P))] += ridge
        blocks = []  # Each is some rows of A, l and u.
        for _, span, sign in self._equalities():
            g = sign * form.g[span]
            blocks.append((sign * form.B[rows][:, span].T, g, g))
        if form.shares_slack:
            costs = form.slack_costs()
            blocks.append((_slack_matrix(form).T, np.full(len(costs), -np.inf), costs))
        blocks.append((sparse.eye(len(rows)), *self._box()))
        A, l, u = zip(*blocks, strict=True)
        return self._qp(P, 0 - form.r[rows], sparse.vstack(A), np.concatenate(l), np.concatenate(u))

    def from_qp(self, x: Any, y: Any = None) -> Solution:
        x, y = self._checked_point(x, y)
        balance = named_slices(**self._blocks()[1]).get("balance")
        return self._solution(x, b=y[balance] if y is not None and balance else None)

    def qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """:meta private:"""
        form, answer = self.problem.form, solution.answer
        y = [sign * answer.offsets[span] for _, span, sign in self._equalities()]
        # The box's multipliers take what the ridge or a shared slack leaves of the residuals.
        ridge_part = form.loss.smoothing * form.loss.slope(answer.residuals)
        rest = answer.residuals - np.where(form.costs > 0, ridge_part, 0)
        if form.shares_slack:
            y.append(answer.xi)
            rest -= form.per_constraint(answer.xi)
        rows = written_constraints(form)
        return answer.alpha[rows], np.concatenate([*y, rest[rows]])

    def _solution(self, alpha: Array, b: Any) -> Solution:
        form = self.problem.form
        return Solution(self.problem, alpha=_as_table(form, alpha, written_constraints(form)), b=b)

    def _cvxpy_objective(self, alpha: Any) -> Any:
        import cvxpy as cp

        form, rows = self.problem.form, written_constraints(self.problem.form)
        r, costs = form.r[rows], form.costs[rows]
        if not form.loss.is_quadratic:  # Its penalty is α less c times the entropy of α/c.
            shares = alpha[costs > 0] / costs[costs > 0]
            gain = (r - 1) @ alpha + costs[costs > 0] @ (cp.entr(shares) + cp.entr(1 - shares))
        else:
            gain = r @ alpha
        if (ridge := form.loss.ridge(costs)) is not None:
            gain -= cp.sum_squares(cp.multiply(np.sqrt(ridge), alpha)) / 2
        if not self.problem.is_linear:
            # The kernel has been checked already. cvxpy's own test fails on rounding alone.
            return gain - cp.quad_form(alpha, cp.psd_wrap(self._quadratic())) / 2
        for S in S_by_output(form):
            gain -= cp.sum_squares(self.problem.X.T @ (S.T @ alpha)) / 2
        if form.offset_variance:
            gain -= form.offset_variance * cp.sum_squares(form.B[rows].T @ alpha) / 2
        return gain

    def cvxpy_parts(self) -> Parts:
        """:meta private:"""
        import cvxpy as cp

        self.check_size()
        form, rows = self.problem.form, written_constraints(self.problem.form)
        alpha, constraints = cp.Variable(len(rows), name="alpha"), {}
        for name, span, sign in self._equalities():
            sums, g = sign * form.B[rows][:, span].T @ alpha, sign * form.g[span]
            constraints[name] = sums[0] == g[0] if name == "nu" else sums == g
        if form.shares_slack:
            constraints["shared"] = _slack_matrix(form).T @ alpha <= form.slack_costs()
        lowest, highest = self._box()
        if (finite := lowest > -np.inf).any():
            constraints["lower"] = alpha[finite] >= lowest[finite]
        if (finite := highest < np.inf).any():
            constraints["upper"] = alpha[finite] <= highest[finite]
        return Parts({"objective": self._cvxpy_objective(alpha)}, constraints, {})

    def to_cvxpy(self) -> "cvxpy.Problem":
        import cvxpy as cp

        terms, constraints, _ = self.cvxpy_parts()
        return cp.Problem(cp.Maximize(terms["objective"]), list(constraints.values()))

    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        alpha, names = solved_value(solved, "alpha"), list(self._blocks()[1])
        b = solved.constraints[names.index("balance")].dual_value if "balance" in names else None
        return self._solution(alpha, b)

    def to_latex(self) -> str:
        return latex.general_dual(self.problem)
