"""`audit`: is another tool's model right, and if not, why?"""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmqp._numerics.inputs import Numbers, checked_points
from svmqp.auditing.case import Case, make_case
from svmqp.auditing.causes import causes_of
from svmqp.auditing.claims import claims_of
from svmqp.auditing.inference import completed, likeliest_indices
from svmqp.auditing.judging import Judgement, changes_at_the_optimum
from svmqp.auditing.models.bare import from_mapping
from svmqp.auditing.models.files import read_model
from svmqp.auditing.models.model import Function, Model, StoppingRule, kernel_like, unsupported
from svmqp.auditing.ranking import audit_ranking
from svmqp.auditing.report import Audit, AuditPart, differences_of
from svmqp.errors import InputError
from svmqp.files.dataset import Dataset
from svmqp.kernels.base import Precomputed, as_kernel
from svmqp.kernels.definiteness import is_valid_as_stored
from svmqp.kernels.matrices import symmetrised
from svmqp.kernels.mercer import check_mercer
from svmqp.problems.solution import Solution
from svmqp.solvers.limits import checked_time_limit, checked_tolerance
from svmqp.studies.verify import witness_tolerance
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import severity


def _model_and_points(model: Any, X: Any) -> tuple[Model, Numbers]:
    if isinstance(model, Solution):
        raise InputError("A Solution knows its own problem. Use svmqp.verify(solution).")
    if isinstance(model, str | os.PathLike):
        model = read_model(model)
    elif isinstance(model, Mapping):
        model = from_mapping(model)
    if isinstance(model, Model):
        return model, checked_points(X)
    if isinstance(model, type):
        name = model.__name__
        raise unsupported(f"The class {name}", f"give a fitted one, such as {name}().fit(X, y)")
    if not hasattr(model, "fit"):
        why = 'the first argument is a fitted estimator, a model file, or a dict such as {"w": ...}'
        raise unsupported(f"A {type(model).__name__}", why)
    from svmqp.auditing.models.scikit import from_estimator

    return from_estimator(model, X)


def _as_stated(model: Model, kernel: Any, epsilon: Any) -> Model:
    """A bare answer is for whatever the caller says."""
    if not model.is_bare:
        return model
    if kernel is not None and not model.names_its_kernel:
        model = replace(model, kernel=as_kernel(kernel))
    elif not model.names_its_kernel and model.functions[0].w is None:
        model = replace(model, notes=(*model.notes, "No kernel was named, so it is linear."))
    return replace(model, is_regression=model.is_regression or epsilon is not None)


def _with_settings(case: Case, **settings: Any) -> Case:
    """The caller's settings take the place of the model's."""
    model, given = case.model, {name for name, value in settings.items() if value is not None}
    is_nu = model.rule is StoppingRule.NU_PAIRS
    for name, applies in (
        ("nu", is_nu and "C" not in given),
        ("epsilon", model.is_regression),
        ("intercept", not is_nu),
    ):
        if name in given and not applies:
            raise InputError(f"{name} does not apply to this model of {model.tool}.")
    if "C" in given:
        case = case.with_C(settings["C"])
    if "kernel" in given:
        case = replace(case, kernel=as_kernel(settings["kernel"]))
        if (case.kernel == Precomputed()) != (model.kernel == Precomputed()):
            raise InputError(f"The model has the kernel {model.kernel}, not {case.kernel}.")
    if "intercept" in given:
        case = case.with_intercept(settings["intercept"])
    return replace(case, **{name: settings[name] for name in given & {"nu", "epsilon"}})


def _refuse_if_indefinite(case: Case) -> None:
    """The problem's own error advises a repair, but the model was not trained on that."""
    is_gram = case.kernel == Precomputed()
    is_always_valid = case.kernel.is_tiled and not is_gram
    if is_always_valid or (check := check_mercer(case.kernel, case.X)):
        return
    if is_gram and is_valid_as_stored(symmetrised(checked_points(case.X)).values):
        return
    raise InputError(
        "The Gram matrix is not positive semidefinite, so there is no optimum to prove: its "
        f"eigenvalues run from {check.eigenvalues[0]:.3g} to {check.eigenvalues[-1]:.3g}. Train "
        "with a valid kernel, or on the matrix of svmqp.repair_kernel(kernel, X)."
    ) from None


def _name_of(case: Case, function: Function) -> str:
    if case.model.is_regression or function.is_joint:
        return "the whole model"
    labels, other = case.labels.tolist(), function.negative
    negative = "the rest" if other is None else repr(labels[other])
    return f"{labels[function.positive]!r} against {negative}"


