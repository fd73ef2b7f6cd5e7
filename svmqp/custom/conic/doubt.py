"""How far a conic program may be from the model that it stands for.

A kernel model is written with a matrix L for which K = LLᵀ only nearly. So some product in it, such
as Lw, lacks an unknown e, and the true model has

    the objective f(x) + weightsᵀe   and   the slacks b − Ax − marks·e.

The product is linear in an argument u = Gx + offset. There are two bounds on e, one for each side:

    |e| ≤ errors(u) at a given point,   and   |vᵀe| ≤ slopes(v)ᵀ|u| at every point,

where v = weights + marksᵀz is the price that the multipliers z put on the product.
"""

from collections.abc import Callable
from dataclasses import dataclass

from svmqp._numerics.types import Array, Matrix

BLURRED = (
    "Float64 cannot hold the kernel's features accurately enough for this model. Standardise the "
    "features, lower C or raise tol, and keep a penalty on w."
)


@dataclass(frozen=True, eq=False)
class Doubt:
    marks: Matrix
    weights: Array
    G: Matrix
    offset: Array
    errors: Callable[[Array], Array]
    slopes: Callable[[Array], Array]

    def argument(self, x: Array) -> Array:
        return self.G @ x + self.offset

    def prices(self, z: Array) -> Array:
        return self.weights + self.marks.T @ z
