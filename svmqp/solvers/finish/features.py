"""The variables of a linear kernel's dual as explicit points, so that the finish can keep w.

Each point has one more feature where G has more than XXᵀ: s on the origin for a penalised
intercept, or √weight·y for ν-SVC's equality. w has an entry for it.
"""

import numpy as np

from svmqp._numerics.compensated import product, total
from svmqp._numerics.inputs import dense
from svmqp._numerics.types import Array
from svmqp.kernels.gram import centred
from svmqp.problems.normal import normal_from
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.program import DualProgram


def rebuilt_w(program: DualProgram, c: Array) -> Array:
    """Σcᵢxᵢ, with the imbalance that rounding leaves in c taken off at a support vector."""
    problem = program.problem
    v = normal_from(problem, c[: program.pieces].reshape(problem.n_samples, -1).sum(axis=1)).values
    if program.has_origin:
        return v.copy()
    row = program.rows_of(np.abs(c).argmax())
    return v - total(c).middle * dense(problem.X[row : row + 1])[0]


class Features:
    """Keeps an iterate's residuals in step with `w`, which the caller moves in place."""

    def __init__(self, program: DualProgram, iterate: Iterate) -> None:
        self._program, self._iterate = program, iterate
        self._extra, self.w = None, rebuilt_w(program, iterate.c)
        self._multiplier, self._offsets = 0.0, iterate.offsets
        if program.has_origin:
            self._extra = np.zeros(len(iterate.c))
            self._extra[-1] = program.problem._bias_variance**0.5
            self.w = np.append(self.w, self._extra @ iterate.c)
        elif program.equalities:
            self._extra, self.w = iterate.gram.weight**0.5 * program.problem.y, np.append(self.w, 0)

    def points(self, variables: Array) -> Array:
        program = self._program
        points = dense(program.problem.X[program.rows_of(variables)])
        if program.has_origin:
            points[variables == program.pieces] = 0
        else:
            points = centred(points)
        return points if self._extra is None else np.column_stack([points, self._extra[variables]])

    def refresh(self) -> None:
        """Residuals are measured from one row's score, which may be huge far from the origin."""
        program, iterate, problem = self._program, self._iterate, self._program.problem
        high, low, _ = product(
            problem.X, self.w[: problem.n_features], residue=problem.data.residue
        )
        reference = 0 if program.has_origin else high[program.rows_of(np.abs(iterate.c).argmax())]
        scores = np.repeat((high - reference) + low, program.pieces // problem.n_samples)
        if program.has_origin:
            scores = np.append(scores, problem._bias_variance**0.5 * self.w[-1])
        elif program.equalities:
            # Two large changes of λ that cancel are folded in, so that they cost no more digits.
            updates = np.sum(iterate.offsets - self._offsets)
            self._multiplier += updates + iterate.gram.weight**0.5 * self.w[-1]
            self.w[-1] = self._offsets = iterate.offsets = 0.0
            scores += self._multiplier * problem.y
        iterate.residuals = program.targets - scores
