"""The boundary between two classes, or around one, in the plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._numerics.inputs import dense
from svmqp.errors import InputError
from svmqp.plots.answers import checked_answer
from svmqp.plots.axes import axes_or_new, label
from svmqp.plots.plane import draw_levels, feature_names, grid_over, has_coordinates, set_window
from svmqp.plots.points import (
    draw_points,
    draw_slack,
    draw_support,
    has_one_class,
    has_two_classes,
    shown_rows,
    titled,
)
from svmqp.problems.problem import Problem

_GRID = 150


def has_plane(problem: Problem) -> bool:
    return (has_one_class(problem) or has_two_classes(problem)) and has_coordinates(problem, 2)


def _check(problem: Problem) -> None:
    if not has_plane(problem):
        raise InputError(
            "The boundary can be drawn only for two classes and two features, or a OneClass on two "
            "features. Use plots.lifted or plots.kkt, plots.regions for several classes, or "
            "plots.tube for regression."
        )


def boundary(what: Any, *, ax: Axes | None = None) -> Axes:
    """The boundary, both margins, the slack and each point's categories, for two features.

    `what` is a problem, a solution or a certificate, of a built-in or a custom model. Slack is a
    distance in the plane only for the linear kernel, and is drawn where the axes have one scale.
    For a `OneClass`, the region is shaded in place of the margins.
    """
    checked = checked_answer(what, _check)
    problem, solution, rows = checked.problem, checked.solution, shown_rows(checked)
    ax, X, title = axes_or_new(ax), dense(problem.X)[rows], checked.title
    window, is_to_scale = set_window(ax, X, wants_angles=problem.is_linear)
    handles = draw_points(ax, checked, rows, X) + draw_support(ax, checked, rows, X)
    if checked.w_is_zero:
        title += ": no hyperplane"
    else:
        grid = grid_over(window, problem, X, 2 if problem.is_linear else _GRID)
        rho = None if has_one_class(problem) else float(solution.rho)
        handles += draw_levels(ax, grid, solution.decision_function, rho)
        if is_to_scale and (w := solution.w) is not None and w @ w > 0:
            # A row reaches its margin at x + y(ρ − m)w/‖w‖². With one class, y = 1.
            steps = (problem.form.signs * (solution.rho - solution.margins))[rows]
            handles += draw_slack(ax, checked, rows, (X, X + np.outer(steps, w / (w @ w))))
        elif problem.is_linear:
            title += "; the axes differ in scale"
    return label(ax, *feature_names(problem), titled(title, problem, rows), handles)
