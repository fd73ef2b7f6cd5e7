"""Whether a user's multipliers are optimal, when they cover only some of the constraints.

They are if the Lagrangian of those constraints, minimised subject to the others, reaches the
optimum. The least rounding would make that minimum −∞ along a free variable such as b. So it is
taken within each variable's own size of an optimal point, which counts an imbalance at its size.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from svmqp._numerics.types import Array
from svmqp.custom.conic.judgement import Judgement
from svmqp.custom.conic.search import search
from svmqp.custom.snapshot import Snapshot
from svmqp.solvers.clock import Clock
from svmqp.verification.assessment import Verdict


class Prices(NamedTuple):
    """Multipliers in the rows `is_given`, and bounds on the dual value that they reach.

    `wrong_signs` is how far each row's is from the dual cone, as a share of the objective.
    """

    z: Array
    is_given: Array
    wrong_signs: Array
    lower: float
    verdict: Verdict


def judge_multipliers(
    snapshot: Snapshot, multipliers: Mapping[str, Any], optimum: Judgement, clock: Clock
) -> Prices:
    conic, witness, tol, scale = snapshot.conic, optimum.witness, optimum.tol, optimum.scale
    arrays = {k: list(v) if isinstance(v, tuple) else [v] for k, v in multipliers.items()}
    z, is_given = snapshot.z_of(arrays)
    with np.errstate(all="ignore"):
        inside = conic.inside(z, is_dual=True)
        wrong_signs = np.abs(inside - z) * conic.sizes / scale
    if not wrong_signs.max() <= tol or not np.abs(z).max() < 1e100:
        return Prices(z, is_given, wrong_signs, -math.inf, Verdict.NOT_OPTIMAL)
    own = np.arange(snapshot.own_count)
    x, radius = witness.point.x[own], (conic.units + np.abs(witness.point.x))[own]
    relaxed = conic.relaxed(inside, is_given).confined(own, x - radius, x + radius)
    least = search(relaxed, min(tol / 100, 1e-9), clock).witness
    verdict = Verdict.UNDECIDED
    if optimum.least_upper - least.lower <= tol * scale:
        verdict = Verdict.OPTIMAL
    elif witness.lower - Judgement(least.point, least, tol).upper > tol * scale:
        verdict = Verdict.NOT_OPTIMAL
    return Prices(z, is_given, wrong_signs, least.lower, verdict)
