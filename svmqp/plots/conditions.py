"""The KKT picture: each row's multiplier against its margin."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.plots.answers import Answer, answer_to
from svmqp.plots.axes import axes_or_new, label
from svmqp.plots.points import draw_points, shown_rows, titled
from svmqp.problems.classification import Binary
from svmqp.problems.record import Status
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.studies.verify import solve_for_witness

_WITNESS_TOL, _WITNESS_SECONDS = 1e-9, 20.0


def _multipliers(solution: Solution) -> tuple[Array, str]:
    """Each row's α, and whose it is. An α guessed from the margins would always look right."""
    source, whose = solution, ""
    if not solution.has_dual:
        found = solve_for_witness(solution.problem, "auto", _WITNESS_TOL, _WITNESS_SECONDS)
        if found and found.status is Status.OPTIMAL and found.solution.has_dual:
            source, whose = found.solution, ", from the optimum"
        else:
            whose = ", only guessed from the margins"
    alpha = to_floats(source._slack_alpha)
    return (alpha.max(axis=1) if alpha.ndim == 2 else alpha), whose


def _line(answer: Answer, margins: Array, heights: Array) -> tuple[Any, Any]:
    """α/C = loss′(ξ), which for the hinge is a step at the margin."""
    problem, unit = answer.problem, float(answer.solution._unit)
    edge = 0.0 if isinstance(problem, Regression) else float(answer.solution.rho)
    left, right = min(margins.min(), edge - unit / 2), max(margins.max(), edge + unit / 2)
    if problem._loss.is_smooth:
        across = np.union1d(np.linspace(left, right, 200), [edge])
        return across, problem._loss.slope(edge - across)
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
    alpha, whose = _multipliers(answer.solution)
    margins = answer.solution.margins[rows]
    heights = alpha[rows] / (1 if problem.is_hard_margin else problem.costs[rows])
    ax = axes_or_new(ax)
    handles = draw_points(ax, answer, rows, np.column_stack([margins, heights]))
    line = _line(answer, margins, heights)
    handles += ax.plot(*line, color="0.4", linewidth=1, label="needed at an optimum")
    across = "margin y f(x)" if isinstance(problem, Binary) else "margin over the next class"
    across = "ε − |y − f(x)|" if isinstance(problem, Regression) else across
    up = "α" if problem.is_hard_margin else "α / C" if (problem.weights == 1).all() else "α / Cᵢ"
    return label(ax, across, up + whose, titled(answer.title, problem, rows), handles)
