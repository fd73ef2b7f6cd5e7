"""A table of features with one column of labels, read from CSV, TSV and the like."""

import math
import re

import numpy as np

from svmqp.arithmetic.types import Array
from svmqp.errors import InputError
from svmqp.files.cells import MISSING, NUMERIC, Line, read_cells, usual_width
from svmqp.files.dataset import Dataset, label_key, labels_from_text
from svmqp.problems.labels import listed

_LABEL_NAMES = ("label", "class", "target", "y")
_ROW_NUMBER_NAMES = ("", "unnamed: 0")  # As pandas and R write an index.
_MAYBE_THOUSANDS = re.compile(r"[+\-]?[1-9]\d{0,2},\d{3}")


def _has_number(row: Line) -> bool:
    return any(NUMERIC.fullmatch(cell) for cell in row.cells)


def _filled(row: Line) -> int:
    return sum(map(bool, row.cells))


def _is_header(row: Line, body: list[Line]) -> bool:
    """A row with numbers is a header if they are 0, 1, 2, ... or if it names a label column."""
    cells = [cell for cell in row.cells if cell]
    counting = [cell for cell in cells if NUMERIC.fullmatch(cell)]
    is_foreign = [
        label_key(cell)
        not in {label_key(other.cells[at]) for other in body if at < len(other.cells)}
        for at, cell in enumerate(row.cells)
        if cell.casefold() in _LABEL_NAMES or (cell == cells[-1] and len(counting) > 2)
    ]
    if any(cell.casefold() in _LABEL_NAMES for cell in cells):
        return all(is_foreign)
    counts_up = counting == [str(at) for at in range(len(counting))]
    return counts_up and len(counting) > 2 and len(body) > 10 and all(is_foreign)


def _find_body(rows: list[Line]) -> tuple[list[Line], Line | None, list[Line]]:
    """The title lines, the header, and the data."""
    width = usual_width(rows)
    fullest = max(map(_filled, rows[:100]))
    # A title has too few cells, or else a spreadsheet has padded its one cell with empty ones.
    start = next(
        (
            at
            for at, row in enumerate(rows)
            if _has_number(row) and (_filled(row) > fullest / 2 or NUMERIC.fullmatch(row.cells[0]))
        ),
        None,
    )
    if start is None:
        raise InputError("The file has no rows of numbers. Expected CSV or the LIBSVM format.")
    if _is_header(rows[start], rows[start + 1 :]):
        start += 1
    above = rows[start - 1] if start else None
    if above and (len(above.cells) == width or _filled(above) == fullest) and _filled(above) > 1:
        return rows[: start - 1], above, rows[start:]
    return rows[:start], None, rows[start:]


def _rectangle(header: Line | None, body: list[Line]) -> tuple[list[str], list[list[str]]]:
    """The names and the columns. Empty cells past the last column are only padding."""
    if not body:
        raise InputError("The file has a header but no rows.")
    rows = [header, *body] if header else body
    width = usual_width(body)
    while not any(row.cells[width - 1 : width] not in ([], [""]) for row in rows):
        width -= 1
    for row in rows:
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(
                f"Line {row.number} has {len(row.cells)} cells, but most rows have {width}."
            )
    names = header.cells[:width] if header else [""] * width
    names[0] = names[0].removeprefix("# ")
    return names, [[row.cells[at] for row in body] for at in range(width)]


def _label_column(names: list[str], label: str | int | None) -> int:
    folded = [name.casefold() for name in names]
    if label is None:
        named = [at for at, name in enumerate(folded) if name in _LABEL_NAMES[:-1]]
        if len(named) > 1:
            raise InputError(
                f"The labels could be in any of {listed([names[at] for at in named])}. "
                "Choose with --label."
            )
        # In (x, y, something), y is a coordinate.
        named = named or [at for at, name in enumerate(folded[:1]) if name == "y"]
        return named[0] if named else len(names) - 1
    wanted = str(label).strip().casefold()
    if isinstance(label, str) and wanted in folded:
        if folded.count(wanted) > 1:
            raise InputError(f"Several columns are named {label!r}. Give --label a number.")
        return folded.index(wanted)
    if re.fullmatch(r"-?\d{1,9}", wanted) and 1 <= abs(int(wanted)) <= len(names):
        return int(wanted) - 1 if int(wanted) > 0 else len(names) + int(wanted)
    known = f"one of {listed(names, 12)}, or " if any(names) else ""
    raise InputError(f"There is no column {label!r}. Give {known}a number from 1 to {len(names)}.")


