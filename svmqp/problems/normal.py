"""A normal vector w of a hyperplane in feature space, and its products with the data."""

import operator
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from svmqp._numerics.compensated import Sums, dot, product, split_sum
from svmqp._numerics.inputs import Numbers, to_floats, with_all_columns
from svmqp._numerics.interval import TINY, UNIT, Interval
from svmqp._numerics.locks import Locked, locked
from svmqp._numerics.types import Array, Matrix, Real
from svmqp.kernels.expansions import joint_gram
from svmqp.kernels.functions import RBF, Polynomial
from svmqp.kernels.gram import squared_norms
from svmqp.kernels.precise import enclose_precisely
from svmqp.problems.points import Points

# Scores with a wider rounding bound than this are recomputed at once, since they would show.
_VISIBLE_ERROR = 1e-7


def _exact_sums(values: Array) -> Sums:
    zeros = np.zeros(len(values), dtype=object)
    return Sums(values, zeros, zeros)


def _widened(value: Interval, error: Real) -> Interval:
    return value + Interval.around(0.0, 1.01 * float(error) + TINY)


class Normal(Locked):
    """What every w offers. All errors are rigorous bounds, and are zero for Fractions."""

    resolution = UNIT  # How finely its own entries are held.

    def __init__(self, points: Points, values: Array) -> None:
        self.points = points
        self.values: Array = locked(values)
        self.is_exact = values.dtype == object

    @cached_property
    def scores(self) -> Sums:
        """w·φ(xᵢ) for every row."""
        raise NotImplementedError

    def scores_at(self, rows: Array) -> Sums:
        """The scores of some rows."""
        return Sums(*(part[rows] for part in self.scores))

    def norm_squared(self, *, as_computed: bool = False) -> Interval:
        """`as_computed` leaves out the bound on earlier rounding, which can drown a tiny value."""
        raise NotImplementedError

    def distance_squared(self, other: "Normal") -> float:
        """‖w − other‖², to working accuracy."""
        raise NotImplementedError

    def evaluate(self, new: Numbers) -> Array:
        """w·φ(x) for new points."""
        raise NotImplementedError

    def values_at(self, new: Numbers, b: Real | Array) -> Array:
        """w·φ(x) + b for new points."""
        return self.evaluate(new) + b

    def sharpen(self) -> bool:
        """Recompute the scores more precisely, if that can be done. Say whether it was."""
        return False

    def stretched(self, factor: float) -> "Normal":
        """w times a factor near 1, rounded."""
        return type(self)(self.points, self.values * factor)

    def decision_values(self, b: Real | Array) -> Array:
        """w·φ(xᵢ) + b for every row, with no digits lost where the two cancel."""
        high, low, _ = self.scores
        return high + b if self.is_exact else (high + b) + low


class Explicit(Normal):
    """w for the linear kernel. `error` bounds the rounding in its entries on the used columns."""

    def __init__(self, points: Points, w: Array, error: Array | None = None) -> None:
        super().__init__(points, w)
        self._error = error

    @cached_property
    def scores(self) -> Sums:
        data = self.points.data
        if self.is_exact:
            return _exact_sums(self.evaluate(data))
        return self._scores_of(data.values, data.residue)

    def _scores_of(self, X: Matrix, residue: Array | None) -> Sums:
        sums = product(X, self.values, residue=residue)
        if self._error is None:
            return sums
        moved = np.sqrt(squared_norms(X) + TINY) * np.sqrt(self._error @ self._error + TINY)
        return sums._replace(error=sums.error + 1.01 * moved)

    def scores_at(self, rows: Array) -> Sums:
        data = self.points.data
        if len(rows) > self.points.count / 16:
            return super().scores_at(rows)
        return self._scores_of(
            data.values[rows], None if data.residue is None else data.residue[rows]
        )

    def norm_squared(self, *, as_computed: bool = False) -> Interval:
        rounded, error = dot(self.values, self.values), self._error
        if error is None or as_computed:
            return rounded
        return _widened(rounded, error @ (2 * np.abs(self.values[self.points.used[1]]) + error))

    def distance_squared(self, other: Normal) -> float:
        differs = np.flatnonzero(self.values != other.values)
        difference = to_floats(self.values[differs] - other.values[differs])
        return float(difference @ difference)

    def evaluate(self, new: Numbers) -> Array:
        if self.is_exact:
            from svmqp.kernels.exact import exact_product

            return exact_product(new.exact(), self.values)
        return product(new.values, self.values, residue=new.residue).high


