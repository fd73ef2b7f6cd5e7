"""How a solve went."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from enum import StrEnum
from typing import Any

from svmqp._display.tables import plain


class Status(StrEnum):
    """Why a solve ended."""

    OPTIMAL = "optimal"  # The gap, recomputed from the data, meets the tolerance.
    TIME_LIMIT = "time_limit"
    ITERATION_LIMIT = "iteration_limit"
    STALLED = "stalled"  # The solver could get no closer.
    SOLVER_FAILED = "solver_failed"  # It gave no answer, or an unproven claim that none exists.
    UNCHECKED = "unchecked"  # The answer did not come from `solve`.


# Released names, which `to_dict` and saved files keep too.
_FORMER_NAMES = {
    "gap_before_refinement": "gap_before_finish",
    "refinement_steps": "finish_steps",
    "refinement_seconds": "finish_seconds",
}


@dataclass(frozen=True, kw_only=True)
class SolveInfo:
    """What the named solver achieved, and what refinement added. Gaps are relative.

    Attributes:
        formulation: the one that the solver really solved.
        solver_status: in the solver's own words, which prove nothing.
        advice: why the solver was slow, where the cause is known.
        tried_first: the solvers that "auto" gave up on.
    """

    formulation: str
    solver: str
    tol: float
    solver_status: str
    iterations: int
    gap_before_refinement: float
    refinement_steps: int
    gap: float
    seconds: float
    refinement_seconds: float
    advice: str | None = None
    tried_first: tuple[str, ...] = ()

    @property
    def gap_before_finish(self) -> float:
        """Another name for `gap_before_refinement`."""
        return self.gap_before_refinement

    @property
    def finish_steps(self) -> int:
        """Another name for `refinement_steps`."""
        return self.refinement_steps

    @property
    def finish_seconds(self) -> float:
        """Another name for `refinement_seconds`."""
        return self.refinement_seconds

    def to_dict(self) -> dict[str, Any]:
        record = dict(plain(self))
        return record | {former: record[name] for name, former in _FORMER_NAMES.items()}

    @staticmethod
    def from_dict(record: Mapping[str, Any]) -> "SolveInfo":
        """The reverse of `to_dict`. A field with a default may be missing. :meta private:"""
        values: dict[str, Any] = {}
        for field in fields(SolveInfo):
            key = _FORMER_NAMES.get(field.name, field.name)
            value = record[key] if field.default is MISSING else record.get(key, field.default)
            values[field.name] = math.nan if value is None and field.default is not None else value
        values["tried_first"] = tuple(values["tried_first"])
        return SolveInfo(**values)
