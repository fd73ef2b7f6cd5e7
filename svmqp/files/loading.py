"""Data from a file or a built-in example, ready for a problem."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from svmqp._numerics.rounding import warn_of_rounding
from svmqp.errors import InputError
from svmqp.files.cells import Dialect
from svmqp.files.dataset import Dataset, prepared_like, standardized, with_positive, with_reading
from svmqp.files.examples import EXAMPLES, without_first_class
from svmqp.files.libsvm import looks_like_libsvm, read_libsvm
from svmqp.files.reading import Reading, aligned
from svmqp.files.table import Expected, read_table
from svmqp.files.text import Source, about, lines_of, read_bytes

_LONG_WHOLE_NUMBER = re.compile(r"(?<![\d.])\d{16,300}(?![\d.eE])")


def _example(source: Source) -> Any:
    return None if Path(source).is_file() else EXAMPLES.get(str(source).lower().replace("_", "-"))


def _with_rounding_noted(data: Dataset, content: bytes) -> Dataset:
    """A decimal stands for the nearest float, but a whole number for itself."""
    largest_y = np.abs(data.y).max(initial=0) if data.y.dtype.kind == "f" else 0
    if max(data.X.max(), -data.X.min(), largest_y) < 2**53:
        return data
    for line_number, line in enumerate(lines_of(content), 1):
        for text in _LONG_WHOLE_NUMBER.findall(line):
            if int(text) != float(text):
                warn_of_rounding(f"{text} on line {line_number}")
                return replace(data, lost_digits=True)
    return data


def _read(
    source: Source, dialect: Dialect, expected: Expected | None, needs_labels: bool
) -> Dataset:
    if example := _example(source):
        dialect.refuse_all("A built-in example is not a CSV file")
        return example()
    if not Path(source).exists():
        raise InputError(f"No such file. The built-in examples are {', '.join(EXAMPLES)}.")
    content = read_bytes(source)
    if not looks_like_libsvm(list(islice(lines_of(content), 200))):
        return _with_rounding_noted(read_table(content, dialect, expected, needs_labels), content)
    dialect.refuse_all("This is a LIBSVM file, with its labels first")
    return _with_rounding_noted(read_libsvm(list(lines_of(content))), content)


def load_data(
    source: Source,
    *,
    label: str | int | None = None,
    positive: Any = None,
    standardize: bool = False,
    all_classes: bool = False,
    needs_labels: bool = True,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Dataset:
    """Read a CSV or LIBSVM-format file (perhaps gzipped), or a built-in example.

    Args:
        source: a path, or "breast-cancer", "diabetes", "digits", "iris", "moons",
            "three-points" or "wine".
        label: the CSV column with the labels, by name or by number from 1. By default it is the
            one named label, class or target, or a first column named y, or else the last.
        positive: the class or classes to label +1. All others become −1.
        standardize: whether to give each feature mean 0 and variance 1.
        all_classes: whether "iris" and "wine" keep their first class. By default they have two.
        needs_labels: False for a table that may have none, as for `OneClass`. Every column is then
            a feature and y is empty, unless `label` is given, or a column is named label, class or
            target, or holds text.
        delimiter, decimal, header: for a CSV file that leaves them unclear. `decimal` is "." or
            ",", and the other mark then separates thousands.
    """
    with about(source):
        data = _read(source, Dialect(label, delimiter, decimal, header), None, needs_labels)
        if positive is not None:
            data = with_positive(data, positive)
        elif _example(source) and len(set(data.y)) == 3 and not all_classes:
            data = without_first_class(data)
    return standardized(data) if standardize else data


def _read_like(
    source: Source, dialect: Dialect, reading: Reading, width: int, needs_labels: bool
) -> Dataset:
    with about(source):
        data = _read(source, dialect, Expected(reading, width), needs_labels)
        if data.index_base is None and data.X.shape[1] != width:
            raise InputError(
                f"It has {data.X.shape[1]} features, but the training data have {width}."
            )
    return data


def load_like(
    source: Source, reading: Reading, width: int, dialect: Dialect, needs_labels: bool
) -> Dataset:
    """New data for a model of this width. A table may lack labels, and y is then empty.

    The LIBSVM indices that the training data lack become further columns, on the right.
    """
    data = _read_like(source, dialect, reading, width, needs_labels)
    X, _ = aligned(data.X, data.index_base, np.empty((0, width)), reading.index_base)
    if data.index_base == 0 and reading.index_base == 1:
        X = X[:, np.roll(np.arange(X.shape[1]), -1)]
    return prepared_like(replace(data, X=X), reading)


def load_train_test(
    train: Source,
    test: Source,
    *,
    positive: Any = None,
    standardize: bool = False,
    needs_labels: bool = True,
    **options: Any,
) -> tuple[Dataset, Dataset]:
    """Two files with the same columns, classes and scaling. The options are those of `load_data`.

    LIBSVM files get one index base and the greater of their widths. The scaling is that of the
    training data. A test table may lack labels, and its y is then empty.
    """
    first = load_data(train, all_classes=True, needs_labels=needs_labels, **options)
    second = _read_like(test, Dialect(**options), first.reading, first.X.shape[1], needs_labels)
    X_train, X_test = aligned(first.X, first.index_base, second.X, second.index_base)
    first, second = replace(first, X=X_train), replace(second, X=X_test)
    if first.index_base == 1 and second.index_base == 0:
        first = with_reading(first, index_base=0)
    if positive is not None:
        with about(train):
            first = with_positive(first, positive)
    if standardize:
        first = standardized(first)
    return first, prepared_like(second, first.reading)
