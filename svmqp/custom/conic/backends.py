"""The calls into OSQP and Clarabel. Both give z with the sign of `verification/conic`."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.custom.conic.cones import Cones, Kind, order_of
from svmqp.custom.conic.program import Conic
from svmqp.custom.snapshot import as_qp
from svmqp.solvers.sessions import OSQP_HAS_ITERATE, OSQP_INTERRUPTED, OSQPSession

_CLARABEL_ACCURACY = 1e-13


class Reply(NamedTuple):
    """`point` is (x, z), or None if the solver has no answer."""

    words: str
    iterations: int
    point: tuple[Array, Array] | None


def _reply(words: str, iterations: int, has_answer: bool, x: Any, z: Any) -> Reply:
    is_usable = has_answer and np.isfinite(x).all() and np.isfinite(z).all()
    return Reply(words, iterations, (np.array(x), np.array(z)) if is_usable else None)


def by_osqp(conic: Conic, accuracy: float, iterations: int, seconds: float) -> Reply:
    qp = as_qp(conic, {}, {})
    limits = {"max_iter": iterations, "time_limit": min(max(seconds, 1e-3), 1e10)}
    reply = OSQPSession(qp, None)({"eps_abs": accuracy, "eps_rel": accuracy, **limits})
    if reply.code == OSQP_INTERRUPTED:  # OSQP catches Ctrl-C itself.
        raise KeyboardInterrupt
    return _reply(reply.words, reply.iterations, reply.code in OSQP_HAS_ITERATE, reply.x, reply.y)


def _clarabel_cones(cones: Cones) -> list[Any]:
    import clarabel

    count, size = cones.rows.shape
    match cones.kind:
        case Kind.ZERO:
            return [clarabel.ZeroConeT(count)]
        case Kind.NONNEGATIVE:
            return [clarabel.NonnegativeConeT(count)]
        case Kind.SECOND_ORDER:
            return [clarabel.SecondOrderConeT(size)] * count
        case Kind.EXPONENTIAL:
            return [clarabel.ExponentialConeT()] * count
        case Kind.SEMIDEFINITE:
            return [clarabel.PSDTriangleConeT(order_of(size))] * count
        case Kind.POWER:
            return [
                clarabel.PowerConeT(line[0]) if size == 3 else clarabel.GenPowerConeT(line, 1)
                for line in np.asarray(cones.exponents).tolist()
            ]


def by_clarabel(conic: Conic, seconds: float) -> Reply:
    """It is asked for more than it can give, and its last good iterate is judged instead."""
    import clarabel

    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit = False, max(seconds, 1e-3)
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _CLARABEL_ACCURACY
    order = np.concatenate([np.zeros(0, int), *(cones.rows.ravel() for cones in conic.cones)])
    result = clarabel.DefaultSolver(
        sparse.triu(conic.P, format="csc"),
        conic.q,
        sparse.csc_matrix(conic.A[order]),
        conic.b[order],
        [cone for cones in conic.cones for cone in _clarabel_cones(cones)],
        settings,
    ).solve()
    words, z = str(result.status), np.array(result.z)[np.argsort(order)]
    return _reply(words, result.iterations, "Infeasible" not in words, result.x, z)
