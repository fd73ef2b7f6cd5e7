"""What each command does."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from svmqp.cli.arguments import FORMULATIONS
from svmqp.cli.problems import problem_from
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.files.dataset import Dataset
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.loss_form import HingeLoss, LossForm
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.problem import Problem
from svmqp.solvers.routes import solve
from svmqp.studies.compare import compare
from svmqp.studies.comparison import Agreement
from svmqp.studies.losses import compare_losses
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate

_FORMULATIONS: dict[str, Callable[[Problem], Formulation]] = dict(
    zip(FORMULATIONS, (HardMargin, SoftMargin, HingeLoss, LossForm, Dual), strict=True)
)
_EXIT_CODES = {
    Verdict.OPTIMAL: 0,
    Agreement.AGREE: 0,
    Verdict.NOT_OPTIMAL: 1,
    Agreement.DISAGREE: 1,
    Agreement.NO_SOLUTION: 1,
    Verdict.UNDECIDED: 3,  # It equals `Agreement.UNDECIDED`.
}


def _check_plot_file(path: Path) -> None:
    """Refuse now what would otherwise fail after a long solve."""
    from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"The plot {path} needs an ending such as .png, .pdf or .svg.")
    if not path.parent.is_dir():
        raise InputError(f"The plot {path} cannot be saved: there is no folder {path.parent}.")


def _save_plot(certificate: Certificate, data: Dataset, path: Path) -> None:
    from matplotlib.figure import Figure

    from svmqp.plots.certificates import boundary, has_plane, kkt

    figure = Figure(figsize=(8, 5), layout="constrained")
    ax, is_planar = figure.add_subplot(), has_plane(certificate.solution.problem)
    (boundary if is_planar else kkt)(certificate, ax=ax)
    if is_planar and data.feature_names:
        ax.set(xlabel=data.feature_names[0], ylabel=data.feature_names[1])
    try:
        figure.savefig(path, dpi=150)
    except (OSError, RuntimeError) as error:
        raise InputError(f"The plot {path} cannot be saved: {error}") from None


def _result(options: Namespace, problem: Any) -> tuple[Any, Certificate | None]:
    """What the command found, and the certificate to plot."""
    settings = {
        "tol": options.tol,
        "time_limit": options.time_limit,
        "refine": not options.no_refine,
    }
    if options.command == "losses":
        return compare_losses(problem, **settings), None
    if options.command == "compare":
        comparison = compare(problem, solvers=options.solver, **settings)
        return comparison, comparison.reference.certificate if comparison.reference else None
    what = _FORMULATIONS[options.formulation](problem) if options.formulation else problem
    solution = solve(what, solver=options.solver, **settings)
    certificate = verify(solution, tol=options.tol, time_limit=options.time_limit)
    return certificate, certificate


def run(options: Namespace) -> int:
    """Carry out a command, and return its exit code."""
    if options.plot:
        _check_plot_file(options.plot)
    problem, data = problem_from(options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        result, certificate = _result(options, problem)
    for warning in caught:
        print(f"svmqp: {warning.message}", file=sys.stderr)
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif isinstance(result, Certificate):
        print(f"{result.solution!r}\n\n{result!r}")
    else:
        print(repr(result))
    if options.plot and certificate:
        _save_plot(certificate, data, options.plot)
    elif options.plot:
        print("svmqp: No row is certified, so there is nothing to plot.", file=sys.stderr)
    return _EXIT_CODES[result.verdict]
