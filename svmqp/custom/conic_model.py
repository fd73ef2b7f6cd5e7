"""A custom model as numbers: its conic program, and the way back to its names."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.assessment import Point
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.features import Features
from svmqp.custom.products import Skeleton
from svmqp.problems.problem import Problem

Shape = tuple[int, ...]


def joined(arrays: Iterable[Array]) -> Array:
    return np.concatenate([array.ravel(order="F") for array in arrays])


class PlacedConstraint(NamedTuple):
    """The rows that hold a constraint's g itself, whose slack is −placement @ g.

    g has one part, or for a cone one for each argument. `shapes` are theirs.
    """

    shapes: list[Shape]
    rows: Array
    placement: Matrix


class Rule(NamedTuple):
    """How a model predicts. Each part that is None is left to the problem that it started from."""

    decision: Callable[[Any], Any] | None = None
    decide: Callable[[Array], Any] | None = None


@dataclass(eq=False, kw_only=True)
class ConicModel:
    """All that solving and verifying need, and all that is saved.

    Attributes:
        sense: 1 to minimise, or −1 to maximise. The program always minimises.
        shapes: the model's own variables. x starts with them, each flattened by columns.
        auxiliary: the rest of x, which stands for kinks.
        functions: the features that go with each function's variable.
        entrywise: the variables of those that go with a factor, and are used entry by entry.
        problem: if it started from a primal, that one's problem.
        rule: None if it predicts as that problem does, with w·φ(x) + b.
    """

    sense: int
    skeleton: Skeleton
    shapes: dict[str, Shape]
    placed: dict[str, PlacedConstraint]
    auxiliary: Array
    functions: dict[str, Features]
    entrywise: tuple[str, ...] = ()
    problem: Problem | None = None
    rule: Rule | None = None

    @cached_property
    def program(self) -> ConicProgram:
        return self.skeleton.filled_in()

    @property
    def own_count(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    @cached_property
    def is_own_row(self) -> Array:
        """False for the rows that stand for kinks."""
        rows = [np.zeros(0, int), *(one.rows for one in self.placed.values())]
        return np.isin(np.arange(len(self.skeleton.program.b)), np.concatenate(rows))

    @property
    def has_classifier(self) -> bool:
        """Whether it predicts with w·φ(x) + b, and not with further functions or its own rule."""
        return self.problem is not None and self.rule is None

    def values_of(self, x: Array) -> dict[str, Array]:
        parts = np.split(x, np.cumsum([math.prod(shape) for shape in self.shapes.values()]))
        pairs = zip(self.shapes.items(), parts, strict=False)
        return {name: part.reshape(shape, order="F") for (name, shape), part in pairs}

    def x_of(self, values: Mapping[str, Array]) -> Array:
        """A variable without a value is 0."""
        own = (values.get(name, np.zeros(shape)) for name, shape in self.shapes.items())
        return joined([*own, self.auxiliary])

    def measure(self, x: Array) -> Point:
        return Point(
            x, self.program.objective(x), self.program.precise_slack(x), 0, self.is_certain
        )

    @cached_property
    def is_certain(self) -> Array:
        """Which rows hold no kernel's features, whose products with other numbers are rounded."""
        uncertainty, count = self.program.uncertainty, len(self.program.b)
        return np.diff(uncertainty.E.indptr) == 0 if uncertainty else np.ones(count, dtype=bool)

    def multipliers_of(self, z: Array) -> dict[str, Any]:
        """Each has its constraint's shape. A cone has one array for each of its arguments."""
        result: dict[str, Any] = {}
        for name, (shapes, rows, placement) in self.placed.items():
            flat = np.split(placement.T @ z[rows], np.cumsum(list(map(math.prod, shapes)))[:-1])
            shaped = [
                a.reshape(shape, order="F") + 0 for a, shape in zip(flat, shapes, strict=True)
            ]
            result[name] = shaped[0] if len(shaped) == 1 else tuple(shaped)
        return result

    def z_of(self, multipliers: Mapping[str, Any]) -> tuple[Array, Array]:
        """The reverse, for some of the constraints, and whether each row is among theirs."""
        z, is_given = np.zeros(len(self.program.b)), np.zeros(len(self.program.b), dtype=bool)
        for name, value in multipliers.items():
            _, rows, placement = self.placed[name]
            flat = joined(value if isinstance(value, tuple) else [value])
            z[rows] = placement @ flat / np.ravel(placement.power(2).sum(axis=1))
            is_given[rows] = True
        return z, is_given
