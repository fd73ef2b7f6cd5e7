"""A primal active-set method on the dual, in floats or in exact rationals.

The notation is that of `solvers/program.py`. The *basis* holds rows that are affinely independent
in feature space and whose residuals are kept equal; all other rows stay put. Its first row
is the reference, which keeps Σc as it is. Every step ends at the first bound that it meets, so c
stays feasible and the objective never worsens. A row that depends on the basis, such as a
duplicate, gives a direction with no curvature, which is followed until some row reaches a bound.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from svmqp._numerics.types import Array, Real


class Direction(NamedTuple):
    """How c on the basis changes, keeping its residuals equal, when another row rises by 1."""

    on_basis: Array
    curvature: Real
    is_flat: bool  # The curvature is 0, or cannot be told from it.


class Space(ABC):
    """The linear algebra. `unit` is its relative rounding error."""

    unit: Real
    basis: Array
    residuals: Array

    @abstractmethod
    def choose_basis(self, candidates: Array) -> None:
        """Take as many of these rows as are independent, starting with the first."""

    @abstractmethod
    def newton(self) -> Array:
        """The change in c on the basis that would make its residuals equal."""

    @abstractmethod
    def direction(self, row: int) -> Direction: ...

    @abstractmethod
    def move(self, length: Real) -> None:
        """Update the residuals for a step along the last result of `newton` or `direction`."""

    @abstractmethod
    def add(self, row: int) -> None:
        """Add the row that was last passed to `direction`."""

    @abstractmethod
    def remove(self, place: int) -> None: ...


class Unbounded(Exception):
    """The dual seems to grow without end along these rows, of which the weightiest come first."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows


class ActiveSet:
    """Changes `c` in place. `steps` counts Newton steps and changes of the active set."""

    def __init__(self, space: Space, c: Array, lowest: Array, highest: Array) -> None:
        self._space, self._c, self._lowest, self._highest = space, c, lowest, highest
        self.steps = 0
        self._idle_steps = 0
        free = np.flatnonzero((c != lowest) & (c != highest))
        if len(free):
            first = np.argmax(np.abs(c[free]))  # The least likely to leave is the reference.
            space.choose_basis(np.append(free[first], np.delete(free, first)))
        else:
            space.choose_basis(np.zeros(1, dtype=int))

    def run(self, give_up: Callable[[int], bool]) -> bool:
        """Return whether the optimum was reached. `give_up` is asked with the steps so far."""
        space, c = self._space, self._c
        is_level, refused = False, np.zeros(len(c), dtype=bool)
        entered = 0
        while not give_up(self.steps):
            if not is_level:
                is_level, entered = self._newton_step(), 0
            elif (row := self._choose_entering(refused)) is not None:
                if self._enter(row):
                    entered += 1
                    refused[:] = False
                else:
                    refused[row] = True
                # Rounding lets the basis's residuals drift apart.
                is_level = not space.unit or entered < 50
            elif entered and space.unit:
                is_level = False
            else:
                return True
        return False

    def noise(self) -> Real:
        """How large a difference of residuals must be to mean anything."""
        space = self._space
        if not space.unit:
            return 0
        on_basis = space.residuals[space.basis]
        return 16 * space.unit * (1 + np.abs(on_basis).max()) + 2 * np.ptp(on_basis)

    def _choose_entering(self, refused: Array) -> int | None:
        space, c = self._space, self._c
        slopes = space.residuals - space.residuals[space.basis[0]]
        noise = self.noise()
        can_help = ((slopes > noise) & (c != self._highest)) | (
            (slopes < -noise) & (c != self._lowest)
        )
        rows = np.flatnonzero(can_help & ~refused)
        if not len(rows):
            return None
        # Bland's rule of the least index cannot cycle, but it is slow, so it is a last resort.
        return int(rows[0] if self._idle_steps > 20 else rows[np.argmax(np.abs(slopes[rows]))])

    def _step(self, rows: Array, change: Array, longest: Real) -> tuple[Real, int | None]:
        """Move c as far as `longest` (None for no limit). Return how far, and what stopped it."""
        c, lowest, highest = self._c, self._lowest[rows], self._highest[rows]
        limits = np.where(change > 0, highest, lowest)
        places = np.flatnonzero((change != 0) & (limits != math.inf) & (limits != -math.inf))
        length, blocker = longest, None
        if len(places):
            ratios = (limits[places] - c[rows[places]]) / change[places]
            nearest = ratios.min()
            if longest is None or nearest < longest:
                tied = places[ratios == nearest]
                length, blocker = nearest, int(tied[np.argmin(rows[tied])])
        c[rows] += length * change
        if self._space.unit:
            c[rows] = np.clip(c[rows], lowest, highest)
        if blocker is not None:
            c[rows[blocker]] = limits[blocker]
        self.steps += 1
        self._idle_steps = 0 if length else self._idle_steps + 1
        return length, blocker

    def _newton_step(self) -> bool:
        """Return whether the whole step could be taken."""
        space = self._space
        if len(space.basis) == 1:
            return True
        length, blocker = self._step(space.basis, space.newton(), 1)
        space.move(length)
        if blocker is not None:
            space.remove(blocker)
        return blocker is None

    def _enter(self, row: int) -> bool:
        """Move a row until it joins the basis or meets a bound. Return whether that helped."""
        space, moved = self._space, False
        while True:
            on_basis, curvature, is_flat = space.direction(row)
            rows, change = np.append(space.basis, row), np.append(on_basis, 1)
            slopes = space.residuals[rows] - space.residuals[space.basis[0]]
            sign = 1 if slopes[-1] > 0 else -1
            change = sign * change
            slope = change @ slopes
            if not slope > 0:
                return moved
            if is_flat and self._is_endless(rows, change):
                raise Unbounded(rows[np.argsort(-np.abs(change), kind="stable")])
            length, blocker = self._step(rows, change, slope / curvature if curvature else None)
            space.move(sign * length)
            moved = True
            if blocker is None:
                space.add(row)
                return True
            if blocker == len(space.basis):
                return True
            if len(space.basis) == 1:
                space.choose_basis(np.array([row]))
                return True
            space.remove(blocker)

    def _is_endless(self, rows: Array, change: Array) -> bool:
        """Whether no bound lies ahead. Entries at rounding level do not count."""
        matters = np.abs(change) > 10**6 * self._space.unit * np.abs(change).max()
        limits = np.where(change > 0, self._highest[rows], self._lowest[rows])[matters]
        return bool(((limits == math.inf) | (limits == -math.inf)).all())
