"""What a certificate says about b, α and w = 0. Each sentence is proven, or says that it is not."""

import math
from fractions import Fraction

import numpy as np

from svmqp._display.tables import at_least, at_most, number
from svmqp._numerics.inputs import to_floats
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Real
from svmqp.problems.solution import Solution
from svmqp.problems.wording import Wording

ABOUT_ALPHA = {
    True: "alpha is unique.",
    False: "alpha is not unique, so other solvers may find other support vectors.",
    None: "Whether alpha is unique is not known.",
}
_NARROW = 1e-3  # Bounds on b that are closer than this share of a residual are told as a distance.


def about_b(
    solution: Solution,
    is_unique: bool | None,
    interval: tuple[Real, Real],
    bounds: tuple[Real, Real],
) -> str:
    """`interval` estimates the optimal b, and is exact in Fractions. `bounds` are proven."""
    form = solution.problem.form
    if not form.n_offsets:
        return ""
    if is_unique:
        return "b is unique."
    if is_unique is False:
        low, high = (np.ravel(end)[0] for end in interval)
        if not isinstance(low, Fraction):
            ends = f"about {number(low, 6)} to about {number(high, 6)}"
            return f"b is not unique: the optimal values run from {ends}."
        return f"b is not unique: any b from {number(low)} to {number(high)} is optimal."
    low, high = (np.ravel(end) for end in bounds)
    width = float(np.max(to_floats(high) - to_floats(low)))
    if not width < math.inf:
        return "No bound on the optimal b is known."
    width = 1.01 * width + 2 * UNIT * np.abs(to_floats(high)).max()
    if form.outputs:
        return f"Up to a common shift, each b is known to {at_most(width, 2)}."
    if len(low) > 1:
        return f"Each b is known to {at_most(width, 2)}."
    if low[0] <= np.ravel(solution.b)[0] <= high[0] and width < _NARROW * solution.answer.unit:
        return f"Every optimal b is within {at_most(width, 2)} of this one."
    return f"Every optimal b lies between {at_least(low[0])} and {at_most(high[0])}."


def about_zero_w(wording: Wording, *, is_proven: bool) -> str:
    if is_proven:
        return f"The optimum has w = 0, so {wording.if_w_is_zero}."
    return (
        "This w is 0, or nearly so. It is not proven that the optimal w is, but if so, "
        f"{wording.if_w_is_zero}."
    )
