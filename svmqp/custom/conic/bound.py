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
from svmqp.custom.conic.program import Conic

REACH = 1000


def _lagrangian(conic: Conic, x: Array, z: Array) -> float:
    """No more than ½xᵀPx + qᵀx + offset + zᵀ(Ax − b), rounding included."""
    value = dot(conic.q, x) - dot(conic.b, z) + Interval.point(conic.offset)
    for matrix, weights in ((conic.P, x / 2), (conic.A, z)):
        high, low, error = product(matrix, x)
        value += dot(high, weights) + dot(low, weights) - dot(error, np.abs(weights))
    return float(value.low)


def lower_bound(conic: Conic, x: Array, z: Array) -> float:
    # The rows that only limit one entry of x are kept as a box, so they need no multipliers.
    z = np.where(conic.is_bound, 0.0, conic.inside(z, is_dual=True))
    terms = sparse.vstack([conic.P, conic.A, sparse.csr_matrix(conic.q)], format="csr")
    r, low, error = product(terms, np.concatenate([x, z, [1.0]]), transposed=True)
    # The last term is for z, which lies in a curved cone only up to rounding.
    outside = 0.0 if conic.is_quadratic else 4 * UNIT * (abs(conic.A).T @ np.abs(z))
    error, value = np.abs(low) + error + outside, _lagrangian(conic, x, z)
    if doubt := conic.doubt:  # The true Lagrangian has a further term, of at most slopesᵀ|u|.
        slopes = doubt.slopes(doubt.prices(z))
        if not np.isfinite(slopes).all():
            return -np.inf
        error, value = error + abs(doubt.G).T @ slopes, value - slopes @ np.abs(doubt.argument(x))

    curvatures = np.where(np.diff(conic.P.indptr) == 1, conic.P.diagonal(), 0)
    reach = np.where(curvatures > 0, np.inf, REACH * (conic.units * conic.stretches + np.abs(x)))
    lowest, highest = conic.box
    with np.errstate(all="ignore"):
        down = np.maximum(lowest - 2 * UNIT * np.abs(lowest) - x, -reach)
        up = np.minimum(highest + 2 * UNIT * np.abs(highest) - x, reach)
        falls = []
        for slope in (r - error, r + error):
            steps = np.where(curvatures > 0, -slope / curvatures, np.where(slope > 0, down, up))
            steps = np.minimum(np.maximum(steps, down), up)
            falls.append(steps * (slope + curvatures * steps / 2))
        fall = np.minimum(*falls)
        bound = value + fall.sum() - 64 * UNIT * np.abs(fall).sum()
    return -np.inf if np.isnan(bound) else float(bound)
