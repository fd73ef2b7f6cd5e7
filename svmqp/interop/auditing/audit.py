"""`audit`: is another tool's model right, and if not, why?"""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.arithmetic.inputs import checked_points
from svmqp.errors import InputError
from svmqp.files.dataset import Dataset
from svmqp.interop.auditing.case import Case, make_case
from svmqp.interop.auditing.causes import causes_of
from svmqp.interop.auditing.claims import claims_of
from svmqp.interop.auditing.inference import completed
from svmqp.interop.auditing.judging import Judgement, changes_at_the_optimum
from svmqp.interop.auditing.report import Audit, AuditPart, differences_of
from svmqp.interop.models.bare import from_mapping
from svmqp.interop.models.files import read_model
from svmqp.interop.models.model import Function, Model, Rule, unsupported
from svmqp.kernels.base import Precomputed, as_kernel
from svmqp.problems.solution import Solution
from svmqp.solvers.routes import checked_time_limit, checked_tolerance
from svmqp.studies.verify import witness_tolerance
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import worst_of


def _model_and_points(model: Any, X: Any) -> tuple[Model, Any]:
    if isinstance(model, Solution):
        raise InputError("A Solution knows its own problem. Use svmqp.verify(solution).")
    if isinstance(model, str | os.PathLike):
        model = read_model(model)
    elif isinstance(model, Mapping):
        model = from_mapping(model)
    if isinstance(model, Model):
        return model, checked_points(X).values
    if not hasattr(model, "fit"):
        why = 'give a fitted estimator, a model file, or a dict such as {"alpha": ...}'
        raise unsupported(f"A {type(model).__name__}", why)
    from svmqp.interop.models.scikit import from_estimator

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
    is_nu = model.rule is Rule.NU_PAIRS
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
        kept = (
            ("loss", "intercept_scaling") if "penali" in str(settings["intercept"]) else ("loss",)
        )
        form = {name: value for name, value in case.form.items() if name in kept}
        case = replace(case, form=form | {"intercept": settings["intercept"]})
    return replace(case, **{name: settings[name] for name in given & {"nu", "epsilon"}})


def _name_of(case: Case, function: Function) -> str:
    if case.model.is_regression or function.is_joint:
        return "the whole model"
    labels, other = case.labels.tolist(), function.negative
    rival = "the rest" if other is None else repr(labels[other])
    return f"{labels[function.positive]!r} against {rival}"


def _summary(parts: list[Judgement], notes: tuple[str, ...]) -> Audit:
    case, worst = parts[0].case, worst_of([part.certificate for part in parts])
    met = [part.met_own_tolerance for part in parts]
    violations = np.max([part.violations() for part in parts], axis=0)
    changed, largest = changes_at_the_optimum(parts)
    if any(part.claim.missing for part in parts):
        notes += ("Not all its vectors are rows of the data, so only its f(x) was judged.",)
    elif case.model.rule is Rule.UNKNOWN and case.model.hit_limit is not None:
        notes += ("Whether it met its own tolerance is taken from its own record.",)
    return Audit(
        tool=case.model.tool,
        verdict=worst.verdict,
        met_own_tolerance=False if False in met else None if None in met else True,
        gap=worst.gap,
        certificate=worst,
        causes=causes_of(parts) if worst.verdict is Verdict.NOT_OPTIMAL else (),
        violating_rows=np.argsort(-violations, kind="stable")[: np.count_nonzero(violations > 1)],
        changed_predictions=changed,
        largest_change=largest,
        differences=differences_of(case, worst.solution.problem),
        notes=notes,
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
            default they are the model's own, or else inferred from its support vectors.
        tol: the relative gap that counts as optimal.
        time_limit: seconds for each solve.
    """
    tol, seconds, base = checked_tolerance(tol), checked_time_limit(time_limit), None
    data = X if isinstance(X, Dataset) else None
    if data is not None:
        X, y, base = data.X, data.y if y is None else y, data.index_base
        sample_weight = data.sample_weight if sample_weight is None else sample_weight
    if y is None:
        raise InputError("audit needs the labels y, or a Dataset from load_data in place of X.")
    model, points = _model_and_points(model, X)
    if model.needs_signed_labels and data and data._has_queries and not model.functions[0].b:
        raise unsupported("An SVMlight ranking model", "the data have query ids, and it has no b")
    case = make_case(
        _as_stated(model, kernel, epsilon), points, y, base, sample_weight, class_weight
    )
    settings = {"C": C, "kernel": kernel, "epsilon": epsilon, "nu": nu, "intercept": intercept}
    case = completed(_with_settings(case, **settings))
    witness_tol = witness_tolerance(tol)
    parts = [Judgement(case, claim, tol, seconds, witness_tol) for claim in claims_of(case)]
    return _summary(parts, case.notes)
