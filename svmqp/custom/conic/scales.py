"""The natural sizes of a conic program's variables, rows and objective.

Every tolerance is relative to these. They come from the data alone, and follow any change of units.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import Cones

_PROPAGATION_ROUNDS, _MOST_SORTED = 6, 100
_LEAST_SPREAD = 1e-14  # Less is rounding.
_NEGLIGIBLE = 1000  # A term this many times smaller than its neighbours sets no scale.


def power_of_two(values: Array | float) -> Array:
    return 2.0 ** np.round(np.log2(values))


def _medians(groups: Array, values: Array, count: int) -> Array:
    """The median of each group's values, and 0 for a group without any."""
    sizes = np.bincount(groups, minlength=count)
    is_few = sizes[groups] <= _MOST_SORTED
    few, few_sizes = values[is_few], np.where(sizes <= _MOST_SORTED, sizes, 0)
    ordered, middles = (
        few[np.lexsort((few, groups[is_few]))],
        np.cumsum(few_sizes) - (few_sizes + 1) // 2,
    )
    medians = np.where(few_sizes > 0, np.append(ordered, 0)[middles], 0)
    # For a large group, a selection is many times quicker than its share of the sort.
    grouped = sparse.csc_matrix(
        (values, groups, np.arange(len(groups) + 1)), (count, len(groups))
    ).tocsr()
    for group in np.flatnonzero(sizes > _MOST_SORTED):
        members = grouped.data[grouped.indptr[group] : grouped.indptr[group + 1]]
        medians[group] = np.partition(members, len(members) // 2)[len(members) // 2]
    return medians


@dataclass(frozen=True, eq=False)
class Scales:
    """Built from the absolute values of a program's diag(P), q, A and b.

    `A` has the typical sizes of the entries, and `actual` their true ones.
    """

    curvatures: Array
    q: Array
    A: Matrix
    b: Array
    cones: tuple[Cones, ...]
    is_bound: Array
    actual: Matrix
    fallback: Array | float = 1.0  # The unit of a variable to which nothing else gives one.

    def _largest_terms(self, units: Array) -> Array:
        """maxⱼ |Aᵢⱼ|·unitsⱼ for each row i."""
        result, is_used = np.zeros(len(self.b)), np.diff(self.A.indptr) > 0
        terms = self.A.data * units[self.A.indices]
        result[is_used] = np.maximum.reduceat(terms, self.A.indptr[:-1][is_used])
        return result

    def _by_cone(self, sizes: Array) -> Array:
        """With each cone's rows at the largest size among them."""
        for cones in self.cones:
            sizes[cones.rows] = sizes[cones.rows].max(axis=1, keepdims=True)
        return sizes

    @cached_property
    def _leading_entries(self) -> Any:
        """A, less the entries that are negligible beside the largest of both their row and column.

        In a matrix of similarities most entries are nearly 0, and would set every median.
        """
        entries, by_column = self.A.tocoo(), np.zeros(len(self.q))
        np.maximum.at(by_column, entries.col, entries.data)
        by_row = self._largest_terms(np.ones(len(self.q)))
        kept = _NEGLIGIBLE * entries.data >= np.minimum(by_row[entries.row], by_column[entries.col])
        places = entries.row[kept], entries.col[kept]
        return sparse.coo_matrix((entries.data[kept], places), entries.shape)

    def _propagated(self, units: Array, sizes: Array, sizes_at: Callable[[Array], Array]) -> Array:
        """Each unit that is 0 becomes the move that changes a typical row by that row's size."""
        entries = self._leading_entries
        for _ in range(_PROPAGATION_ROUNDS if not units.all() else 0):
            is_new = (sizes[entries.row] > 0) & (units[entries.col] == 0)
            if not is_new.any():
                break
            ratios = sizes[entries.row[is_new]] / entries.data[is_new]
            units = units + _medians(entries.col[is_new], ratios, len(units))
            sizes = sizes_at(units)
        return units

    @cached_property
    def _units_from_rows(self) -> Array:
        return self._propagated(np.zeros(len(self.q)), self.b, self._largest_terms)

    def _steps(self, objective_size: float) -> Array:
        """The move in each variable that changes the objective by its whole size."""
        with np.errstate(divide="ignore", over="ignore"):
            return np.minimum(objective_size / self.q, np.sqrt(objective_size / self.curvatures))

    def near(self, x: Array, objective_size: float) -> "Scales":
        """With right-hand sides of 0 alone, as in a hard margin's dual, only x shows a size."""
        if (largest := np.abs(x[self._units_from_rows == 0]).max(initial=0)) <= 1:
            return self
        return replace(self, fallback=np.clip(self._steps(objective_size), 1, largest))

    @cached_property
    def variables(self) -> Array:
        """Each variable's unit: the move that changes a typical row by its right-hand side.

        For an SVM it is 1 for b and ξ, and 1/(the feature's size) for w. Rows whose right-hand side
        is 0 pass the units on. The objective sets those that are still missing.
        """
        units, has_minimum = self._units_from_rows, (self.curvatures > 0) & (self.q != 0)
        rest = np.full(len(units), self.fallback)
        np.divide(self.q, self.curvatures, out=rest, where=has_minimum)
        return np.where(units > 0, units, rest)

    @cached_property
    def cancellation(self) -> Array:
        """How many times its unit a variable may need to be, because its effect cancels.

        A feature far from 0, such as a time stamp, has a column of nearly equal sizes. Only their
        spread counts, since the intercept, whose sizes are all equal, takes up the rest.
        """
        entries, count = self.actual[(self.b != 0) & ~self.is_bound].tocoo(), len(self.q)
        typical = _medians(entries.col, entries.data, count)
        offsets = np.abs(entries.data / typical[entries.col] - 1)
        differs = offsets > _LEAST_SPREAD
        spreads = _medians(entries.col[differs], offsets[differs], count)
        own = np.divide(1, np.minimum(spreads, 1), out=np.ones(count), where=spreads > 0)
        is_intercept = (spreads == 0) & (np.bincount(entries.col, minlength=count) > 2)
        return np.where(is_intercept, own.max(), own)

    @cached_property
    def rows(self) -> Array:
        """Each row's right-hand side, or else its largest term. A cone's rows share one size."""
        terms = self._largest_terms(self.variables)
        sizes = self._by_cone(np.where(self.b != 0, np.maximum(self.b, terms / _NEGLIGIBLE), terms))
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def objective(self) -> float:
        """The least that moving one variable by its unit does to the objective, or 1 if less."""
        steps = self.q * self.variables + self.curvatures * self.variables**2
        return float(steps[steps > 0].min(initial=1))

    @cached_property
    def _notable_entries(self) -> Matrix:
        """A, less the entries that are negligible in their column, as rounding in the data is.

        An entry is compared as written, and with each row's largest entry scaled to 1.
        """
        entries, count = self._leading_entries, len(self.q)
        scaled = entries.data / self._largest_terms(np.ones(count))[entries.row]
        as_written, as_scaled = (
            _NEGLIGIBLE * sizes >= _medians(entries.col, sizes, count)[entries.col]
            for sizes in (entries.data, scaled)
        )
        data = entries.data * (as_written | as_scaled)
        notable = sparse.csr_matrix((data, (entries.row, entries.col)), entries.shape)
        notable.eliminate_zeros()
        return notable

    def _smallest_terms(self, units: Array) -> Array:
        """minⱼ |Aᵢⱼ|·unitsⱼ for each row i, over its notable entries whose unit is not 0."""
        A, least = self._notable_entries, np.full(len(self.b), np.inf)
        terms, is_used = (
            A.data * np.where(units > 0, units, np.inf)[A.indices],
            np.diff(A.indptr) > 0,
        )
        least[is_used] = np.minimum.reduceat(terms, A.indptr[:-1][is_used])
        return least

    def strict_rows(self, objective_size: float) -> Array:
        """Sizes for the rows, no larger than `rows`, at which the objective notices a violation.

        A right-hand side is no guide to that. |w − 10⁸| ≤ 10⁸ means w ≥ 0, and missing it by 1 is a
        small share of 10⁸ but may halve the objective. So here a variable's unit is at most the
        step that changes the objective by its whole size, and the rows pass those steps on.
        """
        steps = self._steps(objective_size)

        def sizes_at(units: Array) -> Array:
            # The variables of the large terms may all be stuck, and leave the row to a small one.
            units = np.minimum(units, self.variables)
            ceilings = _NEGLIGIBLE * self._smallest_terms(units)
            return self._by_cone(np.minimum(self._largest_terms(units), ceilings))

        units = np.where(steps < np.inf, np.minimum(steps, self.variables), 0)
        units = self._propagated(units, sizes_at(units), sizes_at)
        sizes = sizes_at(np.where(units > 0, units, self.variables))
        return np.where(sizes > 0, np.minimum(sizes, self.rows), self.rows)
