"""Two or three coordinates of feature space in which an answer's f is still linear."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from svmqp._numerics.inputs import dense
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.kernels.functions import Polynomial
from svmqp.plots.answers import Checked

_NOISE = 1e-12  # A variance below this share of the kernel's size is rounding.


class View(NamedTuple):
    """f = points·normal + offset. `curve` is the image of the whole line, for one feature."""

    points: Array
    normal: Array
    offset: float
    names: tuple[str, ...]
    about: str
    curve: Array | None = None


def _parabola(checked: Checked, kernel: Polynomial, rows: Array) -> View:
    # Σcᵢ(γxᵢx + r)² = 2γr(Σcᵢxᵢ)·x + γ²(Σcᵢxᵢ²)·x² + r²Σcᵢ
    x, c = dense(checked.problem.X)[:, 0], checked.solution.coefficients
    gamma, r = float(kernel.gamma), float(kernel.coef0)
    line = np.linspace(x[rows].min(), x[rows].max(), 200)
    return View(
        np.column_stack([x, x**2])[rows],
        np.array([2 * gamma * r * (c @ x), gamma**2 * (c @ x**2)]),
        checked.solution.b + r**2 * c.sum(),
        ("x", "x²"),
        "the feature map, up to each axis's scale" if r else "x beside the one feature, x²",
        np.column_stack([line, line**2]),
    )


def _cone(checked: Checked, kernel: Polynomial, rows: Array) -> View:
    # (γx·z)² = γ²ψ(x)·ψ(z), with ψ(x) = (x₁², √2·x₁x₂, x₂²).
    points = Polynomial(2, coef0=0).feature_map(checked.problem.X)
    normal = float(kernel.gamma) ** 2 * (checked.solution.coefficients @ points)
    about = "the whole feature map" if kernel.gamma == 1 else "the whole feature map, divided by γ"
    return View(points[rows], normal, checked.solution.b, ("x₁²", "√2 x₁x₂", "x₂²"), about)


def _projection(checked: Checked, rows: Array, count: int) -> View:
    """Onto w, and onto the directions at right angles to it in which the rows vary most."""
    if checked.w_is_zero:
        raise InputError("w = 0 or nearly so, and there is no hyperplane to show. Use plots.kkt.")
    length = math.sqrt(checked.solution.answer.normal.norm_squared().middle)
    heights = checked.values[rows] / length
    # Without their parts along w, the points have the Gram matrix K − hhᵀ. Both are centred.
    gram, centred = checked.problem.centred_gram.square(rows), heights - heights.mean()
    noise = _NOISE * np.trace(gram)
    gram = gram - gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True) + np.outer(centred, centred)
    variances, directions = linalg.eigh(gram)
    spread = directions * np.sqrt(np.where(variances > noise, variances, 0))
    spread = spread[:, ::-1][:, : count - 1]
    # An eigenvector's sign is arbitrary, and would flip the picture from one run to the next.
    spread *= np.sign(spread[np.abs(spread).argmax(axis=0), np.arange(count - 1)])
    names = ("widest direction ⊥ w", "next widest ⊥ w")[: count - 1]
    return View(
        np.column_stack([spread, heights]),
        np.append(np.zeros(count - 1), length),
        0.0,
        (*names, "f(x) / ‖w‖"),
        "a projection of feature space that contains w",
    )


def view_of(checked: Checked, rows: Array, count: int) -> View:
    """The feature map itself where it has `count` coordinates, and otherwise a projection."""
    kernel, features = checked.problem.kernel, checked.problem.n_features
    if isinstance(kernel, Polynomial) and kernel.degree == 2:
        if (features, count) == (1, 2):
            return _parabola(checked, kernel, rows)
        if (features, count) == (2, 3) and not kernel.coef0:
            return _cone(checked, kernel, rows)
    return _projection(checked, rows, count)
