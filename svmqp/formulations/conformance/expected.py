"""What a formulation's objective and constraints must come to at any point.

They are computed from the standard form with no matrix of the model, so they share no slip with
`to_qp` or `to_cvxpy`. A point x is flat, in the order of `variables`. The objective is one to
minimise. Each row, lower ≤ value ≤ upper, has two *sides*, and each side is written g(x) ≥ 0.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

from svmqp._numerics.inputs import column_sizes
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array
from svmqp.formulations import latex
from svmqp.formulations.base import Formulation, PrimalBase, written_constraints
from svmqp.formulations.general import GeneralLossForm
from svmqp.formulations.qp import named_slices
from svmqp.problems.losses import per_cost
from svmqp.problems.solution import Solution


class Rounded(NamedTuple):
    """Values, and how far another order of the same sums could move each."""

    value: Array
    error: Array


class Block(NamedTuple):
    """lower ≤ values ≤ upper. `sizes` are the same sums with every term made positive."""

    values: Array
    sizes: Array
    lower: Array | float
    upper: Array | float


def by_block(lower: Array, upper: Array, blocks: dict[str, slice]) -> Array:
    """The order of the sides: for each block of rows its lower sides, and then its upper."""
    ends = [span.stop for span in blocks.values()]
    pairs = zip(np.split(lower, ends), np.split(upper, ends), strict=True)
    return np.concatenate([half for pair in pairs for half in pair])


class Expected(ABC):
    """What the primal and the dual have in common.

    Attributes:
        variables: each block's slice of x.
        scales: for each variable, a size at which it moves a constraint by about 1.
        factor: the optimum of this objective, over that of the problem.
    """

    variables: dict[str, slice]
    scales: Array
    factor: float

    def __init__(self, formulation: Formulation, n_features: int) -> None:
        self.formulation, self.form = formulation, formulation.problem.form
        self._rows = written_constraints(self.form)
        self._S, self._B = self.form.S[self._rows], self.form.B[self._rows]
        # A sum of k terms is off by at most k units of its size, on each side of a comparison.
        self._rounding = 4 * UNIT * (n_features + sum(self._S.shape) + self.form.n_offsets + 16)

    @abstractmethod
    def objective(self, x: Array) -> Rounded:
        """Its curved part and its linear part: for a QP, ½xᵀPx and qᵀx."""

    @abstractmethod
    def _blocks(self, x: Array) -> dict[str, Block]:
        """The constraints, under the QP's names and in its order."""

    @abstractmethod
    def in_domain(self, x: Array) -> Array:
        """A point like x at which the objective means something."""

    @property
    def constraints(self) -> dict[str, slice]:
        """Each block's slice of the rows."""
        blocks = self._blocks(0 * self.scales)
        return named_slices(**{name: len(block.values) for name, block in blocks.items()})

    def sides(self, x: Array) -> Rounded:
        """g(x), in the order of `by_block`. An absent bound gives ∞."""
        values, errors = [np.zeros(0)], [np.zeros(0)]
        for block in self._blocks(x).values():
            values += [block.values - block.lower, block.upper - block.values]
            errors += [block.sizes + np.abs(bound) for bound in (block.lower, block.upper)]
        return Rounded(np.concatenate(values), self._rounding * np.concatenate(errors))

    def point(self, solution: Solution) -> tuple[Array, Array]:
        """A solution as x, and as a multiplier λ ≥ 0 for each side."""
        x, y = self.formulation.qp_point(solution)  # y is negative at a lower bound.
        return x, np.maximum(by_block(-y, y, self.constraints), 0)


