"""A table of features with at most one column of labels, read from CSV, TSV and the like."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmqp.errors import InputError
from svmqp.files.body import Body
from svmqp.files.cells import NUMERIC, Dialect, first_lines, read_cells
from svmqp.files.columns import Columns, likely_decimal_mark
from svmqp.files.dataset import Dataset, label_key
from svmqp.files.headers import LABEL_NAMES, ROW_NAMES, find_body, is_header
from svmqp.files.reading import Reading
from svmqp.files.text import lines_of
from svmqp.problems.labels import listed

_ROW_NUMBER_NAMES = ("", "unnamed: 0")  # As pandas and R write an index.
_ROWS_TO_JUDGE_BY = 10


class Expected(NamedTuple):
    """The training data that a table must go with."""

    reading: Reading
    width: int


def _named_as_labels(names: list[str]) -> int | None:
    named = [at for at, name in enumerate(names) if name.casefold() in LABEL_NAMES[:-1]]
    if len(named) > 1:
        raise InputError(
            f"The labels could be in any of {listed([names[at] for at in named])}. "
            "Choose with --label."
        )
    return named[0] if named else None


def _plain_label_column(table: Columns, columns: list[int]) -> int | None:
    """Where labels are optional, only a column's name or its text marks it as labels."""
    if (named := _named_as_labels(table.names)) is not None:
        return named
    return next((at for at in columns if table.is_text(at)), None)


def _label_column(names: list[str], label: str | int | None) -> int:
    folded = [name.casefold() for name in names]
    if label is None:
        if (named := _named_as_labels(names)) is not None:
            return named
        # Only a first column named y holds labels: in (x, y, something), y is a coordinate.
        return 0 if folded[0] == "y" else len(names) - 1
    wanted = str(label).strip().casefold()
    if isinstance(label, str) and wanted in folded:
        if folded.count(wanted) > 1:
            raise InputError(f"Several columns are named {label!r}. Give --label a number.")
        return folded.index(wanted)
    if re.fullmatch(r"-?\d{1,9}", wanted) and 1 <= abs(int(wanted)) <= len(names):
        return int(wanted) - 1 if int(wanted) > 0 else len(names) + int(wanted)
    known = f"one of {listed(names, 12)}, or " if any(names) else ""
    raise InputError(f"There is no column {label!r}. Give {known}a number from 1 to {len(names)}.")


def _filled_columns(table: Columns, notes: list[str], label_at: int | None) -> list[int]:
    """All but the empty columns, and an unnamed first one that holds row names."""
    names = table.names
    columns = [at for at, name in enumerate(names) if name or not table.body.is_empty(at).all()]
    is_unnamed = any(names) and names[0].casefold() in _ROW_NUMBER_NAMES and 0 in columns
    if ((is_unnamed and table.is_index(0)) or names[0] == ROW_NAMES) and label_at != 0:
        notes.append("The unnamed first column was skipped as row names.")
        return columns[1:]
    return columns


def _extra_column(columns: list[int], expected: Expected) -> int | None:
    """With one column more than the features, labels are where the training data had theirs."""
    reading, width = expected
    if len(columns) != width + 1:
        return None
    return columns[width if reading.label_column is None else reading.label_column]


def _like_training(
    table: Columns, columns: list[int], label_at: int | None, expected: Expected
) -> tuple[list[int], int | None]:
    """The features and any labels. They go by name where both sides have names."""
    reading, width = expected
    wanted = [name.casefold() for name in reading.feature_names or ()]
    if not (any(table.names) and len(set(wanted)) == width):
        return [at for at in columns if at != label_at], label_at
    by_name = {table.names[at].casefold(): at for at in columns}
    if missing := [name for name in reading.feature_names or () if name.casefold() not in by_name]:
        raise InputError(f"It lacks the training data's columns {listed(missing)}.")
    features = [by_name[name] for name in wanted]
    others = sorted(set(columns) - set(features))
    if len(others) > 1:
        raise InputError(
            f"Of the columns {listed([table.names[at] for at in others])}, which the training "
            "data lack as features, only one can be the labels. Remove the others."
        )
    return features, others[0] if others else None


