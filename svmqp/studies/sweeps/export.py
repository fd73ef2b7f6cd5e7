"""A table as CSV that is safe to open in a spreadsheet."""

import csv
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svmqp.errors import InputError
from svmqp.files.text import Source, write_atomically
from svmqp.studies.sweeps.results import is_results_file

if TYPE_CHECKING:
    import pandas

_FORMULA_SIGNS = tuple("=+-@＝＋－＠")
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel does not take the file for UTF-8.


def _inert(value: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""
    text = "" if isinstance(value, Number) else str(value)
    is_live = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_SIGNS)
    return f"'{text}" if is_live else value


def export_csv(frame: "pandas.DataFrame", path: Source) -> None:
    """Write a data frame so that text stays text in a spreadsheet, and numbers stay numbers.

    The index is written too, unless it only numbers the rows.
    """
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"export_csv needs a data frame, not {type(frame).__name__}.")
    if is_results_file(Path(path)):
        raise InputError(f"{path} is a sweep's results file, and is left alone. Name another.")
    has_index = frame.index.name is not None or frame.index.dtype.kind not in "iu"
    safe = frame.rename(index=_inert, columns=_inert)
    safe = safe.rename_axis(index=_inert, columns=_inert)
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            values: Any = pd.array([_inert(value) for value in column], dtype=object)
            safe.isetitem(place, values)
    # All text is quoted, since a spreadsheet may also split cells at semicolons or tabs.
    text = safe.to_csv(index=has_index, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n")
    write_atomically(path, [_BYTE_ORDER_MARK, text])
