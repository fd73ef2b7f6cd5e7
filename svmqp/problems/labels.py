"""Class labels."""

from typing import Any

import numpy as np

from svmqp._numerics.types import Array
from svmqp.errors import InputError

MOST_CLASSES = 200


def listed(labels: Any, most: int = 6) -> str:
    shown = [repr(label) for label in np.asarray(labels)[:most].tolist()]
    return ", ".join([*shown, "..."] if len(labels) > most else shown)


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA has no truth value.
        return True


def checked_groups(groups: Any, count: int) -> Array:
    """Each row's group, numbered from 0 in sorted order."""
    names = np.asarray(groups, dtype=object)
    if names.shape != (count,):
        raise InputError(f"groups needs one entry per row, {count} in all, not {names.shape}.")
    for row in np.flatnonzero(list(map(_is_missing, names)))[:1]:
        raise InputError(f"The group at row {row} (counting from 0) is missing or NaN.")
    try:
        return np.unique(names, return_inverse=True)[1]
    except TypeError:
        raise InputError("The groups mix text and numbers, so they cannot be sorted.") from None


def checked_classes(
    y: Any, count: int, if_too_many: str = "For numbers to predict, use Regression."
) -> tuple[Array, Array]:
    """The classes in sorted order, and each row's place among them."""
    try:
        labels = np.asarray(y)
    except ValueError:
        raise InputError("y must be a flat list of labels, one per row.") from None
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"y must be a flat list of labels, but its shape is {labels.shape}.")
    if len(labels) != count:
        raise InputError(
            f"X has {count} rows but y has {len(labels)} labels. Their lengths must match."
        )
    if labels.dtype.kind in "OU":  # NumPy would turn a NaN in a list of text into "nan".
        missing = [_is_missing(label) for label in np.asarray(y, dtype=object).ravel()]
    else:
        missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else []
    if np.any(missing):
        raise InputError(
            f"The label at row {np.argmax(missing)} (counting from 0) is missing, NaN or infinite."
        )
    try:
        classes = np.unique(labels)
    except TypeError:
        raise InputError("The labels mix text and numbers, so they cannot be sorted.") from None
    if len(classes) == 1:
        raise InputError(f"y has only one class ({listed(classes)}). An SVM needs two.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES}. {if_too_many}"
        )
    return classes, np.searchsorted(classes, labels)
