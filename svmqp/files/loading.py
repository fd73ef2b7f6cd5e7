"""`load_data`: a file or a built-in example, ready for a problem."""

import gzip
import os
import zlib
from pathlib import Path
from typing import Any

from svmqp.errors import InputError
from svmqp.files.dataset import Dataset, standardized, with_positive
from svmqp.files.examples import EXAMPLES, without_first_class
from svmqp.files.libsvm import looks_like_libsvm, read_libsvm
from svmqp.files.table import read_table


def _read_file(path: Path, label: str | int | None) -> Dataset:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = list(file)
    except FileNotFoundError:
        raise InputError(
            f"No such file. The built-in examples are {', '.join(EXAMPLES)}."
        ) from None
    except UnicodeDecodeError:
        raise InputError('The file is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"It cannot be read: {getattr(error, 'strerror', None) or error}."
        ) from None
    if not looks_like_libsvm(lines):
        return read_table(lines, label)
    if label is not None:
        raise InputError("A LIBSVM file has its labels first, so --label does not apply.")
    return read_libsvm(lines)


def load_data(
    source: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    positive: Any = None,
    standardize: bool = False,
    all_classes: bool = False,
) -> Dataset:
    """Read a CSV or LIBSVM-format file (perhaps gzipped), or a built-in example.

    Args:
        source: a path, or "breast-cancer", "diabetes", "digits", "iris", "moons",
            "three-points" or "wine".
        label: the CSV column with the labels, by name or by number from 1. By default it is the
            one named label, class or target, or a first column named y, or else the last.
        positive: the class or classes to label +1. All others become −1.
        standardize: whether to give each feature mean 0 and variance 1.
        all_classes: whether "iris" and "wine" keep their first class. By default they have two.
    """
    path = Path(source)
    example = None if path.is_file() else EXAMPLES.get(str(source).lower().replace("_", "-"))
    try:
        if example and label is not None:
            raise InputError("A built-in example has its own labels, so --label does not apply.")
        data = example() if example else _read_file(path, label)
        if positive is not None:
            data = with_positive(data, positive)
        elif example and len(set(data.y)) == 3 and not all_classes:
            data = without_first_class(data)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return standardized(data) if standardize else data
