"""The best values of the variables that stand for kinks, given the model's own."""

from dataclasses import replace

import numpy as np

from svmqp._numerics.types import Array
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.conic.search import search
from svmqp.solvers.clock import Clock

_ACCURACY = 1e-10


def with_tight_auxiliaries(
    program: ConicProgram, own: Array, is_own_row: Array, clock: Clock
) -> Array | None:
    """x, which starts with `own`. None if no such x is found.

    The rows for kinks only say t ≥ kink(own). In a convex model, the objective and the model's own
    rows all gain from a smaller t. So minimising their sum makes each t equal to its kink, even
    where `own` breaks a constraint.
    """
    count = len(own)
    x = np.append(own, np.zeros(len(program.q) - count))
    if count == len(x):
        return x
    numbers = np.where(is_own_row, -1, np.cumsum(~is_own_row) - 1)
    cones = (one.renumbered(numbers) for one in program.cones)
    rest = replace(
        program.nominal,
        P=program.P[count:, count:],
        q=(program.q + program.P @ x + program.A.T @ is_own_row)[count:],
        A=program.A[~is_own_row][:, count:],
        b=program.precise_slack(x)[~is_own_row],
        cones=tuple(one for one in cones if len(one.rows)),
        typical=None,
    )
    found = search(rest, _ACCURACY, clock, repair=False)
    return np.append(own, found.witness.point.x) if found.info.gap <= 1e-7 else None
