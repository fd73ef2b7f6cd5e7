"""Which of a model's constraints are the expected ones, in any order and at any positive scale.

An affine g(x) = aᵀx + g(0) is known by g(0) and by aᵀx at a few random x. So no model has to show
its matrix, and a wrong row is found whether or not it is active at the optimum.
"""

import numpy as np
from scipy.spatial import KDTree

from svmqp._numerics.types import Array
from svmqp.formulations.conformance.expected import Expected
from svmqp.formulations.conformance.models import Model

_PROBES = 4
_FAR = 2.0**400  # From so far out, subtracting g(0) cancels no digits.


class _Sides:
    """The sides that can be broken, with `slopes` aᵀx and `levels` g(0), both over `lengths`."""

    def __init__(self, at_zero: Array, at_probes: list[Array]) -> None:
        slopes = (np.array(at_probes) - at_zero).T / _FAR
        lengths = np.hypot.reduce(slopes, axis=1)
        self.places = np.flatnonzero((at_zero != np.inf) & ~((lengths == 0) & (at_zero >= 0)))
        self.lengths = lengths[self.places]
        self.slopes = slopes[self.places] / self.lengths[:, np.newaxis]
        self.levels = at_zero[self.places] / self.lengths

    def nearest_to(self, other: "_Sides", rows: Array) -> Array:
        """For some of the other's sides, the most alike here. The level only breaks ties."""
        here, there = (
            np.nan_to_num(np.c_[part.slopes, 1e-9 * np.arcsinh(part.levels)], posinf=9, neginf=-9)
            for part in (self, other)
        )
        return np.asarray(KDTree(here).query(there[rows])[1]) if len(rows) else rows


class Matching:
    """Each attribute lists places, the last in the model's sides and the others in the expected.

    Attributes:
        needed: the sides that can be broken.
        missing: those of them that the model lacks.
        shifted: those of the missing that it has, but with another bound.
        extra: the model's sides that are not expected.
    """

    def __init__(self, expected: Expected, model: Model, rng: np.random.Generator) -> None:
        zero = 0 * expected.scales
        probes = _FAR * expected.scales * rng.normal(size=(_PROBES, len(zero)))
        at_zero, at_probes = expected.sides(zero), [expected.sides(x) for x in probes]
        wanted = _Sides(at_zero.value, [one.value for one in at_probes])
        own = _Sides(own_at_zero := model.sides(zero), [model.sides(x) for x in probes])
        errors = np.max([one.error[wanted.places] for one in at_probes], axis=0) / _FAR
        slope_errors = 8 * errors / wanted.lengths
        level_errors = at_zero.error[wanted.places] / wanted.lengths
        level_errors += slope_errors * np.abs(wanted.levels)

        def are_parallel(rows: Array, partners: Array) -> Array:
            apart = np.linalg.norm(wanted.slopes[rows] - own.slopes[partners], axis=1)
            return np.asarray(apart <= slope_errors[rows])

        def are_same(rows: Array, partners: Array) -> Array:
            apart = np.abs(wanted.levels[rows] - own.levels[partners])
            return are_parallel(rows, partners) & (apart <= level_errors[rows])

        # The side in the same place is tried first, so that equal rows keep their own multipliers.
        rows = np.arange(len(wanted.places) if len(own.places) else 0)
        partners = np.minimum(rows, len(own.places) - 1)
        astray = rows[~are_same(rows, partners)]
        partners[astray] = own.nearest_to(wanted, astray)
        is_found, scales = are_same(rows, partners), own.lengths[partners] / wanted.lengths[rows]
        is_unscaled = np.abs(scales - 1) <= slope_errors[rows]
        others = np.setdiff1d(np.arange(len(own.places)), partners[is_found])
        if len(rows):  # A constraint may be written twice.
            others = others[~are_same(wanted.nearest_to(own, others), others)]

        self._found, self._partners = wanted.places[rows[is_found]], own.places[partners[is_found]]
        self._scales, self._size = np.where(is_unscaled, 1, scales)[is_found], len(own_at_zero)
        self.needed, self.extra = wanted.places, own.places[others]
        self.missing = np.setdiff1d(self.needed, self._found)
        self.shifted = wanted.places[rows[are_parallel(rows, partners) & is_unscaled & ~is_found]]

    def multipliers(self, expected: Array) -> Array:
        """Multipliers for the expected sides, carried over to the model's."""
        return np.bincount(self._partners, expected[self._found] / self._scales, self._size) + 0.0
