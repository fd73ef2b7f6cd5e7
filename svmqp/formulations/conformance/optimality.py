"""A model's own optimality conditions, at the certified optimum x with the multipliers λ ≥ 0.

The model minimises f subject to g ≥ 0, and its Lagrangian is L = f − λᵀg. Each residual is 0 at an
exact optimum. The first is a share of the size of its constraint, and the others of the optimum.

    feasibility      the most that any g(x) is below 0
    stationarity     the fall of L from x to points near by, which needs no gradient of a hinge
    complementarity  Σλ|g(x)|
    value            how far f(x) is outside the certificate's bounds

A certified answer is not exact, and neither is a Gram matrix in floats. So a condition fails only
if its residual is well above the one that the expected model is left with at the same point.
"""

from collections.abc import Callable

import numpy as np

from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.types import Array
from svmqp.formulations.conformance.expected import Expected
from svmqp.formulations.conformance.matching import Matching
from svmqp.formulations.conformance.models import Model
from svmqp.problems.answer import Answer
from svmqp.problems.solution import Solution
from svmqp.verification.certificate import Certificate

_CONDITIONS = ("feasibility", "stationarity", "complementarity", "value")
_STEPS = (1e-2, -1e-2, 1e-5, -1e-5)  # as shares of each variable
_NEGLIGIBLE = 1e-7


def _in_floats(solution: Solution) -> Solution:
    """With α in its box, and the least slacks."""
    answer, form = solution.answer, solution.problem.form
    parts = {"w" if form.points.is_linear else "coefficients": to_floats(answer.normal.values)}
    alpha, offsets = np.clip(to_floats(answer.alpha), *form.box), to_floats(answer.offsets)
    return Solution.of(solution.problem, Answer(form, alpha=alpha, offsets=offsets, **parts))


def conditions(
    expected: Expected,
    model: Model,
    matching: Matching,
    optimum: Certificate,
    rng: np.random.Generator,
) -> tuple[tuple[str, ...], float]:
    """The names of the conditions that fail, and the largest residual."""
    x, all_multipliers = expected.point(_in_floats(optimum.solution))
    wanted = np.zeros(len(all_multipliers))
    wanted[matching.needed] = all_multipliers[matching.needed]
    low, high = sorted(expected.factor * to_float(end) for end in (optimum.lower, optimum.upper))
    directions = x * rng.uniform(-1, 1, (3, len(x)))

    errors, used = expected.sides(x).error, np.flatnonzero(wanted)
    rounding = expected.objective(x).error.sum() + wanted[used] @ errors[used]
    size = max(abs(low), abs(high), rounding / _NEGLIGIBLE if low <= 0 <= high else 0)

    def residuals(f: Callable[[Array], Array], g: Callable[[Array], Array], lam: Array) -> Array:
        used, value, sides = np.flatnonzero(lam), f(x).sum(), g(x)
        near = [x + step * directions[0] for step in _STEPS]
        lowest = np.fmin.reduce([f(z).sum() - lam[used] @ g(z)[used] for z in near])
        sizes = np.max([np.abs(g(z)) for z in (x, *directions)], axis=0)
        return np.fmax(0, [
            np.fmax.reduce(-sides / sizes, initial=0),
            (value - lam[used] @ sides[used] - lowest) / size,
            lam[used] @ np.abs(sides[used]) / size,
            max(low - value, value - high) / size,
        ])  # fmt: skip

    own = residuals(model.objective, model.sides, matching.multipliers(wanted))
    due = residuals(
        lambda z: expected.objective(z).value, lambda z: expected.sides(z).value, wanted
    )
    allowed = 2 * due + _NEGLIGIBLE + 4 * rounding / size * np.array([0, 1, 1, 1])
    failed = (name for name, fails in zip(_CONDITIONS, own > allowed, strict=True) if fails)
    return tuple(failed), float(own.max())
