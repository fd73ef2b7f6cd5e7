"""The losses as curves."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._numerics.inputs import scalar, to_float
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.plots.axes import BAND, COLOURS, DASHES, axes_or_new, label
from svmqp.problems.losses import LOSSES, Loss, chosen
from svmqp.problems.regression import REGRESSION_LOSSES

_MARGINS, _HIGHEST = (-2, 3), 4
_COLOURS = (*COLOURS[:3], COLOURS[4])  # Without black.


def _draw_curves(ax: Axes, wanted: dict[str, Loss], x: Array, residuals: Array) -> list[Any]:
    """What each loss charges one row at C = 1. A residual is the margin less what is required."""
    handles = []
    for (name, loss), colour, dashes in zip(wanted.items(), _COLOURS, DASHES, strict=False):
        slacks = loss.slack(residuals)[:, np.newaxis]
        values = [loss.total(xi, xi, np.ones(1)).middle for xi in slacks]
        handles += ax.plot(x, values, label=name, linewidth=2, color=colour, linestyle=dashes)
    return handles


def losses(
    names: str | Iterable[str] = tuple(LOSSES), *, epsilon: Any = 0.5, ax: Axes | None = None
) -> Axes:
    """Losses against the margin, with the 0-1 loss; or regression losses against the residual.

    Args:
        names: as for the `loss` of `Classification`, or else of `Regression`.
        epsilon: half the width of the regression's tube.
    """
    given = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    known = LOSSES | REGRESSION_LOSSES
    wanted = {name: known[name] for name in (chosen(one, "A loss", known) for one in given)}
    if not wanted or not (wanted.keys() <= LOSSES.keys() or wanted.keys().isdisjoint(LOSSES)):
        raise InputError("names must be some classification losses, or some regression losses.")
    if not 0 <= (width := to_float(scalar(epsilon, "epsilon"))) <= 1e50:
        raise InputError(f"epsilon must be 0 or positive (up to 1e50), but it is {width:g}.")
    ax = axes_or_new(ax)
    if wanted.keys() <= LOSSES.keys():
        margins = np.linspace(*_MARGINS, 201)
        handles = _draw_curves(ax, wanted, margins, margins - 1)
        step = [_MARGINS[0], 0, 0, _MARGINS[1]], [1, 1, 0, 0]
        handles += ax.plot(*step, color="0.8", linewidth=5, zorder=1, label="0-1")
        ax.set(xlim=_MARGINS, ylim=(-0.1, _HIGHEST))
        return label(ax, "margin y f(x)", "loss", "", handles)
    beyond = np.linspace(0, max(2, width), 101)
    residuals = np.append(-width - beyond[::-1], width + beyond)
    handles = _draw_curves(ax, wanted, residuals, width - np.abs(residuals))
    handles.append(ax.axvspan(-width, width, color=BAND, label=f"tube, ε = {width:g}"))
    return label(ax, "residual y − f(x)", "loss", "", handles)