class _Columns:
    """The data's cells by column, with what is needed to point at one."""

    def __init__(self, header: Line | None, body: list[Line]) -> None:
        self.names, self.cells = _rectangle(header, body)
        self._lines = [row.number for row in body]

    def error(self, column: int, row: int, problem: str) -> InputError:
        name = f" ({self.names[column]})" if self.names[column] else ""
        return InputError(f"Line {self._lines[row]}, column {column + 1}{name}: {problem}")

    def has_decimal_commas(self, features: list[int], delimiter: str) -> bool:
        marks = "".join("".join(self.cells[at]) for at in features)
        if "," not in marks:
            return False
        with_comma = [
            (at, row, cell)
            for at in features
            for row, cell in enumerate(self.cells[at])
            if "," in cell and NUMERIC.fullmatch(cell)
        ]
        is_clear = delimiter == ";" or not all(
            _MAYBE_THOUSANDS.fullmatch(c) for *_, c in with_comma
        )
        if with_comma and ("." in marks or not is_clear):
            at, row, cell = with_comma[0]
            raise self.error(
                at,
                row,
                f"the comma in {cell!r} could mark decimals or thousands. Save the file with one "
                "decimal mark throughout, and no thousands separators.",
            )
        return True

    def numbers(self, column: int, decimal_commas: bool) -> Array:
        values = np.empty(len(self._lines))
        for row, cell in enumerate(self.cells[column]):
            text = cell.replace("−", "-").replace("_", " ")
            try:
                values[row] = value = float(text.replace(",", ".") if decimal_commas else text)
            except ValueError:
                value = math.nan
            if not math.isfinite(value):
                raise self.error(column, row, _why_not_a_number(cell))
        return values

    def labels(self, column: int) -> Array:
        cells = self.cells[column]
        # "-" is a class beside "+", and "none" or "null" may well be one.
        blanks = MISSING - {"-", "null"}
        for row in (row for row, cell in enumerate(cells) if cell.casefold() in blanks):
            raise self.error(column, row, "the label is missing.")
        if all(map(NUMERIC.fullmatch, set(cells))):
            cells = [cell.replace("−", "-").replace(",", ".") for cell in cells]
        return labels_from_text(cells)


def _why_not_a_number(cell: str) -> str:
    if not cell:
        return "the cell is empty. Fill it in, or remove the row."
    if cell.casefold() in MISSING or "inf" in cell.casefold()[:4] or NUMERIC.fullmatch(cell):
        return f"{cell[:40]!r} is missing, NaN or infinite. Every feature must be a finite number."
    return f"{cell[:40]!r} is not a number. If this column holds the labels, name it with --label."


def read_table(lines: list[str], label: str | int | None) -> Dataset:
    """`label` is a column's name, or its number from 1."""
    rows, delimiter = read_cells(lines)
    if not rows:
        raise InputError("The file has no rows.")
    titles, header, body = _find_body(rows)
    notes = [f"Line {row.number} was skipped as a title." for row in titles]
    table = _Columns(header, body)
    names, label_at = table.names, _label_column(table.names, label)
    features = [at for at in range(len(names)) if at != label_at]
    for at in features.copy():
        is_index = at == 0 and header and names[0].casefold() in _ROW_NUMBER_NAMES
        if not (names[at] or any(table.cells[at])):
            features.remove(at)
        elif (
            is_index
            and len(set(table.cells[0])) == len(body)
            and "." not in "".join(table.cells[0])
        ):
            features.remove(at)
            notes.append("The unnamed first column was skipped as row names.")
    if not features:
        raise InputError("The file has only one column. It needs features and labels.")
    decimal_commas = table.has_decimal_commas(features, delimiter)
    X = np.column_stack([table.numbers(at, decimal_commas) for at in features])
    feature_names = tuple(names[at] for at in features) if header else None
    return Dataset(X, table.labels(label_at), feature_names, tuple(notes))
