"""Support vector machines as explicit optimisation problems: solved, compared and proven.

    problem = svmqp.Classification(X, y, C=1.0, kernel=svmqp.RBF(gamma=0.5))
    solution = svmqp.solve(problem)
    svmqp.verify(solution)
    svmqp.compare(problem)

The public names are those in `__all__`, `svmqp.plots` and `svmqp.testing`. All else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmqp.errors import ConvergenceWarning, InputError, NotSeparableError
    from svmqp.files.dataset import Dataset
    from svmqp.files.loading import load_data
    from svmqp.formulations.dual import Dual
    from svmqp.formulations.hard_margin import HardMargin
    from svmqp.formulations.hinge_loss import HingeLoss
    from svmqp.formulations.qp import QP
    from svmqp.formulations.soft_margin import SoftMargin
    from svmqp.kernels.functions import RBF, Linear, Polynomial, Precomputed
    from svmqp.problems.classification import Classification
    from svmqp.problems.record import Status
    from svmqp.problems.solution import Solution
    from svmqp.solvers.routes import solve
    from svmqp.studies.compare import compare
    from svmqp.studies.comparison import Comparison
    from svmqp.studies.verify import verify
    from svmqp.verification.assessment import Verdict
    from svmqp.verification.categories import Position, Support
    from svmqp.verification.certificate import Certificate

__version__ = "0.1.0"

# Names are imported on first use, since SciPy and numba take far longer to load than this package.
_HOMES = {
    "errors": ("ConvergenceWarning", "InputError", "NotSeparableError"),
    "files.dataset": ("Dataset",),
    "files.loading": ("load_data",),
    "formulations.dual": ("Dual",),
    "formulations.hard_margin": ("HardMargin",),
    "formulations.hinge_loss": ("HingeLoss",),
    "formulations.qp": ("QP",),
    "formulations.soft_margin": ("SoftMargin",),
    "kernels.functions": ("RBF", "Linear", "Polynomial", "Precomputed"),
    "problems.classification": ("Classification",),
    "problems.record": ("Status",),
    "problems.solution": ("Solution",),
    "solvers.routes": ("solve",),
    "studies.compare": ("compare",),
    "studies.comparison": ("Comparison",),
    "studies.verify": ("verify",),
    "verification.assessment": ("Verdict",),
    "verification.categories": ("Position", "Support"),
    "verification.certificate": ("Certificate",),
}

__all__ = [
    "QP",
    "RBF",
    "Certificate",
    "Classification",
    "Comparison",
    "ConvergenceWarning",
    "Dataset",
    "Dual",
    "HardMargin",
    "HingeLoss",
    "InputError",
    "Linear",
    "NotSeparableError",
    "Polynomial",
    "Position",
    "Precomputed",
    "SoftMargin",
    "Solution",
    "Status",
    "Support",
    "Verdict",
    "compare",
    "load_data",
    "solve",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in ("plots", "testing"):
        return import_module(f"svmqp.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"svmqp.{home}"), name))
    raise AttributeError(f"module 'svmqp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "plots", "testing"]
