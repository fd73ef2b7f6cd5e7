"""A step of SMO in its box, and a run as an animation."""

import base64
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from svmqp._numerics.inputs import dense, to_float, to_floats
from svmqp.plots.axes import BAND, BLUE, RED, axes_or_new, label
from svmqp.plots.boundaries import boundary, has_plane
from svmqp.plots.points import marks
from svmqp.plots.progress import convergence
from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution
from svmqp.teaching.smo.update import SmoState, SmoStep

_MOST_FRAMES, _MILLISECONDS = 30, 1200
_ROOM = 4  # A side of the box that is further off than this many times the step is left out.


def draw_box(
    problem: Classification, before: SmoState, step: SmoStep, count: int, ax: Axes | None
) -> Axes:
    """The step in the plane of (αᵢ, αⱼ), along the line on which Σαy stays the same."""
    ax, pair = axes_or_new(ax), list(step.pair)
    old, new = to_floats(before.alpha[pair]), to_floats(step.alpha[pair])
    costs, direction = problem.costs[pair], np.array([-np.prod(problem.y[pair]), 1])

    def on_line(*alpha_j: Any) -> Any:
        return old + np.outer(np.array(list(map(to_float, alpha_j))) - old[1], direction)

    largest = max(old.max(), new.max()) or min(costs.max(), 1.0) or 1.0
    side = costs.max() if 0 < costs.max() <= _ROOM * largest else 2 * largest
    far, peak = 10 * side, to_float(step.unclipped)  # `far` stands for infinity.
    shown = np.array([0, side])
    if step.clipped and abs(peak) <= 2 * side:
        shown = np.append(shown, on_line(peak))
    limits = shown.min() - 0.08 * np.ptp(shown), shown.max() + 0.08 * np.ptp(shown)
    box = Rectangle((0, 0), *np.minimum(costs, far), fc=BAND, ec="0.5", label="box", zorder=0)
    handles = [
        ax.add_patch(box),
        *ax.plot(*on_line(step.L, min(step.H, far)).T, color=BLUE, lw=2, label="from L to H"),
        marks(ax, old[None], "before", "o", color="black", mfc="white", ms=9),
        marks(ax, new[None], "after", "o", color="black", ms=6),
    ]
    title = f"step {count}"
    if step.clipped:
        title += ", clipped"
        beyond = on_line(new[1], np.clip(peak, -far, far))
        handles += ax.plot(*beyond.T, "x:", color=RED, markevery=[1], label="unclipped")
    if (old == new).all():
        title += ", no move"
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    return label(ax, f"α[{pair[0]}]", f"α[{pair[1]}]", title, handles)


class _Animation(FuncAnimation):
    def __repr__(self) -> str:
        return 'An animation of SMO. Jupyter plays it, and save("smo.gif") writes it.'

    def save(self, filename: Any, writer: Any = None, *args: Any, **options: Any) -> None:
        """matplotlib would style for ffmpeg first, and complain, even for a GIF."""
        is_gif = Path(filename).suffix.lower() == ".gif"
        super().save(filename, writer or ("pillow" if is_gif else None), *args, **options)

    def _repr_html_(self) -> str:
        """A GIF, since Jupyter runs no script in a notebook that it has not been told to trust."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(file := Path(folder, "smo.gif"), dpi=72)
            data = base64.b64encode(file.read_bytes()).decode()
        return f'<img alt="SMO, step by step" src="data:image/gif;base64,{data}">'


def _draw_plane(problem: Classification, step: SmoStep, ax: Axes) -> None:
    boundary(Solution(problem, alpha=to_floats(step.alpha), b=to_float(step.b)), ax=ax)
    style: dict[str, Any] = {"textcoords": "offset points", "bbox": {"fc": "white", "pad": 1.5}}
    for name, row, rise in zip("ij", step.pair, (7, -14), strict=True):
        ax.annotate(f"{name} = {row}", dense(problem.X[[row]])[0], (10, rise), zorder=5, **style)
    ax.set_title("the boundary")


def animate(problem: Classification, start: SmoState, steps: Sequence[SmoStep]) -> FuncAnimation:
    counts = np.arange(1, len(steps) + 1)
    if len(steps) > _MOST_FRAMES:  # Most of the change is in the first steps.
        counts = np.unique(np.geomspace(1, len(steps), _MOST_FRAMES).round().astype(int))
    panels = 3 if has_plane(problem) else 2
    figure = Figure(figsize=(4.2 * panels, 3.8))
    FigureCanvasAgg(figure)  # pyplot would also show it as a still picture.
    axes = figure.subplots(1, panels)
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.14, wspace=0.3)

    def draw(count: int) -> list[Any]:
        step = steps[count - 1]
        for ax in axes:
            ax.clear()
        if has_plane(problem):
            _draw_plane(problem, step, axes[0])
        draw_box(problem, [start, *steps][count - 1], step, count, axes[-2])
        convergence(SimpleNamespace(start=start, steps=steps), ax=axes[-1])
        axes[-1].axvline(count, color="black", lw=1)
        axes[-1].set_title(f"primal above, dual below: gap {step.gap:.2g}")
        for ax in axes:  # Legends that change size would make the frames jump.
            ax.legend_ = None
        return []

    return _Animation(figure, draw, counts.tolist(), init_func=list, interval=_MILLISECONDS)
