"""The certificate: everything that is known about an answer, and its report."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from svmqp._display.tables import Table, number, plain
from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.interval import UNIT, round_down, round_up
from svmqp._numerics.rounding import assumption_about
from svmqp._numerics.types import Array, Real
from svmqp.problems.answer import Answer
from svmqp.problems.nu import NuReport
from svmqp.problems.offsets import group_ranges
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.verification.assessment import Assessment, Verdict
from svmqp.verification.bounds import relative_gap
from svmqp.verification.categories import Support, categorise
from svmqp.verification.enclosure import Enclosure, distances_from_centre, enclose_optima
from svmqp.verification.feasibility import residual_unit
from svmqp.verification.kkt import check_kkt, gap_shares
from svmqp.verification.reasons import reason_for
from svmqp.verification.remarks import ABOUT_ALPHA, about_b, about_zero_w
from svmqp.verification.report import BaseCertificate
from svmqp.verification.uniqueness import alpha_is_unique, exact_alpha_is_unique, has_flat_range


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Certificate(BaseCertificate):
    """What `verify` found. Arrays have one entry per row. Exact answers get exact values.

    `if certificate:` passes only when the verdict is "optimal", so `assert verify(solution)` is a
    real check.

    Attributes:
        verdict, reason: the judgement of the answer as given, and why.
        lower, upper: lower ≤ optimum ≤ upper, rounding included.
        gap: (upper − lower) over the larger of their sizes.
        classifier_gap: the gap between the answer's own (w, b) and the best lower bound. For α
            alone, which is judged by its dual value, that is the w it implies with the best b.
        primal, dual: the two objective values as given, feasible or not.
        kkt: each optimality condition, by name.
        functional_margins, geometric_margins: mᵢ, and mᵢ/‖w‖ (NaN if w = 0).
        margin_width: 2/‖w‖, the distance between the two margins (ν-SVC: 2ρ/‖w‖; regression: 2ε).
        position, support: each point's two categories.
        cutoff: how near 1 or 0 a margin had to be to count as equal.
        proven: whether the point's position holds at every true optimum.
        gap_share: αᵢ(mᵢ − 1 + ξᵢ) + μᵢξᵢ, in the objective's units.
        b_interval: the best intercepts for this w or a better one, which estimate the optimal
            ones. It is `b_bounds` when no w is known to be within `tol` of the optimum.
        b_unique: whether there is only one optimal intercept; None when that is not proven.
        b_bounds: rigorous bounds on every optimal intercept. With several classes they are two
            arrays, and bound b − mean(b).
        w_is_zero: whether this w is zero to the accuracy achieved. It is an estimate.
        nu: for a problem with a ν, the bounds that ν promises, and for ν-SVC the equivalent C.
    """

    solution: Solution
    classifier_gap: float = math.nan
    functional_margins: Array
    geometric_margins: Array
    margin_width: float
    position: Array
    support: Array
    cutoff: float
    proven: Array
    gap_share: Array
    b_interval: tuple[Real, Real]
    b_unique: bool | None = None
    b_bounds: tuple[Real, Real]
    w_is_zero: bool
    nu: NuReport | None
    _optimum_is_zero: bool = field(repr=False)
    _b_is_settled: bool = field(repr=False)
    _uniqueness: Callable[[], bool | None] = field(repr=False)

    @cached_property
    def alpha_unique(self) -> bool | None:
        """Whether there is only one optimal α; None when unknown. It is worked out on first use."""
        return self._uniqueness()

    @property
    def b_is_settled(self) -> bool:
        """Whether `b_interval` comes from an optimal w, and is no mere bound. :meta private:"""
        return self._b_is_settled

    @property
    def counts(self) -> dict[str, int]:
        """The number of points in each position and of each kind of support."""
        kinds = self.solution.problem.wording.positions
        positions = {kind.value: int((self.position == kind).sum()) for kind in kinds}
        return positions | {kind.value: int((self.support == kind).sum()) for kind in Support}

    def to_dict(self) -> dict[str, Any]:
        derived = {"alpha_unique": self.alpha_unique, "counts": self.counts}
        return super().to_dict() | derived | {"objective": plain(self.solution.objective)}

    def _category_table(self) -> Table:
        rows, has_weight = [], self.solution.problem.weights > 0
        for position in self.solution.problem.wording.positions:
            here = (self.position == position) & has_weight
            counts = [here & (self.support == kind) for kind in Support] + [here & self.proven]
            rows.append([position.replace("_", " "), *(str(count.sum()) for count in counts)])
        heading = "position" if has_weight.all() else "rows with weight"
        return Table(rows, [heading, "alpha = 0", "free", "bound", "position proven"])

    def remarks(self) -> str:
        """Uniqueness, w = 0 and ν, in words. :meta private:"""
        solution, wording = self.solution, self.solution.problem.wording
        about_alpha = ABOUT_ALPHA[self.alpha_unique]
        remarks = [about_b(solution, self.b_unique, self.b_interval, self.b_bounds), about_alpha]
        if self._optimum_is_zero:
            remarks += [about_zero_w(wording, is_proven=True), wording.if_optimum_is_zero]
        elif self.w_is_zero:
            remarks.append(about_zero_w(wording, is_proven=solution.is_exact and bool(self)))
        if self.nu and not self._optimum_is_zero:
            remarks.append(self.nu.words())
        return " ".join(filter(None, remarks))

    def _own_figure(self) -> tuple[str, str]:
        return self.solution.problem.wording.width, number(self.margin_width, 6)

    def _about_classifier(self) -> list[str]:
        """α can have nearly the best dual value, and still imply a poor w."""
        if self.solution.has_primal:
            return []
        is_over = self.classifier_gap > self.tol
        return [
            "Only alpha was given, so only its dual value was judged. The classifier that it "
            f"implies (its w, with the best b) has a relative gap of {self.classifier_gap:.2g}"
            + (", which is over the tolerance." if is_over else ".")
        ]

    def sections(self) -> Sequence[str | Table]:
        headline, *rest = super().sections()
        return [headline, *self._about_classifier(), *rest, self._category_table(), self.remarks()]


def severity(certificate: Certificate) -> tuple[bool, bool, float]:
    """A sort key that puts the worst verdict last, and within it the widest gap."""
    return certificate.verdict is Verdict.NOT_OPTIMAL, not certificate, certificate.gap


def _completed(assessment: Assessment) -> Answer:
    """The answer, with the witness's α where it came without one."""
    answer, witness = assessment.answer, assessment.witness
    if answer.has_dual or witness is None or witness.answer.is_exact != answer.is_exact:
        return answer
    return answer.with_parts(alpha=witness.answer.alpha)


