"""A formulation's QP and its cvxpy problem, each as a thing to evaluate at a point.

Both give an objective to minimise and their constraints as sides g(x) ≥ 0, as `Expected` does.
Neither assumes that the formulation wrote what it should have.
"""

from typing import Any

import numpy as np

from svmqp._numerics.types import Array
from svmqp.formulations.conformance.expected import Expected, by_block
from svmqp.problems.solution import Solution


class WrongShape(Exception):
    """Its arguments are the name of the array, and a sentence."""


def _is_known(name: str, size: int, expected: Expected) -> bool:
    span = expected.variables.get(name)
    return span is not None and span.stop - span.start == size


class QPModel:
    """`parts` name what `objective` returns, and `unknown` any unexpected variables."""

    name, way_there, way_back, parts = "QP", "to_qp", "from_qp", ("P", "q")
    is_affine = True

    def __init__(self, expected: Expected) -> None:
        self._formulation = expected.formulation
        self._qp = qp = self._formulation.to_qp()
        spans = sorted(qp.variables.items(), key=lambda item: item[1].start)
        height, width = qp.A.shape[0], spans[-1][1].stop
        shapes = [(width, width), (width,), (height, width), (height,), (height,)]
        for name, shape in zip("PqAlu", shapes, strict=True):
            if (found := np.shape(getattr(qp, name))) != shape:
                raise WrongShape(name, f"{name} has the shape {found}, and should have {shape}.")
        self.unknown = [
            name for name, at in spans if not _is_known(name, at.stop - at.start, expected)
        ]
        self._spans = [expected.variables.get(name) for name, _ in spans]
        self._order = by_block(np.arange(height), height + np.arange(height), expected.constraints)

    def _own(self, x: Array) -> Array:
        """x in this QP's order of blocks."""
        return np.concatenate([x[span] for span in self._spans])

    def objective(self, x: Array) -> Array:
        x = self._own(x)
        return np.array([x @ (self._qp.P @ x) / 2, self._qp.q @ x])

    def sides(self, x: Array) -> Array:
        values = self._qp.A @ self._own(x)
        return np.append(values - self._qp.l, self._qp.u - values)[self._order]

    def name_of(self, side: int) -> str:
        is_upper, row = divmod(int(self._order[side]), len(self._qp.l))
        return f"the bound {'u' if is_upper else 'l'} on row {row} of A"

    def back(self, x: Array, multipliers: Array) -> Solution:
        """What the formulation makes of a solver's answer, with a multiplier for each side."""
        lower, upper = np.split(multipliers[np.argsort(self._order)], 2)
        return self._formulation.from_qp(self._own(x), upper - lower)


class CvxpyModel:
    """It offers what `QPModel` does. `is_affine` says whether all its constraints are."""

    name, way_there, way_back, parts = "cvxpy model", "to_cvxpy", "from_cvxpy", ("objective",)

    def __init__(self, expected: Expected) -> None:
        import cvxpy as cp

        self._formulation, self._spans = expected.formulation, expected.variables
        self._problem = problem = self._formulation.to_cvxpy()
        self._sign = 1 if isinstance(problem.objective, cp.Minimize) else -1
        variables = problem.variables()
        self.unknown = [v.name() for v in variables if not _is_known(v.name(), v.size, expected)]

        # An attribute such as nonneg=True is a constraint too.
        self._constraints = [*problem.constraints, *(c for v in variables for c in v.domain)]
        kinds = cp.constraints
        signs = {kinds.Equality: (1, -1), kinds.Zero: (1, -1), kinds.NonNeg: (1,)}
        signs |= {kinds.Inequality: (-1,), kinds.NonPos: (-1,)}
        self._signs = [signs.get(type(one), ()) for one in self._constraints]  # none for a cone
        self.is_affine = all(self._signs) and all(c.expr.is_affine() for c in self._constraints)
        sizes = np.multiply([c.size for c in self._constraints], list(map(len, self._signs)))
        self._ends = np.cumsum(sizes, dtype=int)

    def _assign(self, x: Array) -> None:
        for variable in self._problem.variables():  # `value =` would refuse some points.
            variable.save_value(x[self._spans[variable.name()]].reshape(variable.shape))

    def objective(self, x: Array) -> Array:
        self._assign(x)
        return self._sign * np.ravel(self._problem.objective.expr.value)

    def sides(self, x: Array) -> Array:
        self._assign(x)
        sides: list[Any] = [[]]
        for constraint, signs in zip(self._constraints, self._signs, strict=True):
            sides += [sign * np.ravel(constraint.expr.value) for sign in signs]
        return np.concatenate(sides)

    def name_of(self, side: int) -> str:
        return f"constraints[{np.searchsorted(self._ends, side, side='right')}]"

    def back(self, x: Array, multipliers: Array) -> Solution:
        self._assign(x)
        parts = np.split(multipliers, self._ends)
        for constraint, part in zip(self._problem.constraints, parts, strict=False):
            if len(part) > constraint.size:  # An equality's multiplier has the sign of a QP's.
                part = part[constraint.size :] - part[: constraint.size]
            constraint.save_dual_value(part.reshape(constraint.shape))
        return self._formulation.from_cvxpy(self._problem)


Model = QPModel | CvxpyModel
