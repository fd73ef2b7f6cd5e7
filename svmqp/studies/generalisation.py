"""Bounds on the leave-one-out error. `docs/generalisation.md` has the argument."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import to_floats
from svmqp.errors import InputError
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.ball import Ball, enclosing_ball
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict
from svmqp.verification.categories import Support


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOutBounds(Printable):
    """Each bound is a share of the rows with weight. A bound above 1 says nothing.

    Attributes:
        support_share: the share of support vectors.
        radius_margin: 4R²‖w‖²/n at a hard margin; None for a problem that has no such bound.
        ball: the smallest ball around the points, with its `radius` R.
    """

    support_share: float
    radius_margin: float | None = None
    ball: Ball | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self)) | {"ball": plain(self.ball._asdict()) if self.ball else None}

    def sections(self) -> Sequence[str | Table]:
        rows = [["share of support vectors", number(self.support_share, 4)]]
        if self.ball:
            name = f"radius-margin (R = {number(self.ball.radius, 6)})"
            rows.append([name, number(self.radius_margin, 4)])
        return ["The leave-one-out error is at most each of these.", Table(rows)]


def _has_radius_bound(problem: Problem) -> bool:
    if problem.is_standard:
        costs = problem.costs[problem.counted]
        return bool(costs.min() == costs.max())
    has_free_b = problem.intercept is Intercept.FREE
    return has_free_b and problem.loss == "squared-hinge" and not problem.form.outputs


def leave_one_out_bounds(solution: Solution) -> LeaveOneOutBounds:
    """Bound the share of rows that would be misclassified, or outside the tube, if left out.

    The radius–margin bound is for two classes and a free intercept, with the squared hinge, or the
    hinge with equal weights.
    """
    certificate, problem = verify(solution), solution.problem
    if problem.takes("nu"):
        raise InputError(
            "Leaving a row out changes what nu means. For a NuClassification, solve "
            "problem.with_C(C), with the certificate's nu.equivalent_C."
        )
    if not problem.takes("y"):
        raise InputError(f"A {type(problem).__name__} has no y, so no row can be an error.")
    if problem.takes("groups"):
        raise InputError(
            "A Ranking's errors are pairs, and leaving a row out removes many of them."
        )
    if not problem.form.loss.upper:
        raise InputError(
            f"{problem.loss} charges nothing for an error, so a row can be wrong without being a "
            "support vector. The bounds need upper > 0."
        )
    if certificate.verdict is not Verdict.OPTIMAL or not solution.has_dual:
        raise InputError(
            f"The bounds hold only at the optimum, and need its alpha. {certificate.reason}"
        )
    count = len(problem.counted)
    share = np.count_nonzero(certificate.support != Support.NONE) / count
    if not _has_radius_bound(problem):
        return LeaveOneOutBounds(share)
    ball, is_bound = enclosing_ball(problem), certificate.support == Support.BOUND
    # With D = 2R, an error at a free support vector has α·D·max(D, 1/√C) ≥ 1.
    D, free_alpha = 2 * ball.radius, to_floats(solution.alpha)[~is_bound].sum()
    factor = D if problem.form.loss.is_smooth else max(D, 1 / math.sqrt(problem.costs.max()))
    errors = is_bound.sum() + D * factor * free_alpha
    return LeaveOneOutBounds(share, float(errors / count), ball)