def _is_zero(assessment: Assessment, answer: Answer, length: float, cutoff: float) -> bool:
    """Whether w moves no score noticeably, and is all that is left of far larger terms."""
    form = answer.form
    if answer.is_exact:
        return bool(answer.normal.norm_squared().high == 0)
    if cutoff == math.inf:  # The scores overflowed.
        return False
    if assessment.floor or form.is_homogeneous:  # w = 0 then needs a proof.
        return bool(assessment.floor) and length**2 <= 2 * assessment.nearly_zero
    if (
        np.ptp(answer.normal.decision_values(-answer.normal.scores.high[0]), axis=0).max()
        > 2 * cutoff
    ):
        return False
    terms = np.abs(answer.alpha) @ distances_from_centre(form)[0]
    return bool(length <= max(cutoff / answer.unit, 16 * math.sqrt(UNIT)) * terms)


def _uniqueness(
    best: Assessment, enclosure: Enclosure, otherwise: Callable[[], bool | None] | None
) -> bool | None:
    answer, known = best.answer, None
    if not answer.is_exact:
        known = alpha_is_unique(answer, enclosure)
    elif answer.has_dual and not (
        best.gap or best.primal.violation.high or best.dual.violation.high
    ):
        known = exact_alpha_is_unique(answer)
    return otherwise() if known is None and otherwise else known


def _has_one_b(assessment: Assessment) -> bool:
    """A penalised b is a part of w. At a hard margin, both classes touch the margin."""
    form = assessment.answer.form
    is_separable = form.is_hard_margin and assessment.optimum.high < math.inf
    return not form.has_equalities or (is_separable and not form.outputs)


def _b_range(problem: Problem, offsets: tuple[Array, Array]) -> tuple[Real, Real]:
    """The least and the most b, while β lies between two arrays."""
    ends = problem.intercept_in(offsets[0]), problem.intercept_in(offsets[1])
    return ends if np.ndim(ends[0]) else (min(ends), max(ends))


