"""Variants of a failed case, each of which would explain it if the model fitted the variant."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import column_sizes, dense
from svmqp._numerics.types import Matrix
from svmqp.auditing.case import Case
from svmqp.auditing.claims import Claim
from svmqp.auditing.findings import CauseKind, Trial
from svmqp.files.reading import Reading, standardization
from svmqp.kernels.base import Precomputed
from svmqp.problems.intercept import best_intercept

_MOST_DENSE_ENTRIES = 20_000_000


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
