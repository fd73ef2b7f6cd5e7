"""Labelled data from a file or an example, and the choice of its two classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.arithmetic.types import Array, Matrix
from svmqp.errors import InputError
from svmqp.problems.labels import listed


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features X and labels y. `notes` says what was assumed or left out on the way."""

    X: Matrix
    y: Array
    feature_names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    def _noting(self, note: str, **changes: Any) -> "Dataset":
        return replace(self, notes=(*self.notes, note), **changes)


def label_key(label: Any) -> float | str:
    """What labels are compared by: their value if they are numbers, else their folded text."""
    text = " ".join(str(label).split()).casefold()
    try:
        return float(text) if np.isfinite(float(text)) else text
    except ValueError:
        return text


def labels_from_text(cells: Sequence[str]) -> Array:
    """Numbers if every label is one. Otherwise text, with one spelling for each class."""
    keys = {cell: label_key(cell) for cell in dict.fromkeys(cells)}
    if all(isinstance(key, float) for key in keys.values()):
        values = np.array([keys[cell] for cell in cells])
        is_whole = (values == np.round(values)).all() and np.abs(values).max() < 2**53
        return values.astype(int) if is_whole else values
    spellings: dict[float | str, str] = {}
    for cell, key in keys.items():
        spellings.setdefault(key, " ".join(cell.split()))
    # Which class is +1 goes by sorted order, and must not hang on the case of one row.
    if sorted(spellings.values()) != sorted(spellings.values(), key=str.casefold):
        spellings = {key: spelling.casefold() for key, spelling in spellings.items()}
    return np.array([spellings[keys[cell]] for cell in cells])


def with_positive(data: Dataset, positive: Any) -> Dataset:
    """Label these classes +1 and all others −1. Text may list several, split by commas."""
    classes = np.unique(data.y)
    known = {label_key(label): label for label in classes.tolist()}
    if isinstance(positive, str) and label_key(positive) not in known:
        positive = positive.split(",")
    chosen = []
    for label in np.atleast_1d(positive).tolist():
        if label_key(label) not in known:
            raise InputError(f"There is no class {label!r}. The classes are {listed(classes, 30)}.")
        chosen.append(known[label_key(label)])
    rest = classes[~np.isin(classes, chosen)]
    note = f"+1 stands for {listed(chosen)}, and -1 for {listed(rest) or 'nothing'}."
    return data._noting(note, y=np.where(np.isin(data.y, chosen), 1, -1))


def standardized(data: Dataset) -> Dataset:
    """Each column with mean 0 and variance 1. A constant column becomes 0."""
    if sparse.issparse(data.X):
        # Shifting would fill the matrix, and it changes neither the linear nor the RBF problem.
        from sklearn.preprocessing import scale

        note = "The sparse columns were scaled to variance 1, but not centred."
        return data._noting(note, X=sparse.csr_matrix(scale(data.X, with_mean=False)))
    # Dividing by a power of two is exact, and keeps the squares from overflowing.
    X = np.ldexp(data.X, -np.frexp(np.abs(data.X).max(axis=0))[1])
    varies = np.ptp(X, axis=0) > 0
    return replace(
        data, X=np.where(varies, X - X.mean(axis=0), 0) / np.where(varies, X.std(axis=0), 1)
    )
