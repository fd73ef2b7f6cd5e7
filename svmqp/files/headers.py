"""Where a table's title and header end, and its data begin."""

from svmqp.errors import InputError
from svmqp.files.cells import NUMERIC, Line, usual_width
from svmqp.files.dataset import label_key

LABEL_NAMES = ("label", "class", "target", "y")
ROW_NAMES = "row.names"  # R's name for the column that its header leaves out.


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


def _lacks_row_names(above: Line, body: list[Line], has_header: bool | None) -> bool:
    """Whether a line that is one cell short is a header as R writes it, and not a title."""
    if has_header is not None:
        return has_header
    first = [row.cells[0] for row in body]
    numbers = [cell for cell in first if NUMERIC.fullmatch(cell)]
    measured = sum(not cell.removesuffix(".0").isdigit() for cell in numbers)
    if len(set(first)) < len(first) or measured > len(first) / 2:
        return False
    if not numbers or any(first == [str(at + k) for at in range(len(first))] for k in (0, 1)):
        return True
    raise InputError(
        f"Line {above.number} has one cell fewer than the rows. If it is a header and each row "
        "starts with its name, give --header yes. If it is a title, give --header no."
    )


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
    is_one_short = above and len(above.cells) == width - 1 and 1 < _filled(above) == fullest - 1
    if above and is_one_short and _lacks_row_names(above, rows[start:], has_header):
        return rows[: start - 1], Line(above.number, [ROW_NAMES, *above.cells]), rows[start:]
    if has_header:
        return rows[:start], rows[start], rows[start + 1 :]
    return rows[:start], None, rows[start:]
