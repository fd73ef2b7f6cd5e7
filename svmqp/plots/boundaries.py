"""The boundary between two classes in the plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._numerics.inputs import dense
from svmqp.errors import InputError
from svmqp.plots.answers import answer_to
from svmqp.plots.axes import axes_or_new, label
from svmqp.plots.plane import draw_levels, feature_names, grid_over, has_coordinates, set_window
from svmqp.plots.points import (
    draw_points,
    draw_slack,
    draw_support,
    has_two_classes,
    shown_rows,
    titled,
)
from svmqp.problems.problem import Problem

_GRID = 150


def has_plane(problem: Problem) -> bool:
    return has_two_classes(problem) and has_coordinates(problem, 2)


def _check(problem: Problem) -> None:
    if not has_plane(problem):
        raise InputError(
            "The boundary can be drawn only for two classes and two features. Use plots.lifted "
            "or plots.kkt, plots.regions for several classes, or plots.tube for regression."
        )


def boundary(what: Any, *, ax: Axes | None = None) -> Axes:
    """The boundary, both margins, the slack and each point's categories, for two features.

    `what` is a problem, a solution or a certificate, of a built-in or a custom model. Slack is a
    distance in the plane only for the linear kernel, and is drawn where the axes have one scale.
    """
    answer = answer_to(what, _check)
    problem, solution, rows = answer.problem, answer.solution, shown_rows(answer)
    ax, X, title = axes_or_new(ax), dense(problem.X)[rows], answer.title
    window, is_to_scale = set_window(ax, X, wants_angles=problem.is_linear)
    handles = draw_points(ax, answer, rows, X) + draw_support(ax, answer, rows, X)
    if answer.w_is_zero:
        title += ": no hyperplane"
    else:
        grid = grid_over(window, problem, X, 2 if problem.is_linear else _GRID)
        handles += draw_levels(ax, grid, solution.decision_function, float(solution.rho))
        if is_to_scale and (w := solution.w) is not None and w @ w > 0:
            # A row reaches its margin at x + y(ρ − m)w/‖w‖².
            steps = (problem.y * (solution.rho - solution.margins))[rows]
            handles += draw_slack(ax, answer, rows, (X, X + np.outer(steps, w / (w @ w))))
        elif problem.is_linear:
            title += "; the axes differ in scale"
    return label(ax, *feature_names(problem), titled(title, problem, rows), handles)
