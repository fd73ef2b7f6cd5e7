"""The KKT picture: each row's multiplier against its margin."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.plots.answers import Answer, answer_to, optimum_of
from svmqp.plots.axes import axes_or_new, label
from svmqp.plots.points import draw_points, has_tube, has_two_classes, shown_rows, titled
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.verification.categories import least_by_row


def _multipliers(solution: Solution) -> tuple[Array, str]:
    """Each row's α, and where it is from. An α guessed from the margins would always look right."""
    source = ""
    if not solution.has_dual:
        optimum = optimum_of(solution.problem)
        if optimum and optimum.has_dual:
            solution, source = optimum, ", from the optimum"
        else:
            source = ", only guessed from the margins"
    alpha = to_floats(solution._slack_alpha)
    return (alpha.max(axis=1) if alpha.ndim == 2 else alpha), source


def _margin_name(problem: Problem) -> str:
    if has_tube(problem):
        return "ε − |y − f(x)|"
    if has_two_classes(problem):
        return "margin y f(x)"
    return "margin over the next class" if hasattr(problem, "classes") else "margin"


def _line(answer: Answer, margins: Array, heights: Array) -> tuple[Any, Any]:
    """α/C = loss′(ξ), which for the hinge is a step at the margin."""
    problem, solution, unit = answer.problem, answer.solution, float(answer.solution._unit)
    # The margin that every row is asked for: 1, ρ or 0.
    edge = np.median(solution.margins - least_by_row(problem, solution._excess()[0]))
    left, right = min(margins.min(), edge - unit / 2), max(margins.max(), edge + unit / 2)
    if problem._loss.is_smooth:
        grid = np.union1d(np.linspace(left, right, 200), [edge])
        return grid, problem._loss.slope(edge - grid)
    if problem.is_hard_margin:
        return [edge, edge, right], [1.1 * max(heights.max(), 0) or 1, 0, 0]
    return [left, edge, edge, right], [1, 1, 0, 0]


def kkt(what: Any, *, ax: Axes | None = None) -> Axes:
    """α against the margin. At an optimum every point lies on the line, but that alone is no proof.

    `what` is a problem, a solution or a certificate. A row with several multipliers shows the
    largest, or their sum if they share a slack. A bare (w, b) is shown with the optimum's α.
    """
    answer = answer_to(what)
    if answer.is_custom:
        raise InputError(
            "A custom model has optimality conditions of its own. See svmqp.verify(solution).kkt."
        )
    problem, rows = answer.problem, shown_rows(answer)
    alpha, source = _multipliers(answer.solution)
    margins, heights, ylabel = answer.solution.margins[rows], alpha[rows], "α"
    if not problem.is_hard_margin:
        heights = heights / problem.costs[rows]
        ylabel = "α / C" if (problem.weights == 1).all() else "α / Cᵢ"
    ax = axes_or_new(ax)
    handles = draw_points(ax, answer, rows, np.column_stack([margins, heights]))
    line = _line(answer, margins, heights)
    handles += ax.plot(*line, color="0.4", linewidth=1, label="needed at an optimum")
    title = titled(answer.title, problem, rows)
    return label(ax, _margin_name(problem), ylabel + source, title, handles)