class Expansion(Normal):
    """w = Σcⱼφ(xⱼ) for any other kernel. `values` holds c."""

    _is_sharp = False

    @cached_property
    def _support(self) -> Array:
        return np.flatnonzero(self.values)

    @cached_property
    def scores(self) -> Sums:
        points, support = self.points, self._support
        if self.is_exact:
            return _exact_sums(self.evaluate(points.data))
        # Only the precise sums know the digits that rounding took from fractions in the data.
        if points.data.residue is not None and (precise := self._precise_scores()):
            return precise
        sums = points.gram.enclose(np.arange(points.count), support, self.values[support])
        return sums if sums.error.max() <= _VISIBLE_ERROR else (self._precise_scores() or sums)

    def _precise_scores(self) -> Sums | None:
        kernel, support = self.points.working_kernel, self._support
        if self._is_sharp or self.is_exact or not isinstance(kernel, Polynomial | RBF):
            return None
        sums = enclose_precisely(kernel, self.points.data, support, self.values[support])
        self._is_sharp = sums is not None
        return sums

    def sharpen(self) -> bool:
        if precise := self._precise_scores():
            self.scores = precise
        return precise is not None

    def stretched(self, factor: float) -> Normal:
        result = Expansion(self.points, self.values * factor)
        if not self._is_sharp:
            # No new pass: the scores stretch too, give or take the rounding of the coefficients.
            (high, low, error), roots = self.scores, np.sqrt(self.points.gram.diagonal)
            low = factor * low + (factor - 1) * high
            rounding = UNIT * (roots * (roots @ np.abs(result.values)) + 4 * np.abs(low))
            result.scores = Sums(*split_sum(high, low), 1.01 * (error + rounding))
        return result

    def norm_squared(self, *, as_computed: bool = False) -> Interval:
        high, low, error = self.scores
        if self.is_exact:
            return dot(self.values, high)
        value = dot(self.values, high) + dot(self.values, low)
        moved = np.abs(self.values[self._support]) @ error[self._support]
        return value if as_computed else _widened(value, moved)

    def distance_squared(self, other: Normal) -> float:
        scores = (self.scores.high - other.scores.high) + (self.scores.low - other.scores.low)
        return max(0.0, float(to_floats(self.values - other.values) @ to_floats(scores)))

    def evaluate(self, new: Numbers) -> Array:
        points, support = self.points, self._support
        weights = self.values[support]
        if self.is_exact:
            from svmqp.kernels.exact import exact_product, kernel_values

            if points.is_stored:
                return exact_product(new.exact()[:, support], weights)
            values = kernel_values(points.kernel, new.exact(), points.data.exact(support))
            return exact_product(values, weights)
        if points.is_stored:
            return product(new.values, self.values).high
        if not len(support):
            return np.zeros(new.values.shape[0])
        gram, old, added = joint_gram(points.kernel, points.X[support], new.values)
        return gram.product(added, old, weights)


class Stack(Normal):
    """One w for each output. Scores and coefficients have a column for each, and w a row."""

    def __init__(self, points: Points, parts: Sequence[Normal]) -> None:
        values = np.array([part.values for part in parts])
        super().__init__(points, values if points.is_linear else values.T)
        self._parts = parts

    @cached_property
    def scores(self) -> Sums:
        return Sums(*map(np.column_stack, zip(*(part.scores for part in self._parts), strict=True)))

    def norm_squared(self, *, as_computed: bool = False) -> Interval:
        parts = (part.norm_squared(as_computed=as_computed) for part in self._parts)
        return reduce(operator.add, parts)

    def distance_squared(self, other: Normal) -> float:
        assert isinstance(other, Stack)
        return sum(a.distance_squared(b) for a, b in zip(self._parts, other._parts, strict=True))

    def evaluate(self, new: Numbers) -> Array:
        return np.column_stack([part.evaluate(new) for part in self._parts])

    def sharpen(self) -> bool:
        vars(self).pop("scores", None)
        return bool(sum(part.sharpen() for part in self._parts))

    def stretched(self, factor: float) -> Normal:
        return Stack(self.points, [part.stretched(factor) for part in self._parts])


def explicit(points: Points, w: Array) -> Normal:
    """This very w, for the linear kernel."""
    if w.ndim == 2:
        return Stack(points, [Explicit(points, row) for row in w])
    return Explicit(points, w)


def normal_from(points: Points, coefficients: Array) -> Normal:
    """Σcⱼφ(xⱼ)."""
    if coefficients.ndim == 2:
        return Stack(points, [normal_from(points, column.copy()) for column in coefficients.T])
    if not points.is_linear:
        return Expansion(points, coefficients)
    data = points.data
    if coefficients.dtype == object:
        from svmqp.kernels.exact import exact_product

        support = np.flatnonzero(coefficients)
        return Explicit(points, exact_product(data.exact(support).T, coefficients[support]))
    X, columns = points.used
    high, low, error = product(X, coefficients, transposed=True, residue=data.residue)
    return Explicit(points, with_all_columns(high, columns, points.n_features), np.abs(low) + error)
