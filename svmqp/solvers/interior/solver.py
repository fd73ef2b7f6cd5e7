"""The interior point on many rows: only those near the margin are kept apart.

A sample's hyperplane says which rows are near. The others are merged into one weighted mean for
each class and side of the margin. That changes nothing as long as they stay on their sides, since
the loss is linear there. Rows that turn out to cross are set apart too, and the solve is repeated.
Portnoy and Koenker (1997) use the same idea for quantile regression.
"""

from typing import Any

import numpy as np
from scipy import sparse

from svmqp.arithmetic.threads import own_threads
from svmqp.arithmetic.types import Array, Matrix
from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.base import Formulation
from svmqp.problems.classification import Classification
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped, shortfall
from svmqp.solvers.clock import Clock
from svmqp.solvers.interior.barrier import Barrier
from svmqp.solvers.interior.margins import Margins

MOST_FEATURES = 3000
_MOST_STEPS = 200
_SAMPLE_GAP = 1e-2
_CHECK_AT_GAP = 1e-3


def _with_ones(X: Matrix, rows: Array, extra: Matrix | None) -> Matrix:
    """These rows of X and the extra ones, with a column of ones."""
    parts = [X if len(rows) == X.shape[0] else X[rows], *([] if extra is None else [extra])]
    count = sum(part.shape[0] for part in parts)
    if sparse.issparse(X):
        return sparse.hstack([sparse.vstack(parts), np.ones((count, 1))], format="csr")
    result = np.empty((count, X.shape[1] + 1))
    np.concatenate(parts, out=result[:, :-1])
    result[:, -1] = 1
    return result


class _Merged:
    """The problem on `rows`, with costs times `scale`, in which only the `near` rows stay apart."""

    def __init__(
        self, problem: Classification, rows: Array, scale: float, near: Array, is_inside: Array
    ) -> None:
        self.rows, self.scale, self.near, self.is_inside = rows, scale, near, is_inside
        self._problem, self._apart, far = problem, rows[near], rows[~near]
        y, weights = problem.y[self._apart], problem.weights[self._apart]
        self._shares = means = None
        if len(far):
            kinds = 2 * (problem.y[far] > 0) + is_inside[~near]
            totals = np.bincount(kinds, problem.weights[far], minlength=4)
            shares = (problem.weights[far] / totals[kinds], (kinds, far))
            self._shares = sparse.csr_matrix(shares, (4, problem.n_samples))[totals > 0]
            means = self._shares @ problem.X
            y = np.append(y, np.array([-1.0, -1.0, 1.0, 1.0])[totals > 0])
            weights = np.append(weights, totals[totals > 0])
        self._design = Margins(_with_ones(problem.X, self._apart, means), y)
        if problem.is_hard_margin:
            self.barrier = Barrier(self._design, None, 1 / (self._design.spread() + 1e-100))
        else:
            self.barrier = Barrier(self._design, problem.C * scale * weights)
        self.steps = 0

    def hyperplane(self) -> tuple[Array, float]:
        return self._design.hyperplane(self.barrier.theta)

    def alpha(self) -> Array:
        """A mean's α is shared among its rows, which keeps it feasible and keeps v."""
        apart, merged = np.split(self.barrier.alpha[0], [len(self._apart)])
        alpha = merged @ self._shares if len(merged) else np.zeros(self._problem.n_samples)
        alpha[self._apart] = apart
        return alpha


