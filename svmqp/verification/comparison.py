"""The result of `compare`: its rows, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from svmqp._display.tables import Printable, Table, number, plain
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate


class Agreement(StrEnum):
    AGREE = "agree"  # Every row that ran to its end is a certified optimum.
    DISAGREE = "disagree"  # Some row ran to its end and is shown not to be.
    NO_SOLUTION = "no_solution"  # The problem is a hard margin on inseparable data.
    UNDECIDED = "undecided"  # No row is certified, and none is refuted.


class HardMarginRelation(StrEnum):
    """How the hard margin stands to the soft margin that is being compared."""

    COINCIDES = "coincides"
    DIFFERENT = "different"
    NO_SOLUTION = "no_solution"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False, kw_only=True)
class Row:
    """One formulation and solver. Figures are None where the row has no answer.

    Attributes:
        size: the QP's variables and constraints.
        status: a solution's status, or "too_large" or "not_separable".
        gap_before_finish: the gap of the solver's own answer, before refinement.
        distance_w: ‖w − w_ref‖, where the reference is the row with the smallest gap.
        distance_b: how far b is from the reference's interval of optimal intercepts.
        rescued: whether only refinement brought it within the tolerance.
        relation: set on the hard-margin rows of a soft-margin problem.
    """

    formulation: str
    solver: str
    status: str
    seconds: float
    size: tuple[int, int] | None = None
    verdict: Verdict | None = None
    objective: float | None = None
    gap_before_finish: float | None = None
    gap: float | None = None
    worst_kkt: float | None = None
    distance_w: float | None = None
    distance_b: float | None = None
    counts: dict[str, int] | None = None
    rescued: bool = False
    relation: HardMarginRelation | None = None
    note: str = ""
    certificate: Certificate | None = field(default=None, repr=False)

    @property
    def solution(self) -> Solution | None:
        return None if self.certificate is None else self.certificate.solution

    @property
    def label(self) -> str:
        return f"{self.formulation} by {self.solver}"

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


def _cells(row: Row) -> list[str]:
    status = row.status.replace("_", " ")
    small = (row.gap_before_finish, row.gap, row.worst_kkt, row.distance_w, row.distance_b)
    return [
        row.formulation,
        row.solver,
        "x".join(map(str, row.size)) if row.size else "-",
        f"{status}*" if row.rescued else status,
        number(row.objective),
        *("-" if value is None else f"{value:.0e}" if value else "0" for value in small),
        "{none}/{free}/{bound}".format(**row.counts) if row.counts else "-",
        f"{row.seconds:.2f}",
    ]


_HEADINGS = (
    *("formulation", "solver", "size", "status", "objective", "raw gap", "gap", "KKT"),
    *("dist w", "dist b", "0/free/C", "seconds"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """`reference` is the certified row with the least gap. `summary` is the verdict in words.

    `if comparison:` passes only when the verdict is "agree".
    """

    problem: Problem
    rows: tuple[Row, ...]
    reference: Row | None
    verdict: Agreement
    summary: str

    def __bool__(self) -> bool:
        return self.verdict is Agreement.AGREE

    @property
    def agree(self) -> bool:
        """Whether the question was settled, with no row at odds with the others."""
        return self.verdict in (Agreement.AGREE, Agreement.NO_SOLUTION)

    def to_dict(self) -> dict[str, Any]:
        return {
            "problem": self.problem.to_dict() if self.problem else None,
            "rows": [row.to_dict() for row in self.rows],
            "agree": self.agree,
            "verdict": self.verdict.value,
            "summary": self.summary,
        }

    def sections(self) -> Sequence[str | Table]:
        notes = [f"{row.label.capitalize()}: {row.note}" for row in self.rows if row.note]
        if any(row.rescued for row in self.rows):
            notes.insert(0, "* Rescued by refinement: the solver alone stopped at the raw gap.")
        if self.reference and self.reference.certificate is not None:
            notes.append(self.reference.certificate.remarks())
        table = Table([_cells(row) for row in self.rows], _HEADINGS)
        return [repr(self.problem), table, *notes, self.summary]
