"""The function f(x) = w·φ(x) + b that an answer to a custom model stands for."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._numerics.types import Array
from svmqp.custom.compiled import CompiledModel
from svmqp.custom.features import Monomials
from svmqp.errors import ConvergenceWarning, InputError
from svmqp.problems.solution import Solution

_VISIBLE_ERROR = 1e-6  # of the margin: what `verify` allows by default.


class Classifier:
    """`coefficients` is given only if the answer's w was made from them."""

    def __init__(
        self, model: CompiledModel, values: Mapping[str, Array], coefficients: Array | None = None
    ) -> None:
        if model.problem is None:
            raise InputError("Only a model that started from a built-in primal has a classifier.")
        names = [name for name in ("w", "b") if name in model.variables]
        if missing := [name for name in names if name not in values]:
            raise InputError(f"The classifier needs {missing[0]}, which this answer lacks.")
        self.problem, self._features, self._given = model.problem, model.features, coefficients
        self._parts: dict[str, Array] = {name: values[name] for name in names}
        self._w = np.atleast_2d(values["w"]).T
        # With the kernel's own feature map, w itself scores new points.
        is_explicit = isinstance(model.features, Monomials) and coefficients is None
        self._feature_map: Any = model.features if is_explicit else None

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
            scores = self._feature_map.scores(X, self._w).reshape(-1, *self.problem.form.outputs)
            return scores + self._parts.get("b", 0)
        return self.checked_solution(stacklevel=4).decision_function(X)
