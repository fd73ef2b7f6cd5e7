"""The results file: JSON Lines, with a header and then a line for each cell as it finishes."""

import hashlib
import json
import math
import os
import shutil
import tempfile
import warnings
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock, Timeout

from svmqp._display.tables import plain
from svmqp.errors import InputError
from svmqp.files.text import Source, about, failure
from svmqp.studies.sweeps.columns import table_of

if TYPE_CHECKING:
    import pandas

_FORMAT, _VERSION = "svmqp sweep", 1
_LONGEST_HEADER = 1000
_LINE_START = b'{"cell": "'
_OTHER_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".gz")


class Record(NamedTuple):
    row: dict[str, Any]
    start: str | None


def _parsed(line: bytes) -> dict[str, Any]:
    """Empty unless the line is a JSON object."""
    try:
        value = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _checksum(entry: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:16]


def _strict(value: Any) -> Any:
    """JSON has no infinity, and an infinite bound is not a missing one."""
    return str(float(value)) if isinstance(value, float) and math.isinf(value) else plain(value)


def _version_of(path: Path) -> Any:
    with path.open("rb") as file:
        header = _parsed(file.readline(_LONGEST_HEADER))
    return header.get("version") if header.get("format") == _FORMAT else None


def is_results_file(path: Path) -> bool:
    return path.is_file() and _version_of(path) is not None


def _refuse_other_version(found: Any) -> None:
    if found != _VERSION:
        raise InputError(f"Its format has version {found!r}, and this svmqp reads {_VERSION}.")


def _refuse_foreign(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError("It is not a regular file.")
    if path.exists() and path.stat().st_size:
        if (found := _version_of(path)) is None:
            raise InputError("It lacks a sweep's header line, so it is left alone. Name another.")
        _refuse_other_version(found)
    elif path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            "Results are kept as JSON Lines, so name the file .jsonl. For a spreadsheet, pass the "
            "table that sweep returns to export_csv."
        )


def _intact_entry(line: bytes) -> dict[str, Any]:
    """Empty if the line fails its checksum."""
    entry = _parsed(line)
    return entry if entry.pop("check", None) == _checksum(entry) else {}


def _records(
    file: IO[bytes], path: Path, keys: Container[str] | None
) -> tuple[dict[str, Record], bytes]:
    """The latest record of each of these cells, and the last line. None is all, without starts."""
    records, damaged, line = {}, [], file.readline()
    for number, line in enumerate(file, 2):
        if not (entry := _intact_entry(line)):
            damaged += [number] if line.strip() and line.endswith(b"\n") else []
        elif keys is None or entry["cell"] in keys:
            records[entry["cell"]] = Record(entry["row"], None if keys is None else entry["start"])
    if damaged:
        warnings.warn(
            f"{path}: {len(damaged)} damaged or edited lines are ignored, the first at line "
            f"{damaged[0]}. Their cells count as not done.",
            stacklevel=3 if keys is None else 5,
        )
    return records, line


def load_sweep(file: Source) -> "pandas.DataFrame":
    """Every cell in a results file, as the table of `sweep`, in the order in which they ended.

    It changes nothing, so it can read the file of a sweep that is still running.
    """
    path = Path(file).expanduser()
    with about(file):
        try:
            if (found := _version_of(path)) is None:
                raise InputError("It is not a sweep's results file, which has a header line.")
            _refuse_other_version(found)
            with path.open("rb") as lines:
                return table_of([one.row for one in _records(lines, path, None)[0].values()])
        except OSError as error:
            raise failure(error, "It cannot be read") from None


class ResultsFile:
    """An open file whose lock is held."""

    def __init__(self, file: IO[bytes], path: Path, *, is_temporary: bool) -> None:
        self._file, self.path, self._is_temporary = file, path, is_temporary
        if not file.seek(0, os.SEEK_END):
            self._write(json.dumps({"format": _FORMAT, "version": _VERSION}))

    def _write(self, line: str) -> None:
        self._file.write(f"{line}\n".encode())
        self._file.flush()
        if not self._is_temporary:  # That one need not outlive a power cut.
            os.fsync(self._file.fileno())

    def _repair_last_line(self, last: bytes) -> None:
        """A kill can leave half a line, and the next must not be joined to it."""
        if last.endswith(b"\n"):
            return
        if not _intact_entry(last) and _LINE_START.startswith(last[: len(_LINE_START)]):
            self._file.truncate(self._file.seek(-len(last), os.SEEK_END))
        else:
            self._write("")

    def read(self, keys: Container[str]) -> dict[str, Record]:
        """The latest record of each of these cells."""
        self._file.seek(0)
        records, last = _records(self._file, self.path, keys)
        self._repair_last_line(last)
        return records

    def append(self, key: str, row: dict[str, Any], start: str | None) -> dict[str, Any]:
        """Return the row as a later run will read it."""
        kept = {name: _strict(value) for name, value in row.items()}
        entry = {"cell": key, "row": kept, "start": start}
        self._write(json.dumps(entry | {"check": _checksum(entry)}))
        return kept


@contextmanager
def _opened(source: Source, is_temporary: bool) -> Iterator[ResultsFile]:
    path = Path(source).expanduser().resolve()
    with ExitStack() as stack:
        with about(source):
            try:
                _refuse_foreign(path)
                file = stack.enter_context(path.open("a+b"))
                # The system drops this lock when its holder dies, so a kill leaves none behind.
                stack.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
                results = ResultsFile(file, path, is_temporary=is_temporary)
            except Timeout:
                raise InputError("Another sweep is writing to it. Wait, or name another.") from None
            except OSError as error:
                raise failure(error, "It cannot be opened") from None
        yield results


@contextmanager
def results_file(source: Source | None) -> Iterator[ResultsFile]:
    """Without a name, a temporary file, which is kept only if the sweep is cut short."""
    if is_temporary := source is None:
        source = Path(tempfile.mkdtemp(prefix="svmqp-sweep-"), "results.jsonl")
    with _opened(source or "", is_temporary) as results:
        try:
            yield results
        except BaseException as error:
            error.add_note(f"Finished cells are kept. To go on, pass file={str(results.path)!r}.")
            raise
    if is_temporary:
        shutil.rmtree(results.path.parent)
