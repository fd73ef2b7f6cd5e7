"""The tolerances and limits that users give to a solve."""

import math

from svmqp._numerics.inputs import positive, whole_number
from svmqp.errors import InputError


def checked_tolerance(tol: object) -> float:
    value = positive(tol, "tol")
    if value >= 1:
        raise InputError(f"tol is a relative gap and must be below 1, but it is {tol}.")
    return value


def witness_tolerance(tol: float) -> float:
    """Far tighter than the verdict needs, but within float64's reach."""
    return max(min(1e-9, tol / 100), 1e-14)


def checked_time_limit(seconds: object) -> float | None:
    return None if seconds in (None, math.inf) else positive(seconds, "time_limit")


def checked_max_iter(count: object) -> float:
    return math.inf if count in (None, math.inf) else whole_number(count, "max_iter", 1, 10**15)
