"""A model together with data, in the same columns and with the same classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.arithmetic.inputs import checked_vector, dense, scalar, to_float
from svmqp.arithmetic.types import Array, Matrix
from svmqp.errors import InputError
from svmqp.files.dataset import label_key
from svmqp.files.libsvm import without_serials
from svmqp.files.reading import padded
from svmqp.interop.auditing.matching import Matches, find_matches
from svmqp.interop.models.model import Function, Model, unsupported
from svmqp.kernels.base import Kernel, Precomputed
from svmqp.problems.labels import checked_classes, checked_sample_weight, listed


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """What is to be judged. Each explanation of a failure is a variant of it.

    Attributes:
        functions: the model's, with classes by their place in `labels`, and +1 for the later.
        y: each row's place in `labels`, or its target.
        vote_order: the places, in the order that breaks ties.
        costs: each function's C, where it is known.
        trusts_rows: whether the data's rows stand in for the model's own copies of them.
    """

    model: Model
    functions: tuple[Function, ...]
    X: Matrix
    y: Array
    labels: Array
    vote_order: Array
    sample_weight: Array
    class_weight: Array
    kernel: Kernel
    form: Mapping[str, Any]
    costs: tuple[Any, ...] | None
    nu: Any
    epsilon: Any
    matches: Matches | None = None
    trusts_rows: bool = False
    notes: tuple[str, ...] = ()

    def with_X(self, X: Matrix) -> "Case":
        vectors, rounding = self.model.vectors, self.model.rounding
        matches = None if vectors is None else find_matches(vectors, X, rounding)
        return replace(self, X=X, matches=matches)

    def with_C(self, C: Any) -> "Case":
        return replace(self, costs=(C,) * len(self.functions), nu=None)

    def noting(self, note: str, **changes: Any) -> "Case":
        return replace(self, notes=(*self.notes, note), **changes)


def _in_same_columns(model: Model, X: Matrix, base: int | None) -> tuple[Model, Matrix]:
    if model.index_base is None:
        if model.width not in (None, X.shape[1]):
            raise InputError(
                f"X has {X.shape[1]} columns, but the model was trained on {model.width}. These "
                "are other data."
            )
        return model, X
    # A file leaves out zeros, so either side may lack the first or the last columns.
    base = model.index_base if base is None else base
    ahead, behind = max(0, base - model.index_base), max(0, model.index_base - base)
    own = model.vectors.shape[1] if model.vectors is not None else model.width or 0
    width = max(X.shape[1] + ahead, own + behind)
    if model.vectors is not None:
        return replace(model, vectors=padded(model.vectors, behind, width)), padded(X, ahead, width)
    functions = tuple(
        replace(f, w=np.pad(f.w, [(0, 0)] * f.is_joint + [(behind, width - own - behind)]))
        for f in model.functions
        if f.w is not None
    )
    return replace(model, functions=functions, width=own + behind), padded(X, ahead, width)


def _with_gram(model: Model, X: Matrix) -> tuple[Model, Matrix]:
    K, serials = without_serials(X)
    if K.shape[0] != K.shape[1] or model.width not in (None, len(serials)):
        raise InputError(
            "With a precomputed kernel, X must be the square Gram matrix of the training data, "
            f"but its shape is {X.shape}."
        )
    if model.index_base is not None and model.rows is not None:
        if model.rows.max(initial=0) >= len(serials):
            raise InputError(
                f"The model names row {model.rows.max() + 1}, but there are only {len(serials)}. "
                "These are other data."
            )
        model = replace(model, rows=np.argsort(serials)[model.rows])
    return model, dense(K)


def _places(model: Model, labels: Array) -> tuple[list[int], list[str]]:
    """Where each of the model's classes is among the data's labels, and any note on that."""
    found = labels.tolist()
    if model.needs_signed_labels and (
        len(found) > 2 or (labels.dtype.kind in "iuf" and not found[0] < 0 < found[1])
    ):
        raise unsupported(
            f"An SVMlight model on the labels {listed(labels)}",
            "its ranking, regression and transduction (label 0) are not supported, and "
            "classification has the labels -1 and +1",
        )
    classes = list(model.classes or found[:2])
    if len(classes) != len(found):
        raise InputError(
            f"The data have {len(found)} classes ({listed(labels)}), but the model has "
            f"{len(classes)}. These are other data, or the labels are in another column."
        )
    for key in (lambda label: label, label_key):
        keys = [key(label) for label in found]
        if set(keys) == set(map(key, classes)) and len(set(keys)) == len(keys):
            return [keys.index(key(label)) for label in classes], []
    note = f"The model's labels {listed(sorted(classes))} are taken to mean {listed(labels)}."
    return [sorted(classes).index(label) for label in classes], [note]


def _oriented(function: Function, places: list[int]) -> Function:
    if function.w is not None and function.is_joint:
        return replace(function, w=function.w[np.argsort(places)], b=function.b[np.argsort(places)])
    if function.negative is None:
        return replace(function, positive=places[function.positive])
    negative, positive = places[function.negative], places[function.positive]
    if positive < negative:
        function, negative, positive = (
            function.negated("w", "b", "coefficients"),
            positive,
            negative,
        )
    return replace(function, positive=positive, negative=negative)


def _class_weights(given: Any, names: list[Any], y: Array, weights: Array) -> Array:
    result = np.ones(len(names))
    if isinstance(given, str) and given in ("balanced", "balanced by weight"):
        totals = np.bincount(y, None if given == "balanced" else weights)
        return np.divide(totals.mean(), totals, out=result, where=totals > 0)
    if not isinstance(given, Mapping):
        raise InputError(f'class_weight must be "balanced" or a dict, not {given!r}.')
    keys = [label_key(name) for name in names]
    for label, weight in given.items():
        if label not in names and label_key(label) not in keys:
            raise InputError(f"class_weight names {label!r}, but the labels are {listed(names)}.")
        place = names.index(label) if label in names else keys.index(label_key(label))
        result[place] = value = to_float(scalar(weight, f"class_weight[{label!r}]"))
        if not 0 < value < np.inf:
            raise InputError(f"class_weight[{label!r}] is {value:g}. It must be above 0.")
    return result


def make_case(
    model: Model, X: Matrix, y: Any, base: int | None, sample_weight: Any, class_weight: Any
) -> Case:
    """`base` is the index of X's first column, if it came from a LIBSVM file."""
    is_gram = model.kernel == Precomputed()
    model, X = _with_gram(model, X) if is_gram else _in_same_columns(model, X, base)
    given = checked_sample_weight(sample_weight, count := X.shape[0])
    weights = np.ones(count) if given is None else given.values
    labels, by_class, functions = np.zeros(0), np.ones(0), model.functions
    places: list[int] = []
    notes: list[str] = []
    if model.is_regression:
        if class_weight is not None:
            raise InputError("class_weight does not apply to a regression.")
        y = checked_vector(y, "y", count).values
    else:
        labels, y = checked_classes(y, count)
        places, notes = _places(model, labels)
        functions, names = tuple(_oriented(f, places) for f in functions), labels.tolist()
        if class_weight is None and model.classes:
            class_weight, names = model.class_weight, [model.classes[k] for k in np.argsort(places)]
        by_class = _class_weights({} if class_weight is None else class_weight, names, y, weights)
    if model.row_count not in (None, count):
        notes.append(f"The model was trained on {model.row_count:,} rows, and these are {count:,}.")
    return Case(
        model=model,
        functions=functions,
        X=X,
        y=y,
        labels=labels,
        vote_order=np.array(places, dtype=int),
        sample_weight=weights,
        class_weight=by_class,
        kernel=model.kernel,
        form=model.form,
        costs=None if model.C is None else (model.C,) * len(functions),
        nu=model.nu,
        epsilon=model.epsilon,
        notes=(*model.notes, *notes),
    ).with_X(X)
