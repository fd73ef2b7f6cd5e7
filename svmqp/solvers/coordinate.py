"""Dual coordinate descent for the linear kernel on sparse or wide data.

One multiplier moves at a time, at the cost of its row's non-zeros, and w = Σcᵢxᵢ is kept up to date
(Hsieh and others, 2008). A single move cannot keep Σc = 0, so that constraint goes into the
objective with the intercept as its multiplier. In the notation of `solvers/duals.py`:

    minimise ½‖w‖² − yᵀc + bΣc + (σ/2)(Σc)²,   and b ← b + σΣc after each sweep.
"""

import numpy as np
from scipy import sparse

from svmqp.arithmetic.compensated import read_only
from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.jit import compiled
from svmqp.arithmetic.types import Array
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.kernels.gram import squared_norms
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.duals import estimated_gap, feasible_start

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

    `limits` has a row (y, lowest, highest, ‖x‖² + σ) for each point.
    """
    starts, columns, values = X
    worst = 0.0
    for i in order:
        y, lowest, highest, curvature = limits[i, 0], limits[i, 1], limits[i, 2], limits[i, 3]
        slope = y - b
        for at in range(starts[i], starts[i + 1]):
            slope -= values[at] * w[np.uint64(columns[at])]
        new = min(max(c[i] + slope / curvature, lowest), highest)
        if new != c[i]:
            change, c[i] = new - c[i], new
            worst, b = max(worst, abs(slope)), b + penalty * change
            for at in range(starts[i], starts[i + 1]):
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
        self._X = sparse.csr_matrix(problem.X)
        norms = squared_norms(self._X)
        self._penalty = _PENALTY * (norms.mean() or 1.0)
        self._limits = np.column_stack([problem.y, *problem.box, norms + self._penalty])
        self._c = np.zeros(len(norms)) if start is None else feasible_start(problem, start.alpha)
        self._w, self._b = self._X.T @ self._c, 0.0 if start is None else float(start.b)
        self._generator = np.random.default_rng(0)

    def advance(self, target: float, *, patient: bool) -> Attempt:
        problem, stop = self.problem, None
        budget = (_PATIENT_SWEEPS if patient else _BRIEF_SWEEPS) * max(problem.n_samples, 2000)
        while True:
            c = feasible_start(problem, np.abs(self._c))
            residuals = problem.y - self._X @ (self._X.T @ c)
            gap = estimated_gap(problem, c, residuals, problem.counted)
            if gap <= target or stop:
                break
            self.clock.tick(gap)
            try:
                self._stage(residuals, min(0.5, max(1e-2, target / gap / 2)), budget)
            except Stopped as stopped:
                stop = stopped.status
        words = stop.value if stop else "converged"
        return Attempt(Solution(problem, alpha=np.abs(c)), gap, self.iterations, words, stop)

    def _stage(self, residuals: Array, share: float, budget: int) -> None:
        """Cut the violation to this share, leaving out the rows that rest firmly at a bound."""
        X, c, (lowest, highest) = self._X, self._c, self.problem.box
        slopes = residuals - self._b
        urges = np.maximum(
            np.where(c < highest, slopes, -np.inf), np.where(c > lowest, -slopes, -np.inf)
        )
        violation = urges.max()
        if not violation > 32 * UNIT * (1 + abs(self._b)):
            raise Stopped(Status.STALLED)
        rows = np.flatnonzero(urges >= -violation)
        parts = read_only(X.indptr), read_only(X.indices), read_only(X.data)
        for _ in range(_MOST_SWEEPS_PER_STAGE):
            self._generator.shuffle(rows)
            self._b, worst = _sweep(parts, rows, self._limits, c, self._w, self._b, self._penalty)
            self._b += self._penalty * c.sum()
            self.iterations += len(rows)
            if self.clock.tick():
                raise Stopped(Status.TIME_LIMIT)
            if self.iterations >= budget:
                raise Stopped(Status.ITERATION_LIMIT)
            if worst <= share * violation:
                return