class ExpectedPrimal(Expected):
    """½‖w‖² + gᵀβ + Σc·loss(ξ), with SΦw + Bβ + ξ ≥ r.

    A QP may hold ξ in pieces. In cvxpy ξ is whole, and the loss form has none.
    """

    def __init__(self, formulation: PrimalBase, as_qp: bool) -> None:
        problem, form = formulation.problem, formulation.problem.form
        self._Phi = formulation.features
        super().__init__(formulation, self._Phi.shape[1])
        self._slacks = slice(None) if form.shares_slack else self._rows
        self._costs = form.slack_costs()[self._slacks]
        is_loss_form = isinstance(formulation, GeneralLossForm)
        has_lambda = is_loss_form and "C" in latex.parameters(problem)
        self.factor = 1 / (problem.n_samples * problem.C) if has_lambda else 1.0
        self._is_unconstrained = is_loss_form and not as_qp

        lengths = {name: span.stop - span.start for name, span in formulation.layout[0].items()}
        if not (as_qp or form.is_hard_margin):
            lengths = {name: size for name, size in lengths.items() if not name.startswith("xi")}
            lengths["xi"] = 0 if is_loss_form else len(self._costs)
        self.variables = named_slices(**lengths)
        self._pieces = {name: at for name, at in self.variables.items() if name.startswith("xi")}
        signed = {"xi_above", "xi_below", *(["xi"] if form.loss.is_hinge else [])}
        self._signed = [span for name, span in self._pieces.items() if name in signed]
        self._w = self.variables["w"]
        self._offsets = slice(self._w.stop, self._w.stop + form.n_offsets)

        columns = np.tile(column_sizes(self._Phi), math.prod(form.outputs)) * abs(form.S).max()
        self.scales = np.ones(sum(lengths.values()))
        self.scales[self._w] = 1 / np.where(columns > 1e-100, columns, 1)
        self.scales[self._offsets] = 1 / form.offset_sizes

    def _margins(self, x: Array) -> tuple[Array, Array]:
        """SΦw + Bβ, and the sizes of r less that. cvxpy has r in two parts, such as y and ε."""
        S, Phi, B, form = self._S, self._Phi, self._B, self.form
        w, offsets = x[self._w].reshape(-1, Phi.shape[1]).T, x[self._offsets]
        sizes = abs(S) @ (abs(Phi) @ abs(w)).ravel() + abs(B) @ abs(offsets) + abs(form.r).max()
        return S @ (Phi @ w).ravel() + B @ offsets, sizes

    def _least_slacks(self, x: Array) -> Rounded:
        form, (margins, sizes) = self.form, self._margins(x)
        residuals, errors = np.zeros((2, form.n_constraints))
        residuals[self._rows], errors[self._rows] = form.r[self._rows] - margins, sizes
        both = form.loss.least_slack(residuals), self._rounding * errors
        return Rounded(*(form.per_slack(part, np.max)[self._slacks] for part in both))

    def objective(self, x: Array) -> Rounded:
        form, loss, costs, offsets = self.form, self.form.loss, self._costs, x[self._offsets]
        curved, linear, carried = [x[self._w] ** 2 / 2], [form.g * offsets], 0.0
        if form.offset_variance:
            curved.append(offsets**2 / form.offset_variance / 2)
        pieces = {name: x[span] for name, span in self._pieces.items()}
        if self._is_unconstrained:
            pieces["xi"], errors = self._least_slacks(x)
            farthest = np.abs(pieces["xi"]) + errors
            carried = costs @ (np.maximum(loss.slope(farthest), -loss.slope(-farthest)) * errors)
        for name, piece in pieces.items():
            if name == "xi":
                (curved if loss.is_smooth else linear).append(costs * loss.value(piece))
            elif name == "xi_middle":
                curved.append(costs * piece**2 / loss.smoothing / 2)
            else:
                linear.append(costs * piece * (loss.upper if name == "xi_above" else -loss.lower))
        terms = [np.concatenate(part) for part in (curved, linear)]
        values = np.array([part.sum() for part in terms])
        errors = np.array([self._rounding * np.abs(part).sum() + carried for part in terms])
        return Rounded(self.factor * values, self.factor * (errors + TINY) + TINY)

    def _blocks(self, x: Array) -> dict[str, Block]:
        if self._is_unconstrained:
            return {}
        form, r, (margins, sizes) = self.form, self.form.r[self._rows], self._margins(x)
        for name, span in self._pieces.items():
            piece = x[span][self._rows // form.per_row] if form.shares_slack else x[span]
            margins += -piece if name == "xi_below" else piece
            sizes += np.abs(piece)
        if form.is_hard_margin:
            r = np.where(self._costs > 0, r, -np.inf)
        slacks = np.concatenate([[], *(x[span] for span in self._signed)])
        return {
            "margin": Block(margins, sizes, r, r if form.loss.is_two_sided else np.inf),
            "slack": Block(slacks, np.abs(slacks), 0, np.inf),
        }

    def in_domain(self, x: Array) -> Array:
        x = x.copy()
        for span in self._signed:
            x[span] = np.abs(x[span])
        return x

    def point(self, solution: Solution) -> tuple[Array, Array]:
        x, multipliers = super().point(solution)
        if "xi" in self.variables:
            x = np.append(x[: self._offsets.stop], solution.answer.xi[self._slacks])
        n_sides = 2 * sum(span.stop - span.start for span in self.constraints.values())
        return x[: len(self.scales)], multipliers[:n_sides]


class ExpectedDual(Expected):
    """½αᵀSKSᵀα + Σpenalty(α) − rᵀα, with Bᵀα = g and α in its box."""

    factor = -1.0

    def __init__(self, formulation: Formulation) -> None:
        points = formulation.problem.points
        super().__init__(formulation, points.n_features)
        self._costs = self.form.costs[self._rows]
        self.variables, self.scales = {"alpha": slice(0, len(self._rows))}, np.ones(len(self._rows))
        self._used = np.unique(self._S.indices.astype(int) // math.prod(self.form.outputs))
        self._K = None if points.is_linear else points.gram.square(self._used)

    def objective(self, x: Array) -> Rounded:
        form, costs, r = self.form, self._costs, self.form.r[self._rows]
        points, used = form.points, self._used
        c = (self._S.T @ x).reshape(points.count, -1)
        c_sizes = (abs(self._S).T @ abs(x)).reshape(c.shape)
        squares = (points.X.T @ c) ** 2 if self._K is None else c[used] * (self._K @ c[used])
        curved = np.sum(squares) / 2
        size = np.sum((points.lengths() @ c_sizes) ** 2)  # |K[i, j]| ≤ lengths[i]·lengths[j]
        if variance := form.offset_variance:
            curved += variance * np.sum((self._B.T @ x) ** 2) / 2
            size += variance * np.sum((abs(self._B).T @ abs(x)) ** 2)
        shares = per_cost(x, costs)
        if form.loss.is_quadratic:
            penalty = penalty_size = form.loss.smoothing * x @ shares / 2
        else:
            penalty = x.sum() - costs @ (special.entr(shares) + special.entr(1 - shares))
            penalty_size = costs.sum()
        errors = self._rounding * np.array([size + penalty_size, abs(r) @ abs(x)])
        underflow = TINY * (1 + c_sizes.sum()) ** 2
        return Rounded(np.array([curved + penalty, -r @ x]), errors + underflow)

    def _blocks(self, x: Array) -> dict[str, Block]:
        form, blocks = self.form, {}
        if form.has_equalities:  # They come first, in the order of their offsets.
            sums, sizes = self._B.T @ x, abs(self._B).T @ abs(x)
            offsets, spans = self.formulation.problem.offset_shapes, self.formulation.layout[1]
            for offset, (name, span) in zip(offsets, spans.items(), strict=False):
                sign = -1 if offset == "rho" else 1  # Σα = ν is −Bᵀα = −g.
                g = sign * form.g[span]
                blocks[name] = Block(sign * sums[span], sizes[span], g, g)
        lowest, highest = (bound[self._rows] for bound in form.box)
        if form.shares_slack:
            costs, slack_of = form.slack_costs(), self._rows // form.per_row
            highest = np.full(len(x), np.inf)
            sums, sizes = (np.bincount(slack_of, part, len(costs)) for part in (x, abs(x)))
            blocks["shared"] = Block(sums, sizes, -np.inf, costs)
        return blocks | {"box": Block(x, abs(x), lowest, highest)}

    def in_domain(self, x: Array) -> Array:
        if not self.form.loss.is_quadratic:  # The entropy needs α inside its box.
            return self._costs * abs(x) / (1 + 2 * abs(x))
        return x if self.form.loss.is_two_sided else abs(x)

    def point(self, solution: Solution) -> tuple[Array, Array]:
        x, multipliers = super().point(solution)
        if not self.form.loss.is_quadratic:  # The entropy's slope stands in for the box's.
            multipliers[-2 * len(x) :] = 0
        return x, multipliers


def expected_of(formulation: Formulation, as_qp: bool) -> Expected:
    if isinstance(formulation, PrimalBase):
        return ExpectedPrimal(formulation, as_qp)
    return ExpectedDual(formulation)
