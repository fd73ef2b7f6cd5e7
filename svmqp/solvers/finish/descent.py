"""The active-set method on a whole problem, one working set at a time."""

import numpy as np

from svmqp.arithmetic.compensated import product, total
from svmqp.arithmetic.inputs import dense
from svmqp.arithmetic.interval import UNIT
from svmqp.arithmetic.types import Array
from svmqp.kernels.gram import centred
from svmqp.problems.normal import normal_from
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.duals import Iterate, largest, rebalance
from svmqp.solvers.finish.active_set import ActiveSet, Space, Unbounded
from svmqp.solvers.finish.spaces import FeatureSpace, GramSpace

MOST_FREE_ROWS = 5000  # Up to four square matrices of this order are held at once.
_MOST_FEATURES = 1000
_MOST_FEATURE_ENTRIES = 20_000_000
_EXTRA_ROWS = 128  # from each side, beside the free ones
_DUST = 0.05


def _cleaned(start: Solution) -> Array:
    """A feasible c, with each entry at its bound if it is nearly there and pulled towards it."""
    problem, (lowest, highest) = start.problem, start.problem.box
    c = np.clip(start.alpha * problem.y, np.maximum(lowest, -1e110), np.minimum(highest, 1e110))
    pulls = np.nan_to_num(-problem.y * start._normal.excess(start.b)[0])
    reach = np.minimum(problem.costs, np.abs(c).max()) * np.clip(pulls, -_DUST, _DUST)
    c = np.where(c + reach >= highest, highest, np.where(c + reach <= lowest, lowest, c))
    # The largest free entries give way first, then the bound ones nearest the margin.
    support, is_free = np.flatnonzero(c), (c != lowest) & (c != highest)
    rebalance(c, support[np.argsort(np.where(is_free, -np.abs(c), np.abs(pulls))[support])])
    return c


class Descent:
    """The state of the finish: an iterate and, for narrow linear problems, w itself."""

    def __init__(self, start: Solution, iterate: Iterate | None, clock: Clock) -> None:
        self._problem, self._clock, self.steps = start.problem, clock, 0
        problem = self._problem
        self._has_w = problem.is_linear and problem.n_features <= _MOST_FEATURES
        c = iterate.c.copy() if iterate else _cleaned(start)
        self._iterate = Iterate(problem, c, problem.y.copy(), problem.counted, None)
        self.fits = self._fits(int(self._iterate.is_free(problem.counted).sum()))
        if self.fits and self._has_w:
            self._set_w(self._v())
        elif self.fits:
            self._iterate = (
                iterate.copy() if iterate else Iterate.at(problem, c, problem.centred_gram)
            )

    def _fits(self, free_rows: int) -> bool:
        if self._has_w:
            return free_rows * self._problem.n_features <= _MOST_FEATURE_ENTRIES
        return free_rows <= MOST_FREE_ROWS

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self._iterate.residuals).all())

    def _v(self) -> Array:
        """Σcᵢxᵢ, with the imbalance that rounding leaves in c taken off at a support vector."""
        c, problem = self._iterate.c, self._problem
        row = int(np.abs(c).argmax())
        return normal_from(problem, c).values - total(c).middle * dense(problem.X[row : row + 1])[0]

    def _set_w(self, w: Array) -> None:
        """Residuals are measured from one row's score, which may be huge far from the origin."""
        problem, iterate = self._problem, self._iterate
        high, low, _ = product(problem.X, w, residue=problem.data.residue)
        self._w, iterate.residuals = (
            w,
            problem.y - ((high - high[np.abs(iterate.c).argmax()]) + low),
        )

    def adopt_scores(self, solution: Solution) -> None:
        """Go on from the verifier's scores, which are more accurate and never stale."""
        if not self._has_w:
            self._iterate.residuals = -self._problem.y * solution._normal.excess(solution.b)[0]
            self._iterate.live = self._problem.counted

    def _working_set(self) -> tuple[Array, float]:
        """The free rows and the others nearest to moving, and the worst violation among all."""
        iterate = self._iterate
        (rising, falling), is_free = iterate.extremes(), iterate.is_free(iterate.live)
        nearest = [
            largest(np.where(is_free, -np.inf, urges), _EXTRA_ROWS) for urges in (rising, -falling)
        ]
        rows = iterate.live[np.concatenate([np.flatnonzero(is_free), *nearest])]
        return rows, rising.max() - falling.min()

    def _space(self, rows: Array) -> Space:
        residuals = self._iterate.residuals[rows]
        if self._has_w:
            return FeatureSpace(centred(dense(self._problem.X[rows])), residuals, self._w)
        return GramSpace(self._iterate.gram.square(rows), residuals)

    def run(self, most_steps: int) -> bool:
        """Return whether the optimum was reached. `Unbounded` names rows of the problem."""
        iterate, (lowest, highest), limit = (
            self._iterate,
            self._problem.box,
            self.steps + most_steps,
        )
        rows, _ = self._working_set()
        while self._fits(len(rows) - 2 * _EXTRA_ROWS):
            space, c = self._space(rows), iterate.c[rows]
            method = ActiveSet(space, c, lowest[rows], highest[rows])
            try:
                is_done = method.run(lambda steps: self.steps + steps > limit or self._clock.tick())
            except Unbounded as ray:
                raise Unbounded(rows[ray.rows]) from None
            finally:
                self.steps += method.steps
            if not (np.abs(c).max() < 1e140 and np.isfinite(space.residuals).all()):
                return False
            if self._has_w:
                iterate.c[rows] = c
                self._set_w(self._w)
            else:
                iterate.move(rows, c, space.residuals)
            # What this working set could not remove is rounding, and no other will remove it.
            r = iterate.residuals[rows]
            top = r[c != highest[rows]].max(initial=-np.inf)
            left = top - r[c != lowest[rows]].min(initial=np.inf)
            rows, violation = self._working_set()
            if not is_done or not method.steps or violation <= 2 * max(left, method.noise()):
                return is_done
        return False

    def _tidy(self) -> None:
        """An entry that ends at a bound comes out a rounding error away from it, as does Σc = 0."""
        problem, (lowest, highest), c = self._problem, self._problem.box, self._iterate.c
        free = problem.counted[self._iterate.is_free(problem.counted)]
        roots = np.ones(len(free)) if problem.is_linear else np.sqrt(problem.gram.diagonal[free])
        dust = 4 * UNIT * np.abs(c[free] * roots).max(initial=0)
        for bound in (lowest, highest):
            reached = free[np.abs(c[free] - bound[free]) * roots < dust]
            c[reached] = bound[reached]
        if len(free := free[self._iterate.is_free(free)]):
            row = free[np.abs(c[free]).argmax()]
            c[row] = np.clip(c[row] - total(c).middle, lowest[row], highest[row])

    def solution(self) -> Solution:
        self._tidy()
        problem, c = self._problem, self._iterate.c
        if problem.is_linear:
            normal = {"w": self._w if self._has_w else self._v()}
        else:
            normal = {"coefficients": c}
        return Solution(problem, alpha=np.abs(c), **normal)._with_best_intercept()
