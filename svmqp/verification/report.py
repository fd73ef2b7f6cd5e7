"""What every certificate holds and prints, whether for a built-in problem or a custom model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from svmqp._display.tables import Printable, Table, at_least, at_most, number, plain
from svmqp._numerics.locks import Locked
from svmqp._numerics.types import Real
from svmqp.verification.assessment import Verdict
from svmqp.verification.kkt import KKT


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BaseCertificate(Locked, Printable):
    """What `verify` found. `if certificate:` passes only when the verdict is "optimal".

    Attributes:
        verdict, reason: whether the answer as given is optimal to within `tol`, and why.
        lower, upper: bounds on the optimum.
        gap: how far apart the bounds are, relative to their size.
        primal, dual: the two objective values, feasible or not.
        kkt: each optimality condition, by name.
        assumptions: what the bounds take for granted beyond sound arithmetic, a sentence each.
    """

    solution: Any
    verdict: Verdict
    reason: str
    tol: float
    lower: Real
    upper: Real
    gap: float
    primal: Real
    dual: Real
    kkt: KKT
    assumptions: tuple[str, ...] = ()

    @property
    def rigorous(self) -> bool:
        """Whether the bounds are proven for the problem exactly as given, with no `assumptions`."""
        return not self.assumptions

    def __bool__(self) -> bool:
        return self.verdict is Verdict.OPTIMAL

    def to_dict(self) -> dict[str, Any]:
        names = [one.name for one in fields(self) if one.repr and one.name != "solution"]
        parts = {name: plain(getattr(self, name)) for name in names}
        return {**parts, "rigorous": self.rigorous, "solution": self.solution.to_dict()}

    def _own_figure(self) -> tuple[str, str]:
        """A label and a value for the free place in the table of bounds."""
        return "tolerance", f"{self.tol:g}"

    def sections(self) -> Sequence[str | Table]:
        bounds = [
            ["primal value", number(self.primal, 12), "upper bound", at_most(self.upper, 12)],
            ["dual value", number(self.dual, 12), "lower bound", at_least(self.lower, 12)],
            [*self._own_figure(), "relative gap", f"{self.gap:.1e}"],
        ]
        headline = f"{self.verdict.replace('_', ' ').upper()}. {self.reason}"
        caveats = [] if self.rigorous else [" ".join(["NOT RIGOROUS.", *self.assumptions])]
        return [headline, *caveats, Table(bounds), self.kkt.table()]
