"""Class labels, and the weights that go with classes and rows."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp._numerics.inputs import Numbers, checked_vector, scalar, to_float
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


def checked_sample_weight(sample_weight: Any, count: int) -> Numbers | None:
    if sample_weight is None:
        return None
    weights = checked_vector(sample_weight, "sample_weight", count)
    for row in np.flatnonzero(weights.values < 0)[:1]:
        raise InputError(
            f"sample_weight is negative ({weights.values[row]:g}) at row {row} (counting from 0). "
            "Weights must be 0 or more."
        )
    return weights


def _class_weights(class_weight: Any, classes: Array, members: Array) -> list[Fraction]:
    if class_weight is None:
        return [Fraction(1)] * len(classes)
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [Fraction(len(members), len(classes) * int(n)) for n in np.bincount(members)]
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f'class_weight must be "balanced" or a dict from label to weight, not {class_weight!r}.'
        )
    known = classes.tolist()
    weights = [Fraction(1)] * len(classes)
    for label, value in class_weight.items():
        if label not in known:
            raise InputError(f"class_weight names {label!r}, but the labels are {listed(classes)}.")
        weight = scalar(value, f"class_weight[{label!r}]")
        if not 0 <= weight < np.inf:
            raise InputError(
                f"class_weight[{label!r}] is {value}. It must be finite and not negative."
            )
        weights[known.index(label)] = Fraction(weight)
    return weights


def row_weights(
    classes: Array, members: Array, sample_weight: Any, class_weight: Any
) -> tuple[Array, list[Fraction], Numbers | None]:
    """Each row's weight, and its two factors as they were given."""
    by_class = _class_weights(class_weight, classes, members)
    by_row = checked_sample_weight(sample_weight, len(members))
    weights = np.array([to_float(weight) for weight in by_class])[members]
    if by_row is not None:
        weights *= by_row.values
    for label in classes[np.bincount(members, weights) == 0][:1].tolist():
        left = "only one class is left" if len(classes) == 2 else "leave its rows out"
        raise InputError(f"Every weight in class {label!r} is zero, so {left}.")
    return weights, by_class, by_row
