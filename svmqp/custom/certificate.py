"""The certificate of an answer to a custom model, and what it does not promise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from svmqp._display.tables import Printable, Table, number, plain
from svmqp.custom.answer import CustomSolution
from svmqp.custom.conic.bound import REACH
from svmqp.custom.features import Features
from svmqp.verification.assessment import Verdict
from svmqp.verification.kkt import KKT

_MOST_CONSTRAINTS_SHOWN = 20
LIMITS = (
    "This is weaker than a built-in certificate. The bound from the multipliers assumes that some "
    f"optimum lies within {REACH:,} times each variable's size, the other bound allows for "
    "violations only to first order, and both trust cvxpy's conic form. Nothing is said about the "
    "points' categories, or about which parts of the answer are unique."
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
class CustomCertificate(Printable):
    """What `verify` found for a custom model. Values have the model's own sign.

    It is true only if the verdict is "optimal".

    Attributes:
        solution: the answer, completed with the variables and multipliers that it lacked.
        lower, upper: bounds on the optimum, within the limits that are printed with them.
        gap: how far apart they and the answer's value are, relatively.
        primal, dual: the answer's objective, and the bound from the multipliers.
        kkt: the optimality conditions. At a kink they allow any subgradient.
        constraints: a report on each, by name.
        expansion_error: ‖w − Σαᵢyᵢφ(xᵢ)‖ over the larger of the two lengths, with the multipliers
            of "margin" as α. It is None where the model has no such w and α.
    """

    solution: CustomSolution
    verdict: Verdict
    reason: str
    tol: float
    lower: float
    upper: float
    gap: float
    primal: float
    dual: float
    kkt: KKT
    constraints: dict[str, ConstraintReport]
    expansion_error: float | None

    def __bool__(self) -> bool:
        return self.verdict is Verdict.OPTIMAL

    @property
    def limits(self) -> str:
        """What this certificate does not promise."""
        return LIMITS + _ABOUT_FACTOR * (type(self.solution._snapshot.features) is Features)

    def to_dict(self) -> dict[str, Any]:
        names = [name for name in self.__dataclass_fields__ if name != "solution"]
        parts = {name: plain(getattr(self, name)) for name in names}
        return {**parts, "limits": self.limits, "solution": self.solution.to_dict()}

    def _about_expansion(self) -> str:
        formula, error = "w = sum(alpha y phi(x))", self.expansion_error
        if error is None:
            return f"In a custom model {formula} need not hold. Use w itself."
        if error > self.tol**0.5:
            return f"{formula} does NOT hold here: it is off by {error:.0%}. Use w itself."
        return f"{formula} holds here to {error:.0e}, but in a custom model it need not."

    def sections(self) -> Sequence[str | Table]:
        values = [
            ["value", number(self.primal, 12), "upper bound", number(self.upper, 12)],
            ["relative gap", f"{self.gap:.1e}", "lower bound", number(self.lower, 12)],
        ]
        rows = [
            [
                name,
                str(c.entries),
                str(c.active),
                f"{c.violation:.1e}",
                number(c.largest_multiplier, 6),
            ]
            for name, c in self.constraints.items()
        ]
        if (hidden := len(rows) - _MOST_CONSTRAINTS_SHOWN) > 0:
            rows[-hidden:] = [[f"({hidden} more)", "", "", "", ""]]
        headings = ["constraint", "entries", "active", "violation", "largest multiplier"]
        return [
            f"{self.verdict.replace('_', ' ').upper()}. {self.reason}",
            Table(values),
            self.kkt.table(),
            *[Table(rows, headings)] * bool(rows),
            self._about_expansion(),
            self.limits,
        ]
