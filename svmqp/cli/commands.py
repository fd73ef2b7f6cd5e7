"""What each command does."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import numpy as np

from svmqp.cli.arguments import FORMULATIONS
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.files.dataset import Dataset
from svmqp.files.loading import load_data
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.hinge_loss import HingeLoss
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.kernels.functions import RBF, Kernel, Linear, Polynomial, Precomputed
from svmqp.problems.classification import Classification
from svmqp.problems.labels import listed
from svmqp.solvers.routes import solve
from svmqp.studies.compare import compare
from svmqp.studies.comparison import Agreement, Comparison
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate

_FORMULATIONS: dict[str, Callable[[Classification], Formulation]] = dict(
    zip(FORMULATIONS, (HardMargin, SoftMargin, HingeLoss, Dual), strict=True)
)
_EXIT_CODES = {
    Verdict.OPTIMAL: 0,
    Agreement.AGREE: 0,
    Verdict.NOT_OPTIMAL: 1,
    Agreement.DISAGREE: 1,
    Agreement.NO_SOLUTION: 1,
    Verdict.UNDECIDED: 3,  # It equals `Agreement.UNDECIDED`.
}


def _kernel(options: Namespace, features: int) -> Kernel:
    given = {name: getattr(options, name) for name in ("degree", "gamma", "coef0")}
    given = {name: value for name, value in given.items() if value is not None}
    if options.kernel.startswith("poly"):
        return Polynomial(**{"degree": 3, **given})
    for name in given.keys() - ({"gamma"} if options.kernel == "rbf" else set()):
        raise InputError(f"--{name} does not apply to the {options.kernel} kernel. Set --kernel.")
    if options.kernel == "rbf":
        return RBF(gamma=given.get("gamma", Fraction(1, features)))
    return Linear() if options.kernel == "linear" else Precomputed()


def _problem(options: Namespace, data: Dataset) -> Classification:
    if len(classes := np.unique(data.y)) > 2:
        raise InputError(
            f"The labels have {len(classes)} classes ({listed(classes)}), and two are needed. "
            "Set some against the rest with --positive, or pick another column with --label."
        )
    return Classification(data.X, data.y, C=options.C, kernel=_kernel(options, data.X.shape[1]))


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


def _solve(options: Namespace, problem: Classification, settings: dict) -> Certificate:
    what = _FORMULATIONS[options.formulation](problem) if options.formulation else problem
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        solution = solve(what, solver=options.solver, **settings)
    for warning in caught:
        print(f"svmqp: {warning.message}", file=sys.stderr)
    return verify(solution, tol=options.tol, time_limit=options.time_limit)


def run(options: Namespace) -> int:
    """Carry out a command, and return its exit code."""
    if options.plot:
        _check_plot_file(options.plot)
    if options.standardize and options.kernel == "precomputed":
        raise InputError("--standardize does not apply to a precomputed Gram matrix.")
    data = load_data(
        options.data,
        label=options.label,
        positive=options.positive,
        standardize=options.standardize,
    )
    for note in data.notes:
        print(f"svmqp: {note}", file=sys.stderr)
    problem = _problem(options, data)
    settings = {
        "tol": options.tol,
        "time_limit": options.time_limit,
        "refine": not options.no_refine,
    }
    result: Certificate | Comparison
    certificate: Certificate | None
    if options.command == "solve":
        result = certificate = _solve(options, problem, settings)
        text = "" if options.json else f"{result.solution!r}\n\n{result!r}"
    else:
        result = compare(problem, solvers=options.solver, **settings)
        certificate = result.reference.certificate if result.reference else None
        text = "" if options.json else repr(result)
    print(text or json.dumps(result.to_dict(), allow_nan=False))
    if options.plot and certificate:
        _save_plot(certificate, data, options.plot)
    elif options.plot:
        print("svmqp: No row is certified, so there is nothing to plot.", file=sys.stderr)
    return _EXIT_CODES[result.verdict]
