"""The certificate of an answer to a custom model, and what it does not promise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from svmqp._display.tables import Table, number
from svmqp.custom.answer import CustomSolution, source_of
from svmqp.custom.conic.bound import REACH
from svmqp.custom.features import Factored
from svmqp.verification.report import BaseCertificate

_MOST_CONSTRAINTS_SHOWN = 20
ASSUMPTIONS = (
    f"The bound from the multipliers assumes that some optimum lies within {REACH:,} times each "
    "variable's size.",
    "The other bound comes from a point that is feasible only to about twice float64's precision.",
    "Both trust cvxpy's conic form of the model.",
)
_SILENCES = (
    "This is weaker than a built-in certificate: it says nothing about the points' categories, or "
    "about which parts of the answer are unique."
)
_ABOUT_FACTOR = (
    " Here w goes with a factor of the Gram matrix, K = LL'. A term in its single entries, such as "
    "norm1(w) or w >= 0, is about that arbitrary factor, and says nothing about the kernel."
)


@dataclass(frozen=True)
class ConstraintReport:
    """`active` counts the entries whose multiplier is not 0. `violation` is relative."""

    entries: int
    active: int
    violation: float
    largest_multiplier: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CustomCertificate(BaseCertificate):
    """What `verify` found for a custom model. Values have the model's own sign.

    `if certificate:` passes only when the verdict is "optimal". It is never `rigorous`.
    `gap` spans them and the answer's value. At a kink, `kkt` allows any subgradient.

    Attributes:
        solution: the answer, completed with the variables and multipliers that it lacked.
        constraints: a report on each, by name.
        expansion_error: ‖w − Σαᵢyᵢφ(xᵢ)‖ over the larger of the two lengths, with the multipliers
            of "margin" as α. It is None where the model has no such w and α.
    """

    solution: CustomSolution
    constraints: dict[str, ConstraintReport]
    expansion_error: float | None

    @property
    def limits(self) -> str:
        """What this certificate does not promise."""
        return " ".join([*self.assumptions, self._silences()])

    def _silences(self) -> str:
        has_factor = isinstance(source_of(self.solution).model.functions.get("w"), Factored)
        return _SILENCES + _ABOUT_FACTOR if has_factor else _SILENCES

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"limits": self.limits}

    def _about_expansion(self) -> str:
        formula, error = "w = sum(alpha y phi(x))", self.expansion_error
        if error is None:
            return f"In a custom model {formula} need not hold. Use w itself."
        if error > self.tol**0.5:
            return f"{formula} does NOT hold here: it is off by {error:.0%}. Use w itself."
        return f"{formula} holds here to {error:.0e}, but in a custom model it need not."

    def sections(self) -> Sequence[str | Table]:
        rows = []
        for name, one in list(self.constraints.items())[:_MOST_CONSTRAINTS_SHOWN]:
            figures = f"{one.violation:.1e}", number(one.largest_multiplier, 6)
            rows.append([name, str(one.entries), str(one.active), *figures])
        if hidden := len(self.constraints) - len(rows):
            rows.append([f"({hidden} more)", "", "", "", ""])
        headings = ["constraint", "entries", "active", "violation", "largest multiplier"]
        tables = [Table(rows, headings)] if rows else []
        return [*super().sections(), *tables, self._about_expansion(), self._silences()]
