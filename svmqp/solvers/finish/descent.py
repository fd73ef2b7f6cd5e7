"""The active-set method on a whole problem, one working set at a time."""

import numpy as np

from svmqp.arithmetic.compensated import product
from svmqp.arithmetic.inputs import dense, to_floats
from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.types import Array
from svmqp.kernels.gram import Gram, centred
from svmqp.problems.classification import Classification
from svmqp.problems.intercept import best_intercept
from svmqp.problems.normal import normal_from
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.duals import rebalance
from svmqp.solvers.finish.active_set import ActiveSet, Space, Unbounded
from svmqp.solvers.finish.spaces import FeatureSpace, GramSpace

MOST_FREE_ROWS = 5000  # Three square matrices of this order are held at once.
_MOST_FEATURES = 1000
_MOST_FEATURE_ENTRIES = 20_000_000
_EXTRA_ROWS = 256  # from each side, beside the free ones
_DUST = 0.05


class Descent:
    """The state of the finish: c, its residuals, and for narrow linear problems w itself."""

    def __init__(
        self, start: Solution, residuals: Array | None, gram: Gram | None, clock: Clock
    ) -> None:
        self.problem: Classification = start.problem
        problem, self._clock, self._given_gram = self.problem, clock, gram
        self._has_w = problem.is_linear and problem.n_features <= _MOST_FEATURES
        self.steps = 0
        self.c = np.clip(to_floats(start.alpha) * problem.y, *problem.box)
        known = self.c.copy() if residuals is not None else np.zeros(problem.n_samples)
        if residuals is None:
            excess, _ = start._normal.excess(start.b)
            self._clean(-problem.y * excess)
        else:
            self._clean(residuals - best_intercept(problem, problem.y - residuals))
        if self._has_w:
            self._set_w(self._normal().copy())
        else:
            self.residuals = problem.y.copy() if residuals is None else residuals.copy()
            self._catch_up(np.arange(problem.n_samples), self.c - known)

    @property
    def _gram(self) -> Gram:
        return self._given_gram or self.problem.centred_gram

    @property
    def is_finite(self) -> bool:
        return bool(
            np.isfinite(self.residuals).all() and (not self._has_w or np.isfinite(self.w).all())
        )

    def _normal(self) -> Array:
        """v, with the imbalance that rounding leaves in c taken off at a support vector."""
        v, row = normal_from(self.problem, self.c).values, int(np.abs(self.c).argmax())
        imbalance = product(self.c[np.newaxis], np.ones(len(self.c))).high[0]
        return v - imbalance * dense(self.problem.X[row : row + 1])[0]

    def _clean(self, pulls: Array) -> None:
        """Put at a bound each c that is nearly there and pulled towards it, and restore Σc = 0."""
        c, (lowest, highest) = self.c, self.problem.box
        scale = np.minimum(self.problem.costs, np.abs(c).max())
        reach = scale * np.clip(np.nan_to_num(pulls), -_DUST, _DUST)
        c[:] = np.where(c + reach >= highest, highest, np.where(c + reach <= lowest, lowest, c))
        is_free = (c != lowest) & (c != highest)
        # The largest free entries give way first, then the bound ones nearest the margin.
        support = np.flatnonzero(c)
        rebalance(c, support[np.argsort(np.where(is_free, -np.abs(c), np.abs(pulls))[support])])

    def _set_w(self, w: Array) -> None:
        """Residuals are measured from one row's score, which may be huge far from the origin."""
        high, low, _ = product(self.problem.X, w, residue=self.problem.data.residue)
        self.w, self.residuals = w, self.problem.y - ((high - high[np.abs(self.c).argmax()]) + low)

    def _catch_up(self, moved: Array, change: Array) -> None:
        nonzero, everyone = np.flatnonzero(change), np.arange(self.problem.n_samples)
        self.residuals -= self._gram.product(everyone, moved[nonzero], change[nonzero])

    def adopt_scores(self, solution: Solution) -> None:
        """Go on from the verifier's scores for this c, which are more accurate than ours."""
        if not self._has_w and not self.problem.is_linear:
            self.residuals = -self.problem.y * solution._normal.excess(solution.b)[0]

    def _working_set(self) -> tuple[Array, float]:
        """The free rows and the others nearest to moving, and the worst violation among all."""
        (lowest, highest), c, r = self.problem.box, self.c, self.residuals
        can_rise, can_fall = c != highest, c != lowest
        chosen = [np.flatnonzero(can_rise & can_fall)]
        for rows, urges in ((can_rise & ~can_fall, r), (can_fall & ~can_rise, -r)):
            rows = np.flatnonzero(rows)
            if len(rows) > _EXTRA_ROWS:
                rows = rows[np.argpartition(-urges[rows], _EXTRA_ROWS)[:_EXTRA_ROWS]]
            chosen.append(rows)
        return np.concatenate(chosen), r[can_rise].max() - r[can_fall].min()

    def _space(self, rows: Array) -> Space | None:
        if self._has_w:
            if len(rows) * self.problem.n_features > _MOST_FEATURE_ENTRIES:
                return None
            return FeatureSpace(centred(dense(self.problem.X[rows])), self.residuals[rows], self.w)
        if len(rows) > MOST_FREE_ROWS + 2 * _EXTRA_ROWS:
            return None
        return GramSpace(self._gram.block(rows, rows), self.residuals[rows])

    def run(self, most_steps: int) -> bool:
        """Return whether the optimum was reached. `Unbounded` names rows of the problem."""
        (lowest, highest), limit = self.problem.box, self.steps + most_steps
        rows, _ = self._working_set()
        while (space := self._space(rows)) is not None:
            c = self.c[rows]
            method = ActiveSet(space, c, lowest[rows], highest[rows])
            try:
                is_done = method.run(lambda steps: self.steps + steps > limit or self._clock.tick())
            except Unbounded as ray:
                raise Unbounded(rows[ray.rows]) from None
            finally:
                self.steps += method.steps
            if not (np.abs(c).max() < 1e140 and np.isfinite(space.residuals).all()):
                return False
            change, self.c[rows] = c - self.c[rows], c
            if self._has_w:
                self._set_w(self.w)
            else:
                self._catch_up(rows, change)
            # What this working set could not remove is rounding, and no other will remove it.
            r = self.residuals[rows]
            left = r[c != highest[rows]].max(initial=-np.inf) - r[c != lowest[rows]].min(
                initial=np.inf
            )
            rows, violation = self._working_set()
            if not is_done or not method.steps or violation <= 2 * max(left, method.noise()):
                return is_done
        return False

    def solution(self) -> Solution:
        problem, (lowest, highest), c = self.problem, self.problem.box, self.c
        # An entry that ends on the margin and at a bound comes out a rounding error away from it.
        free = np.flatnonzero((c != lowest) & (c != highest))
        if len(free):
            roots = (
                np.ones(len(free)) if problem.is_linear else np.sqrt(problem.gram.diagonal[free])
            )
            dust = 4 * UNIT * np.abs(c[free] * roots).max()
            for bound in (lowest, highest):
                reached = free[np.abs(c[free] - bound[free]) * roots < dust]
                c[reached] = bound[reached]
            if (c[free] != lowest[free]).any():
                is_free = (c != lowest) & (c != highest)
                largest = np.argmax(np.abs(c) * is_free)
                imbalance = product(c[np.newaxis], np.ones(len(c))).high[0] * is_free[largest]
                c[largest] = np.clip(c[largest] - imbalance, lowest[largest], highest[largest])
        if problem.is_linear:
            normal = {"w": self.w if self._has_w else self._normal()}
        else:
            normal = {"coefficients": c}
        return Solution(problem, alpha=np.abs(c), **normal)._with_best_intercept()
