"""The active-set method on a whole problem, one working set at a time."""

import numpy as np

from svmqp._numerics.compensated import total
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.problem import Intercept
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.finish.active_set import ActiveSet, Space, Unbounded
from svmqp.solvers.finish.features import Features, rebuilt_w
from svmqp.solvers.finish.spaces import FeatureSpace, GramSpace
from svmqp.solvers.iterate import Iterate, largest
from svmqp.solvers.program import DualProgram

MOST_FREE_ROWS = 5000  # Up to four square matrices of this order are held at once.
MOST_FEATURES = 1000
_MOST_FEATURE_ENTRIES = 20_000_000
_EXTRA_ROWS = 128  # from each side, beside the free ones
_DUST = 0.05
# For further equalities, as a multiple of G's diagonal. Each update of the multipliers gains about
# this factor, and the linear algebra loses it.
_PENALTY = 1e4
_MOST_UPDATES = 50


def _cleaned(program: DualProgram, start: Solution) -> Array:
    """A feasible c, with each entry at its bound if it is nearly there and pulled towards it."""
    lowest, highest, c = program.lowest, program.highest, program.from_alpha(start.alpha)
    pulls = np.nan_to_num(program.slopes(start, c) * (program.scale / start._unit))
    if start.problem._shares_slack:
        pulls[:-1] -= np.repeat(pulls[:-1].reshape(start.alpha.shape).max(axis=1), len(start.b))
    reach = np.minimum(highest - lowest, np.abs(start.alpha).max() / program.scale)
    reach *= np.clip(pulls, -_DUST, _DUST)
    c = np.where(c + reach >= highest, highest, np.where(c + reach <= lowest, lowest, c))
    if start.problem._shares_slack:
        shares, costs = c[:-1].reshape(start.alpha.shape), start.problem.costs[:, np.newaxis]
        shares[:] = costs * (shares / (shares.sum(axis=1, keepdims=True) + 1e-300))
    # The largest free entries give way first, then the bound ones nearest the margin.
    support, is_free = np.flatnonzero(c), (c != lowest) & (c != highest)
    order = support[np.argsort(np.where(is_free, -np.abs(c), np.abs(pulls))[support])]
    return program.balance(c, order)


