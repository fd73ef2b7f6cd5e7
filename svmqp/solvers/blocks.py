"""Block ascent on the multiclass dual, for any kernel: one row's multipliers at a time.

With free intercepts that dual has an equality for each class, and pair steps cannot keep them all.
So, as in `coordinate.py`, they go into the objective with the intercepts as their multipliers:

    fₖ(x) = Σᵢcᵢₖ(k(xᵢ, x) + σ) + offsetₖ,   and offsetₖ ← offsetₖ + σΣᵢcᵢₖ after each sweep.

Row i shares out its cost: α on the wrong classes, and under Crammer–Singer the rest on its own.
Moving t from the own class's side to class k raises f_y by t·K and lowers fₖ by as much.
"""

from functools import cached_property

import numpy as np

from svmqp._numerics.compensated import read_only
from svmqp._numerics.interval import UNIT
from svmqp._numerics.jit import compiled
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.answer import Answer
from svmqp.problems.losses import HINGE, per_cost
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Attempt, Request, Solver, Stopped
from svmqp.solvers.iterate import largest

_WORKING_SET = 2048
_PENALTY = 0.02  # σ, as a share of the Gram matrix's mean diagonal
_ROUND_PROGRESS, _SWEEPS_PER_ROUND = 0.1, 50
_BRIEF_SWEEPS, _PATIENT_SWEEPS = 500, 20_000  # counted in passes over all rows


@compiled
def _sweep(
    K: Array, order: Array, y: Array, costs: Array, is_shared: bool, alpha: Array, f: Array
) -> float:
    """Visit these rows of a block, and return the worst violation met. f is classes × rows."""
    classes, worst = len(f), 0.0
    wants, change = np.empty(classes), np.empty(classes)
    for i in order:
        own, row, curvature = y[i], alpha[i], K[i, i]
        for k in range(classes):
            wants[k], change[k] = f[k, i] + (k != own), 0.0
        for turn in range(classes):
            # The best pair: class `up` gets more of the row's cost, and `down` less.
            up, down, slope = own, own, 0.0
            if is_shared:
                least = np.inf
                for k in range(classes):
                    up = k if wants[k] > wants[up] else up
                    if row[k] > 0 and wants[k] < least:
                        down, least = k, wants[k]
                slope, room = wants[up] - least, row[down]
            else:
                room = 0.0
                for k in range(classes):
                    lead = wants[k] - wants[own]
                    if lead > slope and row[k] < costs[i]:
                        up, down, slope, room = k, own, lead, costs[i] - row[k]
                    elif -lead > slope and row[k] > 0:
                        up, down, slope, room = own, k, -lead, row[k]
            worst = max(worst, slope) if turn == 0 else worst
            if not slope > 0:
                break
            t = min(slope / (2 * curvature), room)
            if is_shared or down != own:
                row[down] = 0.0 if t == room else row[down] - t
            if is_shared or up != own:
                row[up] = costs[i] if t == room and not is_shared else min(row[up] + t, costs[i])
            change[up], wants[up] = change[up] - t, wants[up] - t * curvature
            change[down], wants[down] = change[down] + t, wants[down] + t * curvature
        for k in range(classes):
            if change[k] != 0:
                scores, column, step = f[k], K[i], change[k]
                for j in range(len(scores)):
                    scores[j] += step * column[j]
    return worst


