"""How a solve went."""

from dataclasses import dataclass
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


@dataclass(frozen=True, kw_only=True)
class SolveInfo:
    """What the named solver achieved, and what the finish added. Gaps are relative."""

    formulation: str
    solver: str
    tol: float
    solver_status: str  # In the solver's own words, which prove nothing.
    iterations: int
    gap_before_finish: float
    finish_steps: int
    gap: float
    seconds: float
    finish_seconds: float
    advice: str | None = None  # Why the solver was slow, where the cause is known.
    tried_first: tuple[str, ...] = ()  # The routes that "auto" gave up on.

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))