def certify(
    solution: Solution,
    assessment: Assessment,
    settle_uniqueness: Callable[[], bool | None] | None = None,
) -> Certificate:
    """Add the conditions, the categories and what can be proven to a solution's assessment.

    `settle_uniqueness` is asked whether α is unique, if the answer does not show it.
    """
    answer, witness, optimum = _completed(assessment), assessment.witness, assessment.optimum
    problem, form, best = solution.problem, answer.form, assessment
    if witness and witness.primal.value.repaired.high <= best.primal.value.repaired.high:
        best = witness
    lower = optimum.low if best.answer.is_exact == answer.is_exact else best.optimum.low
    with np.errstate(all="ignore"):
        scale = max(-optimum.low, optimum.high)
        scale = scale if scale < math.inf else assessment.primal.estimate
        kkt = check_kkt(problem, answer, scale, assessment.floor, assessment.tol)
        position, support, cutoff = categorise(
            problem, answer, residual_unit(answer, assessment.floor)
        )
        enclosure = enclose_optima(best, lower)
        length = math.sqrt(max(0, to_float(answer.normal.norm_squared(as_computed=True).middle)))
        w_is_zero = _is_zero(assessment, answer, length, cutoff)
        margins, gap_share = problem.margins(answer), gap_shares(answer)
        geometric_margins = to_floats(margins) / (math.nan if w_is_zero else length)
        b_bounds = b_interval = _b_range(problem, enclosure.offsets)
        b_is_settled = form.n_offsets <= 1 and not form.outputs and best.is_near(best.primal)
        b_unique = True if _has_one_b(best) else None
        if b_is_settled and form.n_offsets:
            low, high = group_ranges(form, best.answer.residuals_at(np.zeros(1)))
            b_interval = _b_range(problem, (low, high))
            if best.answer.is_exact:
                b_unique = bool(low[0] == high[0])
            else:  # An estimate must not contradict what is proven.
                inside = np.clip([low, high], *enclosure.offsets)
                b_interval = _b_range(problem, (inside[0], inside[1]))
                if not b_unique and has_flat_range(best.answer, enclosure, low[0], high[0]):
                    b_unique = False
    dual = assessment.dual if solution.has_dual or witness is None else witness.dual

    def as_given(value: Real, outwards: Callable[[Real], Real] = float) -> Real:
        """A float answer gets floats, even from an exact witness."""
        if isinstance(value, np.ndarray):
            return value if solution.is_exact or value.dtype != object else to_floats(value)
        return value if solution.is_exact or isinstance(value, float) else outwards(to_float(value))

    is_optimal = assessment.verdict is Verdict.OPTIMAL
    has_optimal_w = is_optimal and assessment.is_near(assessment.primal) and not assessment.floor
    return Certificate(
        solution=solution,
        verdict=assessment.verdict,
        reason=reason_for(assessment, kkt),
        tol=assessment.tol,
        lower=as_given(assessment.lower, round_down if assessment.lower else float),
        upper=as_given(assessment.upper, round_up),
        gap=assessment.gap,
        classifier_gap=relative_gap(
            optimum.low, assessment.primal.value.repaired.high, assessment.floor
        ),
        primal=as_given(assessment.primal.estimate),
        dual=as_given(dual.estimate),
        kkt=kkt,
        assumptions=(*form.assumptions, *map(assumption_about, solution.answer.rounded)),
        functional_margins=margins,
        geometric_margins=geometric_margins,
        margin_width=problem.width(
            problem.named_offsets(answer.offsets), 0 if w_is_zero else length
        ),
        position=np.array(problem.wording.positions, dtype=object)[position],
        support=np.array(list(Support), dtype=object)[support],
        cutoff=cutoff,
        proven=enclosure.proves(problem, position),
        gap_share=gap_share,
        b_interval=(as_given(b_interval[0]), as_given(b_interval[1])),
        b_unique=b_unique,
        b_bounds=(as_given(b_bounds[0], round_down), as_given(b_bounds[1], round_up)),
        w_is_zero=w_is_zero,
        nu=problem.nu_report(answer, position > 1, support > 0, has_optimal_w),
        _optimum_is_zero=bool(assessment.floor),
        _b_is_settled=b_is_settled,
        _uniqueness=partial(_uniqueness, best, enclosure, settle_uniqueness),
    )
