"""The files that a command writes. What would fail after a long solve is refused before it."""

import os
from argparse import Namespace
from pathlib import Path

from svmqp.cli import kinds
from svmqp.errors import InputError

_INPUTS = ("data", "solution", "model", "validation")
# What each may replace. A plot's ending, which is checked, tells its kind.
_OUTPUTS = {"plot": None, "save": kinds.SOLUTION, "html": kinds.PAGE, "export": kinds.LIBSVM_MODEL}


def _is_same(path: Path, other: str | Path) -> bool:
    return path.exists() and os.path.exists(other) and path.samefile(other)


def _obstacle(path: Path) -> str | None:
    folder = path.resolve().parent
    if not folder.is_dir():
        return f"there is no folder {folder if path.is_symlink() else path.parent}"
    if path.exists() and not path.is_file():
        return "it is a folder" if path.is_dir() else "it is not a regular file"
    return None if os.access(folder, os.W_OK) else "its folder is read-only"


def _check_target(path: Path, kind: str | None, sources: list[str]) -> None:
    try:
        obstacle = _obstacle(path)
    except (OSError, RuntimeError) as error:  # A name too long, or a loop of links.
        obstacle = getattr(error, "strerror", str(error))
    if obstacle:
        raise InputError(f"{path} cannot be saved: {obstacle}.")
    if any(_is_same(path, source) for source in sources):
        raise InputError(f"{path} is the input, and would be overwritten. Choose another name.")
    if kind and path.exists() and kinds.kind_of(path) not in (kind, kinds.EMPTY):
        raise InputError(
            f"{path} exists and is not {kind}, so it is not overwritten. Choose another name, or "
            "remove it."
        )


def _check_ending(path: Path) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"The plot {path} needs an ending such as .png, .pdf or .svg.")


def check_targets(options: Namespace) -> None:
    if options.plot:
        _check_ending(options.plot)
    sources = [source for name in _INPUTS if (source := getattr(options, name, None))]
    taken: dict[Path, str] = {}
    for name in (name for name in _OUTPUTS if getattr(options, name)):
        _check_target(path := getattr(options, name), _OUTPUTS[name], sources)
        if (other := taken.setdefault(path.resolve(), name)) != name:
            raise InputError(f"--{other} and --{name} are both {path}. Choose another name.")
