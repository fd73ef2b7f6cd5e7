"""What a tool's model says, in terms that do not depend on the tool."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import combinations
from typing import Any

import numpy as np

from svmqp._numerics.types import Array, Matrix
from svmqp.errors import InputError
from svmqp.kernels.base import Kernel
from svmqp.kernels.names import kernel_named
from svmqp.problems.points import LINEAR

KERNEL_SETTINGS = ("gamma", "degree", "coef0")


class StoppingRule(Enum):
    """What a tool compares with its tolerance."""

    PAIRS = auto()  # LIBSVM: the worst pair of multipliers, with kernel values in float32.
    NU_PAIRS = auto()  # The same within each class, with α from 0 to the row's weight.
    MARGINS = auto()  # SVMlight: the worst margin.
    GRADIENT = auto()  # LIBLINEAR's primal solvers: the gradient, against that at zero.
    UNKNOWN = auto()  # It needs what the model did not keep.


@dataclass(frozen=True, eq=False, kw_only=True)
class Function:
    """f(x) = w·φ(x) + b. Classes are indices, and `negative=None` stands for all the others.

    Attributes:
        w: for the linear kernel. With a row for each class, it is a joint multiclass model.
        support, coefficients: w = Σcᵢφ(xᵢ) over these indices into the model's vectors.
        alpha: unsigned, one for each row of the data.
    """

    positive: int = 1
    negative: int | None = 0
    b: Any = None
    w: Array | None = None
    support: Array | None = None
    coefficients: Array | None = None
    alpha: Array | None = None

    @property
    def is_joint(self) -> bool:
        return self.w is not None and self.w.ndim == 2

    def negated(self, *names: str) -> "Function":
        parts = {name: getattr(self, name) for name in names}
        return replace(self, **{name: -part for name, part in parts.items() if part is not None})


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A trained model. None stands for what it does not say.

    Attributes:
        classes: the labels, in the order that breaks tied votes.
        is_bare: whether it is only numbers that a user wrote down, from no known tool.
        vectors, rounding: the support vectors, and their relative error.
        rows: where the tool says that they were in the data.
        counts_weighted_rows: whether `rows` may leave out the rows of weight 0.
        index_base: for a file, the index of the first column of `vectors` or w.
        row_count, width: the shape of the training data.
        objective: the loss and the kind of intercept, as arguments for the problem.
        class_weight: a dict from label to weight, "balanced" or "balanced by weight".
        hit_limit: whether the tool recorded that it stopped short of its rule.
        differences: how the tool's problem differs from the standard SVM, in words.
        refit: trains the same tool afresh, from X, y and sample weights.
    """

    tool: str
    functions: tuple[Function, ...]
    classes: tuple[Any, ...] | None = None
    is_regression: bool = False
    is_bare: bool = False
    names_its_kernel: bool = True
    needs_signed_labels: bool = False
    kernel: Kernel = LINEAR
    vectors: Matrix | None = None
    rounding: float = 0.0
    rows: Array | None = None
    counts_weighted_rows: bool = False
    index_base: int | None = None
    row_count: int | None = None
    width: int | None = None
    C: Any = None
    nu: Any = None
    epsilon: Any = None
    objective: Mapping[str, Any] = field(default_factory=dict)
    class_weight: Any = None
    rule: StoppingRule = StoppingRule.UNKNOWN
    tolerance: float = 1e-3
    hit_limit: bool | None = None
    differences: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    refit: Callable[[Any, Any, Any], "Model"] | None = None


def unsupported(what: str, why: str = "") -> InputError:
    return InputError(f"{what} cannot be audited: {why}." if why else f"{what} cannot be audited.")


def kernel_like(own: Kernel, name: str | None, **changes: Any) -> Kernel:
    """The named kernel, or the model's own, with the model's settings wherever none is given."""
    settings = {key: value for key, value in vars(own).items() if key in KERNEL_SETTINGS}
    return kernel_named(name or type(own).__name__, **settings | changes)


def single_function(coefficients: Array, b: Any) -> tuple[Function, ...]:
    support = np.flatnonzero(coefficients)
    return (Function(b=b, support=support, coefficients=coefficients[support]),)


def one_vs_rest_functions(w: Array, b: Array) -> tuple[Function, ...]:
    return tuple(Function(positive=k, negative=None, w=w[k], b=b[k]) for k in range(len(w)))


def one_vs_one_functions(coefficients: Array, counts: Any, b: Array) -> tuple[Function, ...]:
    """From LIBSVM's layout, which `estimators/pairs.py` describes. f > 0 is the earlier class."""
    groups = np.split(np.arange(coefficients.shape[1]), np.cumsum(counts)[:-1])
    functions = []
    for (i, j), bias in zip(combinations(range(len(counts)), 2), b, strict=True):
        c = np.append(coefficients[j - 1, groups[i]], coefficients[i, groups[j]])
        support, c = np.append(groups[i], groups[j])[c != 0], c[c != 0]
        functions.append(Function(positive=i, negative=j, b=bias, support=support, coefficients=c))
    return tuple(functions)


def liblinear_objective(loss: str, scaling: float) -> dict[str, Any]:
    """LIBLINEAR's intercept is the weight of a constant feature, if that is positive."""
    if scaling > 0:
        return {"loss": loss, "intercept": "penalised", "intercept_scaling": scaling}
    return {"loss": loss, "intercept": "absent"}
