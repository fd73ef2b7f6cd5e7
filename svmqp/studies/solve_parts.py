"""Solving the parts of a model, within one time limit: small ones as a batch, the rest in turn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp._numerics.locks import LockedDict
from svmqp._numerics.quiet import ignoring_warnings
from svmqp.errors import ConvergenceWarning
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.record import SolveInfo, Status
from svmqp.solvers.batch.batch import Found, Sides, solve_batch, suits_batch
from svmqp.solvers.clock import Clock
from svmqp.solvers.limits import checked_time_limit, checked_tolerance
from svmqp.studies.parts import Part, Split
from svmqp.studies.solve import DEFAULT_TOL, solve, warn_of_shortfall


def _sides(whole: Problem, splits: Sequence[Split]) -> list[Sides]:
    members = whole.y if isinstance(whole, Multiclass) else (whole.y > 0).astype(int)
    classes = [np.flatnonzero(members == index) for index in range(members.max() + 1)]
    return [
        Sides(
            np.flatnonzero(members != one.positive)
            if one.negative is None
            else classes[one.negative],
            classes[one.positive],
        )
        for one in splits
    ]


def _part(split: Split, sides: Sides, found: Found, seconds: float | None) -> Part:
    """The gap must leave room for the certificate, whose allowance for rounding differs."""
    rows, used = np.concatenate(sides), np.flatnonzero(found.c)
    used = used[np.argsort(rows[used])]
    c, is_solved = found.c[used], found.info.gap <= found.info.tol / 2
    return Part(
        **vars(split),
        support=rows[used],
        coefficients=c,
        b=found.b,
        given=LockedDict({"alpha": np.abs(c), "coefficients": c, "b": found.b}),
        status=Status.OPTIMAL if is_solved else Status.TIME_LIMIT,
        info=found.info,
        time_limit=seconds,
    )


def _unanswered(split: Split, tol: float, seconds: float | None) -> Part:
    """α = 0, for a part whose turn never came."""
    whole = split.whole
    info = SolveInfo(
        formulation="dual",
        solver="auto",
        tol=tol,
        solver_status="not started",
        iterations=0,
        gap_before_refinement=1.0,
        refinement_steps=0,
        gap=1.0,
        seconds=0.0,
        refinement_seconds=0.0,
    )
    return Part(
        **vars(split),
        support=np.zeros(0, dtype=int),
        coefficients=np.zeros(0),
        b=0.0,
        given=LockedDict({"alpha": np.zeros(0), "b": 0.0}),
        status=Status.TIME_LIMIT,
        info=info,
        w=np.zeros(whole.n_features) if whole.is_linear else None,
        time_limit=seconds,
    )


def _takes_batch(whole: Problem, settings: dict[str, Any]) -> bool:
    is_textbook = whole.is_standard or (
        isinstance(whole, Multiclass) and whole.intercept is Intercept.FREE
    )
    is_plain = (
        settings.keys() <= {"solver", "progress"} and settings.get("solver", "auto") == "auto"
    )
    return is_textbook and is_plain and suits_batch(whole.points, whole.costs)


def solve_parts(
    splits: Sequence[Split], tol: Any = None, time_limit: Any = None, **settings: Any
) -> tuple[Part, ...]:
    """The splits are of one problem. `settings` go to `solve`. Shortfalls get one warning."""
    whole, seconds = splits[0].whole, checked_time_limit(time_limit)
    tol = DEFAULT_TOL if tol is None else checked_tolerance(tol)
    parts: dict[int, Part] = {}
    with Clock(seconds, tol, settings.get("progress")) as clock:
        if _takes_batch(whole, settings):
            sides = _sides(whole, splits)
            for at, found in enumerate(solve_batch(whole.points, whole.costs, sides, tol, clock)):
                if found:
                    parts[at] = _part(splits[at], sides[at], found, seconds)
    # Each part gets an equal share of the time that is left, and then the rest goes to the slow.
    for is_first_turn in (True, False):
        left = [
            at
            for at in range(len(splits))
            if at not in parts or parts[at].status is Status.TIME_LIMIT
        ]
        for done, at in enumerate(left):
            if clock.remaining <= 0 and (parts or not is_first_turn):
                break
            share = max(clock.remaining, 1e-6) / (len(left) - done if is_first_turn else 1)
            problem, start = splits[at].problem(), {}
            if at in parts and parts[at].info.gap < 1:
                start["start"] = parts[at].solution_to(problem)
            with ignoring_warnings(ConvergenceWarning):
                solution = solve(problem, tol=tol, time_limit=share, **settings | start)
            parts[at] = Part.of(splits[at], solution, seconds)
    result = [parts.get(at) or _unanswered(one, tol, seconds) for at, one in enumerate(splits)]
    if failed := [part for part in result if part.status is not Status.OPTIMAL]:
        worst = max(failed, key=lambda part: part.info.gap)
        about = (
            f"{len(failed)} of the {len(result)} binary problems fell short. This is the worst. "
        )
        info = replace(worst.info, tol=tol)
        warn_of_shortfall(worst.status, info, info.gap, about if len(result) > 1 else "")
    return tuple(result)
