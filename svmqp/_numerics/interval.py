"""Intervals that are certain to hold a true value."""

import math
from dataclasses import dataclass

from svmqp._numerics.types import Real

UNIT = 2.0**-53  # The largest relative error of one rounding.
TINY = 2.0**-1000  # More than the absolute error of any 2^70 underflows.


def round_down(value: Real) -> Real:
    """A number no greater than the true result of the one operation that gave `value`."""
    if not isinstance(value, float):
        return value
    return -math.inf if math.isnan(value) else math.nextafter(value, -math.inf)


def round_up(value: Real) -> Real:
    """A number no less than the true result of the one operation that gave `value`."""
    return -round_down(-value)


@dataclass(frozen=True)
class Interval:
    """low ≤ true value ≤ high. Floats round outwards, Fractions stay exact, NaN means anything."""

    low: Real
    high: Real

    @staticmethod
    def around(value: Real, error: Real) -> "Interval":
        return Interval(round_down(value - error), round_up(value + error))

    @staticmethod
    def point(value: Real) -> "Interval":
        return Interval(value, value)

    @property
    def middle(self) -> Real:
        return self.low if self.low == self.high else self.low / 2 + self.high / 2

    @property
    def width(self) -> Real:
        return 0 if self.low == self.high else self.high - self.low

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(round_down(self.low + other.low), round_up(self.high + other.high))

    def __sub__(self, other: "Interval") -> "Interval":
        return Interval(round_down(self.low - other.high), round_up(self.high - other.low))

    def __mul__(self, other: "Interval") -> "Interval":
        corners = [a * b for a in {self.low, self.high} for b in {other.low, other.high}]
        return Interval(min(map(round_down, corners)), max(map(round_up, corners)))

    def halved(self) -> "Interval":
        return Interval(round_down(self.low / 2), round_up(self.high / 2))

    def hull(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def widened(self, relative: Real) -> "Interval":
        """The interval that allows for a further relative error in the value."""
        return self * Interval.around(1, relative) if relative else self
