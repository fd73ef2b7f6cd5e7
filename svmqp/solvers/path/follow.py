"""A whole path: traced, cut into breakpoints, and checked by the verifier as it goes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmqp._numerics.threads import own_threads
from svmqp._numerics.types import Array
from svmqp.problems.classification import Classification
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.base import Request
from svmqp.solvers.clock import Clock
from svmqp.solvers.dispatch import dispatch
from svmqp.solvers.path.knots import Knots
from svmqp.solvers.path.points import Points
from svmqp.solvers.path.tracer import INSIDE, OUTSIDE, Segment, Tracer
from svmqp.solvers.refinement.refine import candidates
from svmqp.verification.assessment import Assessment, Verdict, ranking
from svmqp.verification.cancellation import cancels_exactly, twins_cancel

# A check is due after this many knots, or when C has grown by this factor.
_CHECK_EVERY, _CHECK_FACTOR = 100, 10.0
_LARGEST_CHECKED_C = 1e40


class Breakpoint(NamedTuple):
    """At C, these points change their positions."""

    C: float
    points: Array
    before: Array
    after: Array


def assess_on_line(solution: Solution, tol: float) -> Assessment:
    """The verifier's judgement of the line itself, with no solve behind it."""
    found = candidates(solution.answer, tol / 10, Clock(None, tol, False))  # with room to spare
    return min((replace(assessment, tol=tol) for assessment in found), key=ranking)