def _refuse_a_possible_header(table: Columns, label_at: int) -> None:
    """Names that are numbers, such as years, show only in a first label unlike the others."""
    if table.body.values(label_at) is not None:
        return
    distinct, places = table.body.text(label_at)
    first, *rest = (distinct[place] for place in places.tolist())
    keys = {cell: label_key(cell) for cell in distinct}
    counts = Counter(map(keys.get, rest))
    is_lone = not NUMERIC.fullmatch(first) and label_key(first) not in counts
    are_classes = len(counts) > 1 and min(counts.values()) > 1
    if is_lone and len(rest) >= _ROWS_TO_JUDGE_BY and (are_classes or NUMERIC.fullmatch(rest[0])):
        raise table.error(
            label_at,
            0,
            f"{first[:40]!r} is the label of no other row, so this line may be a header. "
            "Settle it with --header yes or --header no.",
        )


def _choose_columns(
    table: Columns,
    notes: list[str],
    label: str | int | None,
    expected: Expected | None,
    needs_labels: bool,
) -> tuple[list[int], int | None]:
    """The features and any labels."""
    label_at = None
    if label is not None or (needs_labels and expected is None):
        label_at = _label_column(table.names, label)
    columns = _filled_columns(table, notes, label_at)
    if label_at is None:
        if expected and (needs_labels or expected.reading.label_column is not None):
            label_at = _extra_column(columns, expected)
        else:
            label_at = _plain_label_column(table, columns)
    if expected:
        return _like_training(table, columns, label_at, expected)
    return [at for at in columns if at != label_at], label_at


def read_table(
    content: bytes, dialect: Dialect, expected: Expected | None, needs_labels: bool
) -> Dataset:
    rows, delimiter = read_cells(first_lines(lines_of(content)), dialect.delimiter)
    if not rows:
        raise InputError("The file has no rows.")
    titles, header, sample = find_body(rows, dialect.header)
    notes = [f"Line {row.number} was skipped as a title." for row in titles]
    decimal = dialect.decimal or likely_decimal_mark(sample, delimiter)
    table = Columns(header, Body(content, delimiter, decimal, header, sample))
    # What passed for a header by the first rows is data if its label comes again further down.
    if header and dialect.header is None and is_header(header, len(sample), lambda *_: False):
        has_numbers = any(map(NUMERIC.fullmatch, header.cells))
        if has_numbers and not is_header(header, len(sample), table.has_label):
            return read_table(content, replace(dialect, header=False), expected, needs_labels)
    features, label_at = _choose_columns(table, notes, dialect.label, expected, needs_labels)
    if not needs_labels and label_at is not None:
        notes.append(f"The labels are in {table.describe(label_at)}, which is not a feature.")
    elif not needs_labels and expected is None:
        notes.append(
            f"Every column is a feature, {len(features)} in all. If one holds labels, name it "
            "with --label."
        )
    if not features:
        raise InputError("The file has only one column. It needs features and labels.")
    numeric = features
    if label_at is not None and table.has_numbers(label_at):
        numeric = [*features, label_at]
    decimal = dialect.decimal or table.decimal_mark(numeric, delimiter)
    X = table.matrix(features, decimal)
    names = tuple(table.names[at] for at in features) if header else None
    if label_at is None:
        return Dataset(X, np.zeros(0), names, tuple(notes), _reading=Reading(feature_names=names))
    y = table.labels(label_at, decimal)
    if header is None and dialect.header is None:
        _refuse_a_possible_header(table, label_at)
    reading = Reading(feature_names=names, label_column=sum(at < label_at for at in features))
    return Dataset(X, y, names, tuple(notes), _reading=reading)
