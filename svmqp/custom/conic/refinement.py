"""Refinement for a conic program: Newton's method on its optimality conditions.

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
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.conic.scales import power_of_two

_SHIFT = 1e-11
_ROUNDS_TO_ZERO = 1e-18  # of a variable's unit
_LEAST_PIVOT = 1e-3  # of its column. A diagonal pivot keeps the factors sparse.
_MOST_FACTORISATIONS, _STEPS_EACH = 12, 4
_MOST_CONE_ENTRIES = 10_000_000


def can_refine(program: ConicProgram) -> bool:
    entries = sum(cones.rows.size * cones.rows.shape[1] for cones in program.cones)
    kinds = {cones.kind for cones in program.cones}
    return kinds <= {*POLYHEDRAL, Kind.SECOND_ORDER} and entries <= _MOST_CONE_ENTRIES


def _second_order(v: Array) -> tuple[Array, Array]:
    """Π and its Jacobian for each row (t, u) of v.

    Π is v inside the cone, and 0 inside its negative. Between them, with a = (1, u/‖u‖) and
    c = (1, −u/‖u‖), Π = ½(t + ‖u‖)·a and its Jacobian is ½aaᵀ + ½(1 + t/‖u‖)·(I − ½aaᵀ − ½ccᵀ).
    """
    t, lengths = v[:, :1], np.linalg.norm(v[:, 1:], axis=1, keepdims=True)
    cases, identity = [np.abs(t) < lengths, t > 0], np.eye(v.shape[1])
    lengths = np.where(lengths > 0, lengths, 1)
    a, c = (np.hstack([np.ones_like(t), sign * v[:, 1:] / lengths]) for sign in (1, -1))
    aa, cc = (np.einsum("ki,kj->kij", one, one) / 2 for one in (a, c))
    between = aa + (1 + t / lengths)[..., np.newaxis] / 2 * (identity - aa - cc)
    jacobian = np.select([case[..., np.newaxis] for case in cases], [between, identity])
    return np.select(cases, [(t + lengths) / 2 * a, v]), jacobian


def _project(program: ConicProgram, v: Array) -> tuple[Array, Matrix]:
    is_kept = program.rows_of(Kind.ZERO) | (program.rows_of(Kind.NONNEGATIVE) & (v > 0))
    projection, jacobian = (
        np.where(is_kept, v, 0.0),
        sparse.diags(is_kept.astype(float), format="csr"),
    )
    for cones in program.cones:
        if cones.kind is Kind.SECOND_ORDER:
            projection[cones.rows], blocks = _second_order(v[cones.rows])
            down, across = np.broadcast_arrays(cones.rows[:, :, None], cones.rows[:, None])
            entries = blocks.ravel(), (down.ravel(), across.ravel())
            jacobian = jacobian + sparse.csr_matrix(entries, jacobian.shape)
    return projection, jacobian


def _factored(matrix: Matrix) -> Callable[[Array], Array]:
    """A solve by sparse LU, with the fullest rows and columns, such as w's, left until last.

    SuperLU's own orderings take time that grows with the square of such a row's length. Its rows
    are scaled down too, so that pivoting does not bring them forward.
    """
    matrix.eliminate_zeros()
    lengths = np.bincount(matrix.indices, minlength=matrix.shape[0])
    order = np.argsort(lengths + np.diff(matrix.indptr), kind="stable")
    weights = 1 / np.maximum(lengths[order], 1)
    ordered = sparse.csc_matrix(sparse.diags(weights) @ matrix[order][:, order])
    factors, places = splu(ordered, "NATURAL", _LEAST_PIVOT), np.argsort(order)
    return lambda vector: factors.solve(weights * vector[order])[places]


def _on_its_bounds(program: ConicProgram, x: Array, is_active: Array) -> Array:
    """A large cost would magnify the rounding that keeps an entry off its active bound."""
    x = np.where(np.abs(x) < _ROUNDS_TO_ZERO * program.scales.variables, 0.0, x)
    entries = program.A[rows := is_active & program.is_bound]
    x[entries.indices] = program.b[rows] / entries.data
    return x


def newton_iterates(program: ConicProgram, x: Array, z: Array) -> Iterator[tuple[Array, Array]]:
    """A pair (x, z) after each factorisation. They need not get better, so check each one."""
    A, count = program.A, len(x)
    # The solver's accuracy is relative to its largest multiplier, so that is made 1.
    scale = power_of_two(np.abs(z[~program.is_bound]).max(initial=0) or 1)
    P, q, z = program.P / scale, program.q / scale, z / scale
    gradient = sparse.vstack([P, A, sparse.csr_matrix(q)], format="csr")

    def conditions() -> tuple[Array, Array, Matrix]:
        """Π(v), both residuals and Π's Jacobian. Where Π keeps v, z − Π(v) is just the slack."""
        slack = program.precise_slack(x)
        projection, jacobian = _project(program, z - slack)
        second = np.where(projection == z - slack, slack, z - projection)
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
        yield _on_its_bounds(program, x, projection > 0), scale * np.where(projection == 0, 0.0, z)
