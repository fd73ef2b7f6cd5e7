"""A lower bound on a conic program's optimum, from any x and z.

For z in the dual cones, every feasible x + Δ has an objective of at least

    L(x + Δ, z) = L(x, z) + rᵀΔ + ½ΔᵀPΔ,   with r = Px + q + Aᵀz.

In floats r is never exactly 0, so the least of this over all Δ may be −∞. It is taken entry by
entry instead: with the curvature where P is diagonal, within any limits that the model sets, and
otherwise within `REACH` times the entry's size. That last is the one assumption in the bound.
"""

import numpy as np
from scipy import linalg, sparse

from svmqp._numerics.compensated import Sums, dot, product
from svmqp._numerics.interval import UNIT, Interval
from svmqp._numerics.types import Array
from svmqp.custom.conic.cones import Kind
from svmqp.custom.conic.program import ConicProgram

REACH = 1000
_NEARLY_ZERO = 1e-9  # of an entry's terms
_MOST_DENSE_ENTRIES = 1_000_000


def _lagrangian(program: ConicProgram, x: Array, parts: list[Array]) -> float:
    """No more than ½xᵀPx + qᵀx + offset + zᵀ(Ax − b), where z is the sum of the parts."""
    value = dot(program.q, x) + Interval.point(program.offset)
    for z in parts:
        value -= dot(program.b, z)
    for matrix, weights in ((program.P, x / 2), *((program.A, z) for z in parts)):
        high, low, error = product(matrix, x)
        value += dot(high, weights) + dot(low, weights) - dot(error, np.abs(weights))
    return float(value.low)


def _curvatures(program: ConicProgram) -> Array:
    """P's diagonal, for the entries of x that P couples to no other."""
    return np.where(np.diff(program.P.indptr) == 1, program.P.diagonal(), 0)


def _in_force(program: ConicProgram, z: Array) -> Array:
    """The rows that only limit one entry of x are kept as a box, so they need no multipliers."""
    return np.where(program.is_bound, 0.0, program.inside(z, is_dual=True))


def _slopes(program: ConicProgram, x: Array, parts: list[Array]) -> Sums:
    """r, for the sum of the parts as z."""
    blocks = [program.P, *[program.A] * len(parts), sparse.csr_matrix(program.q)]
    weights = np.concatenate([x, *parts, [1.0]])
    return product(sparse.vstack(blocks, format="csr"), weights, transposed=True)


def further_digits(program: ConicProgram, x: Array, z: Array) -> Array | None:
    """A correction to z that takes the rounding out of r, where no curvature makes it harmless."""
    z = _in_force(program, z)
    r, terms = _slopes(program, x, [z]).high, abs(program.A).T @ np.abs(z) + np.abs(program.q)
    rows = program.rows_of(Kind.ZERO) | (program.rows_of(Kind.NONNEGATIVE) & (z > 0))
    columns = (_curvatures(program) == 0) & (np.abs(r) < _NEARLY_ZERO * terms)
    if not 0 < rows.sum() * columns.sum() <= _MOST_DENSE_ENTRIES:
        return None
    matrix = program.A[rows][:, columns].T.toarray() / terms[columns, np.newaxis]
    sizes = np.where(matrix.any(axis=0), np.abs(matrix).max(axis=0), 1)
    low = np.zeros(len(z))
    low[rows] = linalg.lstsq(matrix / sizes, -r[columns] / terms[columns])[0] / sizes
    return low


@np.errstate(all="ignore")
def lower_bound(
    program: ConicProgram, x: Array, z: Array, z_low: Array | None = None, farthest: float = REACH
) -> float:
    """`z_low` is added to z without rounding, in the linear rows and as far as its sign allows."""
    parts = [z := _in_force(program, z)]
    if z_low is not None:
        is_allowed = program.rows_of(Kind.NONNEGATIVE) & (np.abs(z_low) < z)
        parts.append(np.where(is_allowed | program.rows_of(Kind.ZERO), z_low, 0.0))
    r, low, error = _slopes(program, x, parts)
    # The last term is for z, which lies in a curved cone only up to rounding.
    outside = 0.0 if program.is_quadratic else 4 * UNIT * (abs(program.A).T @ np.abs(z))
    error, value = np.abs(low) + error + outside, _lagrangian(program, x, parts)
    if uncertainty := program.uncertainty:
        # The true Lagrangian has a further term, of at most slopesᵀ|u|.
        slopes = uncertainty.slopes(uncertainty.gradient(sum(parts[1:], z)))
        if not np.isfinite(slopes).all():
            return -np.inf
        error = error + abs(uncertainty.G).T @ slopes
        value -= slopes @ np.abs(uncertainty.argument(x))

    curvatures = _curvatures(program)
    sizes = program.scales.variables * program.scales.cancellation + np.abs(x)
    reach = np.where(curvatures > 0, np.inf, farthest * sizes)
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
