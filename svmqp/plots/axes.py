"""What every picture shares: its axes, its colours, and a legend that covers no data."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's colours. A shape or a dash always goes with them, so that grey loses nothing.
BLUE, RED, GREEN = "#0072B2", "#D55E00", "#009E73"


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(8, 5), layout="constrained").add_subplot()


def label(ax: Axes, across: str, up: str, title: str = "", handles: Sequence[Any] = ()) -> Axes:
    """Labels may come from users' files, so none of this text is parsed as mathematics."""
    ax.set_title(title, parse_math=False)
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up, parse_math=False)
    if handles:
        legend = ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1))
        legend.set_frame_on(False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax
