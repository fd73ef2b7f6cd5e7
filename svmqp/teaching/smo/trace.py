"""`smo_steps`: a run of SMO that keeps every step, with the pairs chosen by rule or by hand."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp._display.tables import Printable, Table, number
from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.locks import locked
from svmqp._numerics.types import Array, Real
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution
from svmqp.solvers.limits import checked_tolerance
from svmqp.studies.solve import solve
from svmqp.teaching.smo.update import Data, SmoState, SmoStep, most_violating_pair, take_step
from svmqp.teaching.textbook import as_typed, check_standard, exact_gram
from svmqp.verification.assessment import Verdict, assess

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation
    from matplotlib.axes import Axes

MOST_ROWS, MOST_STEPS, _MOST_EXACT_ROWS = 500, 5000, 50
_LONGEST_DENOMINATOR = 10**6  # Each step multiplies it by about η, so fractions cannot last.
_STEPS_SHOWN, _LONGEST_CELL = 12, 8
_HEADINGS = ("step", "i, j", "E_i", "E_j", "eta", "L", "H", "unclipped", "alpha_j", "alpha_i", "b")


@dataclass(frozen=True, eq=False, repr=False)
class SmoSteps(Printable):
    """A run of SMO from α = 0. `then` and `finish` return a new, longer run.

    Attributes:
        start, steps: the state before the first step, and each step in turn.
    """

    problem: Classification
    start: SmoState
    steps: tuple[SmoStep, ...]
    _floats: Data = field(repr=False)
    _fractions: Data | None = field(repr=False)

    @property
    def last(self) -> SmoState:
        return self.steps[-1] if self.steps else self.start

    @property
    def solution(self) -> Solution:
        """The last α, with the best b for it. It is exact only if it is exactly optimal."""
        alpha = self.last.alpha
        alpha = to_floats(alpha) if self.last.gap else alpha
        return Solution(self.problem, alpha=alpha).with_best_offsets()

    def _state(self) -> tuple[Data, Array, Real]:
        """The data, α and b for the next step: in fractions while those are short."""
        alpha, b = self.last.alpha, self.last.b
        is_short = alpha.dtype == object and all(
            value.denominator <= _LONGEST_DENOMINATOR for value in alpha
        )
        if self._fractions and is_short:
            return self._fractions, alpha, b
        # A bound stays a bound, although its fraction and its float may round differently.
        is_bound = self._fractions is not None and alpha == self._fractions.costs
        floats = np.where(is_bound, self._floats.costs, to_floats(alpha))
        return self._floats, floats, to_float(b)

    @cached_property
    def suggestion(self) -> tuple[int, int] | None:
        """The pair that violates the KKT conditions most, or None if none does."""
        return most_violating_pair(*self._state()[:2])

    def then(self, i: int, j: int) -> "SmoSteps":
        """One more step, on the rows i and j. L, H and the clipping are those of αⱼ."""
        count = self.problem.n_samples
        if i == j or not all(isinstance(row, Integral) and 0 <= row < count for row in (i, j)):
            raise InputError(
                f"A pair is two different rows from 0 to {count - 1}, but it is ({i!r}, {j!r})."
            )
        if len(self.steps) >= MOST_STEPS:
            raise InputError(f"A run has at most {MOST_STEPS:,} steps. solve takes any number.")
        return replace(self, steps=(*self.steps, take_step(*self._state(), int(i), int(j))))

    def finish(self, *, tol: float = 1e-6) -> "SmoSteps":
        """Take the most violating pair until `verify` would pass the answer at `tol`."""
        run, tol = self, checked_tolerance(tol)
        while len(run.steps) < MOST_STEPS and not _is_optimal(run, tol) and run.suggestion:
            run, before = run.then(*run.suggestion), run.last.alpha
            if np.array_equal(run.last.alpha, before):
                break
        if not _is_optimal(run, tol):
            warnings.warn(
                f"Plain SMO still has a gap of {run.last.gap:.1e} after {len(run.steps):,} steps. "
                "Scale the features, lower C, or use solve.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return run

    def _before_and_after(self, step: int) -> tuple[SmoState, SmoStep]:
        if not (isinstance(step, Integral) and 1 <= step <= len(self.steps)):
            raise InputError(f"Steps count from 1, and there are {len(self.steps)}: no {step!r}.")
        return (self.start, *self.steps)[step - 1], self.steps[step - 1]

    def plot(self, step: int, *, ax: "Axes | None" = None) -> "Axes":
        """A step, counted from 1, in its pair's box: the line, L and H, and any clipping."""
        from svmqp.teaching.smo.pictures import draw_box

        return draw_box(self.problem, *self._before_and_after(step), step, ax)

    def animation(self) -> "FuncAnimation":
        """The boundary, each step's box, and the gap closing. It plays in Jupyter.

        `save("smo.gif")` writes it, and `to_jshtml()` adds a player's buttons. Of over 30 steps it
        shows a selection, with the first and the last.
        """
        from svmqp.teaching.smo.pictures import animate

        self._before_and_after(1)  # It refuses a run with no steps.
        return animate(self.problem, self.start, self.steps)

    def to_dict(self) -> dict[str, Any]:
        steps = [step.to_dict() for step in self.steps]
        return {"problem": self.problem.to_dict(), "start": self.start.to_dict(), "steps": steps}

    def sections(self) -> Sequence[str | Table]:
        rows = [_row(count, step) for count, step in enumerate(self.steps, 1)]
        if len(rows) > _STEPS_SHOWN + 1:
            rows[_STEPS_SHOWN - 2 : -2] = [["..."] + [""] * len(_HEADINGS)]
        last, count = self.last, len(self.steps)
        steps = "1 step" if count == 1 else f"{count:,} steps"
        dual, primal = number(last.dual), number(last.primal)
        summary = f"After {steps} the optimum lies between {dual} and {primal}."
        if last.gap == 0:
            summary = f"Optimal after {steps}: {dual}."
        if not count:
            return [summary]
        best = _cell(self.solution.b)
        summary += f" The gap is relative, and takes the best b for this alpha, {best}."
        return [Table(rows, [*_HEADINGS, "gap"]), summary]


