"""The cones of a conic program, in Clarabel's conventions, and nearby points inside them."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array


class Kind(StrEnum):
    ZERO = "zero"
    NONNEGATIVE = "nonnegative"
    SECOND_ORDER = "second-order"  # s₀ ≥ ‖(s₁, …)‖
    EXPONENTIAL = "exponential"  # s₁·exp(s₀/s₁) ≤ s₂
    POWER = "power"  # Π sₖ^exponentₖ ≥ |the last entry|
    SEMIDEFINITE = "semidefinite"  # The upper triangle by columns, with √2 off the diagonal.


POLYHEDRAL = (Kind.ZERO, Kind.NONNEGATIVE)


@dataclass(frozen=True, eq=False)
class Cones:
    """Cones of one kind and size. Each row of `rows`, and of `exponents`, is one cone."""

    kind: Kind
    rows: Array
    exponents: Array | None = None

    def renumbered(self, numbers: Array) -> "Cones":
        """With row i as numbers[i]. Cones whose rows have a negative number are dropped."""
        rows = numbers[self.rows]
        kept = (rows >= 0).all(axis=1)
        return Cones(
            self.kind, rows[kept], None if self.exponents is None else self.exponents[kept]
        )

    @np.errstate(all="ignore")
    def inside(self, points: Array, *, is_dual: bool) -> Array:
        """Points of the cone, or of its dual, near these. Those inside already stay as they are."""
        match self.kind:
            case Kind.ZERO:
                return points if is_dual else np.zeros_like(points)
            case Kind.NONNEGATIVE:
                return np.maximum(points, 0)
            case Kind.SECOND_ORDER:
                lengths = np.linalg.norm(points[:, 1:], axis=1)
                return np.column_stack([np.maximum(points[:, 0], lengths), points[:, 1:]])
            case Kind.EXPONENTIAL:
                return _in_dual_exponential(points) if is_dual else _in_exponential(*points.T)
            case Kind.POWER:
                return _in_power(points, np.asarray(self.exponents), is_dual)
            case Kind.SEMIDEFINITE:
                return np.array([_in_semidefinite(point) for point in points])

    @property
    def centre(self) -> Array:
        """A point well inside a curved cone of this kind."""
        size = self.rows.shape[1]
        match self.kind:
            case Kind.EXPONENTIAL:
                return np.array([-1.0, 1.0, 1.0])
            case Kind.POWER:
                return np.append(np.ones(size - 1), 0.0)
            case Kind.SEMIDEFINITE:
                return np.eye(order_of(size))[np.tril_indices(order_of(size))]
        return np.eye(1, size)[0]

    def surely_contain(self, points: Array) -> bool:
        """Whether the points are inside these curved cones by more than rounding could feign."""
        margins = 16 * points.shape[1] * UNIT * np.abs(points).max(axis=1, keepdims=True)
        moved = points - margins * self.centre
        return np.array_equal(self.inside(moved, is_dual=False), moved)


def _in_exponential(x: Array, y: Array, z: Array) -> Array:
    """The least of three moves: raise z, lower x, or go to the face y = 0."""
    y, z = np.maximum(y, 0), np.maximum(z, 0)
    moves = np.array(
        [
            [x, y, np.maximum(z, y * np.exp(x / y))],
            [np.minimum(x, y * np.log(z / y)), y, z],
            [np.minimum(x, 0), 0 * y, z],
        ]
    )
    distances = np.nan_to_num(np.abs(moves - [x, y, z]).sum(axis=1), nan=np.inf)
    return moves[distances.argmin(axis=0), :, np.arange(len(x))]


def _in_dual_exponential(points: Array) -> Array:
    """(u, v, w) is in the dual cone exactly when (u − v, −u, w) is in the cone."""
    u, v, w = points.T
    x, y, z = _in_exponential(u - v, -u, w).T
    return np.column_stack([-y, np.where((x == u - v) & (y == -u), v, -y - x), z])


def _in_power(points: Array, exponents: Array, is_dual: bool) -> Array:
    bases = np.maximum(points[:, :-1], 0)
    limits = np.prod((bases / exponents if is_dual else bases) ** exponents, axis=1)
    return np.column_stack([bases, np.clip(points[:, -1], -limits, limits)])


def order_of(entries: int) -> int:
    """The order of the symmetric matrix that has this many entries in a triangle."""
    return math.isqrt(2 * entries)


def _in_semidefinite(point: Array) -> Array:
    order = order_of(len(point))
    across, down = np.tril_indices(order)
    matrix = np.zeros((order, order))
    matrix[across, down] = np.where(across == down, point, point / math.sqrt(2))
    eigenvalues = np.linalg.eigvalsh(matrix)
    is_rounding = eigenvalues[0] >= -order * UNIT * eigenvalues[-1]
    return point if is_rounding else np.where(across == down, point - eigenvalues[0], point)
