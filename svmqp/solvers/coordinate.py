"""Dual coordinate descent for the linear kernel on sparse or wide data.

One multiplier moves at a time, at the cost of its row's non-zeros, and w = Σcᵢxᵢ is kept up to date
(Hsieh and others, 2008). A single move cannot keep Σc = 0, so that constraint goes into the
objective with the intercept as its multiplier. In the notation of `solvers/program.py`:

    minimise ½‖w‖² − targetsᵀc + bΣc + (σ/2)(Σc)²,   and b ← b + σΣc after each sweep.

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
from svmqp.formulations.dual import Dual
from svmqp.kernels.gram import squared_norms
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.program import DualProgram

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
    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        problem = self.problem
        if not (problem.is_linear and isinstance(formulation, Dual)):
            raise InputError(
                "Coordinate descent takes only the dual with the linear kernel, and cannot take "
                f'the {formulation.name} formulation with {problem.kernel}. Use solver="auto".'
            )
        self._program = program = DualProgram(problem)
        if problem._outputs or program.equalities or not problem._loss.is_quadratic:
            raise InputError(
                f"Coordinate descent cannot take {problem!r}: it needs a quadratic dual with one "
                'equality at most. Use solver="auto".'
            )
        self._X, own = sparse.csr_matrix(problem.X), slice(program.pieces)
        self._rows, norms = program.rows_of(np.arange(program.pieces)), squared_norms(self._X)
        self._is_free = not program.has_origin
        self._penalty = (
            _PENALTY * (norms.mean() or 1.0) if self._is_free else problem._bias_variance
        )
        self._ridge = np.zeros(program.pieces) if program.ridge is None else program.ridge[own]
        curvatures = norms[self._rows] + self._penalty + self._ridge + 1e-200
        box = program.targets[own], program.lowest[own], program.highest[own]
        self._limits = np.column_stack([*box, curvatures, self._ridge])
        self._spans = self._X.indptr[self._rows[:, np.newaxis] + [0, 1]]
        self._c = program.start(start)[own]
        self._w, self._b = self._normal(self._c), self._penalty * self._c.sum()
        if start is not None and self._is_free:
            self._b = (float(start.b) - getattr(problem, "_centre", 0)) / program.scale
        self._generator = np.random.default_rng(0)

    def _normal(self, c: Array) -> Array:
        return self._X.T @ np.bincount(self._rows, c[: len(self._rows)])

    def _feasible(self) -> Iterate:
        program = self._program
        c = program.balance(np.append(self._c, [0.0] * program.has_origin))
        residuals = program.targets - (0 if program.ridge is None else program.ridge * c)
        residuals[: program.pieces] -= (self._X @ self._normal(c))[self._rows]
        return Iterate(program, c, residuals, program.movable, None)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        pieces, stop = self._program.pieces, None
        budget = (_PATIENT_SWEEPS if patient else _BRIEF_SWEEPS) * max(pieces, 2000)
        while (gap := (iterate := self._feasible()).gap()) > target and not stop:
            self.clock.tick(gap)
            try:
                self._stage(
                    iterate.residuals[:pieces], min(0.5, max(1e-2, target / gap / 2)), budget
                )
            except Stopped as stopped:
                stop = stopped.status
        solution = Solution(self.problem, alpha=self._program.alpha(iterate.c))
        return Attempt(solution, gap, self.iterations, stop or "converged", stop)

    def _stage(self, residuals: Array, share: float, budget: int) -> None:
        """Cut the violation to this share, leaving out the rows that rest firmly at a bound."""
        X, c, lowest, highest = self._X, self._c, self._limits[:, 1], self._limits[:, 2]
        slopes = residuals - self._b
        urges = np.maximum(
            np.where(c < highest, slopes, -np.inf), np.where(c > lowest, -slopes, -np.inf)
        )
        violation = urges.max()
        if not violation > 32 * UNIT * (1 + abs(self._b)):
            raise Stopped(Status.STALLED)
        rows = np.flatnonzero(urges >= -violation)
        parts = read_only(self._spans), read_only(X.indices), read_only(X.data)
        for _ in range(_MOST_SWEEPS_PER_STAGE):
            self._generator.shuffle(rows)
            self._b, worst = _sweep(parts, rows, self._limits, c, self._w, self._b, self._penalty)
            self._b += self._penalty * c.sum() * self._is_free
            self.iterations += len(rows)
            if self.clock.tick():
                raise Stopped(Status.TIME_LIMIT)
            if self.iterations >= budget:
                raise Stopped(Status.ITERATION_LIMIT)
            if worst <= share * violation:
                return