class Trace:
    """The path over a range of C. `end` is the largest C that it reached and had certified."""

    def __init__(
        self, problem: Classification, low: float, high: float, tol: float, clock: Clock
    ) -> None:
        self.knots = Knots(Points(problem))
        self.breakpoints: list[Breakpoint] = []
        self.first_positions = np.zeros(len(self.knots.points.rows), dtype=np.int8)
        self.gaps: list[float] = []
        self.status, self.end = Status.OPTIMAL, low
        self._tol, self._clock = tol, clock
        self._checked = -1  # The last knot that passed a check.
        with own_threads():
            self._follow(low, high)
        self.breakpoints = [found for found in self.breakpoints if self.end > found.C]

    def _follow(self, low: float, high: float) -> None:
        knots, points, clock = self.knots, self.knots.points, self._clock
        # Up to the first breakpoint the path is a line through 0, however small `low` is.
        floor = points.below_first_breakpoint()
        request = Request(tol=min(self._tol, 1e-9), clock=clock)
        start = dispatch(points.problem.with_C(max(low, floor)), "auto", request).solution
        tracer = Tracer(points, start, clock.tick)
        c, w = tracer.c, tracer.rates.w
        if low >= floor:
            knots.append(tracer.C, c, w)
        else:
            knots.append(0.0, np.zeros_like(c), None if w is None else np.zeros_like(w))
        last = None
        for segment in tracer.segments(max(high, 1.5 * floor)):
            self._record(last, segment)
            last = segment
            if not (segment.positions == INSIDE).any():  # No slack is left: the hard margin.
                knots.is_constant_beyond = True
                if len(knots.items) > 1 and knots.items[-2].C > 0:
                    del knots.items[-1]
                break
            if self._is_check_due() and not self._check():
                break
            self._report_progress(low, high, segment)
        else:
            if last is None or not (last.is_unbounded or high <= last.C):
                self.status = Status.TIME_LIMIT
        if self.status is not Status.STALLED:
            self._check()
        self._conclude(low, high, last)

    def _record(self, last: Segment | None, segment: Segment) -> None:
        """Add the segment's end as a knot, and its start as a breakpoint if a position changed.

        A pivot that changes no position only shifts α among its optima, and its knot is dropped.
        The optimality conditions are linear while the positions stay the same, so the straight
        line that skips the knot is optimal too.
        """
        if last is None:
            self.first_positions = segment.positions
        elif len(moved := np.flatnonzero(segment.positions != last.positions)):
            before, after = last.positions[moved], segment.positions[moved]
            self.breakpoints.append(Breakpoint(last.C, moved, before, after))
        elif not segment.is_unbounded:  # That line is optimal only between its ends.
            del self.knots.items[-1]
            self._checked = min(self._checked, len(self.knots.items) - 1)
        self.knots.append(segment.C, segment.c, segment.w)

    def _is_check_due(self) -> bool:
        items, checked = self.knots.items, max(self._checked, 0)
        is_far = items[-1].C > _CHECK_FACTOR * items[checked].C
        return is_far or len(items) - checked > _CHECK_EVERY

    def _passes(self, C: float) -> bool:
        if C == 0:  # α = 0 needs no check.
            return True
        found = assess_on_line(self.knots.solution(C), self._tol)
        if found.verdict is Verdict.OPTIMAL:
            self.gaps.append(found.gap)
        return found.verdict is Verdict.OPTIMAL

    def _check(self) -> bool:
        """Check the newest knot. If it fails, cut the path back to one that passes."""
        items = self.knots.items
        good, bad = self._checked, len(items) - 1
        if good == bad or self._passes(items[bad].C):
            self._checked = bad
            return True
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if self._passes(items[middle].C) else (good, middle)
        # The segment that failed may hold for most of its length.
        if good >= 0:
            reach = items[bad].C / _CHECK_FACTOR
            while reach > max(items[good].C, 1e-90) and not self._passes(reach):
                reach /= _CHECK_FACTOR
            self.end = max(self.end, reach, items[good].C)
        del items[bad + 1 :]
        self.status, self.knots.is_constant_beyond = Status.STALLED, False
        return False

    def _holds_for_all_C(self, last: Segment) -> bool:
        """Whether the last line's rates leave w exactly as it is, and so hold for every C.

        A rate that float64 cannot tell from 0 would otherwise hide all the later breakpoints.
        """
        points, (start, end) = self.knots.points, self.knots.items[-2:]
        problem, positions = points.problem.with_C(1), points.by_row(last.positions)
        rows = np.flatnonzero(positions != OUTSIDE)
        highest = problem.terms(exact=True).costs[rows]
        lowest = np.where(positions[rows] == INSIDE, highest, 0 * highest)
        rates = (self.knots.alpha(end.C) - self.knots.alpha(start.C))[rows] / (end.C - start.C)
        used = (rates > 0) | (lowest > 0)
        return twins_cancel(problem.form, rows, lowest, highest) or cancels_exactly(
            problem.form, rows[used], rates[used], (lowest[used], highest[used])
        )

    def _conclude(self, low: float, high: float, last: Segment | None) -> None:
        """Set `end` and `status`, after checking what holds beyond the last knot."""
        knots = self.knots
        if self.status is not Status.STALLED:
            self.end = max(low, knots.items[-1].C)
        if self.status is Status.OPTIMAL and last is not None:
            if knots.is_constant_beyond:
                is_whole = knots.is_constant_beyond = self._passes(math.inf)
            else:
                is_whole = not last.is_unbounded or self._holds_for_all_C(last)
            if is_whole:
                self.end = high
            else:
                self.status = Status.STALLED
            # A last line that is not proven for all C is kept as far as it passes the check.
            while last.is_unbounded and self.end < _LARGEST_CHECKED_C:
                if not self._passes(self.end * _CHECK_FACTOR):
                    break
                self.end *= _CHECK_FACTOR
        if self.end >= high:
            self.end, self.status = high, Status.OPTIMAL
        elif self._clock.tick():
            self.status = Status.TIME_LIMIT

    def _report_progress(self, low: float, high: float, segment: Segment) -> None:
        """Progress is the share of the range covered, or of the points no longer inside."""
        if len(self.breakpoints) % 16 == 0:
            start = low or self.knots.items[1].C
            covered = math.log(segment.C / start) / math.log(high / start) if high > start else 1
            left = np.sum(segment.positions == INSIDE) / np.sum(self.first_positions == INSIDE)
            text = f"C = {segment.C:.3g}, {len(self.breakpoints)} breakpoints"
            self._clock.report(max(covered, 1 - left), text)
