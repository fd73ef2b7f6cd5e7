"""Pictures of a sweep. Methods differ in shape and dashes as well as colour, to read in grey."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from svmqp.errors import InputError
from svmqp.plots.axes import COLOURS, DASHES, MARKERS, add_legend, axes_or_new
from svmqp.studies.sweeps.columns import INSTANCE, METHOD
from svmqp.verification.assessment import Verdict

if TYPE_CHECKING:
    import pandas

_LEAST_GAP = 1e-16
_MEASURES = {
    "test_accuracy": "accuracy on held-out rows",
    "test_rmse": "RMSE on held-out rows",
    "gap": "relative duality gap",
}


def _checked(frame: Any, *needed: str) -> "pandas.DataFrame":
    import pandas as pd

    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("This plot needs the table that svmqp.sweep returns, with some rows.")
    for name in ("data", "formulation", "solver", "verdict", "seconds", *needed):
        if name not in frame:
            raise InputError(f"The table has no column {name!r}.")
    is_certified = frame["verdict"].isin([Verdict.OPTIMAL.value])
    return frame.assign(is_certified=is_certified).reset_index(drop=True)


def _grouped(frame: "pandas.DataFrame", columns: Sequence[str]) -> Any:
    present = [name for name in columns if name in frame]
    return frame.groupby(present, dropna=False, sort=False, observed=True)


def _series(
    frame: "pandas.DataFrame", columns: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any], "pandas.DataFrame"]]:
    """The label, look and rows of each group. A label holds only what tells the groups apart."""
    varying = [name for name in columns if name in frame and frame[name].nunique(dropna=False) > 1]
    varying = varying or ["solver"]
    for place, (values, rows) in enumerate(_grouped(frame, varying)):
        words = [
            str(value) if name in ("data", "formulation", "solver") else f"{name}={value}"
            for name, value in zip(varying, values, strict=True)
        ]
        look = {
            "color": COLOURS[place % len(COLOURS)],
            "marker": MARKERS[place % len(MARKERS)],
            "linestyle": DASHES[place % len(DASHES)],
        }
        yield ", ".join(words), look, rows


def _axes(ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    ax.grid(color="0.92")
    return ax


def _label_times(ax: Axes) -> None:
    """A few short labels. matplotlib's own, on a narrow log axis, run into each other."""
    low, high = ax.get_xlim()
    steps = (1, 3) if high < 1000 * low else (1,)
    ax.xaxis.set_major_locator(MaxNLocator(4) if high < 10 * low else LogLocator(subs=steps))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())


def performance_profile(frame: "pandas.DataFrame", *, ax: Axes | None = None) -> Axes:
    """The share of problems that each method solves within τ times the fastest (Dolan and Moré).

    A method is a formulation with a solver. A problem is a data set with its parameters and fold.
    Only a cell whose verdict is "optimal" counts as solved.
    """
    frame = _checked(frame)
    frame["instance"] = _grouped(frame, [*INSTANCE, "data_digest"]).ngroup()
    if _grouped(frame, ["instance", *METHOD]).size().max() > 1:
        raise InputError(
            "Some rows are for the same problem and method. Keep all the table's columns, and "
            "only one row for each."
        )
    seconds = frame["seconds"].where(frame["is_certified"]).clip(lower=1e-9)
    frame["ratio"] = seconds / seconds.groupby(frame["instance"]).transform("min")
    count, right = frame["instance"].nunique(), max(2.0, 1.3 * frame["ratio"].fillna(1).max())
    ax, handles = _axes(ax), []
    for place, (label, look, rows) in enumerate(_series(frame, list(METHOD))):
        ratios = np.sort(rows["ratio"].dropna().to_numpy())
        across = np.unique([1.0, *ratios, right])
        shares = np.searchsorted(ratios, across, side="right") / count
        look |= {"markevery": (0.02 * (place % 5), 0.1), "clip_on": False}
        label = f"{label} ({len(ratios)}/{count})"
        handles += ax.plot(across, shares, drawstyle="steps-post", label=label, **look)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.set(xlim=(1, right), ylim=(-0.02, 1.02))
    ax.set(xlabel="τ: time over the fastest method's", ylabel="share certified within τ")
    return add_legend(ax, handles)


def accuracy_against_time(
    frame: "pandas.DataFrame", *, ax: Axes | None = None, measure: str | None = None
) -> Axes:
    """A point for each setting, as the mean over its folds. It is hollow unless all are certified.

    Args:
        measure: the column to show. By default it is the first of "test_accuracy", "test_rmse" and
            "gap" that has values. A setting with a fold that lacks it is left out.
    """
    frame = _checked(frame, *([] if measure is None else [measure]))
    filled = (name for name in _MEASURES if name in frame and frame[name].notna().any())
    measure = measure or next(filled, None)
    if measure is None or frame[measure].dtype.kind not in "iuf":
        raise InputError("There is nothing to plot: measure must be a column that holds numbers.")
    frame["value"] = (
        frame[measure].astype(float).clip(lower=_LEAST_GAP if measure == "gap" else None)
    )
    frame["is_shown"] = np.isfinite(frame["value"]) & frame["seconds"].notna()
    settings = [name for name in [*INSTANCE, "data_digest"] if name not in ("seed", "fold")]
    ax, handles, has_hollow = _axes(ax), [], False
    for label, look, rows in _series(frame, ["data", *METHOD]):
        points = _grouped(rows, settings)[["seconds", "value", "is_certified", "is_shown"]].mean()
        points = points[points["is_shown"] == 1]
        look |= {"linestyle": "none", "markersize": 7}
        sure, unsure = points[points["is_certified"] == 1], points[points["is_certified"] < 1]
        if len(points):
            handles += ax.plot(sure["seconds"], sure["value"], label=label, **look)
            ax.plot(unsure["seconds"], unsure["value"], markerfacecolor="none", **look)
        else:
            handles.append(Line2D([], [], label=f"{label} (no answer)", **look))
        has_hollow |= len(unsure) > 0
    if has_hollow:
        hollow: dict[str, Any] = {"color": "0.4", "marker": "o", "markerfacecolor": "none"}
        handles.append(Line2D([], [], linestyle="none", label="hollow: not certified", **hollow))
    ax.set(xscale="log", yscale="log" if measure == "gap" else "linear", xlabel="seconds to solve")
    _label_times(ax)
    ax.set_ylabel(_MEASURES.get(measure, measure), parse_math=False)
    return add_legend(ax, handles)
