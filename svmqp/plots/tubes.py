"""The tube of a regression."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._numerics.inputs import dense
from svmqp.errors import InputError
from svmqp.plots.answers import answer_to
from svmqp.plots.axes import axes_or_new, label
from svmqp.plots.plane import BAND, feature_names, has_coordinates, padded
from svmqp.plots.points import draw_points, draw_slack, draw_support, shown_rows, titled
from svmqp.problems.problem import Problem
from svmqp.problems.regression import Regression

_SAMPLES = 400


def _check(problem: Problem) -> None:
    if not isinstance(problem, Regression):
        raise InputError(f"The tube is for a Regression, not a {type(problem).__name__}.")


def tube(what: Any, *, ax: Axes | None = None) -> Axes:
    """f ± ε, the slack and each point's categories: against x for one feature, or else against f.

    `what` is a problem, a solution or a certificate, of a built-in or a custom model.
    """
    answer = answer_to(what, _check)
    problem, rows, ax = answer.problem, shown_rows(answer), axes_or_new(ax)
    assert isinstance(problem, Regression)
    y, fitted, epsilon = problem.y[rows], answer.values[rows], problem.epsilon
    if has_coordinates(problem, 1):
        x, across = dense(problem.X)[rows, 0], feature_names(problem)[0]
        grid = np.union1d(np.linspace(x.min(), x.max(), _SAMPLES), x)
        grid = grid if len(grid) > 1 else padded(x[:, np.newaxis])[0]
        curve = answer.solution.decision_function(grid[:, np.newaxis])
    else:
        x, across = fitted, "f(x)"
        grid = curve = padded(x[:, np.newaxis])[0]
    places = np.column_stack([x, y])
    handles = draw_points(ax, answer, rows, places) + draw_support(ax, answer, rows, places)
    handles += ax.plot(grid, curve, color="black", linewidth=1.5, zorder=3.2, label="y = f(x)")
    ax.fill_between(grid, curve - epsilon, curve + epsilon, color=BAND, zorder=0)
    edges = np.column_stack([curve - epsilon, curve + epsilon])
    handles += ax.plot(grid, edges, "k--", linewidth=1, label=f"tube, ε = {epsilon:g}")[:1]
    nearest = np.column_stack([x, np.clip(y, fitted - epsilon, fitted + epsilon)])
    handles += draw_slack(ax, answer, rows, (places, nearest))
    return label(ax, across, "y", titled(answer.title, problem, rows), handles)
