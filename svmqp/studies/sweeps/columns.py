"""The columns of a sweep's table, and the statuses of cells that have no answer."""

import platform
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from svmqp import __version__

if TYPE_CHECKING:
    import pandas


class Failure(StrEnum):
    REFUSED = "refused"  # The solver, the formulation and the problem do not go together.
    TOO_LARGE = "too_large"
    NOT_SEPARABLE = "not_separable"
    ERROR = "error"  # Any other exception.
    CRASHED = "crashed"  # The process died.


_LIBRARIES = ("numpy", "scipy", "numba", "osqp", "cvxpy", "clarabel", "scikit-learn")
_VERSIONS = [f"{name.replace('-', '_')}_version" for name in ("svmqp", "python", *_LIBRARIES)]
_TEXT, _REAL, _COUNT, _FLAG = "str", "float64", "Int64", "bool"

# The columns that say which problem was solved, and those that say how.
INSTANCE = {
    **dict.fromkeys(["data", "problem"], _TEXT),
    **dict.fromkeys(["C", "nu", "epsilon"], _REAL),
    "kernel": _TEXT,
    "gamma": _REAL,
    **dict.fromkeys(["loss", "intercept"], _TEXT),
    "intercept_scaling": _REAL,
    "class_weight": _TEXT,
    "standardize": _FLAG,
    **dict.fromkeys(["seed", "folds", "fold"], _COUNT),
    "tol": _REAL,
}
METHOD = {
    **dict.fromkeys(["formulation", "solver"], _TEXT),
    **dict.fromkeys(["refine", "warm_start"], _FLAG),
    "time_limit": _REAL,
}
_TYPES = {
    "data": _TEXT,
    **dict.fromkeys(["formulation", "solver"], _TEXT),
    **INSTANCE,
    **dict.fromkeys(["status", "verdict", "message"], _TEXT),
    **dict.fromkeys(["objective", "lower", "upper", "gap", "primal", "dual"], _REAL),
    **dict.fromkeys(["worst_kkt", "margin_width"], _REAL),
    **dict.fromkeys(["n_train", "n_test", "n_support", "n_free", "n_bound"], _COUNT),
    **dict.fromkeys(["train_accuracy", "test_accuracy", "train_rmse", "test_rmse"], _REAL),
    "seconds": _REAL,
    "route": _TEXT,
    **dict.fromkeys(["iterations", "finish_steps"], _COUNT),
    **dict.fromkeys(["gap_before_finish", "start_C"], _REAL),
    **METHOD,
    **dict.fromkeys(["data_digest", *_VERSIONS], _TEXT),
}
COLUMNS = tuple(_TYPES)
# A row holds the user's own parameters under this key. Their columns stand between these two.
OWN, _BEFORE_OWN, _AFTER_OWN = "own_parameters", "standardize", "seed"


def own_columns(names: Iterable[str]) -> list[str]:
    """Those of a table's columns that are the user's own parameters."""
    names = list(names)
    if not {_BEFORE_OWN, _AFTER_OWN} <= set(names):
        return []
    return names[names.index(_BEFORE_OWN) + 1 : names.index(_AFTER_OWN)]


@cache
def versions() -> dict[str, str]:
    found = [__version__, platform.python_version(), *map(version, _LIBRARIES)]
    return dict(zip(_VERSIONS, found, strict=True))


def table_of(rows: Sequence[dict[str, Any]]) -> "pandas.DataFrame":
    """Every column is there, with one type, whatever the rows hold."""
    import pandas as pd

    def column(name: str, kind: str) -> Any:
        values = pd.Series([row.get(name) for row in rows], dtype=object)
        # Before pandas 3, conversion to text spells out a missing value.
        return values.astype(kind).where(values.notna()) if kind == _TEXT else values.astype(kind)

    table = pd.DataFrame({name: column(name, kind) for name, kind in _TYPES.items()})
    for name in dict.fromkeys(name for row in rows for name in row.get(OWN, ())):
        values = [row.get(OWN, {}).get(name) for row in rows]
        values = [float(value) if value in ("inf", "-inf") else value for value in values]
        table.insert(table.columns.get_loc(_AFTER_OWN), name, pd.Series(values))
    return table
