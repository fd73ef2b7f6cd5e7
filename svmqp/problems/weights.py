"""Class and sample weights, kept exactly beside their rounded product."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._numerics.exact_sums import exact_dot
from svmqp._numerics.inputs import Numbers, checked_vector, scalar, to_float
from svmqp._numerics.locks import Locked
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.labels import listed

# In units of rounding: a bound on the relative error in `Weights.values`, with room to spare.
COST_ERROR = 16


@dataclass(frozen=True, eq=False)
class Weights(Locked):
    """Entry i is by_class[members[i]] × by_row[i]. Weights times C are the costs."""

    by_class: tuple[Real, ...]
    members: Array
    by_row: Numbers
    given_sample_weight: Numbers | None = None  # `by_row`, if the user gave it.

    @cached_property
    def values(self) -> Array:
        """The entries as floats. A weight of 0 stays 0, even times an infinite C."""
        factors = np.array([to_float(factor) for factor in self.by_class])[self.members]
        values, by_row = np.zeros(len(factors)), self.by_row.values
        with np.errstate(over="ignore"):
            return np.multiply(factors, by_row, out=values, where=by_row > 0)

    @cached_property
    def exact(self) -> Array:
        factors, by_row = np.array(self.by_class, dtype=object)[self.members], self.by_row.exact()
        return np.multiply(factors, by_row, out=by_row.copy(), where=by_row > 0)

    def exact_dot(self, vector: Array) -> Fraction:
        """Σ entryᵢ·vectorᵢ, with no rounding."""
        result = Fraction(0)
        for member, factor in enumerate(self.by_class):
            result += factor * exact_dot(self.by_row.as_given, vector * (self.members == member))
        return result

    def exact_total(self) -> Fraction:
        return self.exact_dot(np.ones(len(self.members)))

    def times(self, factor: Real) -> "Weights":
        factor = Fraction(factor) if factor < np.inf else factor
        by_class = tuple(weight * factor if weight else weight for weight in self.by_class)
        return Weights(by_class, self.members, self.by_row)

    def take(self, rows: Array, kept: Any = True) -> "Weights":
        """The entries at these rows, with 0 wherever `kept` is False."""
        given = None if self.by_row.given is None else self.by_row.given[rows] * kept
        by_row = Numbers(self.by_row.values[rows] * kept, given)
        return Weights(self.by_class, self.members[rows], by_row)

    def arguments(self, classes: Array | None = None) -> dict[str, Any]:
        """A problem's arguments that give these weights."""
        given = self.given_sample_weight
        arguments = {"sample_weight": None if given is None else given.as_given}
        if classes is not None:
            by_class = dict(zip(classes.tolist(), self.by_class, strict=True))
            arguments["class_weight"] = None if set(self.by_class) == {1} else by_class
        return arguments


def checked_sample_weight(sample_weight: Any, count: int) -> Numbers | None:
    if sample_weight is None:
        return None
    weights = checked_vector(sample_weight, "sample_weight", count)
    for row in np.flatnonzero(weights.values < 0)[:1]:
        raise InputError(
            f"sample_weight is negative ({weights.values[row]:g}) at row {row} (counting from 0). "
            "Weights must be 0 or more."
        )
    return weights


def checked_class_weight(class_weight: Any, classes: Array, members: Array) -> list[Fraction]:
    if class_weight is None:
        return [Fraction(1)] * len(classes)
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [Fraction(len(members), len(classes) * int(n)) for n in np.bincount(members)]
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f'class_weight must be "balanced" or a dict from label to weight, not {class_weight!r}.'
        )
    known = classes.tolist()
    weights = [Fraction(1)] * len(classes)
    for label, value in class_weight.items():
        if label not in known:
            raise InputError(f"class_weight names {label!r}, but the labels are {listed(classes)}.")
        weight = scalar(value, f"class_weight[{label!r}]")
        if not 0 <= weight < np.inf:
            raise InputError(
                f"class_weight[{label!r}] is {value}. It must be finite and not negative."
            )
        weights[known.index(label)] = Fraction(weight)
    return weights


def weights_without_classes(given: Numbers | None, count: int) -> Weights:
    members = np.zeros(count, dtype=np.int8)
    return Weights((Fraction(1),), members, given or Numbers(np.ones(count)), given)


def row_weights(sample_weight: Any, count: int) -> Weights:
    """The weights of rows that have no classes."""
    weights = weights_without_classes(checked_sample_weight(sample_weight, count), count)
    if not weights.values.any():
        raise InputError("Every sample_weight is zero, so no row is left.")
    return weights


def labelled_weights(
    classes: Array, members: Array, sample_weight: Any, class_weight: Any
) -> Weights:
    """Class weight × sample weight. `members` has each row's place among the classes."""
    by_class = tuple(checked_class_weight(class_weight, classes, members))
    given = checked_sample_weight(sample_weight, len(members))
    weights = Weights(by_class, members, given or Numbers(np.ones(len(members))), given)
    for label in classes[np.bincount(members, weights.values) == 0][:1].tolist():
        left = "only one class is left" if len(classes) == 2 else "leave its rows out"
        raise InputError(f"Every weight in class {label!r} is zero, so {left}.")
    return weights