def _is_optimal(run: SmoSteps, tol: float) -> bool:
    return run.last.gap <= tol and assess(run.solution.answer, tol).verdict is Verdict.OPTIMAL


def _cell(value: Real) -> str:
    """A fraction only if it is short enough to check by hand."""
    is_short = isinstance(value, Fraction) and len(str(value)) <= _LONGEST_CELL
    return number(value if is_short else to_float(value), 4)


def _row(count: int, step: SmoStep) -> list[str]:
    i, j = step.pair
    errors = (error if abs(error) > 1e-13 else 0 for error in step.errors)  # Rounding shows as 0.
    working = map(_cell, [*errors, step.eta, step.L, step.H, step.unclipped])
    alpha_j, alpha_i, b = map(_cell, [step.alpha[j], step.alpha[i], step.b])
    if step.clipped:
        alpha_j += " (clipped)"
    return [str(count), f"{i}, {j}", *working, alpha_j, alpha_i, b, f"{step.gap:.2g}"]


def _in_fractions(problem: Classification) -> Data | None:
    if problem.n_samples > _MOST_EXACT_ROWS:
        return None
    try:
        typed = as_typed(problem)
    except InputError:
        return None
    y, costs, _ = typed.terms(exact=True)
    return Data(typed, exact_gram(typed), y, costs) if typed.is_exactly_convex else None


def smo_steps(
    problem: Classification, *, pairs: Iterable[tuple[int, int]] | None = None, tol: float = 1e-6
) -> SmoSteps:
    """Run SMO from α = 0, and keep each step's pair, errors, η, L and H, clipping, b and gap.

    Up to 50 rows of short numbers, the steps are in fractions until a denominator passes a million.

    Args:
        problem: the hinge loss and a free intercept, with at most 500 rows.
        pairs: the rows (i, j) of each step, counted from 0. With `[]` you choose them one by one,
            by `then`. By default the most violating pair is taken, for at most 5,000 steps.
        tol: the relative gap at which the default stops.

    Raises:
        NotSeparableError: no hard margin exists, so SMO would never end.
    """
    check_standard(problem, "smo_steps", MOST_ROWS)
    if problem.is_hard_margin:
        solve(problem, tol=1e-3)
    count, fractions = problem.n_samples, _in_fractions(problem)
    problem = fractions.problem if fractions else problem
    floats = Data(problem, problem.gram.square(np.arange(count)), problem.y, problem.costs)
    zero = Fraction(0) if fractions else 0.0
    alpha = locked(np.full(count, zero))
    start = SmoState(alpha=alpha, b=zero, **(fractions or floats).bounds(alpha))
    run = SmoSteps(problem, start, (), floats, fractions)
    if pairs is None:
        return run.finish(tol=tol)
    try:
        chosen = [(i, j) for i, j in pairs]
    except (TypeError, ValueError):
        raise InputError("pairs must be a list of pairs of rows, such as [(0, 2)].") from None
    for pair in chosen:
        run = run.then(*pair)
    return run
