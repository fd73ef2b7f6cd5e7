"""What a model does not store: C and ε, from its support vectors, and what its labels mean.

A vector's *kink* is the b that would put it on its margin. Free vectors share one kink, and bound
ones lie beyond it. So the largest α is C only if its vector is seen to lie beyond, whatever b is.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.types import Array
from svmqp.auditing.case import Case
from svmqp.auditing.claims import Claim, claims_of
from svmqp.auditing.judging import values_at_rows
from svmqp.auditing.labelling import weights_in_words
from svmqp.auditing.models.model import Rule
from svmqp.errors import InputError

_TIE = 1 - 1e-7
_CLEARLY = 0.01  # Ten times the tools' usual tolerance.


class _Vectors(NamedTuple):
    """Sizes are |α| over the row's weight. For regression the kinks are those at ε = 0."""

    sides: Array
    sizes: Array
    kinks: Array

    @staticmethod
    def of(claim: Claim, is_regression: bool) -> "_Vectors":
        solution, problem = claim.solution, claim.solution.problem
        c = to_floats(solution._signed_alpha if solution.has_dual else solution.coefficients)
        rows = np.flatnonzero(c)
        weights = np.where(problem.weights > 0, problem.weights, 1)[rows]
        targets = problem.y[rows] if is_regression else np.sign(c[rows])
        kinks = targets - solution._normal.scores.high[rows]
        return _Vectors(np.sign(c[rows]), np.abs(c[rows]) / weights, kinks)

    def top(self, side: int) -> float:
        return float(self.sizes[self.sides == side].max(initial=0))

    def shows_bound(self, side: int, is_regression: bool) -> bool:
        is_top = self.sizes >= _TIE * np.where(self.sides > 0, self.top(1), self.top(-1))
        is_own = self.sides == side
        tied, peers = side * self.kinks[is_top & is_own], is_own | (not is_regression)
        if not len(tied) or np.ptp(self.kinks[peers]) <= _CLEARLY:
            return False
        free = side * self.kinks[peers & ~is_top]
        if len(tied) > 2 or not len(free):
            return True
        return bool(tied.max() > free.max() + np.ptp(free) + _CLEARLY)


def _ask(name: str, why: str, claims: list[Claim], also: str = "") -> InputError:
    strays = " Some of its support vectors are not in these data, which may be the wrong ones."
    return InputError(
        f"The model does not store {name}, and {why}. Give it with {name}=... (--{name}){also}."
        + strays * any(claim.missing for claim in claims)
    )


def largest_multipliers(case: Case, claims: list[Claim]) -> tuple[Array, Array]:
    """For each class, its largest α over the row's weight; and that again if it is bound, or 0."""
    tops, shown = np.zeros((2, max(1, len(case.labels))))
    for claim in claims:
        vectors, f = _Vectors.of(claim, case.model.is_regression), claim.function
        assert f.negative is not None  # No tool keeps the multipliers of one against the rest.
        places = (0, 0) if case.model.is_regression else (f.positive, f.negative)
        for side, place in zip((1, -1), places, strict=True):
            tops[place] = max(tops[place], vectors.top(side))
            if vectors.shows_bound(side, case.model.is_regression):
                shown[place] = max(shown[place], vectors.top(side))
    return tops, np.where(shown >= _TIE * tops, shown, 0)


def class_costs(case: Case, claims: list[Claim]) -> Array | None:
    """The C that each class shows, or else the least of those that leaves its α feasible."""
    tops, shown = largest_multipliers(case, claims)
    shown = shown[shown > 0]
    costs = np.array([shown[shown >= _TIE * top].min(initial=np.inf) for top in tops])
    if not np.isfinite(costs).all():
        return None
    return np.full(len(costs), costs.max()) if costs.min() >= _TIE * costs.max() else costs


