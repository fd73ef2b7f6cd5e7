"""A conic program, and the natural sizes that its checks are measured against.

    minimise ½xᵀPx + qᵀx + offset   subject to   s = b − Ax in the cones.

The multipliers z lie in the dual cones, and at an optimum Px + q + Aᵀz = 0 and zᵀs = 0. Every kink
of the model, such as an absolute value, has become some linear rows or a cone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import POLYHEDRAL, Cones, Kind
from svmqp.custom.conic.doubt import Doubt

_SPREADING_ROUNDS = 6
_LEAST_SPREAD = 1e-14  # Less is rounding.


def medians(groups: Array, values: Array, count: int) -> Array:
    """The median of each group's values, and 0 for a group without any."""
    sizes, ordered = np.bincount(groups, minlength=count), values[np.lexsort((values, groups))]
    middles = np.cumsum(sizes) - (sizes + 1) // 2
    return np.where(sizes > 0, np.append(ordered, 0)[middles], 0)


@dataclass(frozen=True, eq=False)
class Conic:
    """P holds both triangles. P and A are CSR, with no stored zeros."""

    P: Matrix
    q: Array
    offset: float
    A: Matrix
    b: Array
    cones: tuple[Cones, ...]
    doubt: Doubt | None = None

    @property
    def is_quadratic(self) -> bool:
        return all(cones.kind in POLYHEDRAL for cones in self.cones)

    @cached_property
    def as_written(self) -> "Conic":
        """Without its doubt, which is all that a solver sees."""
        return replace(self, doubt=None) if self.doubt else self

    def rows_of(self, kind: Kind) -> Array:
        """Whether each row is in a cone of this kind."""
        result = np.zeros(len(self.b), dtype=bool)
        for cones in self.cones:
            result[cones.rows] = cones.kind is kind
        return result

    def objective(self, x: Array) -> float:
        return float(x @ (self.P @ x) / 2 + self.q @ x + self.offset)

    def inside(self, values: Array, *, is_dual: bool) -> Array:
        result = np.empty(len(values))
        for cones in self.cones:
            result[cones.rows] = cones.inside(values[cones.rows], is_dual=is_dual)
        return result

    @cached_property
    def is_flat(self) -> Array:
        """Whether each row is a linear equality or inequality."""
        return self.rows_of(Kind.ZERO) | self.rows_of(Kind.NONNEGATIVE)

    @cached_property
    def is_bound(self) -> Array:
        """Whether each row is an inequality on one entry of x alone, and beyond doubt."""
        counts = np.diff(self.A.indptr) + 2 * (
            np.diff(self.doubt.marks.indptr) if self.doubt else 0
        )
        return self.rows_of(Kind.NONNEGATIVE) & (counts == 1)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The limits on x that those rows set."""
        entries = self.A[self.is_bound]
        limits, is_upper = self.b[self.is_bound] / entries.data, entries.data > 0
        lowest, highest = np.full(len(self.q), -np.inf), np.full(len(self.q), np.inf)
        np.maximum.at(lowest, entries.indices[~is_upper], limits[~is_upper])
        np.minimum.at(highest, entries.indices[is_upper], limits[is_upper])
        return lowest, highest

    def largest_terms(self, units: Array) -> Array:
        result, is_used = np.zeros(len(self.b)), np.diff(self.A.indptr) > 0
        terms = np.abs(self.A.data) * units[self.A.indices]
        result[is_used] = np.maximum.reduceat(terms, self.A.indptr[:-1][is_used])
        return result

    def shared(self, sizes: Array) -> Array:
        """With each cone's rows at the largest size among them."""
        for cones in self.cones:
            sizes[cones.rows] = sizes[cones.rows].max(axis=1, keepdims=True)
        return sizes

    def spread(self, units: Array, sizes: Array, sizes_at: Callable[[Array], Array]) -> Array:
        """Each unit that is 0 becomes the move that changes a typical row by that row's size."""
        entries = self.A.tocoo()
        for _ in range(_SPREADING_ROUNDS):
            is_new = (sizes[entries.row] > 0) & (units[entries.col] == 0)
            if not is_new.any():
                break
            ratios = sizes[entries.row[is_new]] / np.abs(entries.data[is_new])
            units = units + medians(entries.col[is_new], ratios, len(units))
            sizes = sizes_at(units)
        return units

    @cached_property
    def units(self) -> Array:
        """How far each entry of x must move to change a typical row by that row's constant.

        They come from the data alone, and follow any change of units. For an SVM they are 1 for b
        and ξ, and 1/(the feature's size) for w. Rows without a constant pass the units on.
        """
        units = self.spread(np.zeros(len(self.q)), np.abs(self.b), self.largest_terms)
        curvatures = self.P.diagonal()
        is_pulled = (curvatures > 0) & (self.q != 0)
        rest = np.divide(np.abs(self.q), curvatures, out=np.ones(len(units)), where=is_pulled)
        return np.where(units > 0, units, rest)

    @cached_property
    def stretches(self) -> Array:
        """How many times its unit an entry of x may need to be, because its effect cancels.

        A feature far from 0, such as a time stamp, has a column of nearly equal sizes. Only their
        spread counts, since the intercept, whose sizes are all equal, takes up the rest.
        """
        entries, count = abs(self.A[(self.b != 0) & ~self.is_bound]).tocoo(), len(self.q)
        offsets = np.abs(entries.data / medians(entries.col, entries.data, count)[entries.col] - 1)
        differs = offsets > _LEAST_SPREAD
        spreads = medians(entries.col[differs], offsets[differs], count)
        own = np.divide(1, np.minimum(spreads, 1), out=np.ones(count), where=spreads > 0)
        is_intercept = (spreads == 0) & (np.bincount(entries.col, minlength=count) > 2)
        return np.where(is_intercept, own.max(), own)

    @cached_property
    def sizes(self) -> Array:
        """Each row's constant, or else its largest term. A cone's rows share one."""
        terms = self.largest_terms(self.units)
        # A constant that is all but 0 is no measure of anything.
        sizes = self.shared(np.where(self.b != 0, np.maximum(np.abs(self.b), terms / 1e3), terms))
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def objective_unit(self) -> float:
        """The least that moving one entry of x by its unit does to the objective, or 1 if less."""
        steps = np.abs(self.q) * self.units + self.P.diagonal() * self.units**2
        return float(steps[steps > 0].min(initial=1))

    def relaxed(self, z: Array, is_given: Array) -> "Conic":
        """The Lagrangian of the given rows as the objective, subject to the other rows."""
        numbers, z = np.where(is_given, -1, np.cumsum(~is_given) - 1), z * is_given
        kept = (cones.renumbered(numbers) for cones in self.cones)
        if doubt := self.doubt:
            doubt = replace(doubt, marks=doubt.marks[~is_given], weights=doubt.prices(z))
        return Conic(
            self.P,
            self.q + self.A.T @ z,
            self.offset - float(self.b @ z),
            self.A[~is_given],
            self.b[~is_given],
            tuple(cones for cones in kept if len(cones.rows)),
            doubt,
        )

    def confined(self, columns: Array, lowest: Array, highest: Array) -> "Conic":
        """With limits on these entries of x, as further rows at the end."""
        picks = sparse.identity(len(self.q), format="csr")[columns]
        rows = len(self.b) + np.arange(2 * len(columns))[:, np.newaxis]
        if doubt := self.doubt:
            unmarked = sparse.csr_matrix((len(rows), len(doubt.weights)))
            doubt = replace(doubt, marks=sparse.vstack([doubt.marks, unmarked], format="csr"))
        return replace(
            self,
            doubt=doubt,
            A=sparse.vstack([self.A, -picks, picks], format="csr"),
            b=np.concatenate([self.b, -lowest, highest]),
            cones=(*self.cones, Cones(Kind.NONNEGATIVE, rows)),
        )
