"""The objective at a feasible point near a solver's x, which bounds the optimum from above.

A small violation does not show that a feasible point is near. With u ≤ 1 ≤ v, the constraint
10⁻⁹w + u − v ≥ 0 means w ≥ 0, yet w = −1 misses it by only 10⁻⁹. So the point is constructed:

1. The linear rows need a correction Δ with AΔ ≤ b − Ax. That residual is computed to twice the
   precision and scaled up to 1, so that a linear program for Δ cannot take it for rounding. This is
   iterative refinement, and x + Δ is never rounded.
2. The curved cones need a second such point, strictly inside them. A small step towards it enters
   the cones, and by convexity keeps the linear rows and costs at most its share of the objective.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.backends import by_clarabel
from svmqp.custom.conic.cones import POLYHEDRAL, Kind
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.conic.scales import power_of_two
from svmqp.solvers.clock import Clock

_MOST_ROUNDS = 8
_ACCURACY = 1e-13  # of a row's terms in Δ, which are themselves about as small as x's rounding.
_FAR = 1e6  # A row whose slack is this many times the worst violation is left out of a round.
_COSTS = 1e-6, 1e6  # The range that the simplex method can tell apart.
_DEPTHS = 1e-3, 1e-7  # How far inside the cones the second point is sought, in the rows' sizes.
_STEPS = np.logspace(-16, 0, 33)


def _correction(A: Matrix, b: Array, costs: Array, clock: Clock) -> Array | None:
    """A Δ with AΔ ≤ b and a small costsᵀ|Δ|, or None if none is found."""
    delta = np.zeros(len(costs))
    for _ in range(_MOST_ROUNDS):
        residuals = b - A @ delta
        is_met = residuals >= -_ACCURACY * (abs(A) @ np.abs(delta))
        if is_met.all():
            return delta
        residuals = np.where(is_met, np.maximum(residuals, 0), residuals)
        worst = -residuals.min()
        near = residuals <= _FAR * worst
        result = linprog(  # in the positive and the negative part of the step
            np.tile(costs, 2),
            sparse.hstack([A[near], -A[near]]),
            residuals[near] / worst,
            method="highs-ds",
            options={"time_limit": max(clock.remaining, 1e-3)},
        )
        if not result.success:
            break
        delta += worst * np.subtract(*np.split(result.x, 2))
    return None


def _definitions(program: ConicProgram) -> tuple[Array, Array, Array]:
    """Equalities that a variable of their own can always meet: their rows, columns and entries."""
    A = program.A.tocoo(copy=False)
    is_alone = np.bincount(A.col, minlength=A.shape[1])[A.col] == 1
    (places,) = np.nonzero(is_alone & program.rows_of(Kind.ZERO)[A.row])
    places = places[np.argsort(-np.abs(A.data[places]), kind="stable")]
    places = places[np.unique(A.row[places], return_index=True)[1]]
    return A.row[places], A.col[places], A.data[places]


def _corrected(
    program: ConicProgram, x: Array, sizes: Array, clock: Clock
) -> tuple[float, Array] | None:
    """The objective and the slacks at x + Δ. `sizes` are the rows'."""
    slack = program.precise_slack(x)
    value, gradient = program.objective(x), program.P @ x + program.q
    # An equality is two inequalities. Scaling by powers of 2 changes no digit.
    weights = sparse.diags(1 / power_of_two(sizes), format="csr")
    defining, defined, factors = _definitions(program)
    is_left = ~np.isin(np.arange(len(slack)), defining)
    linear, equal = (program.rows_of(*kinds) & is_left for kinds in (POLYHEDRAL, [Kind.ZERO]))
    rows = sparse.vstack([weights[linear], -weights[equal]])
    A, b = rows @ program.A, rows @ slack
    largest = np.zeros(len(x))
    np.maximum.at(largest, A.indices, np.abs(A.data))
    units = 1 / power_of_two(np.where(largest > 0, largest, 1))
    shares = np.abs(gradient) * units / max(abs(value), program.scales.objective)
    if not all(np.isfinite(part).all() for part in (A.data, b, shares)):
        return None
    step = _correction(A @ sparse.diags(units), b, np.clip(shares, *_COSTS), clock)
    if step is None:
        return None
    delta = units * step
    delta[defined] += (slack[defining] - program.A[defining] @ delta) / factors
    return value + float(delta @ (gradient + program.P @ delta / 2)), slack - program.A @ delta


def feasible_value(program: ConicProgram, x: Array, sizes: Array, clock: Clock) -> float:
    """It is infinite if no feasible point is found."""
    curved = [cones for cones in program.cones if cones.kind not in POLYHEDRAL]

    def is_inside(slack: Array) -> bool:
        return all(cones.surely_contain(slack[cones.rows]) for cones in curved)

    if not (first := _corrected(program, x, sizes, clock)):
        return math.inf
    value, slack = first
    if is_inside(slack):
        return value
    inwards = np.zeros(len(slack))
    for cones in curved:
        inwards[cones.rows] = sizes[cones.rows] * cones.centre
    for depth in _DEPTHS:
        point = by_clarabel(replace(program, b=program.b - depth * inwards), clock).point
        if point and (second := _corrected(program, point[0], sizes, clock)):
            inner_value, inner_slack = second
            for step in _STEPS:
                if is_inside((1 - step) * slack + step * inner_slack):
                    return (1 - step) * value + step * inner_value
    return math.inf