def with_class_costs(case: Case, costs: Array) -> tuple[Case, str]:
    """The case with these costs, and them in words."""
    if not np.ptp(costs):
        return case.with_C(costs[0]), f"C = {costs[0]:.8g}"
    weights = case.class_weight * costs / costs.min()
    weighted = replace(case.with_C(costs.min()), class_weight=weights)
    return weighted, f"C = {costs.min():.8g} with {weights_in_words(case.labels, weights)}"


def _with_C(case: Case, claims: list[Claim]) -> Case:
    if any(f.alpha is None and f.coefficients is None for f in case.functions):
        raise _ask("C", "has no multipliers to show it", claims)
    if case.model.rule is Rule.NU_PAIRS:  # Each pair of classes has a C of its own.
        found = [class_costs(case, [claim]) for claim in claims]
        costs = tuple(float(each.max()) for each in found if each is not None)
        if len(costs) < len(claims):
            raise _ask("nu", "no bound support vector shows its equivalent C", claims)
        words = ", ".join(f"{C:.8g}" for C in costs[:10]) + ", ..." * (len(costs) > 10)
        note = f"nu is not stored. Its equivalent C was inferred from the bound vectors: {words}."
        return case.noting(note, costs=costs)
    if (by_class := class_costs(case, claims)) is None:
        why = "its largest multiplier is not seen to be at that bound"
        raise _ask("C", why, claims, ", and any class weights with it")
    if case.states_class_weight:  # Then only one C is left open, and the plainest class shows it.
        by_class = by_class[[np.abs(np.log(case.class_weight)).argmin()]]
    case, words = with_class_costs(case, by_class)
    return case.noting(f"{words} was inferred from the bound support vectors.")


def shown_epsilon(claim: Claim) -> float | None:
    """Half the distance between the free vectors on the two sides, in as few digits as fit."""
    vectors = _Vectors.of(claim, is_regression=True)
    is_free = vectors.sizes < _TIE * claim.solution.problem.C
    edges = [vectors.kinks[is_free & (vectors.sides == side)] for side in (1, -1)]
    if claim.missing or not is_free.any():
        return None
    if all(map(len, edges)):
        epsilon = (np.median(edges[0]) - np.median(edges[1])) / 2
    else:
        epsilon = np.median((vectors.sides * (vectors.kinks - claim.solution.b))[is_free])
    roundings = (round(float(epsilon), digits) for digits in range(5))
    return max(0.0, next(value for value in roundings if abs(value - epsilon) <= 5e-4))


def likeliest_places(case: Case) -> list[int]:
    """For each of the model's classes, the label whose rows it favours. No two get the same."""
    scores = np.zeros((len(case.y), len(case.labels)))
    for claim in claims_of(case.with_C(1.0)):
        f, votes = claim.function, np.tanh(values_at_rows(case, claim, claim.solution))
        if f.is_joint:
            scores += votes
            continue
        scores[:, f.positive] += votes
        if f.negative is not None:
            scores[:, f.negative] -= votes
    members = (case.y == np.arange(len(case.labels))[:, np.newaxis]) * case.sample_weight
    means = members @ scores / members.sum(axis=1, keepdims=True)
    return linear_sum_assignment(means.T, maximize=True)[1][case.vote_order].tolist()


def completed(case: Case) -> Case:
    """The case with every setting that it lacks inferred, and a note for each."""
    needs_epsilon = case.model.is_regression and case.epsilon is None
    trial = replace(case, epsilon=0.0) if needs_epsilon else case
    if case.costs is None and case.nu is None:
        trial = _with_C(trial, list(claims_of(trial)))
    if not needs_epsilon:
        return trial
    claim = next(claims_of(trial))
    if not (claim.solution.has_dual or claim.missing):
        raise _ask("epsilon", "has no multipliers to show it", [claim])
    if not claim.solution.has_dual or (epsilon := shown_epsilon(claim)) is None:
        raise _ask("epsilon", "no free support vector shows it", [claim])
    note = f"epsilon = {epsilon:g} was inferred from the free support vectors."
    return trial.noting(note, epsilon=epsilon)
