"""Where a table's title and header end, and its data begin."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

from svmqp.errors import InputError
from svmqp.files.cells import NUMERIC, Line, usual_width
from svmqp.files.dataset import label_key

LABEL_NAMES = ("label", "class", "target", "y")
ROW_NAMES = "row.names"  # R's name for the column that its header leaves out.


def _filled(row: Line) -> int:
    return sum(map(bool, row.cells))


def _column_has(body: list[Line], column: int, label: str) -> bool:
    cells = {row.cells[column] for row in body if column < len(row.cells)}
    return label_key(label) in map(label_key, cells)


def is_header(row: Line, rows_below: int, column_has: Callable[[int, str], bool]) -> bool:
    """A row with numbers is a header if they are 0, 1, 2, ... or if it names a label column.

    It is data after all if what could be its label occurs again in the same column.
    """
    cells = [cell for cell in row.cells if cell]
    numbers = [cell for cell in cells if NUMERIC.fullmatch(cell)]
    labels = {cell for cell in cells if cell.casefold() in LABEL_NAMES}
    counts_up = len(numbers) > 2 and numbers == [str(at) for at in range(len(numbers))]
    if not labels and not (counts_up and rows_below > 10):
        return False
    if len(numbers) > 2:
        labels.add(cells[-1])
    return not any(column_has(at, cell) for at, cell in enumerate(row.cells) if cell in labels)


def _lacks_row_names(above: Line, body: list[Line], has_header: bool | None) -> bool:
    """Whether a line that is one cell short is a header as R writes it, and not a title."""
    if has_header is not None:
        return has_header
    first = [row.cells[0] for row in body]
    numbers = [cell for cell in first if NUMERIC.fullmatch(cell)]
    fractional = sum(not cell.removesuffix(".0").isdigit() for cell in numbers)
    if len(set(first)) < len(first) or fractional > len(first) / 2:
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
    """The title lines, the header, and the data, among a file's first rows."""
    width = usual_width(rows)
    fullest = max(map(_filled, rows[:100]))

    def is_title(row: Line) -> bool:
        """It has no number, or else starts with text and fills at most half of the cells."""
        is_short = _filled(row) <= fullest / 2 and not NUMERIC.fullmatch(row.cells[0])
        return is_short or not any(map(NUMERIC.fullmatch, row.cells))

    titles = list(takewhile(is_title, rows))
    if not (body := rows[len(titles) :]):
        raise InputError("The file has no rows of numbers. Expected CSV or the LIBSVM format.")
    if has_header is None and is_header(body[0], len(body) - 1, partial(_column_has, body[1:])):
        return titles, body[0], body[1:]
    if titles and (_filled(above := titles[-1]) > 1 or fullest == 1):
        if len(above.cells) == width or _filled(above) == fullest:
            if has_header is False:
                return titles[:-1], None, [above, *body]
            return titles[:-1], above, body
        is_one_short = len(above.cells) == width - 1 and _filled(above) == fullest - 1
        if is_one_short and _lacks_row_names(above, body, has_header):
            return titles[:-1], Line(above.number, [ROW_NAMES, *above.cells]), body
    if has_header:
        return titles, body[0], body[1:]
    return titles, None, body
