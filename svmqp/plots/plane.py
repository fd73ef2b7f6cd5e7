"""The plane of two features: its window, a grid over it, and the level lines of f."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.types import Array
from svmqp.kernels.base import Precomputed
from svmqp.plots.axes import BAND, shortened
from svmqp.problems.problem import Problem

Grid = Sequence[Array]  # The two coordinates, as from `np.meshgrid`.

_PADDING = 0.1
_MOST_UNEVEN = 8  # Past this ratio of ranges, equal scales would squash the data into a line.
_LEAST_SHAPE = 0.6  # Under equal scales, the shorter side over the longer.
_MOST_KERNEL_VALUES, _MOST_UNTILED_VALUES = 2e8, 5e5
_MOST_EXTRA_LINES = 150


def has_coordinates(problem: Problem, count: int) -> bool:
    """Whether the points have this many features, and so can be drawn as they are."""
    return problem.n_features == count and problem.kernel != Precomputed()


def feature_names(problem: Problem) -> tuple[str, str]:
    """The labels of the first feature and of the last."""
    names = problem.feature_names or ("feature 1", "feature 2")
    return shortened(names[0]), shortened(names[-1])


def padded(points: Array) -> Array:
    """A (low, high) for each column, with room around the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    spans = np.where(high > low, high - low, np.maximum((high - low).max(), 1e-6 * np.abs(low)))
    room = _PADDING * np.where(spans > 0, spans, 1)
    return np.column_stack([low - room, high + room])


def set_window(ax: Axes, points: Array, *, wants_angles: bool) -> tuple[Array, bool]:
    """Frame the points. Return the limits, and whether right angles look like right angles."""
    window = padded(points)
    spans = window[:, 1] - window[:, 0]
    is_to_scale = bool(wants_angles and spans.max() <= _MOST_UNEVEN * spans.min())
    if is_to_scale:
        window += np.outer(np.maximum(_LEAST_SHAPE * spans.max() - spans, 0), [-0.5, 0.5])
    ax.set(xlim=window[0], ylim=window[1], aspect="equal" if is_to_scale else "auto")
    return window, is_to_scale


def grid_over(window: Array, problem: Problem, points: Array, side: int) -> Grid:
    """A grid of up to `side` lines each way, or fewer where the kernel is slow to evaluate.

    With few points it also has lines through each, so that the island that a narrow kernel draws
    around a point cannot fall between two lines.
    """
    if not problem.is_linear:
        budget = _MOST_KERNEL_VALUES if problem.kernel.is_tiled else _MOST_UNTILED_VALUES
        side = min(side, max(40, math.isqrt(int(budget / problem.n_samples))))
    lines = [np.linspace(low, high, side) for low, high in window]
    if not problem.is_linear and problem.kernel.is_tiled and len(points) <= _MOST_EXTRA_LINES:
        lines = [np.union1d(line, column) for line, column in zip(lines, points.T, strict=True)]
    return np.meshgrid(*lines)


def on_grid(function: Callable[[Array], Array], grid: Grid) -> Array:
    """A function of points, at each point of the grid. Several outputs go on a last axis."""
    values = to_floats(function(np.column_stack([part.ravel() for part in grid])))
    return values.reshape(*grid[0].shape, *values.shape[1:])


def draw_levels(ax: Axes, grid: Grid, f: Callable[[Array], Array], rho: float | None) -> list[Any]:
    """The boundary f = 0, with the band between the margins f = ±ρ, or else the region f > 0."""
    values, margins, handles = on_grid(f, grid), [], list[Any]()
    if rho is None:
        ax.contourf(*grid, values, levels=[0, np.inf], colors=BAND, zorder=0).set(label="region")
        handles.append(Patch(color=BAND, label="region, f(x) > 0"))
    elif rho > 0:
        margins = [-rho, rho]
        ax.contourf(*grid, values, levels=margins, colors=BAND, zorder=0)
    for name, levels, style, width in (
        ("boundary", [0.0], "solid", 1.5),
        ("margins", margins, "dashed", 1.0),
    ):
        if shown := [level for level in levels if values.min() < level < values.max()]:
            lines = ax.contour(*grid, values, shown, colors="k", linestyles=style, linewidths=width)
            lines.set(label=name, zorder=3.2)
            handles.append(Line2D([], [], color="black", ls=style, lw=width, label=name))
    return handles
