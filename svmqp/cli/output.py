"""Results, notes and pictures, and the exit code that goes with a verdict."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from svmqp.errors import ConvergenceWarning, InputError
from svmqp.studies.comparison import Agreement
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate

_EXIT_CODES = {
    Verdict.OPTIMAL: 0,
    Agreement.AGREE: 0,
    Verdict.NOT_OPTIMAL: 1,
    Agreement.DISAGREE: 1,
    Agreement.NO_SOLUTION: 1,
    Verdict.UNDECIDED: 3,  # It equals `Agreement.UNDECIDED`.
}


def tell(*notes: object) -> None:
    for note in notes:
        print(f"svmqp: {note}", file=sys.stderr)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield
    tell(*(warning.message for warning in caught))


def check_target(path: Path, source: str) -> None:
    """Refuse now what would otherwise fail after a long solve, or destroy the input."""
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be saved: there is no folder {path.parent}.")
    if path.is_dir():
        raise InputError(f"{path} cannot be saved: it is a folder.")
    if path.exists() and Path(source).exists() and path.samefile(source):
        raise InputError(f"{path} is the input, and would be overwritten. Choose another name.")


def check_plot_file(path: Path, source: str) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"The plot {path} needs an ending such as .png, .pdf or .svg.")
    check_target(path, source)


def save_plot(certificate: Certificate, names: Sequence[str] | None, path: Path) -> None:
    from matplotlib.figure import Figure

    from svmqp.plots.boundaries import boundary, has_plane
    from svmqp.plots.conditions import kkt

    figure = Figure(figsize=(8, 5), layout="constrained")
    ax, is_planar = figure.add_subplot(), has_plane(certificate.solution.problem)
    (boundary if is_planar else kkt)(certificate, ax=ax)
    if is_planar and names:
        ax.set(xlabel=names[0], ylabel=names[1])
    save_figure(figure, path)


def save_figure(figure: Any, path: Path) -> None:
    try:
        figure.savefig(path, dpi=150)
    except (OSError, RuntimeError) as error:
        raise InputError(f"The plot {path} cannot be saved: {error}") from None


def show(result: Any, options: Namespace) -> None:
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif isinstance(result, Certificate):
        print(f"{result.solution!r}\n\n{result!r}")
    else:
        print(repr(result))


def report(result: Any, options: Namespace) -> int:
    """Print a result, and return its exit code."""
    show(result, options)
    return _EXIT_CODES[result.verdict]
