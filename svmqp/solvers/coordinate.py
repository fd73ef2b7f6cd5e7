"""Dual coordinate descent for the linear kernel on sparse or wide data.

One multiplier moves at a time, at the cost of its row's non-zeros, and w = Σcᵢxᵢ is kept up to date
(Hsieh and others, 2008). A single move cannot keep Σc, so that constraint goes into the
objective with the intercept as its multiplier. In the notation of `solvers/program.py`:

    minimise ½‖w‖² − targetsᵀc + be + (σ/2)e²,   with e = Σc − total,

and b ← b + σe after each sweep.

An intercept that is not free is the same with σ = s² and no update: that is LIBLINEAR's method.
"""

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import read_only
from svmqp._numerics.interval import UNIT
from svmqp._numerics.jit import compiled
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.kernels.gram import squared_norms
from svmqp.problems.answer import Answer
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.base import Attempt, Request, Solver, Stopped
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.program import DualProgram, pair_equality

_BRIEF_SWEEPS, _PATIENT_SWEEPS = 200, 5000  # counted in passes over all rows
_MOST_SWEEPS_PER_STAGE = 200
_PENALTY = 0.05  # σ, as a share of a row's mean squared norm


@compiled
def _sweep(
    X: tuple[Array, Array, Array],
    order: Array,
    limits: Array,
    c: Array,
    w: Array,
    b: float,
    penalty: float,
) -> tuple[float, float]:
    """Visit the rows in this order. Return the new intercept and the largest violation met.

    Each row of `limits` is (target, lowest, highest, ‖x‖² + σ + ridge, ridge). `spans` has where
    each one's entries start and end in X, since a lookup through the row would cost a cache miss.
    """
    spans, columns, values = X
    worst = 0.0
    for i in order:
        lowest, highest, curvature = limits[i, 1], limits[i, 2], limits[i, 3]
        start, end = np.uint64(spans[i, 0]), np.uint64(spans[i, 1])
        slope = limits[i, 0] - b - limits[i, 4] * c[i]
        for at in range(start, end):
            slope -= values[at] * w[np.uint64(columns[at])]
        new = min(max(c[i] + slope / curvature, lowest), highest)
        if new != c[i]:
            change, c[i] = new - c[i], new
            worst, b = max(worst, abs(slope)), b + penalty * change
            for at in range(start, end):
                w[np.uint64(columns[at])] += change * values[at]
    return b, worst


class Coordinate(Solver):
    name, works_on = "coordinate", "dual"

    @classmethod
    def refusal(cls, form: StandardForm) -> InputError | None:
        if not form.points.is_linear:
            return InputError(
                "Coordinate descent takes only the dual with the linear kernel, and cannot take "
                f'{form.points.kernel}. Use solver="auto".'
            )
        has_more = form.has_equalities and (form.n_offsets > 1 or pair_equality(form) is None)
        if form.outputs or has_more or not form.loss.is_quadratic:
            return InputError(
                "Coordinate descent cannot take this problem: it needs a quadratic dual with one "
                'output, and at most one equality, whose entries are +1 or -1. Use solver="auto".'
            )
        return None

    def __init__(self, what: Problem | Formulation, request: Request) -> None:
        super().__init__(what, request)
        form, start = self.form, request.start
        self._program = program = DualProgram(form)
        self._X, own = sparse.csr_matrix(form.points.X), slice(program.count)
        if not (program.is_plain and program.S.data[0] == 1):
            self._X = sparse.csr_matrix(program.S[own] @ self._X)
        norms = squared_norms(self._X)
        self._penalty = form.offset_variance
        if form.has_equalities:
            self._penalty = _PENALTY * (norms.mean() or 1.0)
        ridge = np.zeros(program.count) if program.ridge is None else program.ridge[own]
        box = program.targets[own], program.lowest[own], program.highest[own]
        self._limits = np.column_stack([*box, norms + self._penalty + ridge + 1e-200, ridge])
        self._spans = np.column_stack([self._X.indptr[:-1], self._X.indptr[1:]])
        self._c = program.start(start)[own]
        self._w, self._b = self._X.T @ self._c, self._penalty * (self._c.sum() - program.total)
        if start is not None and form.has_equalities:
            self._b = float(start.offsets[0] - form.centre[0]) / program.scale
        self._generator = np.random.default_rng(0)

    def _feasible(self) -> Iterate:
        program = self._program
        c = program.balance(np.pad(self._c, (0, len(program.targets) - program.count)))
        residuals = program.targets - (0 if program.ridge is None else program.ridge * c)
        residuals[: program.count] -= self._X @ (self._X.T @ c[: program.count])
        return Iterate(program, c, residuals, program.movable, None)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        count, stop = self._program.count, None
        sweep = max(count, 2000)
        budget = self._iteration_limit(patient, _BRIEF_SWEEPS * sweep, _PATIENT_SWEEPS * sweep)
        while (gap := (iterate := self._feasible()).gap()) > target and not stop:
            self.clock.tick(gap)
            try:
                self._stage(
                    iterate.residuals[:count], min(0.5, max(1e-2, target / gap / 2)), budget
                )
            except Stopped as stopped:
                stop = stopped.status
        return Attempt(Answer(self.form, alpha=self._program.alpha(iterate.c)), gap, stop)

    def _move_intercept_to_first_row(self) -> tuple[Array, float]:
        """No row wants to move at this b. If Σc is still off, go to the b at which one can mend it.

        Return the rows that can, and the violation that the first of them then has.
        """
        c, (targets, lowest, highest, _, ridge) = self._c, self._limits.T
        excess = c.sum() - self._program.total
        rows = np.flatnonzero(c > lowest if excess > 0 else c < highest)
        is_off = self.form.has_equalities and abs(excess) > 1e-9 * np.abs(c).sum()
        if not (is_off and len(rows)):
            raise Stopped(Status.STALLED)
        residuals = (targets - ridge * c - self._X @ self._w)[rows]
        self._b = (residuals.min() if excess > 0 else residuals.max()) + self._penalty * excess
        return rows, abs(self._penalty * excess)

    def _stage(self, residuals: Array, share: float, budget: int) -> None:
        """Cut the violation to this share, leaving out the rows that rest firmly at a bound."""
        X, c, lowest, highest = self._X, self._c, self._limits[:, 1], self._limits[:, 2]
        slopes = residuals - self._b
        violations = np.maximum(
            np.where(c < highest, slopes, -np.inf), np.where(c > lowest, -slopes, -np.inf)
        )
        largest = violations.max()
        rows = np.flatnonzero(violations >= -largest)
        if not largest > 32 * UNIT * (1 + abs(self._b)):
            rows, largest = self._move_intercept_to_first_row()
        parts = read_only(self._spans), read_only(X.indices), read_only(X.data)
        for _ in range(_MOST_SWEEPS_PER_STAGE):
            self._generator.shuffle(rows)
            order = rows[: max(budget - self.iterations, 0)]
            self._b, worst = _sweep(parts, order, self._limits, c, self._w, self._b, self._penalty)
            if self.form.has_equalities:
                self._b += self._penalty * (c.sum() - self._program.total)
            self.iterations += len(order)
            if self.clock.tick():
                raise Stopped(Status.TIME_LIMIT)
            if self.iterations >= budget:
                raise Stopped(Status.ITERATION_LIMIT)
            if worst <= share * largest:
                return