def _summary(parts: list[Judgement], notes: tuple[str, ...]) -> Audit:
    case, worst = parts[0].case, max((part.certificate for part in parts), key=severity)
    each_met = {part.met_own_tolerance for part in parts}
    met = None if None in each_met and False not in each_met else all(each_met)
    violations = np.max([part.violations() for part in parts], axis=0)
    changed, largest = changes_at_the_optimum(parts)
    if any(len(part.claim.rows) < part.claim.solution.problem.n_samples for part in parts):
        notes += ("In the certificate's arrays, its own vectors follow the rows, at weight 0.",)
    if any(part.claim.missing for part in parts):
        notes += ("Not all its vectors are rows of the data, so only its f(x) was judged.",)
    elif case.model.rule is StoppingRule.UNKNOWN and case.model.hit_limit is not None:
        notes += ("Whether it met its own tolerance is taken from its own record.",)
    return Audit(
        tool=case.model.tool,
        verdict=worst.verdict,
        met_own_tolerance=met,
        gap=worst.gap,
        certificate=worst,
        causes=causes_of(parts) if worst.verdict is Verdict.NOT_OPTIMAL else (),
        violating_rows=np.argsort(-violations, kind="stable")[: np.count_nonzero(violations > 1)],
        changed_predictions=changed,
        largest_change=largest,
        differences=differences_of(case, worst.solution.problem),
        notes=(*notes, *worst.assumptions),
        parts=tuple(
            AuditPart(_name_of(case, part.claim.function), part.claim.rows, part.certificate)
            for part in parts
        ),
    )


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    C: Any = None,
    sample_weight: Any = None,
    tol: float = 1e-3,
    class_weight: Any = None,
    kernel: Any = None,
    epsilon: Any = None,
    nu: Any = None,
    intercept: str | None = None,
    time_limit: float | None = None,
) -> Audit:
    """Judge another tool's model on its training data, against the problem that the tool solves.

    Args:
        model: a fitted scikit-learn estimator, pipeline or search; the path of a LIBSVM, LIBLINEAR
            or SVMlight model; or a bare answer, as a dict or the path of a JSON or CSV file.
        X, y: the training data. X may be a `Dataset`, which holds y and knows its index base.
        sample_weight: the weights that it was meant to be trained with. No model stores them.
        C, class_weight, kernel, epsilon, nu, intercept: what it was meant to be trained with. By
            default they are the model's own, or else inferred from its support vectors. A kernel's
            name, such as "rbf", goes with the model's own gamma, degree and coef0.
        tol: the relative gap that counts as optimal.
        time_limit: seconds for each solve.
    """
    tol, seconds = checked_tolerance(tol), checked_time_limit(time_limit)
    data = X if isinstance(X, Dataset) else None
    if data is not None:
        X, y = data.X, data.y if y is None else y
        sample_weight = data.sample_weight if sample_weight is None else sample_weight
    if y is None:
        raise InputError("audit needs the labels y, or a Dataset from load_data in place of X.")
    given = model
    model, points = _model_and_points(model, X)
    kernel = kernel_like(model.kernel, kernel) if isinstance(kernel, str) else kernel
    if model.needs_signed_labels and data and data.has_queries and not model.functions[0].b:
        if any(one is not None for one in (class_weight, epsilon, nu, intercept)):
            raise InputError("Only C and the kernel apply to an SVMlight ranking model.")
        data, kernel = replace(data, sample_weight=sample_weight), as_kernel(kernel or model.kernel)
        return audit_ranking(model, data, y, kernel, C, tol, seconds)
    model = _as_stated(model, kernel, epsilon)
    build = partial(make_case, model, points, y, data, sample_weight, class_weight)
    settings = {"C": C, "kernel": kernel, "epsilon": epsilon, "nu": nu, "intercept": intercept}
    as_trained = build()
    case = _with_settings(as_trained, **settings)
    try:
        if case.guesses_labels:
            case = _with_settings(build(indices=likeliest_indices(as_trained)), **settings)
        case = completed(case)
        claims = list(claims_of(case))
    except InputError:
        _refuse_if_indefinite(case)
        raise
    parts = [Judgement(case, claim, tol, seconds, witness_tolerance(tol)) for claim in claims]
    if hasattr(given, "fit") and not all(part.certificate for part in parts):
        from svmqp.auditing.models.pipelines import refuse_unrepeatable_steps

        refuse_unrepeatable_steps(given, X, y)
    return _summary(parts, case.notes)
