"""Offsets that can be chosen one at a time, because each constraint depends on just one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svmqp._numerics.types import Array, Matrix


class OffsetGroups(NamedTuple):
    """Bⱼβ = scales[j]·γ[group_of[j]] exactly, in the coordinates γ for which β = inverse @ γ.

    For one intercept γ is b. For ν-SVC it is b − ρ for one class and b + ρ for the other. A
    constraint with no offset has the scale 0.
    """

    group_of: Array
    scales: Array
    matrix: Array  # γ = matrix @ β
    inverse: Array

    @property
    def are_mixed(self) -> bool:
        """Whether γ differs from β."""
        return bool(np.count_nonzero(self.matrix) > len(self.matrix))

    def members(self, costs: Array) -> Iterator[Array]:
        """For each group, its constraints that have a cost."""
        counts = (costs > 0) & (self.scales != 0)
        for group in range(len(self.matrix)):
            yield np.flatnonzero(counts & (self.group_of == group))

    def offset_range(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The least and the most of each β, but for rounding, while γ lies between these."""
        if not self.are_mixed:
            return low, high
        ends = np.array([self.inverse * low, self.inverse * high])
        return ends.min(axis=0).sum(axis=1), ends.max(axis=0).sum(axis=1)


def offset_groups(B: Matrix) -> OffsetGroups | None:
    """B must have one entry in each row at most, or two columns of ±1."""
    (count, width), entries = B.shape, np.diff(B.indptr)
    if entries.max() <= 1:
        group_of, scales = np.zeros(count, dtype=np.int32), np.zeros(count)
        group_of[entries > 0], scales[entries > 0] = B.indices, B.data
        return OffsetGroups(group_of, scales, np.eye(width), np.eye(width))
    if width == 2 and entries.min() == 2 and (np.abs(B.data) == 1).all():
        first, second = B.toarray().T
        matrix = np.array([[1.0, 1.0], [1.0, -1.0]])
        return OffsetGroups((first != second).astype(np.int32), first, matrix, matrix / 2)
    return None
