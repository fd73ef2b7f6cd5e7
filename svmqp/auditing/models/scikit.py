"""scikit-learn's fitted estimators, also inside pipelines and searches."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import SGDClassifier
from sklearn.utils.validation import check_is_fitted

from svmqp._numerics.inputs import checked_points, dense
from svmqp._numerics.quiet import ignoring_warnings
from svmqp.auditing.models.model import (
    Function,
    Model,
    StoppingRule,
    liblinear_objective,
    one_vs_one_functions,
    one_vs_rest_functions,
    single_function,
    unsupported,
)
from svmqp.auditing.models.pipelines import seeded, transformed, unwrapped
from svmqp.errors import InputError
from svmqp.estimators import svm as estimators
from svmqp.kernels.base import Precomputed
from svmqp.kernels.names import kernel_named

_KERNEL_MODELS = (svm.SVC, svm.NuSVC, svm.SVR, estimators.SVC, estimators.SVR)
_LINEAR_MODELS = (svm.LinearSVC, svm.LinearSVR, SGDClassifier)
_SUPPORTED = "SVC, NuSVC, SVR, LinearSVC, LinearSVR and SGDClassifier"
# Each loss's name here, and what it is multiplied by there.
_SGD_LOSSES = {
    "hinge": ("hinge", 1),
    "squared_hinge": ("squared-hinge", 1),
    "log_loss": ("logistic", 1),
    "squared_error": ("least-squares", 0.5),
}
_NU_IGNORES_WEIGHTS = "NuSVC accepts class_weight, but does not use it."
_TRANSFORM_ROUNDING = 1e-10  # A transformer's `fit_transform` and `transform` may round apart.


def _kernel_model(estimator: Any, X: Any) -> tuple[Model, Any]:
    coefficients, b = dense(estimator.dual_coef_), estimator.intercept_
    is_regression = not hasattr(estimator, "classes_")
    kernel, is_ours = estimator.kernel, isinstance(estimator, estimators.SVC | estimators.SVR)
    if gram := estimators.gram_function(kernel):
        kernel, X = Precomputed(), gram(X, X)
    elif is_ours:
        kernel = estimator.certificate_.solution.problem.kernel
    else:  # scikit-learn has no public record of the number that gamma="scale" came to.
        settings = {"gamma": estimator._gamma, "degree": estimator.degree, "coef0": estimator.coef0}
        kernel = kernel_named(kernel, **settings)
    has_vectors = kernel != Precomputed()
    classes = () if is_regression else tuple(estimator.classes_.tolist())
    if len(classes) > 2:
        functions = one_vs_one_functions(coefficients, estimator.n_support_, b)
    else:
        functions = single_function(coefficients.ravel(), b[0])
    model = Model(
        tool=f"{'svmqp' if is_ours else 'scikit-learn'}'s {type(estimator).__name__}",
        functions=functions,
        classes=classes or None,
        is_regression=is_regression,
        kernel=kernel,
        vectors=estimator.support_vectors_ if has_vectors else None,
        rounding=_TRANSFORM_ROUNDING,
        rows=estimator.support_,
        counts_weighted_rows=not is_ours,
        row_count=estimator.shape_fit_[0],
        width=estimator.shape_fit_[1] if has_vectors else estimator.shape_fit_[0],
        epsilon=estimator.epsilon if is_regression else None,
        rule=StoppingRule.UNKNOWN if is_ours else StoppingRule.PAIRS,
        tolerance=estimator.tol,
        hit_limit=bool(estimator.fit_status_),
    )
    if isinstance(estimator, svm.NuSVC):
        model = replace(model, nu=estimator.nu, class_weight={}, rule=StoppingRule.NU_PAIRS)
        if estimator.class_weight is not None:
            model = replace(model, differences=(_NU_IGNORES_WEIGHTS,))
        return model, X
    class_weight = dict(zip(classes, estimator.class_weight_, strict=True)) if classes else {}
    return replace(model, C=estimator.C, class_weight=class_weight), X


def _refit(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Model:
    with ignoring_warnings():
        refitted = (
            seeded(clone(estimator)).set_params(verbose=0).fit(X, y, sample_weight=sample_weight)
        )
    return _linear_model(refitted, len(y))


def _sgd_settings(estimator: SGDClassifier, row_count: int) -> dict[str, Any]:
    if estimator.loss not in _SGD_LOSSES:
        raise unsupported(f"SGDClassifier with loss={estimator.loss!r}")
    if not estimator.alpha > 0:
        raise unsupported("SGDClassifier with alpha=0", "without a penalty it is no SVM")
    loss, factor = _SGD_LOSSES[estimator.loss]
    C = factor / (row_count * estimator.alpha)
    differences: Any = (f"It minimises the mean loss, so C = {factor}/(n*alpha) = {C:.6g}.",)
    if estimator.early_stopping:
        differences += ("early_stopping held some rows out, but all of them are judged.",)
    # `partial_fit` records one pass, and applies no rule.
    hit_limit = estimator.tol is None or not 1 < estimator.n_iter_ < estimator.max_iter
    objective = {"loss": loss, "intercept": "free" if estimator.fit_intercept else "absent"}
    return {"C": C, "objective": objective, "hit_limit": hit_limit, "differences": differences}


def _liblinear_settings(estimator: Any) -> dict[str, Any]:
    is_joint = getattr(estimator, "multi_class", None) == "crammer_singer"
    loss = "crammer-singer" if is_joint else estimator.loss.replace("_", "-")
    scaling = estimator.intercept_scaling if estimator.fit_intercept else 0
    hit_limit = bool(estimator.n_iter_ >= estimator.max_iter)
    return {
        "C": estimator.C,
        "objective": liblinear_objective(loss, scaling),
        "hit_limit": hit_limit,
    }


def _linear_model(estimator: Any, row_count: int) -> Model:
    name, is_sgd = type(estimator).__name__, isinstance(estimator, SGDClassifier)
    settings = _sgd_settings(estimator, row_count) if is_sgd else _liblinear_settings(estimator)
    is_joint = settings["objective"]["loss"] == "crammer-singer"
    if (penalty := getattr(estimator, "penalty", "l2")) != "l2" and not is_joint:
        raise unsupported(f"{name} with penalty={penalty!r}", "an SVM has the L2 penalty")
    w = np.atleast_2d(dense(estimator.coef_)).astype(float)
    b = np.broadcast_to(estimator.intercept_, len(w)).astype(float)
    functions = one_vs_rest_functions(w, b) if len(w) > 1 else (Function(w=w[0], b=b[0]),)
    if is_joint:  # For two classes it keeps only the difference of two functions that sum to 0.
        halves = np.array([-0.5, 0.5])
        w, b = (w, b) if len(w) > 1 else (np.outer(halves, w), halves * b)
        functions = (Function(w=w, b=b),)
    is_regression = isinstance(estimator, svm.LinearSVR)
    class_weight = getattr(estimator, "class_weight", None) or {}
    if class_weight == "balanced" and not is_sgd:
        class_weight = "balanced by weight"
    return Model(
        tool=f"scikit-learn's {name}",
        functions=functions,
        classes=None if is_regression else tuple(estimator.classes_.tolist()),
        is_regression=is_regression,
        width=w.shape[1],
        epsilon=estimator.epsilon if is_regression else None,
        class_weight=class_weight,
        tolerance=estimator.tol or 0.0,
        **settings,
    )


def from_estimator(wrapped: Any, X: Any) -> tuple[Model, Any]:
    """The model, and the points that it was given."""
    steps, estimator = unwrapped(wrapped)
    X = transformed(steps, X)
    name = type(estimator).__name__
    if not isinstance(estimator, _KERNEL_MODELS + _LINEAR_MODELS):
        raise unsupported(name, f"the estimators that can be are {_SUPPORTED}")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(f"The {name} is not fitted. Call its fit method first.") from None
    fitted_names = list(getattr(estimator, "feature_names_in_", []))
    if fitted_names and hasattr(X, "columns") and list(X.columns) != fitted_names:
        raise InputError(f"X must have the model's columns in the same order: {fitted_names}.")
    if isinstance(estimator, _KERNEL_MODELS):
        model, X = _kernel_model(estimator, X)
        return model, checked_points(X)
    points = checked_points(X)
    model = _linear_model(estimator, points.values.shape[0])
    return replace(model, refit=partial(_refit, estimator)), points
