"""Checks on the files that a command names: inputs in the wrong place, and unsafe outputs."""

import os
import re
from argparse import Namespace
from pathlib import Path

from svmqp.errors import InputError
from svmqp.files.text import Source, opening_of

_SOLUTION, _LIBSVM_MODEL, _PAGE = "a saved solution", "a LIBSVM model", "an HTML page"
_EMPTY = "empty"
# How each kind of file begins.
_OPENINGS = {
    _EMPTY: r"\Z",
    _SOLUTION: r'\{\s*"format":\s*"svmqp-solution"',
    _LIBSVM_MODEL: "svm_type ",
    "a LIBLINEAR model": "solver_type ",
    "an SVMlight model": "SVM-light ",
    "JSON": r'\{\s*"',
    _PAGE: "<!DOCTYPE html>",
}
_INPUTS = ("data", "solution", "model", "validation")
# The kind of file that each output may replace. A plot's kind is told by its ending.
_OUTPUTS = {"plot": None, "save": _SOLUTION, "html": _PAGE, "export": _LIBSVM_MODEL}


def _kind_of(path: Source | None) -> str | None:
    if path is None or (text := opening_of(path)) is None:
        return None
    return next((kind for kind, start in _OPENINGS.items() if re.match(start, text, re.I)), None)


def refuse_misplaced(options: Namespace) -> None:
    """After a failure, an argument in the wrong place is a better message than any reader's."""
    first = getattr(options, "solution", None) or getattr(options, "model", None)
    second = getattr(options, "data", None) or options.export
    first_kind, second_kind = _kind_of(first), _kind_of(second)
    if hasattr(options, "solution") and first_kind and first_kind.endswith("model"):
        raise InputError(
            f"{first} is {first_kind}, not a saved solution. To check it, use svmqp audit "
            f"{first} DATA."
        )
    if options.command == "export" and (first_kind == _SOLUTION or second_kind != _SOLUTION):
        return
    if second_kind in (None, _EMPTY):
        return
    if first and not first_kind:
        raise InputError(f"{second} is {second_kind}, so it comes first. Swap the arguments.")
    raise InputError(f"{second} is {second_kind}, not data.")


def _why_unwritable(path: Path) -> str | None:
    try:
        folder = path.resolve().parent
        if not folder.is_dir():
            return f"there is no folder {folder if path.is_symlink() else path.parent}"
        if path.exists() and not path.is_file():
            return "it is a folder" if path.is_dir() else "it is not a regular file"
    except (OSError, RuntimeError) as error:  # A name too long, or a loop of links.
        return getattr(error, "strerror", str(error))
    return None if os.access(folder, os.W_OK) else "its folder is read-only"


def _check_output(path: Path, kind: str | None, inputs: list[str]) -> None:
    if reason := _why_unwritable(path):
        raise InputError(f"{path} cannot be saved: {reason}.")
    if not path.exists():
        return
    if any(os.path.exists(other) and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is the input, and would be overwritten. Choose another name.")
    if kind and _kind_of(path) not in (kind, _EMPTY):
        raise InputError(
            f"{path} exists and is not {kind}, so it is not overwritten. Choose another name, or "
            "remove it."
        )


def check_outputs(options: Namespace) -> None:
    """Refuse, before a long solve, whatever could not be written after it."""
    if plot := options.plot:
        from matplotlib.backend_bases import FigureCanvasBase

        if plot.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
            raise InputError(f"The plot {plot} needs an ending such as .png, .pdf or .svg.")
    inputs = [path for name in _INPUTS if (path := getattr(options, name, None))]
    taken: dict[Path, str] = {}
    for name, kind in _OUTPUTS.items():
        if path := getattr(options, name):
            _check_output(path, kind, inputs)
            if (other := taken.setdefault(path.resolve(), name)) != name:
                raise InputError(f"--{other} and --{name} are both {path}. Choose another name.")
