"""A table's cells by column, as numbers or labels."""

import math
import re

import numpy as np

from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.files.cells import MISSING, NUMERIC, Line, usual_width
from svmqp.files.dataset import labels_from_text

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


def _rectangle(header: Line | None, body: list[Line]) -> tuple[list[str], list[list[str]]]:
    """The names and the columns. Empty cells past the last column are only padding."""
    if not body:
        raise InputError("The file has a header but no rows.")
    rows = [header, *body] if header else body
    width = usual_width(body)
    while not any(len(row.cells) >= width and row.cells[width - 1] for row in rows):
        width -= 1
    for row in rows:
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(
                f"Line {row.number} has {len(row.cells)} cells, but most rows have {width}."
            )
    names = header.cells[:width] if header else [""] * width
    names[0] = names[0].removeprefix("# ")
    return names, [[row.cells[at] for row in body] for at in range(width)]


class Columns:
    """The data's cells by column, with what is needed to point at one."""

    def __init__(self, header: Line | None, body: list[Line]) -> None:
        self.names, self.cells = _rectangle(header, body)
        self._lines = [row.number for row in body]

    def describe(self, column: int) -> str:
        name = f" ({self.names[column]})" if self.names[column] else ""
        return f"column {column + 1}{name}"

    def error(self, column: int, row: int, problem: str) -> InputError:
        return InputError(f"Line {self._lines[row]}, {self.describe(column)}: {problem}")

    def decimal_mark(self, columns: list[int], delimiter: str) -> str:
        text = "".join("".join(self.cells[at]) for at in columns)
        if "," not in text:
            return "."
        with_comma = [
            (at, row, cell)
            for at in columns
            for row, cell in enumerate(self.cells[at])
            if "," in cell and NUMERIC.fullmatch(cell)
        ]
        if not with_comma:
            return "."
        may_be_thousands = all(_MAYBE_THOUSANDS.fullmatch(cell) for _, _, cell in with_comma)
        if "." in text or (may_be_thousands and delimiter != ";"):
            at, row, cell = with_comma[0]
            raise self.error(
                at,
                row,
                f"the comma in {cell!r} could mark decimals or thousands. Say which mark is the "
                "decimal one with --decimal.",
            )
        return ","

    def numbers(self, column: int, decimal: str) -> Array:
        values = np.empty(len(self._lines))
        for row, cell in enumerate(self.cells[column]):
            values[row] = value = number_from(cell, decimal)
            if not math.isfinite(value):
                raise self.error(column, row, _why_not_a_number(cell, decimal))
        return values

    def has_numbers(self, column: int) -> bool:
        return all(map(NUMERIC.fullmatch, set(self.cells[column])))

    def is_text(self, column: int) -> bool:
        """Whether it has words and no number, not even one with a unit, as in $3 or 12%."""
        cells = set(map(str.casefold, self.cells[column])) - MISSING
        return bool(cells) and not any(map(_QUANTITY.match, cells))

    def labels(self, column: int, decimal: str) -> Array:
        cells = self.cells[column]
        # "-" is a class beside "+", and "none" or "null" may well be one.
        blanks = MISSING - {"-", "null"}
        for row, cell in enumerate(cells):
            if cell.casefold() in blanks:
                raise self.error(column, row, "the label is missing.")
        if self.has_numbers(column):
            values = {cell: number_from(cell, decimal) for cell in set(cells)}
            if all(map(math.isfinite, values.values())):
                cells = [repr(values[cell]) for cell in cells]
        return labels_from_text(cells)


def _why_not_a_number(cell: str, decimal: str) -> str:
    if NUMERIC.fullmatch(cell) and math.isnan(number_from(cell, decimal)):
        return f"{cell[:40]!r} is not a number with the decimal mark {decimal!r}."
    if not cell:
        return "the cell is empty. Fill it in, or remove the row."
    if cell.casefold() in MISSING or "inf" in cell.casefold()[:4] or NUMERIC.fullmatch(cell):
        return f"{cell[:40]!r} is missing, NaN or infinite. Every feature must be a finite number."
    return f"{cell[:40]!r} is not a number. If this column holds the labels, name it with --label."
