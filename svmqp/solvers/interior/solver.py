"""The interior point on many rows: only those near the margin are kept apart.

A sample's hyperplane says which rows are near. The others are merged into one weighted mean for
each class and side of the margin. That changes nothing as long as they stay on their sides, since
the loss is linear there. Rows that turn out to cross are set apart too, and the solve is repeated.
Portnoy and Koenker (1997) use the same idea for quantile regression. Here a "row" is one
of the problem's pieces, so regression has two for each point.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.base import Formulation
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Attempt, Solver, Stopped, shortfall
from svmqp.solvers.clock import Clock
from svmqp.solvers.interior.barrier import Barrier
from svmqp.solvers.interior.margins import MOST_FEATURES, Margins, with_ones

_SAMPLE_GAP = 1e-2
_CHECK_AT_GAP = 1e-3


class _Rows(NamedTuple):
    """Some pieces: their flat numbers, the points that they belong to, and their data."""

    numbers: Array
    points: Array
    signs: Array
    needed: Array
    weights: Array

    @staticmethod
    def of(problem: Problem) -> "_Rows":
        numbers = np.flatnonzero(problem._piece_costs)
        points = numbers // (problem._piece_costs.size // problem.n_samples)
        signs, needed = problem._signs.ravel()[numbers], problem._needed.ravel()[numbers]
        return _Rows(numbers, points, signs, needed, problem.weights[points])

    def only(self, chosen: Array) -> "_Rows":
        return _Rows(*(part[chosen] for part in self))

    def excess(self, problem: Problem, w: Array, b: float) -> Array:
        X, points = problem.X, self.points
        scores = X[points] @ w if len(points) < X.shape[0] / 16 else (X @ w)[points]
        return self.signs * (scores + b) - self.needed


class _Merged:
    """The problem on `rows`, with weights times `scale`, in which only the `near` stay apart."""

    def __init__(
        self, problem: Problem, rows: _Rows, scale: float, near: Array, is_inside: Array
    ) -> None:
        self.rows, self.scale, self.near, self.is_inside = rows, scale, near, is_inside
        self._problem, X = problem, problem.X
        _, points, signs, needed, weights = rows.only(np.flatnonzero(near))
        parts = [X if np.array_equal(points, np.arange(X.shape[0])) else X[points]]
        # Each far row's kind, as a number from 0 up, and its share of that kind's weight.
        self._far = far = np.flatnonzero(~near)
        kinds = 2 * (rows.signs[far] > 0) + is_inside[far]
        totals = np.bincount(kinds, rows.weights[far], minlength=4)
        self._kinds, self._shares = (
            (np.cumsum(totals > 0) - 1)[kinds],
            rows.weights[far] / totals[kinds],
        )
        if len(far):
            shape = np.count_nonzero(totals), X.shape[0]
            parts.append(
                sparse.coo_matrix((self._shares, (self._kinds, rows.points[far])), shape) @ X
            )
            signs = np.append(signs, np.array([-1.0, -1.0, 1.0, 1.0])[totals > 0])
            needed = np.append(needed, np.bincount(self._kinds, self._shares * rows.needed[far]))
            weights = np.append(weights, totals[totals > 0])
        ones = 1 + isinstance(problem, NuClassification)
        self._design = Margins(problem, with_ones(*parts, ones=ones), signs, needed)
        if problem.is_hard_margin:
            self.barrier = Barrier(self._design, None, 1 / (self._design.spread() + 1e-100))
        else:
            self.barrier = Barrier(self._design, problem.C * scale * weights)

    def hyperplane(self) -> tuple[Array, float]:
        return self._design.hyperplane(self.barrier.theta)

    def alpha(self) -> Array:
        """A mean's α is shared among its rows, which keeps it feasible and keeps v."""
        apart, merged = np.split(self.barrier.alpha[0], [len(self.near) - len(self._far)])
        alpha = np.zeros(self._problem._piece_costs.shape)
        alpha.ravel()[self.rows.numbers[self.near]] = apart
        alpha.ravel()[self.rows.numbers[self._far]] = merged[self._kinds] * self._shares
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
        if self.problem._loss.is_smooth:
            raise InputError(
                f"The interior-point solver is for hinges, and cannot take the {self.problem.loss} "
                'loss. Use solver="newton".'
            )
        if self.problem.n_features > MOST_FEATURES:
            raise TooLargeError(
                f"The interior-point solver takes at most {MOST_FEATURES:,} features, and this "
                f'problem has {self.problem.n_features:,}. Use solver="coordinate" or "smo".'
            )
        self._merged: _Merged | None = None

    def advance(self, target: float, *, patient: bool) -> Attempt:
        problem, stop = self.problem, None
        with np.errstate(all="ignore"):
            try:
                guess = None if self.start is None else (self.start.w, self.start.b)
                self._converge(self._merged or self._begin(_Rows.of(problem), 1, guess), target)
            except Stopped as stopped:
                stop = stopped.status
        assert self._merged is not None
        w, b = self._merged.hyperplane()
        solution = Solution(problem, alpha=self._merged.alpha(), w=w, b=b)
        return Attempt(solution, shortfall(solution), self.iterations, stop or "converged", stop)

    def _begin(self, rows: _Rows, scale: float, guess: tuple[Any, float] | None) -> _Merged:
        problem, count = self.problem, len(rows.numbers)
        # A sample of m rows finds the margins to about √(d/m), which sets how many rows are near.
        sampled = max(int(2 * (count**2 * problem.n_features) ** (1 / 3)), 1000)
        if isinstance(problem, NuClassification):  # ν may be impossible on a sample.
            sampled = count
        if guess is None and 4 * sampled < count:
            chosen = np.random.default_rng(count).random(count) < sampled / count
            chosen[[rows.signs.argmin(), rows.signs.argmax()]] = True
            sample = rows.only(np.flatnonzero(chosen))
            merged = self._begin(sample, scale * rows.weights.sum() / sample.weights.sum(), None)
            guess = self._converge(merged, _SAMPLE_GAP).hyperplane()
        near, is_inside = np.ones(count, dtype=bool), np.zeros(count, dtype=bool)
        if guess is not None and sampled < count:
            excess = rows.excess(problem, *guess)
            distances = excess if problem.is_hard_margin else np.abs(excess)
            near[np.argpartition(distances, sampled)[sampled:]] = False
            is_inside = (excess < 0) & (not problem.is_hard_margin)
        self._merged = _Merged(problem, rows, scale, near, is_inside)
        return self._merged

    def _converge(self, merged: _Merged, target: float) -> _Merged:
        goal = max(target, _CHECK_AT_GAP)
        while True:
            self.iterations -= merged.barrier.steps
            try:
                merged.barrier.follow_path(goal, self.clock)
            finally:
                self.iterations += merged.barrier.steps
            if (near := self._widened(merged, goal)) is not None:
                merged = _Merged(self.problem, merged.rows, merged.scale, near, merged.is_inside)
                self._merged = merged
            elif goal > target:
                goal = target
            else:
                return merged

    def _widened(self, merged: _Merged, goal: float) -> Array | None:
        """A larger set of near rows, or None if the merged rows that crossed do not matter."""
        if merged.near.all():
            return None
        problem = self.problem
        excess = merged.rows.excess(problem, *merged.hyperplane())
        crossing = np.where(merged.near, -np.inf, np.where(merged.is_inside, excess, -excess))
        crossed = np.flatnonzero(crossing > 0)
        if problem.is_hard_margin:
            error = crossing.max()
        else:
            loss = merged.scale * problem.C * merged.rows.weights[crossed] @ crossing[crossed]
            error = loss / merged.barrier.objective
        if not error > goal:
            return None
        # Those that crossed furthest, and as many again of the next in line; at most doubling.
        apart = int(merged.near.sum())
        added = min(2 * len(crossed) + apart // 4, apart, len(crossing) - apart)
        near = merged.near.copy()
        near[np.argpartition(-crossing, added - 1)[:added]] = True
        return near
