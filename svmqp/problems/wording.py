"""The words in which a kind of problem is reported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Position(StrEnum):
    """Where a point lies, by its margin m."""

    OUTSIDE_MARGIN = "outside_margin"  # m > 1
    ON_MARGIN = "on_margin"  # m = 1
    INSIDE_MARGIN = "inside_margin"  # 0 < m < 1
    ON_HYPERPLANE = "on_hyperplane"  # m = 0
    MISCLASSIFIED = "misclassified"  # m < 0


class TubePosition(StrEnum):
    """Where a point of a regression lies."""

    INSIDE_TUBE = "inside_tube"  # |y − f| < ε
    ON_TUBE = "on_tube"
    OUTSIDE_TUBE = "outside_tube"


class RegionPosition(StrEnum):
    """Where a point lies for a one-class SVM."""

    INSIDE_REGION = "inside_region"  # w·φ(x) > ρ
    ON_BOUNDARY = "on_boundary"
    OUTSIDE_REGION = "outside_region"


@dataclass(frozen=True, kw_only=True)
class Wording:
    """The defaults are those of two-class classification.

    Attributes:
        matrices, offset_matrices: the standard form's S and r, and its B, β and g, as LaTeX.
        coefficient: an entry of Sᵀα.
        surplus: how far a constraint is met, which is minus its residual.
        equalities: the dual's equality for each named offset. By default Σ coefficient = 0.
        positions: for a row whose residual is negative, zero and positive. Two more may follow,
            for a margin of zero and a negative one.
        width: the name of what `Problem.width` measures.
        if_w_is_zero: what follows from w = 0, as a clause.
        if_optimum_is_zero: what follows if the optimal value is proven to be 0.
    """

    matrices: str
    offset_matrices: str = ""
    coefficient: str = "alpha y"
    surplus: str = "m - 1"
    equalities: Mapping[str, str] = field(default_factory=dict)
    positions: tuple[StrEnum, ...] = tuple(Position)
    width: str = "margin width"
    if_w_is_zero: str = "there is no hyperplane: every point gets the same value, b"
    if_optimum_is_zero: str = ""
