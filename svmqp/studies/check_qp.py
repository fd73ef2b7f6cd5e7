"""`check_qp`: which formulation a user's own matrices are, or what is wrong in them."""

import sys
from typing import Any

from svmqp.errors import InputError
from svmqp.formulations.checking.findings import QPCheck
from svmqp.formulations.checking.program import read_program
from svmqp.formulations.checking.search import judge
from svmqp.formulations.qp import QP
from svmqp.problems.problem import Problem


def check_qp(
    problem: Problem,
    P: Any,
    q: Any = None,
    G: Any = None,
    h: Any = None,
    A: Any = None,
    b: Any = None,
    lb: Any = None,
    ub: Any = None,
    *,
    l: Any = None,
    u: Any = None,
) -> QPCheck:
    """Judge a QP that you built for a problem: minimise ½xᵀPx + qᵀx.

    The constraints are Gx ≤ h, Ax = b and lb ≤ x ≤ ub, as in qpsolvers and cvxopt, or l ≤ Ax ≤ u,
    as in OSQP. Matrices may be NumPy's, SciPy's or cvxopt's. `P` alone may be a `QP` or a
    `cvxpy.Problem`.

    The matrices themselves are compared with the problem, so a slip is found even where it leaves
    the optimum of these data unchanged. The order of the rows and of the variables, positive
    factors on rows or on the objective, and bounds written as rows make no difference.
    """
    if not isinstance(problem, Problem):
        raise InputError(
            "check_qp needs a problem such as Classification as its first argument, not "
            f"{type(problem).__name__}."
        )
    parts = {"q": q, "G": G, "h": h, "A": A, "b": b, "lb": lb, "ub": ub, "l": l, "u": u}
    is_cvxpy = "cvxpy" in sys.modules and isinstance(P, sys.modules["cvxpy"].Problem)
    if is_cvxpy or isinstance(P, QP):
        if given := [name for name, part in parts.items() if part is not None]:
            raise InputError(f"A {type(P).__name__} is a whole model, so leave out {given[0]}.")
        if is_cvxpy:
            from svmqp.studies.check_cvxpy import check_cvxpy

            return check_cvxpy(problem, P)
        P, parts = P.P, {"q": P.q, "A": P.A, "l": P.l, "u": P.u}
    if not problem.form.loss.is_quadratic:
        raise InputError(f"The {problem.loss} loss is not a QP. Give a cvxpy.Problem to check.")
    return judge(problem, read_program(P, **parts))
