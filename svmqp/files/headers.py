"""Where a table's title and header end, and its data begin."""

from svmqp.errors import InputError
from svmqp.files.cells import NUMERIC, Line, usual_width
from svmqp.files.dataset import label_key

LABEL_NAMES = ("label", "class", "target", "y")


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
        if cell.casefold() in LABEL_NAMES or (cell == cells[-1] and len(counting) > 2)
    ]
    if any(cell.casefold() in LABEL_NAMES for cell in cells):
        return all(is_foreign)
    counts_up = counting == [str(at) for at in range(len(counting))]
    return counts_up and len(counting) > 2 and len(body) > 10 and all(is_foreign)


def find_body(
    rows: list[Line], has_header: bool | None
) -> tuple[list[Line], Line | None, list[Line]]:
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
    if has_header is None and _is_header(rows[start], rows[start + 1 :]):
        return rows[:start], rows[start], rows[start + 1 :]
    above = rows[start - 1] if start else None
    if above and (len(above.cells) == width or _filled(above) == fullest) and _filled(above) > 1:
        if has_header is False:
            return rows[: start - 1], None, rows[start - 1 :]
        return rows[: start - 1], above, rows[start:]
    if has_header:
        return rows[:start], rows[start], rows[start + 1 :]
    return rows[:start], None, rows[start:]
