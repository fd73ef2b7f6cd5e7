"""The functions that an answer to a custom model stands for, at new points."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._numerics.inputs import Numbers
from svmqp._numerics.types import Array
from svmqp.custom.conic_model import ConicModel
from svmqp.custom.features import Factored, Features, KernelFeatures, Monomials
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.problems.solution import Solution

_VISIBLE_ERROR = 1e-6  # of the margin: what `verify` allows by default.


def function_values(features: Features, name: str, w: Array, new: Numbers) -> Array:
    """w·φ(x) at new points. A factor's w gets there through coefficients, which may miss."""
    columns = np.atleast_2d(w).T
    if isinstance(features, Factored):
        miss = features.score_errors(columns).max()
        if miss > _VISIBLE_ERROR * max(1, np.abs(features.matrix @ columns).max()):
            warnings.warn(
                f"The function {name} misses the model's own values of it by up to {miss:.1e}. "
                "Standardise the features or lower C, and keep a penalty on its norm.",
                ConvergenceWarning,
                stacklevel=3,
            )
    return features.scores(new, columns).reshape(-1, *w.shape[:-1])


class Classifier:
    """f(x) = w·φ(x) + b. `coefficients` is given only if the answer's w was made from them."""

    def __init__(
        self, model: ConicModel, values: Mapping[str, Array], coefficients: Array | None = None
    ) -> None:
        if model.problem is None:
            raise InputError("Only a model that started from a built-in primal has a classifier.")
        if model.rule:
            raise InputError(
                "This model has further functions or a rule of its own, so w and b alone are no "
                "classifier. Use its predict and decision_function."
            )
        names = [name for name in ("w", "b") if name in model.shapes]
        if missing := [name for name in names if name not in values]:
            raise InputError(f"The classifier needs {missing[0]}, which this answer lacks.")
        features, self.problem, self._given = model.functions["w"], model.problem, coefficients
        self._features = features if isinstance(features, KernelFeatures) else None
        self._parts: dict[str, Array] = {name: values[name] for name in names}
        self._w = np.atleast_2d(values["w"]).T
        # With the kernel's own feature map, w itself scores new points.
        is_explicit = isinstance(features, Monomials) and coefficients is None
        self._feature_map = features if is_explicit else None

    @cached_property
    def solution(self) -> Solution:
        """As an answer to the unchanged problem."""
        problem, parts = self.problem, dict(self._parts)
        if self._features:
            c = self._features.coefficients(self._w) if self._given is None else self._given
            del parts["w"]
            parts["coefficients"] = c.reshape(problem.n_samples, *problem.form.outputs)
        return Solution(problem, **parts)

    @cached_property
    def score_errors(self) -> Array:
        """How far that solution's scores may be from the model's, flattened by columns."""
        if not self._features:
            return np.zeros(1)
        with np.errstate(all="ignore"):
            c = self.solution.coefficients.reshape(self.problem.n_samples, -1)
            return self._features.discrepancy(self._w, c).ravel(order="F")

    @property
    def is_accurate(self) -> bool:
        return (
            not self._features
            or self.score_errors.max() <= _VISIBLE_ERROR * self.solution.answer.unit
        )

    def checked_solution(self, stacklevel: int = 3) -> Solution:
        if not self.is_accurate:
            remedy = "Standardise the features or lower C, and keep a penalty on w."
            if self._feature_map:
                remedy = "The answer's own predict and decision_function do not need them."
            warnings.warn(
                "The classifier is not quite the function that the model describes. Its "
                f"coefficients miss model.scores by up to {self.score_errors.max():.1e}. {remedy}",
                ConvergenceWarning,
                stacklevel=stacklevel,
            )
        return self.solution

    def decision_function(self, X: Any) -> Array:
        if self._feature_map:
            new = self.problem.points.checked_new(X)
            scores = self._feature_map.scores(new, self._w).reshape(-1, *self.problem.form.outputs)
            return scores + self._parts.get("b", 0)
        return self.checked_solution(stacklevel=4).decision_function(X)
