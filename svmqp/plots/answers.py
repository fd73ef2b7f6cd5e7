"""From whatever a plot is given to an answer in floats, and what may truthfully be said of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.routes import problem_of
from svmqp.studies.solve import solve
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict
from svmqp.verification.categories import least_by_row, position_codes, positions_of
from svmqp.verification.certificate import Certificate

_CUSTOM_TOL = 1e-6  # What `verify` asks of an answer by default.


@dataclass(frozen=True, eq=False)
class Answer:
    """`support` is None where the answer does not say which rows are its support vectors."""

    solution: Solution
    title: str
    position: Array
    support: Array | None
    w_is_zero: bool
    is_custom: bool = False

    @property
    def problem(self) -> Problem:
        return self.solution.problem

    @property
    def values(self) -> Array:
        """f(x) for each row."""
        return self.solution._normal.decision_values(self.solution.b)


def gap_words(gap: float) -> str:
    return f"{gap:.1e}" if gap else "0"


def _verdict_words(certificate: Any) -> str:
    return f"{certificate.verdict.replace('_', ' ')}, gap {gap_words(certificate.gap)}"


def _in_floats(solution: Solution) -> Solution:
    if not solution.is_exact:
        return solution
    name = "w" if solution.problem.is_linear else "coefficients"
    parts = {name: to_floats(solution._normal.values), "b": to_float(solution.b)}
    if solution.has_dual:
        parts["alpha"] = to_floats(solution.alpha)
    return Solution(solution.problem, **parts)


def _certified(certificate: Certificate) -> Answer:
    # The certificate of a bare (w, b) has the optimum's support vectors, which are not its own.
    has_support = certificate.solution.has_dual or certificate.verdict is Verdict.OPTIMAL
    return Answer(
        _in_floats(certificate.solution),
        _verdict_words(certificate) + ", w = 0" * certificate.w_is_zero,
        certificate.position,
        certificate.support if has_support else None,
        certificate.w_is_zero,
    )


def _custom(what: Any, check: Callable[[Problem], None]) -> Answer:
    """The standard problem's verdict and multipliers say nothing about a changed model."""
    from svmqp.custom.answer import CustomSolution
    from svmqp.custom.certificate import CustomCertificate
    from svmqp.custom.model import Custom

    if isinstance(what, Custom):
        what = solve(what)
    if not isinstance(what, CustomSolution | CustomCertificate):
        raise InputError(
            f"This plot needs a problem, a Solution or a Certificate, not {type(what).__name__}."
        )
    certificate = verify(what) if isinstance(what, CustomSolution) else what
    solution, title = (
        certificate.solution.classifier,
        f"custom model: {_verdict_words(certificate)}",
    )
    problem = solution.problem
    check(problem)
    cutoff = _CUSTOM_TOL * solution._unit
    excess = least_by_row(problem, solution._excess()[0])
    codes = position_codes(problem, excess, solution.rho, cutoff)
    # |w·(φ(x) − centre)| ≤ ‖w‖·radius, so below this no value of f differs noticeably.
    reach = solution._normal.norm_squared().middle * problem.centred_gram.diagonal.max()
    is_zero = bool(reach <= cutoff**2)
    position = np.array(positions_of(problem), dtype=object)[codes]
    return Answer(solution, title + ", w = 0" * is_zero, position, None, is_zero, True)


def answer_to(what: Any, check: Callable[[Problem], None] = lambda problem: None) -> Answer:
    """Solve and verify as far as needed. `check` may refuse the problem before that work."""
    if isinstance(what, Problem | Formulation):
        check(problem_of(what))
        return _certified(verify(solve(what)))
    if isinstance(what, Solution):
        check(what.problem)
        return _certified(verify(what))
    if isinstance(what, Certificate):
        check(what.solution.problem)
        return _certified(what)
    return _custom(what, check)
