"""The finish for a conic program: Newton's method on its optimality conditions.

With Π the projection onto the dual cones and v = z − (b − Ax), they are

    Px + q + Aᵀz = 0   and   z = Π(v).

For a QP, each step solves on a guess at the active set. A small shift of the diagonal keeps the
steps short where x or z is not unique, and iterating removes its effect.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from svmqp._numerics.compensated import product
from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import POLYHEDRAL, Kind
from svmqp.custom.conic.program import Conic

_SHIFT, _DUST = 1e-11, 1e-18
_LEAST_PIVOT = 1e-3  # of its column. A diagonal pivot keeps the factors sparse.
_MOST_FACTORISATIONS, _STEPS_EACH = 12, 4
_MOST_CONE_ENTRIES = 10_000_000


def can_polish(conic: Conic) -> bool:
    entries = sum(cones.rows.size * cones.rows.shape[1] for cones in conic.cones)
    kinds = {cones.kind for cones in conic.cones}
    return kinds <= {*POLYHEDRAL, Kind.SECOND_ORDER} and entries <= _MOST_CONE_ENTRIES


def _second_order(v: Array) -> tuple[Array, Array]:
    """Π and its Jacobian for each line (t, u). On the cone's side, Π = (t + ‖u‖)/2·(1, u/‖u‖)."""
    t, lengths = v[:, :1], np.linalg.norm(v[:, 1:], axis=1, keepdims=True)
    is_side = np.abs(t) < lengths
    lengths = np.where(is_side, lengths, 1)
    ray, ratio = np.hstack([np.ones_like(t), v[:, 1:] / lengths]), (t / lengths)[..., np.newaxis]
    turn, identity = ray * (np.arange(v.shape[1]) > 0), np.eye(v.shape[1])
    across = identity - identity[0] * identity[:, :1] - turn[:, :, None] * turn[:, None]
    side = (ray[:, :, None] * ray[:, None] + (1 + ratio) * across) / 2
    projection = np.where(is_side, (t + lengths) / 2 * ray, v * (t > 0))
    return projection, np.where(is_side[..., None], side, identity * (t > 0)[..., None])


def _project(conic: Conic, v: Array) -> tuple[Array, Matrix]:
    is_kept = conic.rows_of(Kind.ZERO) | (conic.rows_of(Kind.NONNEGATIVE) & (v > 0))
    projection, jacobian = v * is_kept, sparse.diags(1.0 * is_kept, format="csr")
    for cones in conic.cones:
        if cones.kind is Kind.SECOND_ORDER:
            projection[cones.rows], blocks = _second_order(v[cones.rows])
            down, across = np.broadcast_arrays(cones.rows[:, :, None], cones.rows[:, None])
            entries = blocks.ravel(), (down.ravel(), across.ravel())
            jacobian = jacobian + sparse.csr_matrix(entries, jacobian.shape)
    return projection, jacobian


def _factored(matrix: Matrix) -> Callable[[Array], Array]:
    """A solve by sparse LU, with the fullest lines, such as w's, left until last.

    SuperLU's own orderings take time that grows with the square of such a line's length. Its rows
    are scaled down too, so that pivoting does not bring them forward.
    """
    matrix.eliminate_zeros()
    lengths = np.bincount(matrix.indices, minlength=matrix.shape[0])
    order = np.argsort(lengths + np.diff(matrix.indptr), kind="stable")
    weights = 1 / np.maximum(lengths[order], 1)
    ordered = sparse.csc_matrix(sparse.diags(weights) @ matrix[order][:, order])
    factors, places = splu(ordered, "NATURAL", _LEAST_PIVOT), np.argsort(order)
    return lambda vector: factors.solve(weights * vector[order])[places]


def polished(conic: Conic, x: Array, z: Array) -> Iterator[tuple[Array, Array]]:
    """A pair (x, z) after each factorisation. They need not get better, so judge each one."""
    A, count = conic.A, len(x)
    # The solver's accuracy is relative to its largest multiplier, so that is made 1.
    scale = 2.0 ** np.round(np.log2(np.abs(z[~conic.is_bound]).max(initial=0) or 1))
    P, q, z = conic.P / scale, conic.q / scale, z / scale
    gradient = sparse.vstack([P, A, sparse.csr_matrix(q)], format="csr")
    excess = sparse.hstack([A, sparse.csr_matrix(-conic.b).T], format="csr")

    def conditions() -> tuple[Array, Array, Matrix]:
        """Π(v), both residuals and Π's Jacobian. Where Π keeps v, z − Π(v) is just the slack."""
        shortfall = product(excess, np.append(x, 1.0)).high
        projection, jacobian = _project(conic, z + shortfall)
        second = np.where(projection == z + shortfall, -shortfall, z - projection)
        first = product(gradient, np.concatenate([x, z, [1.0]]), transposed=True).high
        return projection, np.append(first, second), jacobian

    _, residuals, jacobian = conditions()
    for _ in range(_MOST_FACTORISATIONS):
        blocks = [[P, A.T], [-(jacobian @ A), sparse.identity(len(z)) - jacobian]]
        matrix = sparse.bmat(blocks, format="csc") + _SHIFT * sparse.identity(count + len(z))
        try:
            solve, factored = _factored(matrix), jacobian
        except RuntimeError:  # It is singular in spite of the shift.
            return
        for _ in range(_STEPS_EACH):
            step = solve(residuals)
            if not np.abs(step).max() < 1e100:
                return
            x, z = x - step[:count], z - step[count:]
            projection, residuals, jacobian = conditions()
            if (np.abs((jacobian - factored).data) > 1e-3).any():
                break
        yield (
            np.where(np.abs(x) < _DUST * conic.units, 0.0, x),
            scale * np.where(projection == 0, 0.0, z),
        )
