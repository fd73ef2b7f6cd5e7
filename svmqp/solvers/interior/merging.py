"""The interior point for one output. Of many constraints, only those near their corner stay apart.

A sample's hyperplane says which constraints are near. The others are merged into one weighted mean
for each class and side of the margin. That changes nothing as long as they stay on their sides,
since the loss is linear there. Constraints that turn out to cross are set apart too, and the solve
is repeated. Portnoy and Koenker (1997) use the same idea for quantile regression.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.problems.answer import Answer
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.clock import Clock
from svmqp.solvers.interior.barrier import Barrier
from svmqp.solvers.interior.margins import margins_of

_SAMPLE_GAP = 1e-2
_CHECK_AT_GAP = 1e-3


class _Constraints(NamedTuple):
    """Some rows of the standard form, with their numbers. At a hard margin every cost is 1."""

    numbers: Array
    S: Matrix
    B: Matrix
    r: Array
    costs: Array

    def only(self, chosen: Array) -> "_Constraints":
        return (
            self if len(chosen) == len(self.r) else _Constraints(*(part[chosen] for part in self))
        )

    @property
    def is_positive(self) -> Array:
        """Whether the offsets raise the margin, as b does for the positive class."""
        return self.B @ np.ones(self.B.shape[1]) > 0

    def residuals(self, form: StandardForm, w: Array, offsets: Array) -> Array:
        X = form.points.X
        margins = (self.S @ X) @ w if len(self.r) < X.shape[0] / 16 else self.S @ (X @ w)
        return self.r - margins - self.B @ (offsets - form.centre)


class _Merged:
    """The problem on these constraints, in which only the `near` stay apart."""

    def __init__(
        self, form: StandardForm, rows: _Constraints, near: Array, is_violated: Array
    ) -> None:
        self.rows, self.near, self.is_violated = rows, near, is_violated
        _, S, B, r, costs = rows.only(np.flatnonzero(near))
        self._means: Matrix = None
        if len(far := np.flatnonzero(~near)):
            # A row for each kind of far constraint, with the shares of that kind's cost.
            kinds = 2 * rows.is_positive[far] + is_violated[far]
            totals = np.bincount(kinds, rows.costs[far], minlength=4)
            places, shape = (
                (np.cumsum(totals > 0) - 1)[kinds],
                (np.count_nonzero(totals), len(near)),
            )
            self._means = sparse.coo_matrix(
                (rows.costs[far] / totals[kinds], (places, far)), shape
            ).tocsr()
            S, B = (
                sparse.vstack([own, self._means @ all_], "csr")
                for own, all_ in ((S, rows.S), (B, rows.B))
            )
            r, costs = np.append(r, self._means @ rows.r), np.append(costs, totals[totals > 0])
        self.design = margins_of(form, form.points.X, S, B, r)
        if form.is_hard_margin:
            self.barrier = Barrier(self.design, None, 1 / (self.design.spread() + 1e-100))
        else:
            self.barrier = Barrier(self.design, form.loss.box(costs))

    def hyperplane(self) -> tuple[Array, Array]:
        return self.design.hyperplane(self.barrier.theta)

    def alpha(self) -> Array:
        """A mean's α is shared among its constraints, which keeps it feasible and keeps v."""
        apart, merged = np.split(self.barrier.alpha[0], [np.count_nonzero(self.near)])
        alpha = merged @ self._means if len(merged) else np.zeros(len(apart))
        alpha[self.near] = apart
        return alpha


class MergingBarrier:
    """Counts its `steps` over all the barriers that it runs."""

    def __init__(self, form: StandardForm, start: Answer | None, clock: Clock) -> None:
        self._form, self._start, self._clock = form, start, clock
        self._merged: _Merged | None = None
        self.steps = self._limit = 0

    def follow_path(self, target: float, most_steps: int) -> None:
        form, start, self._limit = self._form, self._start, most_steps
        if self._merged is None:
            costs = np.ones(form.n_constraints) if form.is_hard_margin else form.costs
            rows = _Constraints(np.arange(len(costs)), form.S, form.B, form.centred_r, costs)
            guess = None if start is None else (start.normal.values, start.offsets)
            self._begin(rows.only(form.counted), guess)
        self._converge(target)

    def answer(self) -> Answer:
        assert self._merged
        alpha, (w, offsets) = np.zeros(self._form.n_constraints), self._merged.hyperplane()
        alpha[self._merged.rows.numbers] = self._merged.alpha()
        return Answer(self._form, alpha=alpha, w=w, offsets=offsets)

    def _begin(self, rows: _Constraints, guess: tuple[Array, Array] | None) -> None:
        form, count = self._form, len(rows.r)
        # A sample of m rows finds the margins to about √(d/m), which sets how many rows are near.
        sampled = max(int(2 * (count**2 * form.points.n_features) ** (1 / 3)), 1000)
        if form.g.any() or form.n_offsets > 1:  # A sample might not determine the offsets.
            sampled = count
        if guess is None and 4 * sampled < count:
            chosen = np.random.default_rng(count).random(count) < sampled / count
            chosen[[rows.is_positive.argmin(), rows.is_positive.argmax()]] = True
            sample = rows.only(np.flatnonzero(chosen))
            self._begin(
                sample._replace(costs=sample.costs * (rows.costs.sum() / sample.costs.sum())), None
            )
            guess = self._converge(_SAMPLE_GAP).hyperplane()
        near, is_violated = np.ones(count, dtype=bool), np.zeros(count, dtype=bool)
        if guess is not None and sampled < count:
            residuals = rows.residuals(form, *guess)
            distances = -residuals if form.is_hard_margin else np.abs(residuals)
            near[np.argpartition(distances, sampled)[sampled:]] = False
            is_violated = (residuals > 0) & (not form.is_hard_margin)
        self._merged = _Merged(form, rows, near, is_violated)

    def _converge(self, target: float) -> _Merged:
        goal = max(target, _CHECK_AT_GAP)
        while merged := self._merged:
            before = merged.barrier.steps
            try:
                merged.barrier.follow_path(goal, self._limit - self.steps, self._clock)
            finally:
                self.steps += merged.barrier.steps - before
            if (near := self._widened(merged, goal)) is not None:
                self._merged = _Merged(self._form, merged.rows, near, merged.is_violated)
            elif goal > target:
                goal = target
            else:
                break
        assert merged
        return merged

    def _widened(self, merged: _Merged, goal: float) -> Array | None:
        """More near constraints, or None if the merged ones that crossed do not matter."""
        if merged.near.all():
            return None
        form = self._form
        residuals = merged.rows.residuals(form, *merged.hyperplane())
        crossing = np.where(
            merged.near, -np.inf, np.where(merged.is_violated, -residuals, residuals)
        )
        crossed = np.flatnonzero(crossing > 0)
        if form.is_hard_margin:
            error = crossing.max()
        else:
            loss = (
                (form.loss.upper - form.loss.lower) * merged.rows.costs[crossed] @ crossing[crossed]
            )
            error = loss / abs(merged.barrier.objective)
        if not error > goal:
            return None
        # Those that crossed furthest, and as many again of the next in line; at most doubling.
        apart = int(merged.near.sum())
        added = min(2 * len(crossed) + apart // 4, apart, len(crossing) - apart)
        near = merged.near.copy()
        near[np.argpartition(-crossing, added - 1)[:added]] = True
        return near
