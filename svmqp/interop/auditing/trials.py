"""Variants of a failed case, each of which would explain it if the model fitted the variant."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from svmqp.arithmetic.inputs import column_sizes, dense, to_float
from svmqp.arithmetic.types import Matrix
from svmqp.files.reading import Reading, standardization
from svmqp.interop.auditing.case import Case
from svmqp.interop.auditing.claims import Claim
from svmqp.interop.auditing.inference import class_costs, shown_epsilon, with_class_costs
from svmqp.kernels.base import Precomputed
from svmqp.problems.intercept import best_intercept

_STEP, _MOST_STEPS = math.log(4), 7
_MOST_DENSE_ENTRIES = 20_000_000
GapOf = Callable[[Case], float]


class CauseKind(StrEnum):
    SIGN_OF_B = "sign_of_b"
    FLIPPED_LABELS = "flipped_labels"
    SIGNED_ALPHA = "signed_alpha"
    OTHER_C = "other_C"
    OTHER_GAMMA = "other_gamma"
    OTHER_EPSILON = "other_epsilon"
    OTHER_INTERCEPT = "other_intercept"
    IGNORED_WEIGHTS = "ignored_weights"
    OTHER_WEIGHTS = "other_weights"
    OTHER_SCALING = "other_scaling"
    OTHER_DATA = "other_data"
    OWN_VECTORS = "own_vectors"
    EARLY_STOP = "early_stop"
    FLOAT32 = "float32"


class Trial(NamedTuple):
    """`words` finishes as "..., the model fits"."""

    kind: CauseKind
    words: str
    case: Case


def _negated(case: Case, *names: str) -> Case:
    return replace(case, functions=tuple(f.negated(*names) for f in case.functions))


def of_signs(case: Case) -> Iterator[Trial]:
    first, is_binary = case.functions[0], len(case.labels) == 2
    if first.alpha is not None and is_binary and (first.alpha < 0).any():
        unsigned = replace(case, functions=(replace(first, alpha=np.abs(first.alpha)),))
        yield Trial(CauseKind.SIGNED_ALPHA, "alpha is signed. Without its signs", unsigned)
    if any(f.b is not None and np.any(f.b) for f in case.functions):
        words = "The sign of b is flipped (b = -rho in LIBSVM). With the other sign"
        yield Trial(CauseKind.SIGN_OF_B, words, _negated(case, "b"))
    if is_binary:
        swapped = replace(case, y=1 - case.y, class_weight=case.class_weight[::-1])
        words = "The labels are flipped. With the two classes swapped"
        yield Trial(CauseKind.FLIPPED_LABELS, words, swapped)
        yield Trial(CauseKind.FLIPPED_LABELS, words, replace(case, y=1 - case.y))
        words = "The labels and the sign of b are both flipped. With both put right"
        yield Trial(CauseKind.FLIPPED_LABELS, words, _negated(swapped, "b"))


def of_weights(case: Case) -> Iterator[Trial]:
    uneven = [
        name for name in ("sample_weight", "class_weight") if (getattr(case, name) != 1).any()
    ]
    for names in [[name] for name in uneven] + [uneven] * (len(uneven) > 1):
        ones: Any = {name: np.ones_like(getattr(case, name)) for name in names}
        words = f"The weights were ignored. Without {' and '.join(names)}"
        yield Trial(CauseKind.IGNORED_WEIGHTS, words, replace(case, **ones))


def of_own_vectors(case: Case, claims: list[Claim]) -> Iterator[Trial]:
    if any(claim.solution.given >= {"alpha", "coefficients"} for claim in claims):
        words = "The file keeps too few digits of its support vectors. With the data's own rows"
        if case.model.vectors is None:
            words = (
                "Zero weights shifted support_, so it predicts from the wrong columns of the "
                "precomputed kernel. Leave those rows out before fitting. With the right columns"
            )
        yield Trial(CauseKind.OWN_VECTORS, words, replace(case, trusts_rows=True))


def _scalings(X: Matrix) -> Iterator[tuple[str, Matrix]]:
    largest = column_sizes(X)
    yield "divided by their largest size", Reading(scale=largest + (largest == 0)).scaled(X)
    if sparse.issparse(X) and math.prod(X.shape) > _MOST_DENSE_ENTRIES:
        return
    X = dense(X)
    (mean, deviation), low, span = standardization(X), X.min(axis=0), np.ptp(X, axis=0)
    yield "standardised", (X - mean) / deviation
    yield "standardised as R does", (X - mean) / (deviation * math.sqrt(len(X) / (len(X) - 1)))
    yield "divided by their deviation", X / deviation
    yield "scaled to [0, 1]", (unit := (X - low) / (span + (span == 0)))
    yield "scaled to [-1, 1]", (2 * unit - 1) * (span > 0)


def of_scalings(case: Case) -> Iterator[Trial]:
    if case.kernel == Precomputed():
        return
    for name, X in _scalings(case.X):
        variant = case.with_X(X)
        if variant.matches and variant.matches.missing:  # svm-scale writes six digits.
            variant = replace(case, model=replace(case.model, rounding=1e-5)).with_X(X)
        if not (variant.matches and variant.matches.missing):
            words = f"It was trained on other scaling. With the features {name}"
            yield Trial(CauseKind.OTHER_SCALING, words, replace(variant, trusts_rows=True))


def of_intercepts(case: Case) -> Iterator[Trial]:
    form = {name: value for name, value in case.form.items() if name == "loss"}
    modes = ["free", "penalised"] + ["absent"] * (not any(np.any(f.b) for f in case.functions))
    for mode in modes * (case.nu is None):
        if mode != case.form.get("intercept", "free"):
            words = f'It solves another problem. With intercept="{mode}"'
            yield Trial(
                CauseKind.OTHER_INTERCEPT, words, replace(case, form=form | {"intercept": mode})
            )


def _best_values(gap_at: Callable[[float], float], start: float, *, scans: bool) -> list[float]:
    """Where the gap is least, in more and more digits. Without a scan it walks downhill."""
    gaps = {0: gap_at(start)}
    for way in (1, -1):
        for step in range(way, way * _MOST_STEPS, way):
            gaps[step] = gap_at(start * math.exp(step * _STEP))
            if not scans and gaps[step] >= gaps[step - way]:
                break
    centre = _STEP * min(gaps, key=gaps.__getitem__)
    best = minimize_scalar(
        lambda shift: gap_at(start * math.exp(shift)),
        bounds=(centre - _STEP, centre + _STEP),
        options={"xatol": 1e-4 if scans else 3e-3},
    )
    values = (float(f"{start * math.exp(best.x):.{digits}g}") for digits in (1, 2, 3, 5))
    return [value for value in dict.fromkeys(values) if value != start]


def of_costs(case: Case, claims: list[Claim], gap_of: GapOf) -> Iterator[Trial]:
    if case.costs is None:
        return
    if not all(claim.solution.has_dual for claim in claims):
        if math.isfinite(start := claims[0].solution.problem.C):
            for C in _best_values(lambda C: gap_of(case.with_C(C)), start, scans=False):
                words = f"It was trained with another C. With C = {C:g}"
                yield Trial(CauseKind.OTHER_C, words, case.with_C(C))
    elif (costs := class_costs(case, claims)) is not None:
        variant, words = with_class_costs(case, costs)
        if np.ptp(costs):
            yield Trial(CauseKind.OTHER_WEIGHTS, f"It has other weights. With {words}", variant)
        else:
            yield Trial(CauseKind.OTHER_C, f"It was trained with another C. With {words}", variant)
    else:  # No vector is bound, so every C from the largest α up gives this model.
        sizes = (c.solution._slack_alpha.T / (c.solution.problem.weights + 1e-300) for c in claims)
        if (least := max(float(size.max()) for size in sizes)) > claims[0].solution.problem.C:
            words = f"It was trained with another C, of {least:.4g} or more. With that"
            yield Trial(CauseKind.OTHER_C, words, case.with_C(least))


def of_kernels(case: Case, gap_of: GapOf) -> Iterator[Trial]:
    kernel: Any = case.kernel
    if kernel != case.model.kernel:
        words = f"It was trained with another gamma or kernel. With {case.model.kernel}"
        yield Trial(CauseKind.OTHER_GAMMA, words, replace(case, kernel=case.model.kernel))
    if not hasattr(kernel, "gamma"):
        return

    def with_gamma(gamma: float) -> Case:
        derived = {"sigma": None} if hasattr(kernel, "sigma") else {}
        return replace(case, kernel=replace(kernel, gamma=gamma, **derived))

    for gamma in _best_values(lambda x: gap_of(with_gamma(x)), to_float(kernel.gamma), scans=True):
        words = f"It was trained with another gamma. With gamma = {gamma:g}"
        yield Trial(CauseKind.OTHER_GAMMA, words, with_gamma(gamma))


def of_epsilon(case: Case, claim: Claim) -> Iterator[Trial]:
    can_show = case.model.is_regression and claim.solution.has_dual
    if can_show and (epsilon := shown_epsilon(claim)) is not None:
        words = f"It was trained with another epsilon. With epsilon = {epsilon:g}"
        yield Trial(CauseKind.OTHER_EPSILON, words, replace(case, epsilon=epsilon))


def of_best_b(case: Case, claims: list[Claim]) -> Iterator[Trial]:
    if case.nu is None and all(f.b is not None and not f.is_joint for f in case.functions):
        best = [replace(claim.function, b=_best_b(claim)) for claim in claims]
        value = f" (b = {best[0].b:.6g})" * (len(best) == 1)
        words = f"Only the intercept is wrong. With the best one{value}"
        yield Trial(CauseKind.OTHER_INTERCEPT, words, replace(case, functions=tuple(best)))


def _best_b(claim: Claim) -> float:
    return float(best_intercept(claim.solution.problem, claim.solution._normal.scores.high))


def of_single_rows(case: Case, claims: list[Claim]) -> Iterator[Trial]:
    """Rows that the model never saw, or that had weights of their own.

    Almost any α is optimal for some weights. So it must put several free vectors on their margins.
    """
    weights, free, reach = case.sample_weight.copy(), 0, 2 * case.model.tolerance
    for claim in claims:
        solution, problem = claim.solution, claim.solution.problem
        if not solution.has_dual or problem._loss.is_smooth or problem.n_samples > len(claim.rows):
            return
        excess = solution._excess()[0].reshape(len(claim.rows), -1).min(axis=1)
        alpha = solution.alpha.reshape(len(claim.rows), -1).max(axis=1)
        shares = alpha / np.where(problem.costs > 0, problem.costs, np.inf)
        differs = (shares > 1 + 1e-6) | ((excess < -reach) & (shares < 1 - 1e-6))
        weights[claim.rows[differs]] = (case.sample_weight[claim.rows] * shares)[differs]
        free += len(np.unique(shares[(alpha > 0) & (np.abs(excess) <= reach)]))
    changed = weights != case.sample_weight
    if free < 3 or not changed.any() or case.nu is not None:
        return
    variant = replace(case, sample_weight=weights)
    if weights[changed].any() or case.model.row_count == len(weights):
        words = f"It was trained with other sample weights. With {changed.sum()} of them changed"
        yield Trial(CauseKind.OTHER_WEIGHTS, words, variant)
    else:
        words = f"It was trained on other data: a part of these. With {changed.sum()} rows left out"
        yield Trial(CauseKind.OTHER_DATA, words, variant)
