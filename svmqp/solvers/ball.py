"""The smallest ball around the points in feature space, as a QP for SMO:

R² = max Σzᵢk(xᵢ, xᵢ) − zᵀKz   subject to   z ≥ 0 and Σz = 1,   with the centre Σzᵢφ(xᵢ).
"""

import contextlib
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.problems.problem import Problem
from svmqp.solvers.base import Stopped
from svmqp.solvers.clock import Clock
from svmqp.solvers.grams import ConstraintGram
from svmqp.solvers.iterate import Iterate
from svmqp.solvers.program import Program
from svmqp.solvers.smo.rounds import Rounds

_TOL, _MOST_STEPS = 1e-10, 2_000_000


class Ball(NamedTuple):
    """The ball of this radius holds every point, and none of under `least_radius` does."""

    radius: float
    least_radius: float
    weights: Array


def enclosing_ball(problem: Problem) -> Ball:
    """Around the rows that count. The squared hinge's ridge is part of its feature space."""
    count, rows, ridge = problem.n_samples, problem.counted, problem.form.loss.ridge(problem.costs)
    gram = ConstraintGram(problem.centred_gram, sparse.identity(count, format="csr"), ridge)
    diagonal = problem.centred_gram.diagonal + (0 if ridge is None else ridge)
    size = diagonal[rows].max() or 1.0  # With z/size as the variable, the residuals are about 1.
    start = np.zeros(count)
    start[rows[diagonal[rows].argmax()]] = 1 / size
    program = Program(diagonal / 2 / size, np.zeros(count), (problem.weights > 0) / size)
    clock = Clock(None, _TOL, None)
    with clock, problem.centred_gram.caching(), contextlib.suppress(Stopped):
        rounds = Rounds(Iterate.at(program, start, gram), clock, _MOST_STEPS)
        rounds.converge(_TOL, shrink=False)
    z = rounds.iterate.c / rounds.iterate.c.sum()
    scores = gram.product(rows, np.flatnonzero(z), z[z != 0])
    squares = np.maximum(diagonal[rows] - 2 * scores + z[rows] @ scores, 0)
    return Ball(float(np.sqrt(squares.max())), float(np.sqrt(z[rows] @ squares)), z)
