"""The losses as curves."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._numerics.inputs import scalar, to_float
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.plots.axes import BAND, COLOURS, DASHES, axes_or_new, label
from svmqp.problems.losses import LOSSES, Loss, chosen, loss_named
from svmqp.problems.regression import REGRESSION_LOSSES

_MARGINS, _HIGHEST = (-2, 3), 4
_COLOURS = (*COLOURS[:3], *COLOURS[4:])  # Without black.


def _draw_curves(ax: Axes, wanted: dict[str, Loss], x: Array, *residuals: Array) -> list[Any]:
    """What each loss charges at C = 1 for one row, whose constraints have these residuals ξ."""
    handles = []
    for (name, loss), colour, dashes in zip(wanted.items(), cycle(_COLOURS), cycle(DASHES)):
        values = sum(map(loss, residuals))
        handles += ax.plot(x, values, label=name, linewidth=2, color=colour, linestyle=dashes)
    return handles


def losses(
    names: str | Loss | Iterable[str | Loss] = tuple(LOSSES),
    *,
    epsilon: Any = 0.5,
    ax: Axes | None = None,
) -> Axes:
    """Losses against the margin, with the 0-1 loss; or regression losses against the residual.

    Args:
        names: as for the `loss` of `Classification`, or else of `Regression`. A `Loss` is
            drawn against the margin, unless a regression loss is named with it.
        epsilon: half the width of the regression's tube.
    """
    given = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    known = LOSSES | REGRESSION_LOSSES
    checked = [one if isinstance(one, Loss) else chosen(one, "A loss", known) for one in given]
    wanted = {str(one): loss_named(one, known) for one in checked}
    is_regression = not wanted.keys().isdisjoint(REGRESSION_LOSSES)
    if not wanted or (is_regression and not wanted.keys().isdisjoint(LOSSES)):
        raise InputError("names must be some classification losses, or some regression losses.")
    if not 0 <= (width := to_float(scalar(epsilon, "epsilon"))) <= 1e50:
        raise InputError(f"epsilon must be 0 or positive (up to 1e50), but it is {width:g}.")
    ax = axes_or_new(ax)
    if not is_regression:
        margins = np.linspace(*_MARGINS, 201)
        handles = _draw_curves(ax, wanted, margins, 1 - margins)
        step = [_MARGINS[0], 0, 0, _MARGINS[1]], [1, 1, 0, 0]
        handles += ax.plot(*step, color="0.8", linewidth=5, zorder=1, label="0-1")
        ax.set(xlim=_MARGINS, ylim=(-0.1, _HIGHEST))
        return label(ax, "margin y f(x)", "loss", "", handles)
    beyond = np.linspace(0, max(2, width), 101)
    residuals = np.append(-width - beyond[::-1], width + beyond)
    handles = _draw_curves(ax, wanted, residuals, residuals - width, -residuals - width)
    handles.append(ax.axvspan(-width, width, color=BAND, label=f"tube, ε = {width:g}"))
    return label(ax, "residual y − f(x)", "loss", "", handles)
