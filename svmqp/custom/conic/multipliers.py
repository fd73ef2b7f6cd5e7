"""Whether a user's multipliers are optimal, when they cover only some of the constraints.

They are if the Lagrangian of those constraints, minimised subject to the others, reaches the
optimum. The least rounding would make that minimum −∞ along a free variable such as b. So it is
taken within each variable's own size of an optimal point, which counts an imbalance at its size.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.custom.conic.assessment import ConicAssessment, Witness
from svmqp.custom.conic.cones import Cones, Kind
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.conic.search import search
from svmqp.solvers.clock import Clock
from svmqp.verification.assessment import Verdict


class Multipliers(NamedTuple):
    """The multipliers z in the rows `is_given`, the lower bound that they give, and its verdict."""

    z: Array
    is_given: Array
    lower: float
    verdict: Verdict


def dual_violations(z: Array, assessment: ConicAssessment) -> Array:
    """How far each multiplier is from the dual cone, as a share of the objective."""
    program = assessment.witness.program
    return np.abs(program.inside(z, is_dual=True) - z) * program.scales.rows / assessment.scale


def _relaxation(witness: Witness, z: Array, is_given: Array, count: int) -> ConicProgram:
    """The given rows moved into the objective, and a box on the first `count` variables."""
    program, is_kept, z = witness.program, ~is_given, np.where(is_given, z, 0)
    x = witness.point.x[:count]
    radius = program.scales.variables[:count] + np.abs(x)
    identity = sparse.eye(count, len(program.q), format="csr")
    A = sparse.vstack([program.A[is_kept], -identity, identity], format="csr")
    b = np.concatenate([program.b[is_kept], radius - x, radius + x])
    numbers = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
    cones = [one.renumbered(numbers) for one in program.cones]
    cones.append(Cones(Kind.NONNEGATIVE, np.arange(is_kept.sum(), len(b))[:, np.newaxis]))
    if uncertainty := program.uncertainty:
        box = sparse.csr_matrix((2 * count, len(uncertainty.weights)))
        E = sparse.vstack([uncertainty.E[is_kept], box], format="csr")
        uncertainty = replace(uncertainty, E=E, weights=uncertainty.gradient(z))
    q, offset = program.q + program.A.T @ z, program.offset - float(program.b @ z)
    kept = tuple(one for one in cones if len(one.rows))
    if (typical := program.typical) is not None:
        typical = sparse.vstack([typical[is_kept], 0 * identity, 0 * identity], format="csr")
    return ConicProgram(program.P, q, offset, A, b, kept, uncertainty, typical)


def check_multipliers(
    z: Array, is_given: Array, count: int, optimum: ConicAssessment, clock: Clock
) -> Multipliers:
    """`count` is how many of the program's variables are the model's own."""
    witness, tol = optimum.witness, optimum.tol
    if not dual_violations(z, optimum).max() <= tol or not np.abs(z).max() < 1e100:
        return Multipliers(z, is_given, -math.inf, Verdict.NOT_OPTIMAL)
    relaxation = _relaxation(witness, witness.program.inside(z, is_dual=True), is_given, count)
    least = search(relaxation, min(tol / 100, 1e-9), clock).witness
    verdict = Verdict.UNDECIDED
    if optimum.least_upper - least.lower <= tol * optimum.scale:
        verdict = Verdict.OPTIMAL
    elif witness.lower - least.assessed(tol).upper > tol * optimum.scale:
        verdict = Verdict.NOT_OPTIMAL
    return Multipliers(z, is_given, least.lower, verdict)
