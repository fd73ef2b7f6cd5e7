"""An answer to a custom model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp._display.tables import Printable, Table, number, numbers, plain
from svmqp._numerics.inputs import checked_array
from svmqp._numerics.types import Array
from svmqp.custom.conic.judgement import Witness
from svmqp.custom.expressions import evaluate
from svmqp.custom.function import Function
from svmqp.custom.snapshot import Snapshot
from svmqp.errors import InputError
from svmqp.formulations.primal import Primal
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return "; ".join(map(_shown, value))
    return numbers(value) if np.ndim(value) else number(float(value))


@dataclass(frozen=True, eq=False, repr=False)
class CustomSolution(Printable):
    """An answer to a `Custom` model, as that model stood when the answer was made.

    Attributes:
        values: each variable's value, by name. They are attributes too, as in `solution.w`.
        multipliers: each constraint's, by name and in its shape. The Lagrangian adds
            λ·(lhs − rhs) for lhs ≤ rhs and for lhs == rhs, to an objective that is minimised.
        status: "optimal" only if `solve` recomputed the gap and it met the tolerance.
        info: how the solve went; None for an answer from elsewhere.
    """

    _snapshot: Snapshot
    values: Mapping[str, Array]
    multipliers: Mapping[str, Any]
    status: Status = Status.UNCHECKED
    info: SolveInfo | None = None
    _witness: Witness | None = field(default=None, kw_only=True)
    _coefficients: Array | None = field(default=None, kw_only=True)  # if w was given by them

    def __post_init__(self) -> None:
        for value in (*self.values.values(), *self.multipliers.values()):
            for array in value if isinstance(value, tuple) else [value]:
                if isinstance(array, np.ndarray):
                    array.flags.writeable = False

    def __getattr__(self, name: str) -> Any:
        values = vars(self).get("values", {})
        if name not in values:
            raise AttributeError(f"This answer has no {name!r}, only {', '.join(values)}.")
        return values[name][()]

    def value(self, expression: Any) -> Any:
        """Any cvxpy expression in the model's variables and parameters, at this answer."""
        if not isinstance(expression, cp.Expression):
            raise InputError(f"value needs a cvxpy expression, not {type(expression).__name__}.")
        names = self._snapshot.names
        values = {key: self.values[name] for key, name in names.items() if name in self.values}
        return evaluate(expression, values | self._snapshot.parameters)[()]

    @cached_property
    def objective(self) -> float | None:
        """The model's own objective, or None while some variables have no value."""
        snapshot = self._snapshot
        if self.values.keys() != snapshot.variables.keys():
            return None
        return snapshot.sense * snapshot.measure(snapshot.x_of(self.values)).value

    @cached_property
    def _function(self) -> Function:
        snapshot = self._snapshot
        if not isinstance(snapshot.base, Primal):
            raise InputError("Only a model that started from a built-in primal has a classifier.")
        names = [name for name in "wb" if name in snapshot.variables]
        if missing := [name for name in names if name not in self.values]:
            raise InputError(f"The classifier needs {missing[0]}, which this answer lacks.")
        parts = {name: self.values[name] for name in names}
        return Function(snapshot.base.problem, snapshot.features, parts, self._coefficients)

    @property
    def classifier(self) -> Solution:
        """(w, b) as an answer to the unchanged problem, for its margins and predictions.

        With a kernel it holds coefficients for w. A warning says if they miss the model's scores.
        """
        return self._function.checked_solution()

    def decision_function(self, X: Any) -> Array:
        """w·φ(x) + b for each row of X."""
        return self._function.values(X)

    def predict(self, X: Any) -> Array:
        """The label, or for regression the value, of each row of X."""
        return self._function.problem._decide(self._function.values(X))

    def to_dict(self) -> dict[str, Any]:
        names = ("status", "objective", "values", "multipliers", "info")
        return {name: plain(getattr(self, name)) for name in names}

    def sections(self) -> Sequence[str | Table]:
        rows = [["status", self.status.value], ["objective", number(self.objective)]]
        rows += [[name, _shown(value)] for name, value in self.values.items()]
        rows += [[f"multipliers: {k}", _shown(value)] for k, value in self.multipliers.items()]
        if info := self.info:
            solver = (
                f"{info.solver}, {info.iterations} iterations, gap {info.gap_before_finish:.1e}"
            )
            rows.append(["solver", solver])
            if info.finish_steps:
                rows.append(["finish", f"{info.finish_steps} steps, gap {info.gap:.1e}"])
        return [Table(rows), *([info.advice] if info and info.advice else [])]


def _checked(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    return checked_array(value, name, shape, "entry of its shape").values.reshape(shape)


def unknown(kind: str, name: str, known: Collection[str]) -> InputError:
    others = f", only {', '.join(known)}." if known else ", nor any other."
    lapsed = " The built-in ones lapse when nothing else uses xi." * (name in ("margin", "slack"))
    return InputError(f"The model has no {kind} {name!r}{others}{lapsed}")


def _with_w(
    snapshot: Snapshot, values: Mapping[str, Any]
) -> tuple[Mapping[str, Any], Array | None]:
    """The values with w in place of a kernel's coefficients, and those coefficients."""
    features, values = snapshot.features, dict(values)
    if features is None or "coefficients" in snapshot.variables:
        return values, None
    if "w" in values and (values["w"] is None or "coefficients" in values):
        raise InputError(
            "With a kernel, give another solution's w by its coefficients alone, as in "
            "model.answer(coefficients=solution.coefficients, b=solution.b)."
        )
    if "coefficients" not in values:
        return values, None
    shape = (features.problem.n_samples, *features.problem._outputs)
    c = _checked(values.pop("coefficients"), "coefficients", shape).reshape(shape[0], -1)
    return values | {"w": features.weights(c).T.reshape(snapshot.variables["w"].shape)}, c


def checked_answer(
    snapshot: Snapshot, values: Mapping[str, Any], multipliers: Mapping[str, Any]
) -> CustomSolution:
    if not isinstance(multipliers, Mapping):
        raise InputError('Give values by name, as in model.answer({"margin": alpha}, w=w, b=b).')
    if not values:
        raise InputError(f"An answer needs a value for some of {', '.join(snapshot.variables)}.")
    values, coefficients = _with_w(snapshot, values)
    for kind, given, known in (
        ("variable", values, snapshot.variables),
        ("constraint", multipliers, snapshot.named),
    ):
        for name in given.keys() - known.keys():
            raise unknown(kind, name, known)
    prices: dict[str, Any] = {}
    for name, given in multipliers.items():
        parts, about = snapshot.named[name].parts, f"The multiplier of {name}"
        if len(parts) == 1:
            prices[name] = _checked(given, about, parts[0].shape)
        elif isinstance(given, list | tuple) and len(given) == len(parts):
            prices[name] = tuple(
                _checked(a, about, g.shape) for a, g in zip(given, parts, strict=True)
            )
        else:
            raise InputError(
                f"{about} needs one array for each of the cone's {len(parts)} arguments."
            )
    shapes = {name: one.shape for name, one in snapshot.variables.items() if name in values}
    return CustomSolution(
        snapshot,
        {name: _checked(values[name], name, shape) for name, shape in shapes.items()},
        prices,
        _coefficients=coefficients,
    )
