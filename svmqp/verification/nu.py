"""What ν promises, checked on an answer, and the C that gives the same classifier."""

from dataclasses import dataclass

import numpy as np

from svmqp._display.tables import number
from svmqp._numerics.types import Array
from svmqp.problems.classification import NuClassification
from svmqp.problems.solution import Solution


@dataclass(frozen=True)
class NuReport:
    """Shares are of the rows, by weight.

    Attributes:
        margin_errors: the share with mᵢ < ρ, which is ν at most.
        support_vectors: the share with αᵢ > 0, which is ν at least.
        holds: whether both bounds hold.
        equivalent_C: 1/(nρ). The C-SVC with it has the optimum (w, b, α)/ρ. It is None unless the
            answer is optimal with w ≠ 0.
    """

    nu: float
    rho: float
    margin_errors: float
    support_vectors: float
    holds: bool
    equivalent_C: float | None

    def words(self, is_zero: bool) -> str:
        text = (
            f"The bounds {'hold' if self.holds else 'FAIL'}: margin errors "
            f"{self.margin_errors:.4g} <= nu = {self.nu:g} <= support vectors "
            f"{self.support_vectors:.4g}."
        )
        if is_zero:
            return (
                "nu is not above the smallest useful value, as checked in exact arithmetic. "
                "So the optimum has w = 0, and no equivalent C exists. Raise nu."
            )
        if self.equivalent_C is None:
            return text
        return f"{text} The equivalent C is {number(self.equivalent_C)}."


def report_on_nu(
    solution: Solution, is_error: Array, is_support: Array, has_optimal_w: bool
) -> NuReport | None:
    if not isinstance(problem := solution.problem, NuClassification):
        return None
    errors, support = (float(np.sum(problem.costs[rows])) for rows in (is_error, is_support))
    holds = errors * (1 - 1e-12) <= problem.nu <= support * (1 + 1e-12)
    C = problem.C / solution.rho if has_optimal_w and solution.rho > 0 else None
    return NuReport(problem.nu, solution.rho, errors, support, holds, C)
