"""The certificate: everything that is known about an answer, and its report."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.interval import UNIT, round_down, round_up
from svmqp._numerics.types import Array, Real
from svmqp.problems.classification import NuClassification
from svmqp.problems.intercept import intercept_interval
from svmqp.problems.problem import Intercept
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.verification.assessment import Assessment, Verdict
from svmqp.verification.categories import Support, categorise, positions_of
from svmqp.verification.enclosure import Enclosure, distances_from_centre, enclose_optima
from svmqp.verification.kkt import KKT, check_kkt, gap_shares
from svmqp.verification.nu import NuReport, report_on_nu
from svmqp.verification.reasons import reason_for
from svmqp.verification.uniqueness import alpha_is_unique, exact_alpha_is_unique


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Certificate(Printable):
    """What `verify` found. Arrays have one entry per row. Exact answers get exact values.

    It is true only if the verdict is "optimal", so `assert verify(solution)` is a real check.

    Attributes:
        verdict, reason: the judgement of the answer as given, and why.
        lower, upper: lower ≤ optimum ≤ upper, rounding included.
        gap: (upper − lower) over the larger of their sizes.
        primal, dual: the two objective values as given, feasible or not.
        kkt: each optimality condition, by name.
        functional_margins, geometric_margins: mᵢ, and mᵢ/‖w‖ (NaN if w = 0).
        margin_width: 2/‖w‖, the distance between the two margins (ν-SVC: 2ρ/‖w‖; regression: 2ε).
        position, support: each point's two categories.
        cutoff: how near 1 or 0 a margin had to be to count as equal.
        proven: whether the point's position holds at every true optimum.
        gap_share: αᵢ(mᵢ − 1 + ξᵢ) + μᵢξᵢ, in the objective's units.
        b_interval: the optimal intercepts. It is `b_bounds` when w is not known to be optimal.
        b_bounds: rigorous bounds on every optimal intercept. With several classes they are two
            arrays, and bound b − mean(b).
        w_is_zero: whether w is zero to the accuracy achieved, so that there is no hyperplane.
        nu: for a ν-SVC, the bounds that ν promises and the equivalent C.
    """

    solution: Solution
    verdict: Verdict
    reason: str
    tol: float
    lower: Real
    upper: Real
    gap: float
    primal: Real
    dual: Real
    kkt: KKT
    functional_margins: Array
    geometric_margins: Array
    margin_width: float
    position: Array
    support: Array
    cutoff: float
    proven: Array
    gap_share: Array
    b_interval: tuple[Real, Real]
    b_bounds: tuple[Real, Real]
    w_is_zero: bool
    nu: NuReport | None
    _optimum_is_zero: bool = field(repr=False)
    _b_is_settled: bool = field(repr=False)
    _uniqueness: Callable[[], bool | None] = field(repr=False)

    def __bool__(self) -> bool:
        return self.verdict is Verdict.OPTIMAL

    @cached_property
    def alpha_unique(self) -> bool | None:
        """Whether there is only one optimal α; None when unknown. It is worked out on first use."""
        return self._uniqueness()

    @property
    def counts(self) -> dict[str, int]:
        """The number of points in each position and of each kind of support."""
        kinds = positions_of(self.solution.problem)
        positions = {kind.value: int((self.position == kind).sum()) for kind in kinds}
        return positions | {kind.value: int((self.support == kind).sum()) for kind in Support}

    def to_dict(self) -> dict[str, Any]:
        names = [
            name for name in self.__dataclass_fields__ if name[0] != "_" and name != "solution"
        ]
        parts = {name: plain(getattr(self, name)) for name in [*names, "alpha_unique", "counts"]}
        objective = plain(self.solution.objective)
        return {**parts, "objective": objective, "solution": self.solution.to_dict()}

    def _category_table(self) -> Table:
        rows, has_weight = [], self.solution.problem.weights > 0
        for position in positions_of(self.solution.problem):
            here = (self.position == position) & has_weight
            counts = [here & (self.support == kind) for kind in Support] + [here & self.proven]
            rows.append([position.replace("_", " "), *(str(count.sum()) for count in counts)])
        heading = "position" if has_weight.all() else "rows with weight"
        return Table(rows, [heading, "alpha = 0", "free", "bound", "position proven"])

    def _remarks(self) -> str:
        """Uniqueness, w = 0 and ν, in words."""
        problem, (low, high) = self.solution.problem, self.b_interval
        if problem.intercept is not Intercept.FREE:
            about_b = "b is unique." * (problem.intercept is Intercept.PENALISED)
        elif self.nu and self._optimum_is_zero:
            about_b = ""
        elif problem._outputs:
            about_b = f"Up to a common shift, each b is known to {(high - low).max():.1e}."
        elif not self._b_is_settled:
            about_b = f"Every optimal b lies between {number(low)} and {number(high)}."
        elif high - low > 2 * self.cutoff:
            about_b = f"b is not unique: any b from {number(low)} to {number(high)} is optimal."
        else:
            about_b = "b is unique." if self.solution.is_exact else "b is unique to this accuracy."
        about_alpha = {
            True: "alpha is unique.",
            False: "alpha is not unique, so other solvers may find other support vectors.",
            None: "Whether alpha is unique is not known.",
        }
        remarks = f"{about_b} {about_alpha[self.alpha_unique]}"
        if self.w_is_zero and isinstance(problem, Regression):
            remarks += " w = 0: the model is the constant b."
        elif self.w_is_zero:
            remarks += " w = 0, so there is no hyperplane: every point gets the same value, b."
            if self.verdict is Verdict.OPTIMAL and not self.nu:
                remarks += " With this kernel, no direction lowers the loss below a constant's."
        if self.nu:
            remarks += f" {self.nu.words(self._optimum_is_zero)}"
        return remarks.strip()

    def sections(self) -> Sequence[str | Table]:
        width = "tube width" if isinstance(self.solution.problem, Regression) else "margin width"
        values = [
            ["primal value", number(self.primal, 12), "upper bound", number(self.upper, 12)],
            ["dual value", number(self.dual, 12), "lower bound", number(self.lower, 12)],
            [width, number(self.margin_width, 6), "relative gap", f"{self.gap:.1e}"],
        ]
        headline = f"{self.verdict.replace('_', ' ').upper()}. {self.reason}"
        return [headline, Table(values), self.kkt.table(), self._category_table(), self._remarks()]


def worst_of(certificates: Sequence[Certificate]) -> Certificate:
    """The widest gap among those with the worst verdict."""
    verdict = Verdict.worst(certificate.verdict for certificate in certificates)
    return max((c for c in certificates if c.verdict is verdict), key=lambda c: c.gap)


def _completed(assessment: Assessment) -> Solution:
    """The answer, with the witness's α where it came without one."""
    solution, witness = assessment.solution, assessment.witness
    if solution.has_dual or witness is None or witness.solution.is_exact != solution.is_exact:
        return solution
    return Solution(solution.problem, **solution._parts, alpha=witness.solution.alpha)._with(
        _normal=solution._normal
    )


