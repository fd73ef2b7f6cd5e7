"""What every picture shares: its axes, its colours, and a legend that covers no data."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from svmqp.errors import InputError

# Okabe and Ito's colours. A shape or a dash always goes with them, so that grey loses nothing.
# The three lengths share no factor, so their combinations are slow to repeat.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "so^DvP<X>*h"
DASHES = ("solid", "dashed", "dashdot", "dotted")
BLUE, RED, GREEN = COLOURS[:3]
# Labels may come from users' files, so they are never parsed as mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
SIZE = (8, 5)
_LEGEND_ROWS, _LONGEST_NAME = 20, 30


def axes_or_new(ax: Axes | None, projection: str | None = None) -> Axes:
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    from matplotlib import pyplot

    return pyplot.figure(figsize=SIZE, layout="compressed").add_subplot(projection=projection)


def shortened(name: object) -> str:
    """A user's label on one line, and not so long that the legend crowds out the picture."""
    text = " ".join(str(name).split())
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"


def add_legend(ax: Axes, handles: Sequence[Any]) -> Axes:
    """The labels are set afterwards: matplotlib drops those that start with an underscore."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    columns = math.ceil(len(handles) / _LEGEND_ROWS)
    legend = ax.legend(handles, ["label"] * len(handles), ncols=columns, handlelength=2.5, **place)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), **AS_TEXT)
    return ax


def label(ax: Axes, across: str, up: str, title: str = "", handles: Sequence[Any] = ()) -> Axes:
    ax.set_title(title, **AS_TEXT)
    ax.set_xlabel(across, **AS_TEXT)
    ax.set_ylabel(up, **AS_TEXT)
    return add_legend(ax, handles) if handles else ax
