"""Pictures of a checked answer. Shape shows class and fill shows support, to read in grey."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from svmqp.arithmetic.inputs import dense, to_floats
from svmqp.arithmetic.types import Array
from svmqp.errors import InputError
from svmqp.kernels.base import Precomputed
from svmqp.plots.axes import BLUE, RED, axes_or_new, label
from svmqp.problems.classification import Binary
from svmqp.problems.problem import Problem
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.studies.verify import verify
from svmqp.verification.categories import Support
from svmqp.verification.certificate import Certificate

_CLASS_STYLES = (("s", BLUE), ("o", RED))
_SUPPORT_NAMES = {Support.NONE: "α = 0", Support.FREE: "free", Support.BOUND: "α = C"}
_LINES: Any = (("boundary", [0], "solid"), ("margins", [-1, 1], "dashed"))
_GRID = 200


def _prepare(what: Solution | Certificate, ax: Axes | None) -> tuple[Certificate, Axes]:
    certificate = what if isinstance(what, Certificate) else verify(what)
    return certificate, axes_or_new(ax)


def _groups(problem: Problem) -> list[tuple[Array, str, tuple[str, str]]]:
    """The rows, legend prefix and style of each class. Only two classes are told apart."""
    if not isinstance(problem, Binary):
        return [(np.ones(problem.n_samples, dtype=bool), "", _CLASS_STYLES[0])]
    sides = zip((-1, 1), problem.classes, _CLASS_STYLES, strict=True)
    return [(problem.y == sign, f"class {name}, ", style) for sign, name, style in sides]


def _scatter(ax: Axes, certificate: Certificate, across: Array, up: Array) -> list[Any]:
    problem, handles = certificate.solution.problem, []
    for members, prefix, (marker, colour) in _groups(problem):
        looks: dict[Support, dict[str, Any]] = {
            Support.NONE: {"s": 16, "facecolors": "none", "edgecolors": colour, "linewidths": 0.7},
            Support.BOUND: {"s": 22, "facecolors": colour, "edgecolors": "none"},
            Support.FREE: {"s": 60, "facecolors": colour, "edgecolors": "black", "linewidths": 1.3},
        }
        for kind, look in looks.items():
            rows = members & (certificate.support == kind)
            if rows.any():
                name = f"{prefix}{_SUPPORT_NAMES[kind]} ({rows.sum()})"
                handles.append(
                    ax.scatter(across[rows], up[rows], marker=marker, label=name, zorder=3, **look)
                )
    return handles


def _complete(
    ax: Axes, certificate: Certificate, handles: list[Any], names: tuple[str, ...]
) -> Axes:
    title = f"{certificate.verdict.replace('_', ' ')}, gap {certificate.gap:.1e}"
    title += ", w = 0: no hyperplane" * certificate.w_is_zero
    return label(ax, names[0], names[1], title, handles)


def has_plane(problem: Problem) -> bool:
    """Whether the points can be drawn as they are."""
    return (
        isinstance(problem, Binary) and problem.n_features == 2 and problem.kernel != Precomputed()
    )


def _axis(values: Array) -> Array:
    padding = 0.1 * np.ptp(values) or 1.0
    return np.linspace(values.min() - padding, values.max() + padding, _GRID)


def _in_floats(solution: Solution) -> Solution:
    if not solution.is_exact:
        return solution
    name = "w" if solution.problem.is_linear else "coefficients"
    return Solution(
        solution.problem, b=float(solution.b), **{name: to_floats(solution._normal.values)}
    )


def boundary(what: Solution | Certificate, *, ax: Axes | None = None) -> Axes:
    """The boundary, both margins and each point's category, for two features."""
    problem = (what.solution if isinstance(what, Certificate) else what).problem
    if not has_plane(problem):
        raise InputError(
            "The boundary can be drawn only for two classes and two features. Use plots.kkt."
        )
    certificate, ax = _prepare(what, ax)
    X = dense(problem.X)
    across, up = np.meshgrid(_axis(X[:, 0]), _axis(X[:, 1]))
    grid = np.column_stack([across.ravel(), up.ravel()])
    values = _in_floats(certificate.solution).decision_function(grid).reshape(across.shape)
    values /= float(certificate.solution._unit)
    handles = _scatter(ax, certificate, X[:, 0], X[:, 1])
    if not certificate.w_is_zero:
        ax.contourf(across, up, values, levels=[-1, 1], colors="0.93")
        for name, levels, style in _LINES:
            if shown := [level for level in levels if values.min() < level < values.max()]:
                ax.contour(
                    across, up, values, shown, colors="black", linestyles=style, linewidths=1
                )
                handles.append(
                    Line2D([], [], color="black", linestyle=style, linewidth=1, label=name)
                )
    return _complete(ax, certificate, handles, problem.feature_names or ("feature 1", "feature 2"))


def kkt(what: Solution | Certificate, *, ax: Axes | None = None) -> Axes:
    """α against the margin. At an optimum every point lies on the line.

    A row with several multipliers shows the largest, or their sum if they share a slack.
    """
    certificate, ax = _prepare(what, ax)
    solution, margins = certificate.solution, to_floats(certificate.functional_margins)
    problem, heights = solution.problem, to_floats(solution._slack_alpha)
    heights = heights.max(axis=1) if heights.ndim == 2 else heights
    edge, unit = 0.0 if isinstance(problem, Regression) else float(solution.rho), solution._unit
    left, right = min(margins.min(), edge - unit / 2), max(margins.max(), edge + unit / 20)
    line: Any = [left, edge, edge, right], [1, 1, 0, 0]
    if problem.is_hard_margin:
        line = [1, 1, right], [1.05 * heights.max(), 0, 0]
    else:
        heights = heights / np.where(problem.costs > 0, problem.costs, 1)
    if problem._loss.is_smooth:
        across = np.linspace(left, right, _GRID)
        line = across, problem._loss.slope(edge - across)
    handles = _scatter(ax, certificate, margins, heights)
    handles += ax.plot(*line, color="0.4", linewidth=1, label="KKT conditions")
    name = "margin y f(x)" if isinstance(problem, Binary) else "margin over the next class"
    name = "ε − |y − f(x)|" if isinstance(problem, Regression) else name
    return _complete(ax, certificate, handles, (name, "α" if problem.is_hard_margin else "α / C"))
