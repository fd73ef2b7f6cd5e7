"""The answer key: not one answer, but the whole set of optima."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import linprog

from svmqp.arithmetic.inputs import to_float, to_floats
from svmqp.arithmetic.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution
from svmqp.studies.verify import solve_for_witness, verify
from svmqp.teaching.textbook import as_typed
from svmqp.verification.assessment import Verdict
from svmqp.verification.categories import Position
from svmqp.verification.certificate import Certificate

TOL = 1e-6
# A large loss that no answer can avoid hides any error in a relative gap. So no answer passes
# whose values of f are further than this from the optimum's, in units of the margin.
_FURTHEST_VALUE = 0.01
_MOST_EXACT_ROWS = 100


class AnswerKey:
    """With `decimals`, an answer passes that is some optimum rounded to so many places."""

    def __init__(self, problem: Classification, decimals: int | None) -> None:
        self.decimals = decimals
        try:  # A student reads C=0.1 as 1/10.
            self.problem = as_typed(problem)
            self._is_typed = self.problem.is_exactly_convex
        except InputError:
            self.problem, self._is_typed = problem, False

    def answer(self, **parts: Any) -> Solution:
        """In floats unless the data are short fractions: a float cannot hold √3 exactly."""
        solution = Solution(self.problem, **parts)
        if solution.is_exact and not self._is_typed:
            parts = {name: to_floats(part) for name, part in solution._parts.items()}
            return Solution(self.problem, **parts)
        return solution

    @cached_property
    def optimum(self) -> Certificate | None:
        """None if no optimum could be proven."""
        is_small = self.problem.n_samples <= _MOST_EXACT_ROWS
        for solver in ["exact"] * is_small + ["auto"]:
            if outcome := solve_for_witness(self.problem, solver, 1e-12, None):
                certificate = verify(outcome.assessment.solution, tol=1e-9)
                if certificate.verdict is Verdict.OPTIMAL:
                    return certificate
        return None

    def passes(self, **parts: Any) -> bool | None:
        """None if it cannot be told."""
        answer = self.answer(**parts)
        verdict = verify(answer, tol=TOL).verdict
        if verdict is Verdict.OPTIMAL and (answer.is_exact or self._has_the_values(answer)):
            return True
        if self.decimals is not None and self.optimum is not None:
            return self.is_rounded(answer, self.decimals)
        is_unknown = verdict is Verdict.UNDECIDED and self._has_the_values(answer)
        return None if is_unknown else False

    def _has_the_values(self, answer: Solution) -> bool:
        if self.optimum is None:
            return True
        counted = self.problem.counted
        mine, best = (
            to_floats(solution._normal.scores.high)[counted]
            for solution in (answer, self.optimum.solution)
        )
        # f = scores + b may differ from the optimum's scores by any optimal b.
        shifts = mine - best + to_float(answer.b)
        low, high = map(to_float, self.optimum.b_interval)
        is_inside = low - _FURTHEST_VALUE <= shifts.mean() <= high + _FURTHEST_VALUE
        return bool(np.ptp(shifts) <= _FURTHEST_VALUE and (is_inside or "b" not in answer.given))

    def is_rounded(self, answer: Solution, decimals: int) -> bool:
        """Whether each number given is within half a unit in the last place of one optimum."""
        if self.optimum is None:
            return False
        low, high = self.optimum.b_interval
        nearest: dict[str, Any] = {"w": self.optimum.solution.w, "b": min(max(answer.b, low), high)}
        if answer.has_dual:
            nearest["alpha"] = self._nearest_alpha(self.optimum, to_floats(answer.alpha))
        errors = (
            to_floats(part) - to_floats(np.array(nearest[name], ndmin=1))
            for name, part in answer._parts.items()
        )
        return all(np.abs(error).max() <= 0.5 * 10.0**-decimals * (1 + TOL) for error in errors)

    def _nearest_alpha(self, optimum: Certificate, alpha: Array) -> Array:
        """The optimal α whose largest difference from this one is least.

        Only rows on the margin can change, by a d with Σdᵢyᵢ = 0 and Σdᵢyᵢφ(xᵢ) = 0. Those d are
        the null space of Q + yyᵀ on these rows.
        """
        problem, best = self.problem, to_floats(optimum.solution.alpha)
        rows = np.flatnonzero((optimum.position == Position.ON_MARGIN) & (problem.weights > 0))
        if optimum.alpha_unique or not len(rows):
            return best
        gram, y = problem.centred_gram.square(rows), problem.y[rows]
        sizes, axes = np.linalg.eigh(np.outer(y, y) * (gram / (np.abs(gram).max() or 1) + 1))
        null = axes[:, sizes <= 1e-13 * sizes.max()]
        # Minimise t over d = null @ z, with |best + d − α| ≤ t and best + d in its box.
        scale, ones = best.max(), np.ones((len(rows), 1))
        offset, room = (alpha - best)[rows], np.minimum(problem.costs - best, 1e9 * scale)[rows]
        found = linprog(
            np.append(np.zeros(null.shape[1]), 1),
            np.block([[null, -ones], [-null, -ones], [-null, 0 * ones], [null, 0 * ones]]),
            np.concatenate([offset, -offset, best[rows], room]) / scale,
            bounds=(None, None),
        )
        if found.success:
            moved = best.copy()
            moved[rows] += scale * null @ found.x[:-1]
            if verify(Solution(problem, alpha=moved), tol=TOL).verdict is Verdict.OPTIMAL:
                return moved
        return best


def ratio(top: Real, bottom: Real) -> Real | None:
    """A positive factor, or None where there is none."""
    return top / bottom if bottom and 0 < top / bottom < math.inf else None
