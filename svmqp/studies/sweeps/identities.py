"""How svmqp's own classes, functions and objects enter a fingerprint.

Results files outlive releases, so these identities must not change when code moves. A class or
function counts by its name. Version 0.1.0 also hashed its module and metaclass, and those are kept
here as they were then. They are not import paths: never update them, and add no new name.
"""

import dataclasses
from abc import ABCMeta
from functools import cached_property
from typing import Any

_RELEASED_NAMES = {
    "errors": "ConvergenceWarning InputError NotSeparableError",
    "files.dataset": "Dataset",
    "files.loading": "load_data load_train_test",
    "files.reading": "Reading",
    "files.saved": "load_solution save_solution",
    "formulations.custom.model": "Custom",
    "formulations.dual": "Dual",
    "formulations.hard_margin": "HardMargin",
    "formulations.loss_form": "HingeLoss LossForm",
    "formulations.qp": "QP",
    "formulations.soft_margin": "SoftMargin",
    "interop.auditing.audit": "audit",
    "interop.auditing.report": "Audit",
    "interop.estimators": "SVC SVR",
    "interop.export": "export_libsvm",
    "kernels.base": "Precomputed Kernel Constant Sum Product",
    "kernels.functions": "RBF Laplacian Linear Polynomial Sigmoid",
    "kernels.mercer": "check_mercer repair_kernel",
    "kernels.objects": "Spectrum WeisfeilerLehman Function",
    "plots.boundaries": "boundary",
    "plots.conditions": "kkt",
    "plots.convex": "hulls",
    "plots.lifting": "lifted",
    "plots.loss_curves": "losses",
    "plots.multiclass": "regions",
    "plots.paths": "path_alpha path_counts path_error path_margin",
    "plots.progress": "convergence",
    "plots.sweeps": "accuracy_against_time performance_profile",
    "plots.tubes": "tube",
    "problems.classification": "Classification NuClassification",
    "problems.multiclass": "Multiclass",
    "problems.record": "Status",
    "problems.regression": "Regression",
    "problems.solution": "Solution",
    "solvers.routes": "solve",
    "studies.compare": "compare",
    "studies.comparison": "Comparison",
    "studies.custom.duals": "check_dual",
    "studies.generalisation": "leave_one_out_bounds",
    "studies.losses": "compare_losses",
    "studies.path": "path",
    "studies.reductions": "one_vs_one one_vs_rest",
    "studies.solution_path": "SolutionPath",
    "studies.sweeps.export": "export_csv",
    "studies.sweeps.methods": "_left_to_solve",
    "studies.sweeps.sweep": "sweep",
    "studies.verify": "verify",
    "teaching.exercises": "exercise",
    "teaching.explorer": "explore",
    "teaching.grading.grade": "grade",
    "teaching.smo.trace": "smo_steps",
    "teaching.worked": "worked_solution",
    "testing": "assert_optimal",
    "verification.assessment": "Verdict",
    "verification.categories": "Position Support TubePosition",
    "verification.certificate": "Certificate",
}
_RELEASED_MODULES = {
    name: f"svmqp.{module}" for module, names in _RELEASED_NAMES.items() for name in names.split()
}
_ABSTRACT_BASES = {"Dual", "HardMargin", "HingeLoss", "LossForm", "SoftMargin"}


def is_own(module: str | None) -> bool:
    return module is not None and module.partition(".")[0] == "svmqp"


def stable_module(module: str, name: str) -> str:
    """The module under which the class or function of this name is hashed."""
    return _RELEASED_MODULES.get(name, "svmqp") if is_own(module) else module


def _own_bases(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if is_own(base.__module__)]


def stable_type_name(value: Any) -> str:
    """The name of a value's type, whether or not svmqp's base classes are still abstract."""
    if type(value) in (type, ABCMeta) and (bases := _own_bases(value)):
        return "ABCMeta" if any(base.__name__ in _ABSTRACT_BASES for base in bases) else "type"
    return type(value).__name__


def stable_state(value: Any, state: Any) -> Any:
    """An object's pickled attributes, without those that svmqp derives from the others.

    One of svmqp's frozen dataclasses, such as a kernel, is fixed by its constructor's arguments.
    """
    kind = type(value)
    is_frozen = dataclasses.is_dataclass(kind) and value.__dataclass_params__.frozen
    if is_frozen and is_own(kind.__module__):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        if kind.__name__ in ("Sum", "Product"):
            names += ["takes_objects", "is_tiled"]  # As in 0.1.0.
        # A pickle has None for an object with no attributes.
        return {name: getattr(value, name) for name in names} or None
    if isinstance(state, dict) and (bases := _own_bases(kind)):
        cached = {
            name
            for base in bases
            for name, member in vars(base).items()
            if isinstance(member, cached_property)
        }
        return {name: item for name, item in state.items() if name not in cached} or None
    return state
