"""The two classes' convex hulls. A hard margin exists exactly when they do not meet."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from scipy.spatial import ConvexHull, QhullError

from svmqp._numerics.inputs import dense, to_floats
from svmqp._numerics.types import Array
from svmqp.errors import InputError, NotSeparableError
from svmqp.plots.axes import axes_or_new, label
from svmqp.plots.boundaries import has_plane
from svmqp.plots.plane import as_rows, draw_levels, feature_names, grid_over, set_window
from svmqp.plots.points import (
    CLASS_STYLES,
    Together,
    class_name,
    crowding,
    marks,
    sampled,
    tint,
    titled,
)
from svmqp.problems.classification import Binary, Classification
from svmqp.problems.record import Status
from svmqp.solvers.routes import problem_of
from svmqp.studies.verify import solve_for_witness

_TOL, _SECONDS = 1e-9, 20.0


def _corners(points: Array) -> Array:
    """The places of the hull's corners in order, or of its two ends if it has no area."""
    spans = np.ptp(points, axis=0)
    try:
        return ConvexHull((points - points[0]) / np.where(spans > 0, spans, 1)).vertices
    except QhullError:
        along = points[:, spans.argmax()]
        return np.array([along.argmin(), along.argmax()])


def _hard_margin(problem: Binary) -> Classification:
    """The same points, with any digits that floats would lose."""
    X = problem.data.as_given
    return Classification(X, problem.y, C=math.inf, sample_weight=1.0 * (problem.weights > 0))


def _means(X: Array, y: Array, weights: Array) -> Array:
    return np.array([np.average(X[y == side], 0, weights[y == side]) for side in (-1, 1)])


def _draw_overlap(ax: Axes, X: Array, y: Array, weights: Array, shapes: list[Polygon]) -> list[Any]:
    overlap = Polygon(shapes[0].get_xy(), fill=False, hatch="///", edgecolor="0.6", linewidth=0)
    ax.add_patch(overlap).set(clip_path=shapes[1], label="overlap")
    common, parts = _means(X, y, weights)[0], X[weights > 0]
    for part in parts:
        ax.plot(*np.column_stack([common, part]), color="black", linewidth=0.7, linestyle="dotted")
    look = {"color": "black", "markersize": 13}
    has_area = all(len(shape.get_xy()) > 3 for shape in shapes)
    return [
        *[overlap] * has_area,
        marks(ax, common[np.newaxis], "common point", "*", zorder=4, **look),
        marks(ax, parts, "rows it is a mean of", "o", fillstyle="none", **look),
    ]


def hulls(problem: Any, *, ax: Axes | None = None) -> Axes:
    """Both hulls, with their nearest points and the line between, or else with a common point.

    The hulls are those of two features as they are, whatever the problem's kernel and C.
    """
    problem = problem_of(problem)
    if not has_plane(problem):
        raise InputError("The hulls can be drawn only for two classes and two features.")
    ax, X, y, counted = axes_or_new(ax), dense(problem.X), problem.y, problem.counted
    window, is_to_scale = set_window(ax, X[counted], wants_angles=True)
    handles: list[Any] = []
    shapes, members = [], [counted[y[counted] == side] for side in (-1, 1)]
    corners = [own[_corners(X[own])] for own in members]
    rows = sampled(problem, keep=np.isin(np.arange(len(y)), np.concatenate(corners)))
    for side, name, outline, (marker, colour) in zip(
        (-1, 1), problem.classes, corners, CLASS_STYLES, strict=True
    ):
        shapes.append(Polygon(X[outline], facecolor=(colour, 0.13), edgecolor=colour, label="hull"))
        look = {
            "color": colour,
            "markerfacecolor": tint(colour, 0.45),
            "markersize": 5 * crowding(rows),
        }
        points = marks(ax, X[rows[y[rows] == side]], class_name(name), marker, **look)
        handles.append(Together(points, ax.add_patch(shapes[-1])))
    title, hard = "whether the hulls meet is undecided", _hard_margin(problem)
    try:
        found = solve_for_witness(hard, "auto", _TOL, _SECONDS)
    except NotSeparableError as error:
        title = "the hulls meet, as checked exactly: no line separates them"
        handles += _draw_overlap(ax, X, y, error.weights, shapes)
    else:
        if found and found.status is Status.OPTIMAL:
            # With α scaled to sum to 1 in each class, the two means are the nearest points.
            nearest = _means(X, y, to_floats(found.solution.alpha))
            distance = 2 / math.sqrt(found.solution._normal.norm_squared().middle)
            title = f"the hulls are {distance:.4g} apart"
            title += "; the axes differ in scale" * (not is_to_scale)
            handles += ax.plot(
                *nearest.T, "kD:", mfc="none", ms=11, zorder=4, label="nearest points"
            )
            grid = grid_over(window, hard, X, 2)
            values = to_floats(found.solution.decision_function(as_rows(grid))).reshape(2, 2)
            handles += draw_levels(ax, grid, values, 1.0)
    across, up = feature_names(problem)
    return label(ax, across, up, titled(title, problem, rows), handles)