class Descent:
    """The state of the finish: an iterate and, for narrow linear problems, w itself."""

    def __init__(self, start: Solution, iterate: Iterate | None, clock: Clock) -> None:
        self._problem, self._clock, self.steps = start.problem, clock, 0
        problem = self._problem
        self._program = program = DualProgram(problem, max(start._unit, 1e-14 * problem._unit))
        is_plain = not (program.is_smooth or problem._outputs)
        self._has_w = is_plain and problem.is_linear and problem.n_features <= MOST_FEATURES
        iterate = None if program.equalities else iterate
        c = iterate.c.copy() if iterate else _cleaned(program, start)
        gram = None if self._has_w else program.gram(problem.centred_gram)
        self._iterate = Iterate(program, c, program.targets, program.movable, gram)
        self.fits = self._fits(int(self._iterate.is_free(self._iterate.live).sum()))
        if not self.fits:
            return
        if program.equalities:
            size = problem.centred_gram.diagonal.mean() + problem._bias_variance
            self._iterate.penalise(_PENALTY * (size or 1.0))
        if self._has_w:
            self._features = Features(program, self._iterate)
            if program.equalities:
                self._iterate.shift_multipliers(np.array([-start.rho / program.scale]))
            self._features.refresh()
        elif program.equalities:  # The start's intercepts are the first multipliers.
            b = start.b if problem._outputs and problem.intercept is Intercept.FREE else None
            self.adopt_scores(Solution(problem, alpha=program.alpha(c), b=b))
        else:
            self._iterate = iterate.copy() if iterate else Iterate.at(program, c, gram)

    def _fits(self, free_rows: int) -> bool:
        if self._has_w:
            return free_rows * self._problem.n_features <= _MOST_FEATURE_ENTRIES
        return free_rows <= MOST_FREE_ROWS

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self._iterate.residuals).all())

    def adopt_scores(self, solution: Solution) -> None:
        """Go on from the verifier's scores, which are more accurate and never stale."""
        if not self._has_w:
            self._iterate.residuals = self._program.slopes(solution, self._iterate.c)
            self._iterate.live = self._program.movable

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
        if not self._has_w:
            return GramSpace(self._iterate.gram.square(rows), residuals)
        return FeatureSpace(self._features.points(rows), residuals, self._features.w)

    def _solve(self, method: ActiveSet, space: Space, rows: Array, c: Array, limit: int) -> bool:
        """Solve on a working set, updating any multipliers for as long as that pays."""

        def give_up(steps: int) -> bool:
            return self.steps + steps > limit or self._clock.tick()

        iterate, is_done, last = self._iterate, method.run(give_up), np.inf
        while is_done and self._program.equalities:
            whole = iterate.c.copy()
            whole[rows] = c
            misses = iterate.misses(whole)
            if not 0 < (worst := np.abs(misses).max()) < 0.9 * last:
                break
            space.residuals += iterate.shift_multipliers(iterate.gram.weight * misses)[rows]
            is_done, last = method.run(give_up), worst
        return is_done

    def run(self, most_steps: int) -> bool:
        """Return whether the optimum was reached. `Unbounded` names rows of the problem."""
        iterate, lowest, highest = self._iterate, self._program.lowest, self._program.highest
        (rows, _), limit, updates = self._working_set(), self.steps + most_steps, 0
        while self._fits(len(rows) - 2 * _EXTRA_ROWS):
            space, c = self._space(rows), iterate.c[rows]
            method = ActiveSet(space, c, lowest[rows], highest[rows])
            try:
                is_done = self._solve(method, space, rows, c, limit)
            except Unbounded as ray:
                raise Unbounded(rows[ray.rows]) from None
            finally:
                self.steps += method.steps
            if not (np.abs(c).max() < 1e140 and np.isfinite(space.residuals).all()):
                return False
            if self._has_w:
                iterate.c[rows] = c
                self._features.refresh()
            else:
                iterate.move(rows, c, space.residuals)
            # What this working set could not remove is rounding, and no other will remove it.
            r = iterate.residuals[rows]
            top = r[c != highest[rows]].max(initial=-np.inf)
            noise = 2 * max(top - r[c != lowest[rows]].min(initial=np.inf), method.noise())
            rows, violation = self._working_set()
            if not is_done or not method.steps or violation <= noise:
                if not (is_done and updates < _MOST_UPDATES and iterate.tighten(4 * noise)):
                    return is_done
                (rows, _), updates = self._working_set(), updates + 1
        return False

    def _tidy(self) -> None:
        """An entry that ends at a bound comes out a rounding error away from it, as does Σc = 0."""
        problem, program, c = self._problem, self._program, self._iterate.c
        free = np.flatnonzero(((c > program.lowest) & (c < program.highest))[: program.pieces])
        roots = np.ones(len(free))
        if not problem.is_linear:
            roots = np.sqrt(problem.gram.diagonal[program.rows_of(free)] + problem._bias_variance)
        dust = 4 * UNIT * np.abs(c[free] * roots).max(initial=0)
        for bound in (program.lowest, program.highest):
            reached = free[np.abs(c[free] - bound[free]) * roots < dust]
            c[reached] = bound[reached]
        if program.has_origin:
            program.balance(c)
        elif len(free := free[self._iterate.is_free(free)]):
            row = free[np.abs(c[free]).argmax()]
            c[row] = np.clip(c[row] - total(c).middle, program.lowest[row], program.highest[row])

    def solution(self) -> Solution:
        self._tidy()
        problem, iterate, w = self._problem, self._iterate, None
        if problem.is_linear and not problem._outputs:
            w = self._features.w if self._has_w else rebuilt_w(self._program, iterate.c)
        return self._program.solution(iterate.c, iterate.residuals, w)
