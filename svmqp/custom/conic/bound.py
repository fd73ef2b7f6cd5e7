"""A lower bound on a conic program's optimum, from any x and z.

For z in the dual cones, every feasible x + Δ has an objective of at least

    L(x + Δ, z) = L(x, z) + rᵀΔ + ½ΔᵀPΔ,   with r = Px + q + Aᵀz.

In floats r is never exactly 0, so the least of this over all Δ may be −∞. It is taken entry by
entry instead: with the curvature where P is diagonal, within any limits that the model sets, and
otherwise within `REACH` times the entry's size. That last is the one assumption in the bound.
"""

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import dot, product
from svmqp._numerics.interval import UNIT, Interval
from svmqp._numerics.types import Array
from svmqp.custom.conic.program import ConicProgram

REACH = 1000


def _lagrangian(program: ConicProgram, x: Array, z: Array) -> float:
    """No more than ½xᵀPx + qᵀx + offset + zᵀ(Ax − b), rounding included."""
    value = dot(program.q, x) - dot(program.b, z) + Interval.point(program.offset)
    for matrix, weights in ((program.P, x / 2), (program.A, z)):
        high, low, error = product(matrix, x)
        value += dot(high, weights) + dot(low, weights) - dot(error, np.abs(weights))
    return float(value.low)


@np.errstate(all="ignore")
def lower_bound(program: ConicProgram, x: Array, z: Array) -> float:
    # The rows that only limit one entry of x are kept as a box, so they need no multipliers.
    z = np.where(program.is_bound, 0.0, program.inside(z, is_dual=True))
    terms = sparse.vstack([program.P, program.A, sparse.csr_matrix(program.q)], format="csr")
    r, low, error = product(terms, np.concatenate([x, z, [1.0]]), transposed=True)
    # The last term is for z, which lies in a curved cone only up to rounding.
    outside = 0.0 if program.is_quadratic else 4 * UNIT * (abs(program.A).T @ np.abs(z))
    error, value = np.abs(low) + error + outside, _lagrangian(program, x, z)
    if uncertainty := program.uncertainty:
        # The true Lagrangian has a further term, of at most slopesᵀ|u|.
        slopes = uncertainty.slopes(uncertainty.gradient(z))
        if not np.isfinite(slopes).all():
            return -np.inf
        error = error + abs(uncertainty.G).T @ slopes
        value -= slopes @ np.abs(uncertainty.argument(x))

    curvatures = np.where(np.diff(program.P.indptr) == 1, program.P.diagonal(), 0)
    sizes = program.scales.variables * program.scales.cancellation + np.abs(x)
    reach = np.where(curvatures > 0, np.inf, REACH * sizes)
    lowest, highest = program.box
    down = np.maximum(lowest - 2 * UNIT * np.abs(lowest) - x, -reach)
    up = np.minimum(highest + 2 * UNIT * np.abs(highest) - x, reach)

    def least_change(slope: Array) -> Array:
        """The least of slope·Δ + ½·curvature·Δ² for down ≤ Δ ≤ up, entry by entry."""
        steps = np.where(curvatures > 0, -slope / curvatures, np.where(slope > 0, down, up))
        steps = np.clip(steps, down, up)
        return steps * (slope + curvatures * steps / 2)

    change = np.minimum(least_change(r - error), least_change(r + error))
    bound = value + change.sum() - 64 * UNIT * np.abs(change).sum()
    return -np.inf if np.isnan(bound) else float(bound)
