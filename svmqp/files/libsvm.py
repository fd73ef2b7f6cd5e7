"""The LIBSVM data format: `label index:value index:value ...` on each line."""

import math
import re

import numpy as np
from scipy import sparse

from svmqp.errors import InputError
from svmqp.files.dataset import Dataset, labels_from_text

HIGHEST_INDEX = 50_000_000  # w is dense, at 8 bytes a feature.
_DENSE_UP_TO = 1_000_000
_LINE = re.compile(r"\s*[^\s,;:]+(\s+\w+:[^\s:]*)+\s*")


def _content(line: str) -> str:
    return line.partition("#")[0]


def looks_like_libsvm(lines: list[str]) -> bool:
    filled = [text for line in lines[:200] if len((text := _content(line)).split()) > 1]
    return 2 * sum(bool(_LINE.fullmatch(line)) for line in filled) >= max(len(filled), 1)


def _entries(tokens: list[str], line: int) -> dict[int, float]:
    entries: dict[int, float] = {}
    for token in tokens:
        name, _, text = token.partition(":")
        try:
            index, value = int(name), float(text)
        except ValueError:
            raise InputError(
                f"Line {line}: expected index:value, but found {token[:40]!r}."
            ) from None
        if not math.isfinite(value):
            raise InputError(f"Line {line}, column {index}: {text} is NaN or infinite.")
        if not 0 <= index <= HIGHEST_INDEX:
            raise InputError(f"Line {line}: the index {index} is not from 0 to {HIGHEST_INDEX:,}.")
        if index in entries:
            raise InputError(f"Line {line}: the index {index} appears twice.")
        entries[index] = value
    return entries


def read_libsvm(lines: list[str]) -> Dataset:
    """Indices count from 1, unless a 0 appears. Comments and blank lines are skipped."""
    labels, starts, notes = [], [0], set()
    indices: list[int] = []
    values: list[float] = []
    for number, line in enumerate(lines, start=1):
        if not (tokens := _content(line).split()):
            continue
        if ":" in tokens[0]:
            raise InputError(f"Line {number} has no label before {tokens[0][:40]!r}.")
        if len(tokens) > 1 and tokens[1].startswith("qid:"):
            notes.add("Query ids (qid) are ignored.")
            del tokens[1]
        entries = _entries(tokens[1:], number)
        labels.append(tokens[0])
        indices += entries
        values += entries.values()
        starts.append(len(values))
    if not indices:
        raise InputError("The file has no features.")
    columns = np.array(indices) - min(1, min(indices))
    X = sparse.csr_matrix((values, columns, starts))
    X.sort_indices()
    is_small = math.prod(X.shape) <= max(_DENSE_UP_TO, 10 * X.nnz)
    return Dataset(X.toarray() if is_small else X, labels_from_text(labels), notes=tuple(notes))
