"""The active-set method on a whole problem, one working set at a time."""

import numpy as np

from svmqp._numerics.compensated import total
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.answer import Answer
from svmqp.solvers.clock import Clock
from svmqp.solvers.iterate import Iterate, largest
from svmqp.solvers.program import DualProgram
from svmqp.solvers.refinement.active_set import ActiveSet, Space, Unbounded
from svmqp.solvers.refinement.features import Features, rebuilt_w
from svmqp.solvers.refinement.spaces import FeatureSpace, GramSpace

MOST_FREE_ROWS = 5000  # Up to four square matrices of this order are held at once.
MOST_FEATURES = 1000
_MOST_FEATURE_ENTRIES = 20_000_000
_EXTRA_ROWS = 128  # from each side, beside the free ones
_NEAR_BOUND = 0.05  # The most of its range by which a starting entry is moved to a bound.
# For further equalities, as a multiple of G's diagonal. Each update of the multipliers gains about
# this factor, and the linear algebra loses it.
_PENALTY = 1e4
_MOST_UPDATES = 50


def _cleaned(program: DualProgram, start: Answer) -> Array:
    """A feasible c, with each entry at its bound if it is nearly there and pulled towards it."""
    form, lowest, highest = program.form, program.lowest, program.highest
    c = program.from_alpha(start.alpha)
    pulls = np.nan_to_num(program.slopes(start, c) * (program.scale / start.unit))
    if form.shares_slack:
        pulls[:-1] -= form.per_constraint(form.per_slack(pulls[:-1], np.max))
    reach = np.minimum(highest - lowest, np.abs(start.alpha).max() / program.scale)
    reach *= np.clip(pulls, -_NEAR_BOUND, _NEAR_BOUND)
    c = np.where(c + reach >= highest, highest, np.where(c + reach <= lowest, lowest, c))
    if form.shares_slack:
        c[:-1] = highest[:-1] * (
            c[:-1] / form.per_constraint(form.per_slack(c[:-1], np.sum) + 1e-300)
        )
    # The largest free entries give way first, then the bound ones nearest the margin.
    is_free = (c != lowest) & (c != highest)
    support = np.flatnonzero(is_free | (c != 0))
    order = support[np.argsort(np.where(is_free, -np.abs(c), np.abs(pulls))[support])]
    return program.balance(c, order)


class Descent:
    """The state of a refinement: an iterate and, for narrow linear problems, w itself."""

    def __init__(self, start: Answer, iterate: Iterate | None, clock: Clock) -> None:
        self._form, self._clock, self.steps = start.form, clock, 0
        form, points = start.form, start.form.points
        self._program = program = DualProgram(form, max(start.unit, 1e-14 * form.unit))
        is_narrow = points.is_linear and points.n_features <= MOST_FEATURES
        self._has_w = is_narrow and not (program.is_smooth or form.outputs)
        if iterate and (program.equalities or form.is_homogeneous):
            iterate = None  # The solver's has another penalty, or another scale.
        c = iterate.c.copy() if iterate else _cleaned(program, start)
        gram = None if self._has_w else program.gram(form.gram)
        self._iterate = Iterate(program, c, program.targets, program.movable, gram)
        self.fits = self._fits(int(self._iterate.is_free(self._iterate.live).sum()))
        if not self.fits:
            return
        if program.equalities:
            self._iterate.penalise(_PENALTY * program.typical_curvature)
        if self._has_w:
            self._features = Features(program, self._iterate)
            if program.equalities:
                self._iterate.shift_multipliers(program.multipliers(start.offsets))
            self._features.refresh()
        elif program.equalities:  # The start's offsets are the first multipliers.
            offsets = start.offsets if form.has_equalities and not form.groups else None
            self.adopt_scores(Answer(form, alpha=program.alpha(c), offsets=offsets))
        else:
            self._iterate = iterate.copy() if iterate else Iterate.at(program, c, gram)

    def _fits(self, free_rows: int) -> bool:
        if self._has_w:
            return free_rows * self._form.points.n_features <= _MOST_FEATURE_ENTRIES
        return free_rows <= MOST_FREE_ROWS

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self._iterate.residuals).all())

    def adopt_scores(self, answer: Answer) -> None:
        """Go on from the verifier's scores, which are more accurate and never stale."""
        if not self._has_w:
            self._iterate.residuals = self._program.slopes(answer, self._iterate.c)
            self._iterate.live = self._program.movable

    def _working_set(self) -> tuple[Array, float]:
        """The free rows and the others nearest to moving, and the worst violation among all."""
        iterate = self._iterate
        (rising, falling), is_free = iterate.extremes(), iterate.is_free(iterate.live)
        nearest = [
            largest(np.where(is_free, -np.inf, violations), _EXTRA_ROWS)
            for violations in (rising, -falling)
        ]
        rows = iterate.live[np.concatenate([np.flatnonzero(is_free), *nearest])]
        return rows, rising.max() - falling.min()

    def _space(self, rows: Array) -> Space:
        residuals = self._iterate.residuals[rows]
        if not self._has_w:
            return GramSpace(self._iterate.gram.square(rows), residuals)
        return FeatureSpace(self._features.points(rows), residuals, self._features.w)

    def _solve(self, method: ActiveSet, space: Space, rows: Array, c: Array, limit: float) -> bool:
        """Solve on a working set, updating any multipliers for as long as that pays."""

        def give_up(steps: int) -> bool:
            return self.steps + steps >= limit or self._clock.tick()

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

    def run(self, most_steps: float) -> bool:
        """Return whether the optimum was reached. `Unbounded` names constraints."""
        iterate, lowest, highest = self._iterate, self._program.lowest, self._program.highest
        (rows, _), limit, updates = self._working_set(), self.steps + most_steps, 0
        while self._fits(len(rows) - 2 * _EXTRA_ROWS):
            rank = min(len(rows), self._form.points.n_features) if self._has_w else len(rows)
            if self._clock.runs_out_during(len(rows) * rank**2):
                break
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

    def _snap_to_bounds(self) -> None:
        """An entry that ends at a bound comes out a rounding error away from it, as does Σc."""
        form, program, c = self._form, self._program, self._iterate.c
        free = np.flatnonzero(((c > program.lowest) & (c < program.highest))[: program.count])
        lengths = np.ones(len(free))
        if not form.points.is_linear:
            roots = np.sqrt(form.points.gram.diagonal + form.offset_variance)
            lengths = form.combine_sizes(roots)[free]
            lengths[lengths == 0] = lengths.max(initial=0)
        rounding = 4 * UNIT * np.abs(c[free] * lengths).max(initial=0)
        for bound in (program.lowest, program.highest):
            reached = free[np.abs(c[free] - bound[free]) * lengths < rounding]
            c[reached] = bound[reached]
        if program.has_origin:
            program.balance(c)
        elif len(free := free[self._iterate.is_free(free)]):
            row, surplus = (
                free[np.abs(c[free]).argmax()],
                total(np.append(c, -program.total)).middle,
            )
            c[row] = np.clip(c[row] - surplus, program.lowest[row], program.highest[row])

    def answer(self) -> Answer:
        self._snap_to_bounds()
        form, iterate, w = self._form, self._iterate, None
        if form.points.is_linear and not form.outputs:
            w = self._features.w if self._has_w else rebuilt_w(self._program, iterate.c)
        return self._program.answer(iterate.c, iterate.residuals, w)