def _is_zero(assessment: Assessment, solution: Solution, length: float, cutoff: float) -> bool:
    """Whether w moves no score noticeably, and is all that is left of far larger terms."""
    if solution.is_exact:
        return bool(solution._normal.norm_squared().high == 0)
    if assessment.floor or isinstance(solution.problem, NuClassification):
        return bool(assessment.floor) and length**2 <= 2 * assessment.tol * assessment.floor
    if np.ptp(solution._normal.scores.high, axis=0).max() > 2 * cutoff:
        return False
    terms = np.sum(np.abs(solution.alpha).T @ distances_from_centre(solution.problem)[0])
    return bool(length <= max(cutoff / solution._unit, 16 * math.sqrt(UNIT)) * terms)


def _uniqueness(best: Assessment, enclosure: Enclosure) -> bool | None:
    solution = best.solution
    if not solution.is_exact:
        return alpha_is_unique(solution, enclosure)
    is_optimum = best.gap == 0 and not best.primal.violation.high and not best.dual.violation.high
    return exact_alpha_is_unique(solution) if is_optimum and solution.has_dual else None


def certify(assessment: Assessment) -> Certificate:
    """Add the conditions, the categories and what can be proven to an assessment."""
    solution, witness, optimum = _completed(assessment), assessment.witness, assessment.optimum
    problem, given = solution.problem, assessment.solution
    best = assessment
    if witness and witness.primal.value.repaired.high <= best.primal.value.repaired.high:
        best = witness
    lower = optimum.low if best.solution.is_exact == given.is_exact else best.optimum.low
    with np.errstate(all="ignore"):
        scale = max(-optimum.low, optimum.high)
        scale = scale if scale < math.inf else assessment.primal.value.given.middle
        kkt = check_kkt(solution, scale, assessment.floor, assessment.tol)
        position, support, cutoff = categorise(solution)
        enclosure = enclose_optima(best, lower)
        length = math.sqrt(max(0, to_float(solution._normal.norm_squared().middle)))
        w_is_zero = _is_zero(assessment, solution, length, cutoff)
        margins = solution.margins
        gap_share = gap_shares(solution)
        geometric_margins = to_floats(margins) / (math.nan if w_is_zero else length)
    b_bounds = b_interval = enclosure.b.low, enclosure.b.high
    has_ranges = not (problem._outputs or isinstance(problem, NuClassification))
    if b_is_settled := has_ranges and best.is_near(best.primal):
        b_interval = intercept_interval(problem, best.solution._normal.scores.high)
    dual = assessment.dual if given.has_dual or witness is None else witness.dual

    def as_given(value: Real, outwards: Callable[[Real], Real] = float) -> Real:
        """A float answer gets floats, even from an exact witness."""
        is_float = isinstance(value, float | np.ndarray)
        return value if given.is_exact or is_float else outwards(to_float(value))

    width = 2 * solution.rho / length if length and not w_is_zero else math.inf
    has_optimal_w = assessment.verdict is Verdict.OPTIMAL and not assessment.floor

    return Certificate(
        solution=given,
        verdict=assessment.verdict,
        reason=reason_for(assessment, kkt),
        tol=assessment.tol,
        lower=as_given(assessment.lower, round_down if assessment.lower else float),
        upper=as_given(assessment.upper, round_up),
        gap=assessment.gap,
        primal=as_given(assessment.primal.value.given.middle),
        dual=as_given(dual.value.given.middle),
        kkt=kkt,
        functional_margins=margins,
        geometric_margins=geometric_margins,
        margin_width=2 * problem.epsilon if isinstance(problem, Regression) else width,
        position=np.array(positions_of(problem), dtype=object)[position],
        support=np.array(list(Support), dtype=object)[support],
        cutoff=cutoff,
        proven=enclosure.proves(problem, position),
        gap_share=gap_share,
        b_interval=(as_given(b_interval[0]), as_given(b_interval[1])),
        b_bounds=(as_given(b_bounds[0], round_down), as_given(b_bounds[1], round_up)),
        w_is_zero=w_is_zero,
        nu=report_on_nu(solution, position > 1, support > 0, has_optimal_w),
        _optimum_is_zero=bool(assessment.floor),
        _b_is_settled=b_is_settled,
        _uniqueness=partial(_uniqueness, best, enclosure),
    )
