"""The order in which a formulation lists a problem's pieces."""

from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Problem


class Layout:
    """Piece p belongs to the row rows[p], and its margin is directions[p] · f(x).

    Regression lists every α and then every α*. Several classes go row by row, less the own class.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._shape = problem, problem._piece_costs.shape
        self.outputs = problem._outputs[0] if problem._outputs else 1
        each = self.outputs - 1 if problem._outputs else len(self._shape)
        self.count = each * problem.n_samples
        self.slacks = problem.n_samples if problem._shares_slack else self.count
        if problem.is_hard_margin:
            self.slacks = 0

    @cached_property
    def index(self) -> tuple[Array, ...]:
        if isinstance(self._problem, Multiclass):
            return np.nonzero(~self._problem._is_own)
        return np.nonzero(np.ones(self._shape[::-1]))[::-1]

    @property
    def rows(self) -> Array:
        return self.index[0]

    @cached_property
    def directions(self) -> Matrix:
        problem = self._problem
        if not problem._outputs:
            return sparse.csr_matrix(self.pack(problem._signs)[:, np.newaxis])
        units = sparse.identity(self.outputs, format="csr")
        return units[problem.y[self.rows]] - units[self.index[1]]

    @property
    def sharing(self) -> Matrix:
        """Which slack each piece has, as a matrix of pieces × slacks."""
        units = sparse.identity(self.slacks, format="csr")
        return units[self.rows] if self._problem._shares_slack else units

    def pack(self, values: Array) -> Array:
        return values[self.index]

    def unpack(self, vector: Array) -> Array:
        values = np.zeros(self._shape)
        values[self.index] = vector
        return values

    def pack_slacks(self, values: Array) -> Array:
        return values if self._problem._shares_slack else self.pack(values)[: self.slacks]

    def unpack_slacks(self, vector: Array) -> Array:
        return vector if self._problem._shares_slack else self.unpack(vector)
