"""The variables of a linear kernel's dual as explicit points, so that refinement can keep w.

Each point has further features where G has more than (σSX)(σSX)ᵀ: s on the origin for a penalised
intercept, and √weight·Aᵀ for the further equalities. w has an entry for each.
"""

import numpy as np

from svmqp._numerics.compensated import product, total
from svmqp._numerics.types import Array
from svmqp.kernels.gram import centred
from svmqp.problems.normal import normal_from
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.program import DualProgram


def rebuilt_w(program: DualProgram, c: Array) -> Array:
    """XᵀSᵀα, with what rounding leaves in Σc taken off at a support vector."""
    points = program.form.points
    high, low, _ = product(program.form.S, program.signs * c[: program.count], transposed=True)
    v = normal_from(points, high).values + (low @ points.X if low.any() else 0)
    if program.has_origin:
        return v
    surplus = total(np.append(c, -program.total)).middle
    return v - surplus * program.features(np.array([np.abs(c).argmax()]))[0]


class Features:
    """Keeps an iterate's residuals in step with `w`, which the caller moves in place."""

    def __init__(self, program: DualProgram, iterate: Iterate) -> None:
        self._program, self._iterate = program, iterate
        self._width, self._of_origin = program.form.points.n_features, np.zeros((len(iterate.c), 0))
        if program.form.offset_variance:
            self._of_origin = np.zeros((len(iterate.c), 1))
            self._of_origin[-1] = program.form.offset_variance**0.5
        self._A = program.equalities[0].toarray() if program.equalities else self._of_origin.T[:0]
        self._root = iterate.gram.weight**0.5 if program.equalities else 0.0
        self._multipliers, self._counted = np.zeros(len(self._A)), iterate.multipliers
        further = iterate.c @ self._of_origin, self._multipliers
        self.w = np.concatenate([rebuilt_w(program, iterate.c), *further])

    def points(self, variables: Array) -> Array:
        program = self._program
        points = program.features(variables)
        points = points if program.has_origin else centred(points)
        return np.hstack([points, self._of_origin[variables], self._root * self._A.T[variables]])

    def refresh(self) -> None:
        """Residuals are measured from one row's score, which may be huge far from the origin."""
        program, iterate, points = self._program, self._iterate, self._program.form.points
        w, of_origin, of_equalities = np.split(
            self.w, np.cumsum([self._width, self._of_origin.shape[1]])
        )
        sums = program.form.combine(product(points.X, w, residue=points.data.residue))
        high, low, scores = (
            program.signs * sums.high,
            program.signs * sums.low,
            self._of_origin @ of_origin,
        )
        reference = 0 if program.has_origin else high[np.abs(iterate.c).argmax()]
        scores[: program.count] += (high - reference) + low
        if program.equalities:
            # Two large changes of λ that cancel are folded in, so that they cost no more digits.
            self._multipliers += (iterate.multipliers - self._counted) + self._root * of_equalities
            of_equalities[:] = self._counted = iterate.multipliers = 0.0
            scores += self._multipliers @ self._A
        iterate.residuals = program.targets - scores
