"""A table's cells by column, as numbers or labels."""

import math
import re

import numpy as np

from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.files.body import Body
from svmqp.files.cells import MISSING, NUMERIC, Line
from svmqp.files.dataset import label_key, labels_from_text, numeric_labels

_MAYBE_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2},\d{3}")
_QUANTITY = re.compile(r"\W*\d")
_GROUPED = {
    mark: re.compile(rf"[+\-]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def number_from(cell: str, decimal: str) -> float:
    """NaN unless it is a number with this decimal mark. The other mark may group thousands."""
    text = cell.replace("−", "-").replace("_", " ")  # Python's `float` would accept 1_000.
    other = "," if decimal == "." else "."
    if other in text and not _GROUPED[decimal].fullmatch(text):
        return math.nan
    try:
        return float(text.replace(other, "").replace(decimal, "."))
    except ValueError:
        return math.nan


def likely_decimal_mark(sample: list[Line], delimiter: str) -> str:
    """A comma only where the first rows leave no doubt. Later rows may still raise one."""
    cells = [
        cell for row in sample for cell in row.cells if "," in cell and NUMERIC.fullmatch(cell)
    ]
    return "," if delimiter != "," and not _may_be_thousands(cells, delimiter) else "."


def _may_be_thousands(cells: list[str], delimiter: str) -> bool:
    return not cells or (delimiter != ";" and all(map(_MAYBE_THOUSANDS.fullmatch, cells)))


class Columns:
    """The data by column, with what is needed to point at a cell."""

    def __init__(self, header: Line | None, body: Body) -> None:
        self.body, self.names = body, header.cells[: body.width] if header else [""] * body.width
        self.names[0] = self.names[0].removeprefix("# ")

    def describe(self, column: int) -> str:
        name = f" ({self.names[column]})" if self.names[column] else ""
        return f"column {column + 1}{name}"

    def error(self, column: int, place: int, problem: str) -> InputError:
        """About the first row that has the column's distinct cell at this place."""
        row = int(np.argmax(self.body.text(column)[1] == place))
        return InputError(f"Line {self.body.line_of(row)}, {self.describe(column)}: {problem}")

    def _finite_values(self, column: int) -> Array | None:
        values = self.body.values(column)
        is_finite = values is not None and (values.dtype.kind != "f" or np.isfinite(values).all())
        return values if is_finite else None

    def decimal_mark(self, columns: list[int], delimiter: str) -> str:
        unread = [at for at in columns if self.body.values(at) is None]
        other = "," if self.body.decimal == "." else "."
        if not any(other in cell for at in unread for cell in self.body.text(at)[0]):
            return self.body.decimal
        cells = [(at, *one) for at in columns for one in enumerate(self.body.text(at)[0])]
        if not (
            with_comma := [one for one in cells if "," in one[2] and NUMERIC.fullmatch(one[2])]
        ):
            return "."
        has_point = any("." in cell for _, _, cell in cells)
        if has_point or _may_be_thousands([cell for _, _, cell in with_comma], delimiter):
            at, place, cell = with_comma[0]
            raise self.error(
                at,
                place,
                f"the comma in {cell!r} could mark decimals or thousands. Say which mark is the "
                "decimal one with --decimal.",
            )
        return ","

    def _numbers(self, column: int, decimal: str) -> Array:
        if (values := self._finite_values(column)) is not None:
            return values
        distinct, places = self.body.text(column)
        values = np.array([number_from(cell, decimal) for cell in distinct])
        for place in np.flatnonzero(~np.isfinite(values))[:1]:
            raise self.error(column, place, _why_not_a_number(distinct[place], decimal))
        return values[places]

    def matrix(self, columns: list[int], decimal: str) -> Array:
        """It is filled a few rows at a time, which stay in the cache."""
        parts = [self._numbers(at, decimal) for at in columns]
        X, step = np.empty((len(self.body), len(columns))), max(2048, 100_000 // len(columns))
        for rows in (slice(top, top + step) for top in range(0, len(X), step)):
            X[rows] = np.array([part[rows] for part in parts], dtype=float).T
        return X

    def has_numbers(self, column: int) -> bool:
        if self._finite_values(column) is not None:
            return True
        return all(map(NUMERIC.fullmatch, self.body.text(column)[0]))

    def is_text(self, column: int) -> bool:
        """Whether it has words and no number, not even one with a unit, as in $3 or 12%."""
        if self.body.values(column) is not None:
            return False
        cells = set(map(str.casefold, self.body.text(column)[0])) - MISSING
        return bool(cells) and not any(map(_QUANTITY.match, cells))

    def has_label(self, column: int, label: str) -> bool:
        if (values := self.body.values(column)) is not None:
            return isinstance(key := label_key(label), float) and bool((values == key).any())
        return label_key(label) in map(label_key, self.body.text(column)[0])

    def is_index(self, column: int) -> bool:
        """Whether it could be row names: its cells all differ, and none has a point."""
        values = self.body.values(column)
        if values is not None and values.dtype.kind != "f":
            return len(np.unique(values)) == len(values)
        distinct = self.body.text(column)[0]
        return len(set(distinct)) == len(self.body) and "." not in "".join(distinct)

    def labels(self, column: int, decimal: str) -> Array:
        if (values := self._finite_values(column)) is not None:
            return numeric_labels(values.astype(float))
        cells, places = self.body.text(column)
        # "-" is a class beside "+", and "none" or "null" may well be one.
        blanks = MISSING - {"-", "null"}
        for place, cell in enumerate(cells):
            if cell.casefold() in blanks:
                raise self.error(column, place, "the label is missing.")
        if self.has_numbers(column):
            numbers = [number_from(cell, decimal) for cell in cells]
            cells = list(map(repr, numbers)) if all(map(math.isfinite, numbers)) else cells
        return labels_from_text(cells)[places]


def _why_not_a_number(cell: str, decimal: str) -> str:
    if NUMERIC.fullmatch(cell) and math.isnan(number_from(cell, decimal)):
        return f"{cell[:40]!r} is not a number with the decimal mark {decimal!r}."
    if not cell:
        return "the cell is empty. Fill it in, or remove the row."
    if cell.casefold() in MISSING or "inf" in cell.casefold()[:4] or NUMERIC.fullmatch(cell):
        return f"{cell[:40]!r} is missing, NaN or infinite. Every feature must be a finite number."
    return f"{cell[:40]!r} is not a number. If this column holds the labels, name it with --label."
