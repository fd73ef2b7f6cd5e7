"""Pictures along a path, with C on a logarithmic axis."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.plots.axes import BLUE, GREEN, RED, axes_or_new, label
from svmqp.studies.solution_path import SolutionPath

_SAMPLES, _MOST_BREAKPOINTS, _MOST_LINES = 200, 400, 150
_BEYOND = 4.0  # An open end is shown this far past the outermost breakpoint.


def _prepare(path: SolutionPath, ax: Axes | None) -> tuple[Array, Axes]:
    """The values of C to draw. A straight line bends on this axis, so they are not only corners."""
    if not isinstance(path, SolutionPath):
        raise InputError(f"Expected the result of svmqp.path, not {type(path).__name__}.")
    (low, high), corners = path.C, path.breakpoints
    if not low < high:
        raise InputError(f"The path covers no range of C. {path._ending()}")
    low = low or min(corners[0] if len(corners) else 1.0, high) / _BEYOND
    high = high if high < math.inf else max(corners[-1] if len(corners) else 1.0, low) * _BEYOND
    corners = corners[:: math.ceil(len(corners) / _MOST_BREAKPOINTS) or 1]
    ax = axes_or_new(ax)
    ax.set_xscale("log")
    ax.set_xlim(low, high)
    return np.union1d(np.clip(np.geomspace(low, high, _SAMPLES), low, high), corners), ax


def path_alpha(path: SolutionPath, *, ax: Axes | None = None) -> Axes:
    """Each row's α over its cost: 1 inside the margin, 0 outside, and between them on it.

    Of more than 150 rows, an even sample is drawn.
    """
    grid, ax = _prepare(path, ax)
    problem, handles = path.problem, []
    rows = problem.counted[np.argsort(problem.y[problem.counted], kind="stable")]
    rows = rows[:: math.ceil(len(rows) / _MOST_LINES)]
    alpha = np.array([path._knots.alpha(C)[rows] / C for C in grid])
    shares, y = (alpha / problem.weights[rows]).T, problem.y[rows]
    width = min(9 / math.sqrt(len(y)), 1.5)
    looks = zip((-1, 1), problem.classes, (BLUE, RED), ("solid", "dashed"), strict=True)
    for sign, name, colour, style in looks:
        lines = [np.column_stack([grid, share]) for share in np.unique(shares[y == sign], axis=0)]
        look: dict[str, Any] = {"colors": colour, "linestyles": style, "linewidths": width}
        handles.append(ax.add_collection(LineCollection(lines, label=f"class {name}", **look)))
    ax.set_ylim(-0.03, 1.03)
    return label(ax, "C", "α / C", f"{len(rows)} of {len(problem.counted)} rows", handles)


def path_margin(path: SolutionPath, *, ax: Axes | None = None) -> Axes:
    """The width 2/‖w‖ of the margin, which never grows with C."""
    grid, ax = _prepare(path, ax)
    lengths = np.sqrt(np.maximum([path._knots.norm_squared(C) for C in grid], 0))
    widths = 2 / np.where(lengths > 0, lengths, np.nan)
    handles = ax.plot(grid, widths, color="black", label="width")
    if (hard := path.hard_margin_from) is not None:
        handles.append(ax.axvline(hard, color="0.4", linestyle="dotted", label="hard margin"))
    if lengths.any():
        ax.set_yscale("log")
    return label(ax, "C", "2 / ‖w‖", "Margin" if lengths.any() else "w = 0: no margin", handles)


def path_counts(path: SolutionPath, *, ax: Axes | None = None) -> Axes:
    """How many rows lie outside the margin, on it and inside it."""
    grid, ax = _prepare(path, ax)
    edges, handles = np.concatenate([grid[:1], path.breakpoints, grid[-1:]]), []
    looks = zip((BLUE, GREEN, RED), ("dotted", "solid", "dashed"), strict=True)
    for (name, counts), (colour, style) in zip(path.counts.items(), looks, strict=True):
        look: dict[str, Any] = {"color": colour, "linestyle": style, "where": "post"}
        handles += ax.step(
            edges, np.append(counts, counts[-1]), label=name.replace("_", " "), **look
        )
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return label(ax, "C", "rows", f"{len(path.breakpoints)} breakpoints", handles)


def path_error(path: SolutionPath, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The share of the validation rows (X, y) that are misclassified, at some hundreds of C."""
    grid, ax = _prepare(path, ax)
    errors = path.error_rate(X, y, grid)
    best = int(errors.argmin())
    handles = ax.plot(grid, errors, color="black", label="error")
    name = f"least: {errors[best]:.1%}\nat C = {grid[best]:.3g}"
    handles += ax.plot(grid[best], errors[best], "o", color=RED, label=name, clip_on=False)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return label(ax, "C", "misclassified", "Validation error", handles)