class Blocks(Solver):
    """α is kept as a table of rows × classes."""

    name, works_on = "blocks", "dual"
    handover = 1e-5

    @classmethod
    def refusal(cls, form: StandardForm) -> InputError | None:
        if form.outputs and form.loss == HINGE:
            return None
        return InputError(
            "Block ascent takes only the dual of a Multiclass problem with the hinge loss. Use "
            'solver="auto".'
        )

    def __init__(self, what: Problem | Formulation, request: Request) -> None:
        super().__init__(what, request)
        form = self.form
        self._is_own, self._costs = (
            form.as_table(form.is_placeholder),
            form.by_row(form.costs, np.max),
        )
        self._y, self._generator = self._is_own.argmax(axis=1), np.random.default_rng(0)
        alpha = np.zeros(form.n_constraints) if request.start is None else request.start.alpha
        self._alpha = form.as_table(np.clip(alpha, *form.box))
        if form.shares_slack:
            used, costs = self._alpha.sum(axis=1, keepdims=True), self._costs[:, np.newaxis]
            self._alpha *= per_cost(costs, np.maximum(used, costs))
            self._alpha += self._is_own * np.maximum(costs - used, 0)

    @cached_property
    def _penalty(self) -> float:
        size = self.form.gram.diagonal.mean() or 1.0
        return _PENALTY * size if self.form.has_equalities else self.form.offset_variance

    def _coefficients(self, rows: Array | slice, alpha: Array) -> Array:
        is_own = self._is_own[rows]
        return is_own * (alpha * ~is_own).sum(axis=1, keepdims=True) - alpha * ~is_own

    def _scores(self, rows: Array, change: Array) -> Array:
        moved, everyone = np.flatnonzero(change.any(axis=1)), np.arange(len(self._y))
        return self.form.gram.product(everyone, rows[moved], change[moved])

    @cached_property
    def _state(self) -> tuple[Array, Array]:
        """The scores without any intercept, and the intercepts."""
        c = self._coefficients(slice(None), self._alpha)
        scores, b = self._scores(np.arange(len(c)), c), self._penalty * c.sum(axis=0)
        if (start := self.request.start) and self.form.has_equalities:
            b = (start.normal.decision_values(start.offsets) - scores).mean(axis=0)
        return scores, b

    def _survey(self) -> tuple[float, Array]:
        """The estimated gap, and how far each row is from its own optimum."""
        form, (scores, b), alpha = self.form, self._state, self._alpha
        values, costs = scores + b, self._costs[:, np.newaxis]
        leads = form.as_table(form.r) + values - values[self._is_own][:, np.newaxis]
        if form.shares_slack:
            slopes = leads.max(axis=1, keepdims=True) - leads
            gap, violations = np.vdot(alpha, slopes), np.where(alpha > 0, slopes, 0).max(axis=1)
            violations[violations == 0] = -np.partition(slopes, 1, axis=1)[violations == 0, 1]
        else:
            gap = np.vdot(np.where(leads > 0, costs - alpha, -alpha), leads)
            violations = np.maximum(
                np.where(alpha < costs, leads, -np.inf), np.where(alpha > 0, -leads, -np.inf)
            )
            violations = np.where(self._is_own, -np.inf, violations).max(axis=1)
        c = self._coefficients(slice(None), alpha)
        value = np.vdot(alpha, form.r) - np.vdot(c, values) / 2
        if form.has_equalities:
            gap += np.abs(c.sum(axis=0)).sum() * (2 + np.abs(b).max())
        violations[self._costs == 0] = -np.inf
        return (float(min(1, gap / (value + gap))) if value > 0 else 1.0), violations

    def _round(self, violations: Array, budget: int) -> None:
        """Cut the violation on the rows that are nearest to moving."""
        form, (scores, b), violation = self.form, self._state, max(violations.max(), 0)
        rows = largest(violations, _WORKING_SET, -violation - 1e-3)
        rows = rows if len(rows) else largest(violations, _WORKING_SET)
        block, alpha = form.gram.square(rows), self._alpha[rows]
        block += self._penalty
        block[np.diag_indices(len(rows))] += 1e-200  # A zero row would divide 0 by 0.
        f, order = np.ascontiguousarray((scores[rows] + b).T), np.arange(len(rows))
        before = self._coefficients(rows, alpha)
        others = self._coefficients(slice(None), self._alpha).sum(axis=0) - before.sum(axis=0)
        fixed = read_only(self._y[rows]), read_only(self._costs[rows]), form.shares_slack
        shifted = np.zeros(len(b))
        for _ in range(_SWEEPS_PER_ROUND):
            self._generator.shuffle(order)
            visited = order[: max(budget - self.iterations, 0)]
            worst = _sweep(block, visited, *fixed, alpha, f)
            self.iterations += len(visited)
            after = self._coefficients(rows, alpha)
            if form.has_equalities:
                step = self._penalty * (others + after.sum(axis=0))
                f, shifted, worst = f + step[:, np.newaxis], shifted + step, worst + np.ptp(step)
            if worst <= _ROUND_PROGRESS * violation or self.clock.tick():
                break
        self._alpha[rows] = alpha
        scores += self._scores(rows, after - before)
        b += shifted + self._penalty * (after - before).sum(axis=0)
        if self.clock.tick():
            raise Stopped(Status.TIME_LIMIT)
        if self.iterations >= budget:
            raise Stopped(Status.ITERATION_LIMIT)
        if not max(worst, violation) > 64 * UNIT * (1 + np.abs(f).max()):
            raise Stopped(Status.STALLED)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        form, stop, sweep = self.form, None, max(len(self._y), 500)
        budget = self._iteration_limit(patient, _BRIEF_SWEEPS * sweep, _PATIENT_SWEEPS * sweep)
        while (found := self._survey())[0] > target and not stop:
            self.clock.tick(found[0])
            try:
                self._round(found[1], budget)
            except Stopped as stopped:
                stop = stopped.status
        alpha, (scores, b), X = (self._alpha * ~self._is_own).ravel(), self._state, form.points.X
        if form.points.is_linear and form.has_equalities:  # The scores were of centred points.
            b = b + (scores - X @ (X.T @ form.coefficients(alpha)))[0]
        offsets = b - b.mean() if form.has_equalities else None
        return Attempt(Answer(form, alpha=alpha, offsets=offsets), found[0], stop)
