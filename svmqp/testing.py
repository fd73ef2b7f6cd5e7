"""An assertion for people who test their own solvers."""

from typing import Any

from svmqp.errors import InputError
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate

__all__ = ["assert_optimal"]


def assert_optimal(what: Solution | Problem, *, tol: float = 1e-6, **answer: Any) -> Certificate:
    """Fail unless an answer is shown to be optimal. The failure's message is the diagnosis.

        assert_optimal(solution)
        assert_optimal(problem, alpha=alpha, b=b)

    An undecided verdict fails too. The certificate is returned for further checks.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line.
    if isinstance(what, Problem):
        what = Solution(what, **answer)
    elif answer:
        raise InputError(f"Pass {', '.join(answer)} with the problem, not with a Solution.")
    certificate = verify(what, tol=tol)
    if certificate.verdict is not Verdict.OPTIMAL:
        raise AssertionError(repr(certificate))
    return certificate
