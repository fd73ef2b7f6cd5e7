"""The function f(x) = w·φ(x) + b that an answer to a custom model stands for."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._numerics.types import Array
from svmqp.custom.features import Features, Monomials
from svmqp.errors import ConvergenceWarning
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution

_VISIBLE_DRIFT = 1e-6  # of the margin: what `verify` allows by default.


class Function:
    """`parts` holds w and any b. `given` is the coefficients that w came from, if it did."""

    def __init__(
        self,
        problem: Problem,
        features: Features | None,
        parts: Mapping[str, Array],
        given: Array | None,
    ) -> None:
        self.problem, self._features, self._parts, self._given = problem, features, parts, given
        self._w = np.atleast_2d(parts["w"]).T

    @cached_property
    def solution(self) -> Solution:
        """As an answer to the unchanged problem."""
        problem, parts = self.problem, dict(self._parts)
        if self._features:
            c = self._features.coefficients(self._w) if self._given is None else self._given
            del parts["w"]
            parts["coefficients"] = c.reshape(problem.n_samples, *problem._outputs)
        return Solution(problem, **parts)

    @cached_property
    def drift(self) -> Array:
        """How far that solution's scores may be from the model's, flattened by columns."""
        if not self._features:
            return np.zeros(1)
        with np.errstate(all="ignore"):
            c = self.solution.coefficients.reshape(self.problem.n_samples, -1)
            return self._features.drift(self._w, c).ravel(order="F")

    @property
    def is_faithful(self) -> bool:
        return not self._features or self.drift.max() <= _VISIBLE_DRIFT * self.solution._unit

    def checked_solution(self, depth: int = 3) -> Solution:
        if not self.is_faithful:
            is_mapped = isinstance(self._features, Monomials)
            warnings.warn(
                "The classifier is not quite the function that the model describes. Its "
                f"coefficients miss model.scores by up to {self.drift.max():.1e}. "
                + (
                    "The answer's own predict and decision_function do not need them."
                    if is_mapped and self._given is None
                    else "Standardise the features or lower C, and keep a penalty on w."
                ),
                ConvergenceWarning,
                stacklevel=depth,
            )
        return self.solution

    def values(self, X: Any) -> Array:
        if isinstance(self._features, Monomials) and self._given is None:
            scores = self._features.scores(X, self._w).reshape(-1, *self.problem._outputs)
            return scores + self._parts.get("b", 0)
        return self.checked_solution(depth=4).decision_function(X)
