"""The data as marks. Shape shows the class, fill the position, and a ring the support."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from svmqp._numerics.types import Array
from svmqp.plots.answers import Answer
from svmqp.plots.axes import BLUE, RED, shortened
from svmqp.problems.classification import Binary
from svmqp.problems.problem import Problem
from svmqp.verification.categories import Position, Support, TubePosition, positions_of

MOST_POINTS, _ROOMY = 2000, 300
_MOST_RINGS, _MOST_SLACKS = 120, 120  # More would hide the points that they belong to.
CLASS_STYLES = (("s", BLUE), ("o", RED))
# For each position: how much colour fills the mark, its size, and what is drawn over it.
_LOOKS: dict[Any, tuple[float, float, str]] = {
    Position.OUTSIDE_MARGIN: (0, 4.5, ""),
    Position.ON_MARGIN: (1, 6.5, ""),
    Position.INSIDE_MARGIN: (0.45, 5.5, ""),
    Position.ON_HYPERPLANE: (0.45, 6.5, "+"),
    Position.MISCLASSIFIED: (0.45, 6.5, "x"),
    TubePosition.INSIDE_TUBE: (0, 4.5, ""),
    TubePosition.ON_TUBE: (1, 6.5, ""),
    TubePosition.OUTSIDE_TUBE: (0.45, 5.5, ""),
}


def tint(colour: str, strength: float) -> tuple[float, ...]:
    return tuple(1 - strength * (1 - np.array(to_rgb(colour))))


def sampled(problem: Problem, most: int = MOST_POINTS, keep: Array | None = None) -> Array:
    """The rows to draw: those that count, or a sample with some of each class and of `keep`."""
    rows = problem.counted
    if len(rows) <= most:
        return rows
    # At random, since an even stride can fall in step with the order of the rows.
    rows = np.random.default_rng(0).permutation(rows)
    wanted = [rows[:0] if keep is None else rows[keep[rows]][: most // 10]]
    if hasattr(problem, "classes"):
        wanted += [rows[problem.y[rows] == y][:10] for y in np.unique(problem.y)]
    first = np.isin(rows, np.concatenate(wanted))
    return np.sort(np.append(rows[first], rows[~first])[:most])


def shown_rows(answer: Answer, most: int = MOST_POINTS) -> Array:
    """The few rows on the margin hold it in place, so a sample keeps them."""
    on_edge = positions_of(answer.problem)[1]
    return sampled(answer.problem, most, answer.position == on_edge)


def titled(title: str, problem: Problem, rows: Array) -> str:
    """The title, which owns up to any rows that are left out."""
    if len(rows) == problem.n_samples:
        return title
    # Rows of weight 0 are not counted: in an audit they are the model's vectors, and not data.
    if len(rows) == (count := len(problem.counted)):
        return f"{title}\n{count:,} rows shown: those with weight"
    return f"{title}\n{len(rows):,} of {count:,} rows shown: a sample"


def crowding(rows: Array) -> float:
    """The factor by which marks shrink when there are many."""
    return min(1.0, (_ROOMY / len(rows)) ** 0.3)


def class_name(label: Any) -> str:
    return f"class {shortened(label)}"


def key(name: str, marker: str, colour: Any, **look: Any) -> Line2D:
    """An entry for the legend alone."""
    return Line2D([], [], linestyle="none", marker=marker, color=colour, label=name, **look)


def marks(ax: Axes, places: Array, name: str, marker: str, **look: Any) -> Line2D:
    look = {"markeredgewidth": 0.8, "zorder": 3} | look
    return ax.plot(*places.T, linestyle="none", marker=marker, label=name, **look)[0]


def _classes(problem: Problem, rows: Array) -> list[tuple[Array, str, str, str]]:
    if not isinstance(problem, Binary):
        return [(np.ones(len(rows), dtype=bool), "", "o", BLUE)]
    sides = zip((-1, 1), problem.classes, CLASS_STYLES, strict=True)
    return [(problem.y[rows] == y, class_name(name), *style) for y, name, style in sides]


def draw_points(ax: Axes, answer: Answer, rows: Array, places: Array) -> list[Any]:
    """`places` has a line for each of `rows`. The legend counts all rows, drawn or not."""
    problem, classes = answer.problem, _classes(answer.problem, rows)
    handles: list[Any] = [key(name, marker, colour) for _, name, marker, colour in classes if name]
    neutral, scale = "0.15" if handles else BLUE, crowding(rows)
    for position in positions_of(problem):
        if not (count := np.count_nonzero(answer.position[problem.counted] == position)):
            continue
        (strength, size, overlay), here = _LOOKS[position], answer.position[rows] == position
        words, order = position.replace("_", " "), 3.5 if strength == 1 else 3
        for members, name, marker, colour in classes:
            fill = tint(colour, strength) if strength else "none"
            look = {"color": colour, "markerfacecolor": fill, "ms": scale * size, "zorder": order}
            marks(ax, places[here & members], f"{name}, {words}" if name else words, marker, **look)
        fill = tint(neutral, strength)
        entry = key(f"{words} ({count:,})", "o", neutral, markerfacecolor=fill, markersize=size)
        if overlay:
            entry = Together(
                entry, marks(ax, places[here], "_over", overlay, color="black", ms=5 * scale)
            )
        handles.append(entry)
    return handles


class Together(tuple[Any, ...]):
    """Artists that the legend draws over each other, under the first one's label."""

    def __new__(cls, *artists: Any) -> Any:
        return super().__new__(cls, artists)

    def get_label(self) -> str:
        return str(self[0].get_label())


def draw_support(ax: Axes, answer: Answer, rows: Array, places: Array) -> list[Any]:
    if answer.support is None:
        return []
    problem, handles = answer.problem, []
    has_bound = not (problem.is_hard_margin or problem._loss.is_smooth)
    for kind, name, colour, size, width in (
        (Support.FREE, "free support vector" if has_bound else "support vector", "black", 13, 1.3),
        (Support.BOUND, "bound support vector", "0.55", 11, 0.6),
    ):
        if 0 < (count := np.count_nonzero(answer.support == kind)) <= _MOST_RINGS:
            look = {"color": colour, "markersize": size, "markeredgewidth": width}
            ringed = places[answer.support[rows] == kind]
            handles.append(marks(ax, ringed, f"{name} ({count})", "o", fillstyle="none", **look))
    return handles


def draw_slack(ax: Axes, answer: Answer, rows: Array, ends: Sequence[Array]) -> list[Any]:
    """A segment between the two `ends` for each row that falls short of its margin."""
    problem, loss = answer.problem, answer.problem._loss
    falls_short = np.isin(answer.position[rows], positions_of(problem)[2:])
    if loss.is_two_sided or not loss.is_quadratic or not 0 < falls_short.sum() <= _MOST_SLACKS:
        return []
    name = "shortfall" if answer.is_custom or problem.is_hard_margin else "slack"
    segments = list(np.stack(ends, axis=1)[falls_short])
    lines = LineCollection(segments, colors="0.35", linewidths=0.7, label=name, zorder=2)
    return [ax.add_collection(lines, autolim=False)]
