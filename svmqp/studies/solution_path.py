"""The result of `path`: its breakpoints and events, and the solution at any C."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import positive, scalar, to_float
from svmqp._numerics.locks import Locked, locked
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.problems.labels import listed
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.problems.wording import Position
from svmqp.solvers.path.follow import Trace, assess_on_line
from svmqp.studies.solve import solve
from svmqp.verification.assessment import Verdict

# In the order of the tracer's OUTSIDE, ON and INSIDE.
_POSITIONS = (Position.OUTSIDE_MARGIN, Position.ON_MARGIN, Position.INSIDE_MARGIN)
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


class SolutionPath(Locked, Printable):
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
        self.breakpoints = locked(np.array([found.C for found in trace.breakpoints]))
        self.checks, self.gap = len(trace.gaps), max(trace.gaps, default=math.nan)
        last = trace.knots.items[-1].C
        is_hard = trace.knots.is_constant_beyond and last <= trace.end
        self.hard_margin_from = max(last, low) if is_hard else None

    @cached_property
    def events(self) -> tuple[Event, ...]:
        rows_of, events = defaultdict(list), []
        for row, point in zip(self.problem.counted, self._knots.points.of_counted, strict=True):
            rows_of[point].append(int(row))
        for C, *changes in self._trace.breakpoints:
            for point, old, new in zip(*changes, strict=True):
                events += [
                    Event(C, row, _POSITIONS[old], _POSITIONS[new]) for row in rows_of[point]
                ]
        return tuple(sorted(events, key=lambda event: (event.C, event.row)))

    @cached_property
    def counts(self) -> dict[str, Array]:
        count_rows = partial(np.bincount, minlength=len(_POSITIONS))
        sizes = np.bincount(self._knots.points.of_counted)  # The rows that make up each point.
        changes = [count_rows(self._trace.first_positions, sizes)]
        for _, points, before, after in self._trace.breakpoints:
            changes.append(count_rows(after, sizes[points]) - count_rows(before, sizes[points]))
        columns = locked(np.cumsum(changes, axis=0, dtype=int).T)
        return {position.value: columns[k] for k, position in enumerate(_POSITIONS)}

    def _checked(self, C: Any) -> float:
        value, (low, high) = to_float(scalar(C, "C")), self.C
        if not (low <= value <= high and value > 0):
            why = "" if self.status is Status.OPTIMAL else f" {self.ending}"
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
        on_line = self._knots.solution(C)
        found = assess_on_line(on_line, self.tol)
        if found.verdict is not Verdict.OPTIMAL:
            return solve(on_line.problem, tol=self.tol, start=on_line)
        info = SolveInfo(
            formulation="dual",
            solver="path",
            tol=self.tol,
            solver_status=self.status.value,
            iterations=0,
            gap_before_refinement=found.gap,
            refinement_steps=0,
            gap=found.gap,
            seconds=time.perf_counter() - started,
            refinement_seconds=0.0,
        )
        return Solution.of(on_line.problem, found.answer, Status.OPTIMAL, info)

    def alpha(self, C: float) -> Array:
        """α at a finite C. It is read off the line: far quicker than `at`, but not checked."""
        return self._knots.alpha(positive(self._checked(C), "C"))

    def margin_width(self, C: float) -> float:
        """2/‖w‖ at a finite C, read off the line like `alpha`. It is infinite if w = 0."""
        squared = self._knots.norm_squared(positive(self._checked(C), "C"))
        return 2 / math.sqrt(squared) if squared else math.inf

    def error_rate(self, X: Any, y: Any, C: Any) -> Array:
        """The share of the rows (X, y) that are misclassified, for each of these values of C."""
        labels, classes = np.array(y, dtype=object).ravel(), self.problem.classes.tolist()
        if unknown := set(labels.tolist()) - set(classes):
            raise InputError(
                f"y has {listed(sorted(unknown, key=str))}, but the classes are {listed(classes)}."
            )
        if (rows := self.problem.points.checked_new(X).values.shape[0]) != len(labels):
            raise InputError(f"X has {rows} rows, but y has {len(labels)} labels.")
        solutions = (self._line_at(self._checked(value)) for value in np.ravel(C))
        return np.array([np.mean(solution.predict(X) != labels) for solution in solutions])

    def _line_at(self, C: float) -> Solution:
        return self._knots.solution(C) if math.isfinite(C) else self.at(C)

    @property
    def ending(self) -> str:
        """How the path ends, in words. It is empty if there is nothing to add to the range."""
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

    def _events_in_words(self, C: float) -> str:
        rows_of = defaultdict(list)
        for event in self.events:
            if event.C == C:
                rows_of[event.words].append(str(event.row))
        phrases = []
        for words, rows in rows_of.items():
            more = f" and {len(rows) - _ROWS_NAMED} more" if len(rows) > _ROWS_NAMED else ""
            phrases.append(f"{words}: {', '.join(rows[:_ROWS_NAMED])}{more}")
        return "; ".join(phrases)

    def _row(self, segment: int) -> list[str]:
        C = self.breakpoints[segment - 1] if segment else self.C[0]
        counts = (str(column[segment]) for column in self.counts.values())
        return [number(C), *counts, self._events_in_words(C) if segment else "(start)"]

    def sections(self) -> Sequence[str | Table]:
        total, (low, high) = len(self.breakpoints), self.C
        segments, hidden = range(total + 1), total - 2 * _SHOWN_AT_EACH_END
        if hidden <= 1:
            rows = list(map(self._row, segments))
        else:
            rows = [
                *map(self._row, segments[: _SHOWN_AT_EACH_END + 1]),
                ["...", "", "", "", f"({hidden} more)"],
                *map(self._row, segments[-_SHOWN_AT_EACH_END:]),
            ]
        summary = (
            f"{total} breakpoint{'' if total == 1 else 's'} for C from {low:g} to {high:g}, on "
            f"{self.problem.n_samples} rows with {self.problem.kernel}."
        )
        if self.checks:
            summary += f" The largest gap in {self.checks} checks is {self.gap:.1e}."
        table = Table(rows, ["from C", "outside", "on", "inside", "rows (counting from 0)"])
        return [summary, table, self.ending] if self.ending else [summary, table]
