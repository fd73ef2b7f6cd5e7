"""Support vector machines as explicit optimisation problems: solved, compared and proven.

    problem = svmqp.Classification(X, y, C=1.0, kernel=svmqp.RBF(gamma=0.5))
    solution = svmqp.solve(problem)
    svmqp.verify(solution)
    svmqp.compare(problem)

The public names are those in `__all__`, `svmqp.plots`, `svmqp.teaching` and `svmqp.testing`.
All else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmqp.auditing.audit import audit
    from svmqp.auditing.report import Audit
    from svmqp.errors import ConvergenceWarning, InputError, NotSeparableError
    from svmqp.estimators.export import export_libsvm
    from svmqp.estimators.svm import SVC, SVR
    from svmqp.files.dataset import Dataset
    from svmqp.files.loading import load_data, load_train_test
    from svmqp.files.saved import load_solution, save_solution
    from svmqp.formulations.custom.model import Custom
    from svmqp.formulations.dual import Dual
    from svmqp.formulations.hard_margin import HardMargin
    from svmqp.formulations.loss_form import HingeLoss, LossForm
    from svmqp.formulations.qp import QP
    from svmqp.formulations.soft_margin import SoftMargin
    from svmqp.kernels.base import Precomputed
    from svmqp.kernels.functions import RBF, Laplacian, Linear, Polynomial, Sigmoid
    from svmqp.kernels.mercer import check_mercer, repair_kernel
    from svmqp.kernels.objects import Spectrum, WeisfeilerLehman
    from svmqp.problems.classification import Classification, NuClassification
    from svmqp.problems.multiclass import Multiclass
    from svmqp.problems.record import Status
    from svmqp.problems.regression import Regression
    from svmqp.problems.solution import Solution
    from svmqp.solvers.routes import solve
    from svmqp.studies.compare import compare
    from svmqp.studies.comparison import Comparison
    from svmqp.studies.custom.duals import check_dual
    from svmqp.studies.generalisation import leave_one_out_bounds
    from svmqp.studies.losses import compare_losses
    from svmqp.studies.path import path
    from svmqp.studies.reductions import one_vs_one, one_vs_rest
    from svmqp.studies.solution_path import SolutionPath
    from svmqp.studies.sweeps.export import export_csv
    from svmqp.studies.sweeps.sweep import sweep
    from svmqp.studies.verify import verify
    from svmqp.verification.assessment import Verdict
    from svmqp.verification.categories import Position, Support, TubePosition
    from svmqp.verification.certificate import Certificate

__version__ = "0.1.0"

# Names are imported on first use, since SciPy and numba take far longer to load than this package.
_HOMES = {
    "errors": ("ConvergenceWarning", "InputError", "NotSeparableError"),
    "files.dataset": ("Dataset",),
    "files.loading": ("load_data", "load_train_test"),
    "files.saved": ("load_solution", "save_solution"),
    "formulations.custom.model": ("Custom",),
    "formulations.dual": ("Dual",),
    "formulations.hard_margin": ("HardMargin",),
    "formulations.loss_form": ("HingeLoss", "LossForm"),
    "formulations.qp": ("QP",),
    "formulations.soft_margin": ("SoftMargin",),
    "auditing.audit": ("audit",),
    "auditing.report": ("Audit",),
    "estimators.svm": ("SVC", "SVR"),
    "estimators.export": ("export_libsvm",),
    "kernels.base": ("Precomputed",),
    "kernels.functions": ("RBF", "Laplacian", "Linear", "Polynomial", "Sigmoid"),
    "kernels.mercer": ("check_mercer", "repair_kernel"),
    "kernels.objects": ("Spectrum", "WeisfeilerLehman"),
    "problems.classification": ("Classification", "NuClassification"),
    "problems.multiclass": ("Multiclass",),
    "problems.record": ("Status",),
    "problems.regression": ("Regression",),
    "problems.solution": ("Solution",),
    "solvers.routes": ("solve",),
    "studies.compare": ("compare",),
    "studies.comparison": ("Comparison",),
    "studies.custom.duals": ("check_dual",),
    "studies.generalisation": ("leave_one_out_bounds",),
    "studies.losses": ("compare_losses",),
    "studies.path": ("path",),
    "studies.reductions": ("one_vs_one", "one_vs_rest"),
    "studies.solution_path": ("SolutionPath",),
    "studies.sweeps.export": ("export_csv",),
    "studies.sweeps.sweep": ("sweep",),
    "studies.verify": ("verify",),
    "verification.assessment": ("Verdict",),
    "verification.categories": ("Position", "Support", "TubePosition"),
    "verification.certificate": ("Certificate",),
}

__all__ = [
    "QP",
    "RBF",
    "SVC",
    "SVR",
    "Audit",
    "Certificate",
    "Classification",
    "Comparison",
    "ConvergenceWarning",
    "Custom",
    "Dataset",
    "Dual",
    "HardMargin",
    "HingeLoss",
    "InputError",
    "Laplacian",
    "Linear",
    "LossForm",
    "Multiclass",
    "NotSeparableError",
    "NuClassification",
    "Polynomial",
    "Position",
    "Precomputed",
    "Regression",
    "Sigmoid",
    "SoftMargin",
    "Solution",
    "SolutionPath",
    "Spectrum",
    "Status",
    "Support",
    "TubePosition",
    "Verdict",
    "WeisfeilerLehman",
    "audit",
    "check_dual",
    "check_mercer",
    "compare",
    "compare_losses",
    "export_csv",
    "export_libsvm",
    "leave_one_out_bounds",
    "load_data",
    "load_solution",
    "load_train_test",
    "one_vs_one",
    "one_vs_rest",
    "path",
    "repair_kernel",
    "save_solution",
    "solve",
    "sweep",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in ("plots", "teaching", "testing"):
        return import_module(f"svmqp.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"svmqp.{home}"), name))
    raise AttributeError(f"module 'svmqp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "plots", "teaching", "testing"]
