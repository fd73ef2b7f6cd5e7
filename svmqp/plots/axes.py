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
BAND = "0.93"  # The grey of a margin or a tube.
# Labels may come from users' files, so they are never parsed as mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
SIZE = (8, 5)
LEAST_GAP = 1e-16  # Where a logarithmic axis shows a gap of 0.
_LEGEND_ROWS, _LONGEST_NAME = 20, 30


def axes_or_new(ax: Axes | None, projection: str | None = None) -> Axes:
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    from matplotlib import pyplot

    return pyplot.figure(figsize=SIZE, layout="compressed").add_subplot(projection=projection)


def series_style(index: int) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
    }


def shortened(name: object) -> str:
    """A user's label on one line, and not so long that the legend crowds out the picture."""
    text = " ".join(str(name).split())
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"


def label(ax: Axes, xlabel: str, ylabel: str, title: str = "", handles: Sequence[Any] = ()) -> Axes:
    """Add the words, and a legend beside the axes.

    A handle is an artist with a label, or a tuple of artists to show on top of the first.
    """
    ax.set_xlabel(xlabel, **AS_TEXT)
    ax.set_ylabel(ylabel, **AS_TEXT)
    if title:
        ax.set_title(title, **AS_TEXT)
    if handles:
        legend = ax.legend(
            handles,
            ["label"] * len(handles),
            ncols=math.ceil(len(handles) / _LEGEND_ROWS),
            handlelength=2.5,
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            frameon=False,
        )
        # The real labels come last, since matplotlib drops any that starts with an underscore.
        for text, handle in zip(legend.get_texts(), handles, strict=True):
            artist = handle[0] if isinstance(handle, tuple) else handle
            text.set(text=artist.get_label(), **AS_TEXT)
    return ax
