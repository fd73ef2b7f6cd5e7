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
from svmqp.formulations.dual import Dual
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Intercept
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.clock import Clock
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
    handover = 1e-5

    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        problem = self.problem
        if not (isinstance(problem, Multiclass) and isinstance(formulation, Dual)):
            raise InputError(
                "Block ascent takes only the dual of a Multiclass problem, and cannot take the "
                f'{formulation.name} formulation of a {type(problem).__name__}. Use solver="auto".'
            )
        self._multiclass, self._is_free = problem, problem.intercept is Intercept.FREE
        self._generator = np.random.default_rng(0)
        self._alpha = np.zeros(problem._piece_costs.shape)
        if start is not None:
            self._alpha = np.clip(start.alpha, 0, problem._piece_costs)
        if problem._shares_slack:
            used, costs = self._alpha.sum(axis=1, keepdims=True), problem.costs[:, np.newaxis]
            self._alpha *= np.minimum(1, costs / (used + 1e-300))
            self._alpha += problem._is_own * np.maximum(costs - used, 0)

    @cached_property
    def _penalty(self) -> float:
        size = self.problem.centred_gram.diagonal.mean() or 1.0
        return _PENALTY * size if self._is_free else self.problem._bias_variance

    def _coefficients(self, rows: Array | slice, alpha: Array) -> Array:
        is_own = self._multiclass._is_own[rows]
        return is_own * (alpha * ~is_own).sum(axis=1, keepdims=True) - alpha * ~is_own

    def _scores(self, rows: Array, change: Array) -> Array:
        moved, everyone = np.flatnonzero(change.any(axis=1)), np.arange(self.problem.n_samples)
        return self.problem.centred_gram.product(everyone, rows[moved], change[moved])

    @cached_property
    def _state(self) -> tuple[Array, Array]:
        """The scores without any intercept, and the intercepts."""
        c = self._coefficients(slice(None), self._alpha)
        scores, b = self._scores(np.arange(len(c)), c), self._penalty * c.sum(axis=0)
        if self.start is not None and self._is_free:
            b = (self.start._normal.decision_values(self.start.b) - scores).mean(axis=0)
        return scores, b

    def _survey(self) -> tuple[float, Array]:
        """The estimated gap, and how far each row is from its own optimum."""
        problem, (scores, b), alpha = self._multiclass, self._state, self._alpha
        values, costs = scores + b, problem.costs[:, np.newaxis]
        leads = problem._needed + values - problem._own(values)
        if problem._shares_slack:
            slopes = leads.max(axis=1, keepdims=True) - leads
            gap, urges = np.vdot(alpha, slopes), np.where(alpha > 0, slopes, 0).max(axis=1)
            urges[urges == 0] = -np.partition(slopes, 1, axis=1)[urges == 0, 1]
        else:
            gap = np.vdot(np.where(leads > 0, costs - alpha, -alpha), leads)
            urges = np.maximum(
                np.where(alpha < costs, leads, -np.inf), np.where(alpha > 0, -leads, -np.inf)
            )
            urges = np.where(problem._is_own, -np.inf, urges).max(axis=1)
        c = self._coefficients(slice(None), alpha)
        value = np.vdot(alpha, problem._needed) - np.vdot(c, values) / 2
        if self._is_free:
            gap += np.abs(c.sum(axis=0)).sum() * (2 + np.abs(b).max())
        urges[problem.weights == 0] = -np.inf
        return (float(min(1, gap / (value + gap))) if value > 0 else 1.0), urges

    def _round(self, urges: Array, budget: int) -> None:
        """Cut the violation on the rows that are nearest to moving."""
        problem, (scores, b), violation = self.problem, self._state, max(urges.max(), 0)
        rows = largest(urges, _WORKING_SET, -violation - 1e-3)
        rows = rows if len(rows) else largest(urges, _WORKING_SET)
        block, alpha = problem.centred_gram.square(rows), self._alpha[rows]
        block += self._penalty
        block[np.diag_indices(len(rows))] += 1e-200  # A zero row would divide 0 by 0.
        f, order = np.ascontiguousarray((scores[rows] + b).T), np.arange(len(rows))
        before = self._coefficients(rows, alpha)
        others = self._coefficients(slice(None), self._alpha).sum(axis=0) - before.sum(axis=0)
        fixed = read_only(problem.y[rows]), read_only(problem.costs[rows]), problem._shares_slack
        shifted = np.zeros(len(b))
        for _ in range(_SWEEPS_PER_ROUND):
            self._generator.shuffle(order)
            worst = _sweep(block, order, *fixed, alpha, f)
            self.iterations += len(rows)
            after = self._coefficients(rows, alpha)
            if self._is_free:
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
        problem, stop = self._multiclass, None
        budget = (_PATIENT_SWEEPS if patient else _BRIEF_SWEEPS) * max(problem.n_samples, 500)
        while (found := self._survey())[0] > target and not stop:
            self.clock.tick(found[0])
            try:
                self._round(found[1], budget)
            except Stopped as stopped:
                stop = stopped.status
        alpha, b = self._alpha * ~problem._is_own, self._state[1]
        if problem.is_linear and self._is_free:  # The scores were those of the centred points.
            b = b + (self._state[0] - problem.X @ (problem.X.T @ problem._coefficients(alpha)))[0]
        solution = Solution(problem, alpha=alpha, b=b - b.mean() if self._is_free else None)
        return Attempt(solution, found[0], self.iterations, stop or "converged", stop)
