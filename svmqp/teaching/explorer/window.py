"""The part of the plane on show. A *place* is a share of its width and height, from bottom left."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from svmqp._numerics.types import Array
from svmqp.errors import InputError

_ROOM = 1.5
_MOST_UNEQUAL_SPANS = 5
_LEAST_RELATIVE_SPAN = 1e-10


@dataclass(frozen=True)
class Window:
    corner: Array
    size: Array

    @classmethod
    def around(cls, X: Array) -> Self:
        """Both axes get one scale, so that right angles look right, unless that flattens X."""
        spans, centre = np.ptp(X, axis=0), (X.min(axis=0) + X.max(axis=0)) / 2
        spans = np.where(spans > 0, spans, spans.max() or max(np.abs(centre).max(), 1))
        if spans.max() <= _MOST_UNEQUAL_SPANS * spans.min():
            spans = np.full(2, spans.max())
        if np.any(spans < _LEAST_RELATIVE_SPAN * np.abs(centre)):
            raise InputError(
                "The points are too close together, for their distance from the origin, to be "
                "told apart by a click. Subtract their mean."
            )
        return cls(centre - _ROOM * spans / 2, _ROOM * spans)

    def places(self, points: Array) -> Array:
        return (points - self.corner) / self.size

    def points(self, places: Array) -> Array:
        return self.corner + places * self.size

    def clicked(self, place: Array) -> tuple[float, ...]:
        """The point at a place, without the digits that are finer than a pixel."""
        digits = [math.ceil(-math.log10(size / 500)) for size in self.size]
        return tuple(map(round, self.points(place).tolist(), digits))

    def ticks(self, axis: int) -> list[dict[str, Any]]:
        low, size = float(self.corner[axis]), float(self.size[axis])
        values = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, low + size))
        return [
            {"at": (value - low) / size, "text": f"{value + 0:.12g}"}
            for value in values.tolist()
            if low <= value <= low + size
        ]
