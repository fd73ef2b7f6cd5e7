"""A conic program:

    minimise ½xᵀPx + qᵀx + offset   subject to   s = b − Ax in the cones.

The multipliers z lie in the dual cones, and at an optimum Px + q + Aᵀz = 0 and zᵀs = 0. Every kink
of a model, such as an absolute value, has become some linear rows or a cone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import product
from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import POLYHEDRAL, Cones, Kind
from svmqp.custom.conic.scales import Scales
from svmqp.formulations.qp import QP


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How far a program may be from the model that it stands for.

    A kernel model is written with a matrix L for which K = LLᵀ only nearly. So one product in it,
    such as Lw, has an unknown error e, and the true model has

        the objective f(x) + weightsᵀe   and   the slacks b − Ax − Ee.

    The product is linear in its argument u = Gx + offset. Each bound on the optimum needs one on e:

        |e| ≤ errors(u) at a given point,   and   |vᵀe| ≤ slopes(v)ᵀ|u| at every point,

    where v = weights + Eᵀz is the Lagrangian's gradient in e.
    """

    E: Matrix
    weights: Array
    G: Matrix
    offset: Array
    errors: Callable[[Array], Array]
    slopes: Callable[[Array], Array]

    def argument(self, x: Array) -> Array:
        return self.G @ x + self.offset

    def gradient(self, z: Array) -> Array:
        return self.weights + self.E.T @ z


@dataclass(frozen=True, eq=False)
class ConicProgram:
    """P holds both triangles. P and A are CSR, with no stored zeros.

    `typical` has larger sizes for those entries of A that are small only by chance, for `scales`.
    """

    P: Matrix
    q: Array
    offset: float
    A: Matrix
    b: Array
    cones: tuple[Cones, ...]
    uncertainty: Uncertainty | None = None
    typical: Matrix | None = None

    @property
    def is_quadratic(self) -> bool:
        return all(cones.kind in POLYHEDRAL for cones in self.cones)

    @cached_property
    def nominal(self) -> "ConicProgram":
        """Without its uncertainty, which is all that a solver sees."""
        return replace(self, uncertainty=None) if self.uncertainty else self

    @cached_property
    def scales(self) -> Scales:
        arrays = (self.P.diagonal(), self.q, self.A, self.b)
        curvatures, q, A, b = map(abs, arrays)
        typical = A if self.typical is None else self.typical.maximum(A)
        return Scales(curvatures, q, typical, b, self.cones, self.is_bound, A)

    @cached_property
    def factoring_cost(self) -> float:
        """About the operations that a sparse factorisation of its optimality conditions takes."""
        return sum(float(np.square(np.diff(M.indptr), dtype=float).sum()) for M in (self.A, self.P))

    def objective(self, x: Array) -> float:
        return float(x @ (self.P @ x) / 2 + self.q @ x + self.offset)

    @cached_property
    def _augmented(self) -> Matrix:
        return sparse.hstack([self.A, -self.b[:, None]], "csr")

    def precise_slack(self, x: Array) -> Array:
        """b − Ax, summed in twice the precision."""
        return -product(self._augmented, np.append(x, 1.0)).high

    def rows_of(self, *kinds: Kind) -> Array:
        """Whether each row is in a cone of one of these kinds."""
        result = np.zeros(len(self.b), dtype=bool)
        for cones in self.cones:
            result[cones.rows] = cones.kind in kinds
        return result

    def inside(self, values: Array, *, is_dual: bool) -> Array:
        """A point of the cones, or of their duals, near this one."""
        result = np.empty(len(values))
        for cones in self.cones:
            result[cones.rows] = cones.inside(values[cones.rows], is_dual=is_dual)
        return result

    @cached_property
    def is_bound(self) -> Array:
        """Whether each row is an inequality on one variable alone, with no uncertainty."""
        result = self.rows_of(Kind.NONNEGATIVE) & (np.diff(self.A.indptr) == 1)
        if self.uncertainty:
            result &= np.diff(self.uncertainty.E.indptr) == 0
        return result

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The limits on x that those rows set."""
        entries = self.A[self.is_bound]
        limits, is_upper = self.b[self.is_bound] / entries.data, entries.data > 0
        lowest, highest = np.full(len(self.q), -np.inf), np.full(len(self.q), np.inf)
        np.maximum.at(lowest, entries.indices[~is_upper], limits[~is_upper])
        np.minimum.at(highest, entries.indices[is_upper], limits[is_upper])
        return lowest, highest

    def to_qp(self, columns: Mapping[str, slice], rows: Mapping[str, slice]) -> QP:
        """A program whose rows are all linear, in OSQP's form and with these named blocks."""
        lower = np.where(self.rows_of(Kind.ZERO), self.b, -np.inf)
        P, A = sparse.csc_matrix(self.P), sparse.csc_matrix(self.A)
        return QP(P, self.q, A, lower, self.b, columns, rows)
