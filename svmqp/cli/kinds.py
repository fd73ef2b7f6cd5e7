"""What kind of file an argument names, for those that are given in the wrong place."""

import re
from argparse import Namespace

from svmqp.errors import InputError
from svmqp.files.text import Source, opening_of

SOLUTION, LIBSVM_MODEL, PAGE = "a saved solution", "a LIBSVM model", "an HTML page"
EMPTY = "empty"
_OPENINGS = {
    EMPTY: r"\Z",
    SOLUTION: r'\{\s*"format":\s*"svmqp-solution"',
    LIBSVM_MODEL: "svm_type ",
    "a LIBLINEAR model": "solver_type ",
    "an SVMlight model": "SVM-light ",
    "JSON": r'\{\s*"',
    PAGE: "<!DOCTYPE html>",
}


def kind_of(path: Source) -> str | None:
    if (text := opening_of(path)) is None:
        return None
    return next((kind for kind, start in _OPENINGS.items() if re.match(start, text, re.I)), None)


def refuse_misplaced(options: Namespace) -> None:
    """After a failure, this is a better message than any reader's."""
    first = getattr(options, "solution", None) or getattr(options, "model", None)
    second = getattr(options, "data", None) or getattr(options, "export", None)
    kind, later = (kind_of(path) if path else None for path in (first, second))
    if hasattr(options, "solution") and kind and kind.endswith("model"):
        raise InputError(
            f"{first} is {kind}, not a saved solution. To check it, use svmqp audit {first} DATA."
        )
    if options.command == "export" and (kind == SOLUTION or later != SOLUTION):
        return
    if later not in (None, EMPTY):
        ending = "so it comes first. Swap the arguments" if first and not kind else "not data"
        raise InputError(f"{second} is {later}, {ending}.")
