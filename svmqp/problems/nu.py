"""What the ν problems share: ν bounds the shares of errors and of support vectors."""

from dataclasses import dataclass
from typing import Any

from svmqp._display.tables import number
from svmqp._numerics.inputs import scalar, to_float
from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError


def checked_nu(nu: Any, limit: float = 1.0, about_limit: str = "1") -> Real:
    """A float, or a Fraction if no float has its value. Just past the limit, it is the limit."""
    value = to_float(given := scalar(nu, "nu"))
    if not 1e-12 <= value <= limit * (1 + 4 * UNIT):
        raise InputError(
            f"nu = {value:g} is impossible. It must be positive (from 1e-12), and at most "
            f"{about_limit}."
        )
    return limit if value > limit else value if value == given else given


@dataclass(frozen=True)
class NuReport:
    """Shares are of the rows, by weight.

    Attributes:
        rho: the margin ρ, or for ν-regression the tube's ε.
        margin_errors: the share with a positive slack, which is ν at most.
        support_vectors: the share with αᵢ > 0, which is ν at least.
        holds: whether both bounds hold.
        equivalent_C: for ν-SVC, 1/(nρ). The C-SVC with it has the optimum (w, b, α)/ρ. It is None
            unless the answer is optimal with w ≠ 0.
    """

    nu: float
    rho: float
    margin_errors: float
    support_vectors: float
    holds: bool
    equivalent_C: float | None

    def words(self) -> str:
        text = (
            f"The bounds {'hold' if self.holds else 'FAIL'}: margin errors "
            f"{self.margin_errors:.4g} <= nu = {self.nu:g} <= support vectors "
            f"{self.support_vectors:.4g}."
        )
        if self.equivalent_C is None:
            return text
        return f"{text} The equivalent C is about {number(self.equivalent_C)}."


def report_on_nu(
    nu: float, rho: float, weights: Array, is_error: Array, is_support: Array
) -> NuReport:
    errors, support = (
        float(weights[rows].sum() / weights.sum()) for rows in (is_error, is_support)
    )
    holds = errors * (1 - 1e-12) <= nu <= support * (1 + 1e-12)
    return NuReport(nu, rho, errors, support, holds, None)