class Interior(Solver):
    handover = 1e-7

    def __init__(self, formulation: Formulation, clock: Clock, start: Solution | None) -> None:
        super().__init__(formulation, clock, start)
        if not self.problem.is_linear:
            raise InputError(
                f"The interior-point solver cannot take the kernel {self.problem.kernel}, only "
                'the linear one. Use solver="smo" or solver="osqp".'
            )
        if self.problem.n_features > MOST_FEATURES:
            raise TooLargeError(
                f"The interior-point solver takes at most {MOST_FEATURES:,} features, and this "
                f'problem has {self.problem.n_features:,}. Use solver="coordinate" or "smo".'
            )
        self._merged: _Merged | None = None

    def advance(self, target: float, *, patient: bool) -> Attempt:
        problem, stop = self.problem, None
        with own_threads(), np.errstate(all="ignore"):
            try:
                guess = None if self.start is None else (self.start.w, self.start.b)
                self._converge(self._merged or self._begin(problem.counted, guess), target)
            except Stopped as stopped:
                stop = stopped.status
        assert self._merged is not None
        w, b = self._merged.hyperplane()
        solution = Solution(problem, alpha=self._merged.alpha(), w=w, b=b)
        words = stop.value if stop else "converged"
        return Attempt(solution, shortfall(solution), self.iterations, words, stop)

    def _excess(self, rows: Array, w: Array, b: float) -> Array:
        X = self.problem.X
        scores = X[rows] @ w if len(rows) < X.shape[0] / 16 else (X @ w)[rows]
        return self.problem.y[rows] * (scores + b) - 1

    def _begin(self, rows: Array, guess: tuple[Any, float] | None) -> _Merged:
        problem, count = self.problem, len(rows)
        scale = problem.weights.sum() / problem.weights[rows].sum()
        # A sample of m rows finds the margins to about √(d/m), which sets how many rows are near.
        sampled = max(int(2 * (count**2 * problem.n_features) ** (1 / 3)), 1000)
        if guess is None and 4 * sampled < count:
            generator, y = np.random.default_rng(0), problem.y[rows]
            chosen = generator.random(count) < sampled / count
            chosen[[y.argmin(), y.argmax()]] = True
            guess = self._converge(self._begin(rows[chosen], None), _SAMPLE_GAP).hyperplane()
        near, is_inside = np.ones(count, dtype=bool), np.zeros(count, dtype=bool)
        if guess is not None and sampled < count:
            excess = self._excess(rows, *guess)
            distances = excess if problem.is_hard_margin else np.abs(excess)
            near[np.argpartition(distances, sampled)[sampled:]] = False
            is_inside = (excess < 0) & (not problem.is_hard_margin)
        self._merged = _Merged(problem, rows, scale, near, is_inside)
        return self._merged

    def _converge(self, merged: _Merged, target: float) -> _Merged:
        goal = max(target, _CHECK_AT_GAP)
        while True:
            self._follow_path(merged, goal)
            if (near := self._widened(merged, goal)) is not None:
                merged = _Merged(self.problem, merged.rows, merged.scale, near, merged.is_inside)
                self._merged = merged
            elif goal > target:
                goal = target
            else:
                return merged

    def _follow_path(self, merged: _Merged, goal: float) -> None:
        while not (gap := merged.barrier.gap) <= goal:
            if self.clock.tick(min(gap, 1.0)):
                raise Stopped(Status.TIME_LIMIT)
            if merged.steps >= _MOST_STEPS:
                raise Stopped(Status.ITERATION_LIMIT)
            if not merged.barrier.step():
                raise Stopped(Status.STALLED)
            merged.steps += 1
            self.iterations += 1

    def _widened(self, merged: _Merged, goal: float) -> Array | None:
        """A larger set of near rows, or None if the merged rows that crossed do not matter."""
        if merged.near.all():
            return None
        problem, barrier = self.problem, merged.barrier
        excess = self._excess(merged.rows, *merged.hyperplane())
        crossing = np.where(merged.near, -np.inf, np.where(merged.is_inside, excess, -excess))
        crossed = np.flatnonzero(crossing > 0)
        if problem.is_hard_margin:
            error = crossing.max()
        else:
            loss = merged.scale * problem.costs[merged.rows[crossed]] @ crossing[crossed]
            error = loss / barrier.objective
        if error <= goal:
            return None
        # Those that crossed furthest, and as many again of the next in line; at most doubling.
        apart = int(merged.near.sum())
        added = min(2 * len(crossed) + apart // 4, apart, len(crossing) - apart)
        near = merged.near.copy()
        near[np.argpartition(-crossing, added - 1)[:added]] = True
        return near
