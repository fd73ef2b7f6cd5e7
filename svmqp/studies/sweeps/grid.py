"""The grid of parameters: its points, checked and in one spelling, for each data set."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from svmqp._numerics.inputs import scalar, to_float
from svmqp.errors import InputError
from svmqp.kernels.base import Precomputed, as_kernel
from svmqp.problems.classification import Classification
from svmqp.problems.losses import LOSSES, chosen
from svmqp.problems.multiclass import MULTICLASS_LOSSES, Multiclass
from svmqp.problems.nu_classification import NuClassification
from svmqp.problems.regression import REGRESSION_LOSSES, Regression
from svmqp.problems.weights import checked_class_weight
from svmqp.studies.sweeps.columns import COLUMNS
from svmqp.studies.sweeps.sources import PARAMETERS, Source, default_settings

_TWO_POINTS = [[0.0], [1.0]], [0, 1]


class Setup(NamedTuple):
    """A kind of problem, with a value for every parameter that it has."""

    kind: Any
    settings: dict[str, Any]


def several(values: Any, name: str) -> list[Any]:
    """The values along one axis of the sweep. A single one needs no list."""
    if isinstance(values, set | frozenset):
        raise InputError(f"{name} is a set, which has no order. Give a list.")
    if isinstance(values, np.ndarray):
        values = values.tolist()
    is_one = isinstance(values, str | Mapping) or not isinstance(values, Iterable)
    if not (found := [values] if is_one else list(values)):
        raise InputError(f"{name} is empty. Give at least one value.")
    return found


def _number(value: Any, name: str) -> Any:
    """A float unless no float has that value, so that C=1 and C=1.0 are one cell."""
    exact = scalar(value, name)
    return to_float(exact) if to_float(exact) == exact else exact


def _checked_value(name: str, value: Any) -> Any:
    """A value that no data could make right is refused, in the problems' own words."""
    if name not in PARAMETERS:
        return value.item() if isinstance(value, np.generic) else value
    if name == "kernel":
        return as_kernel(value)
    if name == "loss" and isinstance(value, str):
        return chosen(value, name, [*LOSSES, *MULTICLASS_LOSSES, *REGRESSION_LOSSES])
    if name == "intercept":
        return Classification(*_TWO_POINTS, intercept=value).intercept.value
    if name == "standardize":
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"standardize must be True or False, not {value!r}.")
        return bool(value)
    if name == "class_weight":
        labels = np.array(list(value) if isinstance(value, Mapping) else [0], dtype=object)
        checked_class_weight(value, labels, np.arange(len(labels)))
        return dict(value) if isinstance(value, Mapping) else value
    kind: Any = {"nu": NuClassification, "epsilon": Regression}.get(name, Classification)
    others = {"intercept": "penalised"} if name == "intercept_scaling" else {}
    kind(*_TWO_POINTS, **others, **{name: value})
    return value if name == "loss" else _number(value, name)


def _check_own(name: Any, is_taken: Callable[[str], bool]) -> None:
    if not (isinstance(name, str) and is_taken(name)):
        raise InputError(
            f"There is no parameter {name!r}. Choose from {', '.join(PARAMETERS)}, or the "
            "arguments of your own formulations and solvers. A kernel's own go inside it, as in "
            "kernel=[RBF(gamma=0.1), RBF(gamma=1)]."
        )
    if name in COLUMNS:
        raise InputError(f"The table has its own column {name!r}, so give yours another name.")


def grid_points(parameters: Any, is_taken: Callable[[str], bool]) -> list[dict[str, Any]]:
    """Every combination within each grid. The last parameter varies fastest.

    `is_taken` says whether one of the user's functions has an argument of some name.
    """
    points = []
    for grid in several({} if parameters is None else parameters, "parameters"):
        if not isinstance(grid, Mapping):
            raise InputError(f'parameters must be a dict such as {{"C": [1, 10]}}, not {grid!r}.')
        for name in grid:
            if name not in PARAMETERS:
                _check_own(name, is_taken)
        axes = [[_checked_value(name, v) for v in several(grid[name], name)] for name in grid]
        points += [dict(zip(grid, values, strict=True)) for values in product(*axes)]
    return points


def _distinct_labels(source: Source) -> list[Any]:
    try:
        return list(set(np.asarray(source.y).ravel().tolist()))
    except (TypeError, ValueError):
        raise InputError("y must be a flat list of labels, one per row.") from None


def _kind(labels: list[Any], point: dict[str, Any]) -> Any:
    """As on the command line, a parameter that only one kind of problem has selects that kind."""
    if len(labels) <= 2 and point.get("loss") not in MULTICLASS_LOSSES:
        return NuClassification if "nu" in point else Classification
    asks_for_regression = "epsilon" in point or point.get("loss") in REGRESSION_LOSSES
    if asks_for_regression and not any(isinstance(label, str) for label in labels):
        return Regression
    if any(isinstance(label, float) and label % 1 > 0 for label in labels):
        raise InputError(
            "y holds numbers that are not whole, which do not look like classes. For regression, "
            'add "epsilon" to the parameters, or give a Regression.'
        )
    return Multiclass


def _applicable(source: Source, kind: Any) -> set[str]:
    is_gram = source.settings.get("kernel") == Precomputed()
    return default_settings(kind).keys() - ({"kernel", "standardize"} if is_gram else set())


def setups_for(source: Source, points: list[dict[str, Any]]) -> tuple[list[Setup], set[str]]:
    """A setup for each point, and the names of the grid's parameters that had an effect."""
    labels = [] if source.kind else _distinct_labels(source)
    setups: list[Setup] = []
    used: set[str] = set()
    for point in points:
        kind: Any = source.kind or _kind(labels, point)
        applied = {name: point[name] for name in point.keys() & _applicable(source, kind)}
        settings = default_settings(kind) | source.settings | applied
        if "C" in settings:
            settings["C"] = _number(settings["C"], "C")
        setups.append(Setup(kind, settings))
        used |= applied.keys()
    return setups, used
