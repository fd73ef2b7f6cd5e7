"""From the command line's options to a problem."""

from argparse import Namespace
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp.cli.data import as_gram, class_weight_from, data_from
from svmqp.cli.output import tell
from svmqp.errors import InputError
from svmqp.files.dataset import Dataset
from svmqp.kernels.base import Kernel, Precomputed
from svmqp.kernels.functions import RBF, Laplacian, Linear, Polynomial, Sigmoid
from svmqp.kernels.mercer import repair_kernel
from svmqp.problems.classification import Classification, NuClassification
from svmqp.problems.labels import listed
from svmqp.problems.multiclass import MULTICLASS_LOSSES, Multiclass
from svmqp.problems.problem import Problem
from svmqp.problems.regression import Regression

_KERNELS: dict[str, tuple[Any, set[str]]] = {
    "linear": (Linear, set()),
    "poly": (Polynomial, {"degree", "gamma", "coef0"}),
    "polynomial": (Polynomial, {"degree", "gamma", "coef0"}),
    "rbf": (RBF, {"gamma"}),
    "laplacian": (Laplacian, {"gamma"}),
    "sigmoid": (Sigmoid, {"gamma", "coef0"}),
    "precomputed": (Precomputed, set()),
}
_SHARED = {"C", "intercept", "intercept_scaling"}
_SETTINGS = {
    Classification: _SHARED | {"loss", "class_weight"},
    Multiclass: _SHARED | {"loss", "class_weight"},
    Regression: _SHARED | {"epsilon", "loss"},
    NuClassification: {"nu", "class_weight"},
}


def _given(options: Namespace, names: Any, allowed: set[str], what: str) -> dict[str, Any]:
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    for name in sorted(given.keys() - allowed):
        raise InputError(f"--{name.replace('_', '-')} does not apply to {what}.")
    return given


def _kernel(options: Namespace, features: int) -> Kernel:
    kind, allowed = _KERNELS[options.kernel]
    what = f"the {options.kernel} kernel. Set --kernel"
    given = _given(options, ("degree", "gamma", "coef0"), allowed, what)
    defaults = {"degree": 3} if kind is Polynomial else {"gamma": Fraction(1, features)}
    return kind(**(defaults | given if allowed else {}))


def _kind(options: Namespace) -> Any:
    if options.regression or options.epsilon is not None:
        kind: Any = Regression
    elif options.multiclass or options.loss in MULTICLASS_LOSSES:
        kind = Multiclass
    else:
        return Classification if options.nu is None else NuClassification
    if options.positive is not None or (kind is Regression and options.multiclass):
        raise InputError("Give only one of --positive, --multiclass and --regression.")
    return kind


def problem_from(options: Namespace, data: Dataset | None = None) -> tuple[Problem, Dataset]:
    kind = _kind(options)
    names = sorted(set.union(*_SETTINGS.values()))
    settings = _given(options, names, _SETTINGS[kind], f"a {kind.__name__} problem")
    if options.standardize and options.kernel == "precomputed":
        raise InputError("--standardize does not apply to a precomputed Gram matrix.")
    data = data or data_from(options, all_classes=kind in (Multiclass, Regression))
    data = as_gram(data) if options.kernel == "precomputed" else data
    if kind is Regression and data.y.dtype.kind not in "iuf":
        raise InputError("Regression needs a column of numbers to predict. Pick one with --label.")
    if kind in (Classification, NuClassification) and len(classes := np.unique(data.y)) > 2:
        raise InputError(
            f"The labels have {len(classes)} classes ({listed(classes)}), and two are needed. "
            "Set some against the rest with --positive, pick another column with --label, or "
            "use --multiclass or --regression."
        )
    if "class_weight" in settings:
        settings["class_weight"] = class_weight_from(options, data)
    X, kernel = data.X, _kernel(options, data.X.shape[1])
    if options.repair_kernel:
        repair = repair_kernel(kernel, X)
        tell(" ".join(repr(repair).split()))
        X, kernel = repair.matrix, Precomputed()
    return kind(X, data.y, kernel=kernel, sample_weight=data.sample_weight, **settings), data
