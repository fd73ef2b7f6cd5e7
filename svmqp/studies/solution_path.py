"""The result of `path`: its breakpoints and events, and the solution at any C."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import scalar, to_float
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.problems.frozen import locked
from svmqp.problems.labels import listed
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.solvers.path.follow import Trace, assess_at
from svmqp.studies.solve import solve
from svmqp.verification.assessment import Verdict
from svmqp.verification.categories import Position

# In the order of the tracer's OUTSIDE, ON and INSIDE.
_PLACES = (Position.OUTSIDE_MARGIN, Position.ON_MARGIN, Position.INSIDE_MARGIN)
_SHOWN_AT_EACH_END, _ROWS_NAMED = 8, 6


@dataclass(frozen=True)
class Event:
    """At this C a row changes its position. "inside_margin" stands for any margin below 1."""

    C: float
    row: int
    before: Position
    after: Position

    @property
    def words(self) -> str:
        before, after = (place.removesuffix("_margin") for place in (self.before, self.after))
        if self.after is Position.ON_MARGIN:
            return f"enters the margin from {before}"
        if self.before is Position.ON_MARGIN:
            return f"leaves the margin for the {after}"
        return f"crosses the margin from {before}"


class SolutionPath(Printable):
    """The solution for every C in a range. Rows with a weight of 0 have no events.

    Attributes:
        C: the range that is covered. It ends early unless `status` is "optimal".
        status: "optimal", "stalled" if float64 could follow it no further, or "time_limit".
        breakpoints: the values of C inside the range at which some row changes its position.
        events: every such change, in order of C and then of row.
        counts: for each position, its number of rows on each segment: before the first
            breakpoint, and after each one.
        hard_margin_from: the least C in the range from which the solution is the hard margin's, or
            None if that is not reached.
        gap: the largest certified gap among the `checks` made while tracing.
    """

    def __init__(self, trace: Trace, low: float, tol: float, seconds: float) -> None:
        self._trace, self._knots = trace, trace.knots
        self.problem = trace.knots.points.problem
        self.C, self.tol, self.status, self.seconds = (low, trace.end), tol, trace.status, seconds
        self.breakpoints = locked(np.array([turn.C for turn in trace.turns]))
        self.checks, self.gap = len(trace.gaps), max(trace.gaps, default=math.nan)
        last = trace.knots.items[-1].C
        is_hard = trace.knots.is_constant_beyond and last <= trace.end
        self.hard_margin_from = max(last, low) if is_hard else None

    @cached_property
    def events(self) -> tuple[Event, ...]:
        points, places = self._knots.points, self._trace.first_places.copy()
        rows_of: list[list[int]] = [[] for _ in places]
        for row, point in zip(self.problem.counted.tolist(), points.of_counted, strict=True):
            rows_of[point].append(row)
        events = []
        for C, moved, after in self._trace.turns:
            for point, place in zip(moved, after, strict=True):
                change = _PLACES[places[point]], _PLACES[place]
                events += [Event(C, row, *change) for row in rows_of[point]]
            places[moved] = after
        return tuple(sorted(events, key=lambda event: (event.C, event.row)))

    @cached_property
    def counts(self) -> dict[str, Array]:
        table = np.zeros((len(self.breakpoints) + 1, len(_PLACES)), dtype=int)
        places = self._trace.first_places[self._knots.points.of_counted]
        table[0] = np.bincount(places, minlength=len(_PLACES))
        for event in self.events:
            segment = self.breakpoints.searchsorted(event.C) + 1
            table[segment, _PLACES.index(event.before)] -= 1
            table[segment, _PLACES.index(event.after)] += 1
        columns = table.cumsum(axis=0).T
        return {place.value: locked(columns[at]) for at, place in enumerate(_PLACES)}

    def _checked(self, C: Any) -> float:
        value, (low, high) = to_float(scalar(C, "C")), self.C
        if not (low <= value <= high and value > 0):
            why = "" if self.status is Status.OPTIMAL else f" {self._ending()}"
            raise InputError(
                f"C must be positive and on the path, which runs from {low!r} to {high!r}, but "
                f"it is {value!r}.{why}"
            )
        return value

    def at(self, C: float) -> Solution:
        """The solution for this C, read off the line and checked by the verifier.

        If rounding keeps it from passing, `solve` goes on from it, and `info.solver` says so. The
        path was checked at only some C, so this can still end "stalled", with a warning.

        Raises:
            NotSeparableError: C is infinite, and there is no hard margin.
        """
        started, C = time.perf_counter(), self._checked(C)
        if math.isinf(C) and self.hard_margin_from is None:
            return solve(self.problem.with_C(C), tol=self.tol)
        found = assess_at(self._knots, C, self.tol)
        if found.verdict is not Verdict.OPTIMAL:
            return solve(found.solution.problem, tol=self.tol, start=found.solution)
        info = SolveInfo(
            formulation="dual",
            solver="path",
            tol=self.tol,
            solver_status=self.status.value,
            iterations=0,
            gap_before_finish=found.gap,
            finish_steps=0,
            gap=found.gap,
            seconds=time.perf_counter() - started,
            finish_seconds=0.0,
        )
        return found.solution._with(status=Status.OPTIMAL, info=info)

    def error_rate(self, X: Any, y: Any, C: Any) -> Array:
        """The share of the rows (X, y) that are misclassified, for each of these values of C."""
        labels, classes = np.array(y, dtype=object).ravel(), self.problem.classes.tolist()
        if unknown := set(labels.tolist()) - set(classes):
            raise InputError(
                f"y has {listed(sorted(unknown, key=str))}, but the classes are {listed(classes)}."
            )
        if (rows := self.problem._new_points(X).values.shape[0]) != len(labels):
            raise InputError(f"X has {rows} rows, but y has {len(labels)} labels.")
        solutions = (self._line_at(self._checked(value)) for value in np.ravel(C))
        return np.array([np.mean(solution.predict(X) != labels) for solution in solutions])

    def _line_at(self, C: float) -> Solution:
        return self._knots.solution(C) if math.isfinite(C) else self.at(C)

    def _ending(self) -> str:
        end = f"C = {self.C[1]:.6g}"
        if self.status is Status.TIME_LIMIT:
            return f"Time ran out at {end}. A second path can start from there."
        if self.status is Status.STALLED:
            return (
                f"The path stops at {end}: beyond it, float64 could not certify it to "
                f"tol={self.tol:g}. Standardise the features, lower the upper end, or raise tol."
            )
        if self.hard_margin_from is not None:
            return f"From C = {number(self.hard_margin_from)} on, the solution is the hard margin."
        if math.isinf(self.C[1]):
            return "The classes are not separable. After the last breakpoint w stays the same."
        return ""

    def to_dict(self) -> dict[str, Any]:
        """An infinite end of `C` is None."""
        names = ("C", "status", "tol", "gap", "checks", "hard_margin_from", "breakpoints")
        parts = {name: plain(getattr(self, name)) for name in (*names, "events", "counts")}
        problem = {name: value for name, value in self.problem.to_dict().items() if name != "C"}
        return {"problem": problem, **parts, "seconds": self.seconds}

    def _row(self, at: int) -> list[str]:
        C, rows_by_words = self.breakpoints[at], dict[str, list[str]]()
        for event in self.events:
            if event.C == C:
                rows_by_words.setdefault(event.words, []).append(str(event.row))
        changes = [
            f"{words}: {', '.join(rows[:_ROWS_NAMED])}"
            + f" and {len(rows) - _ROWS_NAMED} more" * (len(rows) > _ROWS_NAMED)
            for words, rows in rows_by_words.items()
        ]
        return [
            number(C),
            *(str(count[at + 1]) for count in self.counts.values()),
            "; ".join(changes),
        ]

    def sections(self) -> Sequence[str | Table]:
        total, (low, high) = len(self.breakpoints), self.C
        rows = [[number(low), *(str(count[0]) for count in self.counts.values()), "(start)"]]
        if total <= 2 * _SHOWN_AT_EACH_END + 1:
            rows += map(self._row, range(total))
        else:
            rows += map(self._row, range(_SHOWN_AT_EACH_END))
            rows.append(["...", "", "", "", f"({total - 2 * _SHOWN_AT_EACH_END} more)"])
            rows += map(self._row, range(total - _SHOWN_AT_EACH_END, total))
        summary = (
            f"{total} breakpoint{'s' * (total != 1)} for C from {low:g} to {high:g}, on "
            f"{self.problem.n_samples} rows with {self.problem.kernel}."
        )
        if self.checks:
            summary += f" The largest gap in {self.checks} checks is {self.gap:.1e}."
        table = Table(rows, ["from C", "outside", "on", "inside", "rows (counting from 0)"])
        return [summary, table, *filter(None, [self._ending()])]
