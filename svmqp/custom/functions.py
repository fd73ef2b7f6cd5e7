"""`KernelFunction`: an unknown function in a kernel's space, as a part of cvxpy expressions."""

from typing import Any

import cvxpy as cp
import numpy as np

from svmqp._numerics.inputs import Numbers, checked_vector
from svmqp._numerics.types import Array
from svmqp.custom.features import Features, KernelFeatures, features_of
from svmqp.custom.products import FeatureMatrix
from svmqp.errors import InputError
from svmqp.problems.points import LINEAR, checked_for

_ROWS_AT_ONCE = 200
_MOST_LOST = 1e-7  # relatively. `verify` sees only w, and by default allows 1e-6.


class FunctionWeights(cp.Variable):
    """A function's w. Through it, a model finds the functions that its expressions use."""

    def __init__(self, features: Features, name: str, outputs: tuple[int, ...] = ()) -> None:
        super().__init__((*outputs, features.matrix.shape[1]), name=name)
        self.features = features


class NewValues(cp.Parameter):
    """A function at other points than its own. Only an answer can give it a value."""

    def __init__(self, w: FunctionWeights, new: Numbers) -> None:
        super().__init__((new.values.shape[0], *w.shape[:-1]), name=f"{w.name()}(X)")
        self.w, self.new = w, new


class KernelFunction:
    """An unknown function f(x) = w·φ(x), for a `Custom` model. It has no intercept of its own.

        g = svmqp.KernelFunction(X, kernel=svmqp.RBF(gamma=1), name="g")
        model.penalty += g.squared_norm / 2
        model.constraints["positive"] = g.values >= 0

    Args:
        X: every point at which the model needs its value. By the representer theorem, an optimal
            f is then a sum of k(xᵢ, ·) over them.
        name: that of w, in the solution and in formulas.

    Attributes:
        w: the variable. Unless the kernel is linear or a small polynomial, it goes with a factor of
            the Gram matrix, and its single entries mean nothing.
        values: f(xᵢ) for each point.
        norm, squared_norm: ‖f‖ and ‖f‖², in the kernel's space.
    """

    def __init__(self, X: Any, *, kernel: Any = LINEAR, name: str = "f") -> None:
        if not (isinstance(name, str) and name):
            raise InputError(f"A function's name must be text, not {name!r}.")
        w = FunctionWeights(features_of(checked_for(kernel, X)), name)
        self._set(w, FeatureMatrix(w.features, name) @ w)

    def _set(self, w: FunctionWeights, values: Any) -> None:
        self.w, self.values = w, values
        self.norm, self.squared_norm = cp.norm(w, "fro" if w.ndim > 1 else 2), cp.sum_squares(w)

    @classmethod
    def of(cls, w: FunctionWeights, values: Any) -> "KernelFunction":
        """:meta private:"""
        function = object.__new__(cls)
        function._set(w, values)
        return function

    def __call__(self, X: Any) -> Any:
        """f at new points, as an expression for `model.decision` or `solution.value`."""
        return NewValues(self.w, self.w.features.points.checked_new(X))

    def diagonal(self, X: Any = None) -> Array:
        """k(x, x) for each of its own points, or for each row of X."""
        points = self.w.features.points
        if X is None:
            return np.array(points.gram.diagonal)
        new = points.kernel.checked_points(X, "X")
        starts = range(0, len(new) if isinstance(new, tuple) else new.shape[0], _ROWS_AT_ONCE)
        blocks = (points.kernel.matrix(new[at : at + _ROWS_AT_ONCE]) for at in starts)
        return np.concatenate([block.diagonal() for block in blocks])

    def weights(self, coefficients: Any) -> Array:
        """The w of Σcᵢk(xᵢ, ·), with which `model.answer` takes a function from elsewhere."""
        features = self.w.features
        c = checked_vector(coefficients, "coefficients", features.points.count, "point").values
        w = features.weights(c := c[:, np.newaxis])
        if isinstance(features, KernelFeatures) and not (
            features.has_length_of(w, c, _MOST_LOST) and features.has_entries_of(w, c, _MOST_LOST)
        ):
            raise InputError(
                "These coefficients cancel so nearly that no w stands for their function. Find "
                "them again with a smaller C, or on standardised features."
            )
        return w[:, 0]

    def __repr__(self) -> str:
        points = self.w.features.points
        return (
            f"KernelFunction({points.count} points, kernel={points.kernel}, name={self.w.name()!r})"
        )
