"""A feasible α near a given one, for the lower bound alone."""

import math

import numpy as np

from svmqp._numerics.compensated import total
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array, Real
from svmqp.problems.classification import NuClassification
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.objectives import COST_ERROR
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression

_LARGEST_ALPHA = 1e140  # An unbounded α is clipped here, so that its sum cannot overflow.
# An imbalance below this share of Σ|α| is what rounding α to float64 leaves.
_ROUNDING_IMBALANCE = 4 * UNIT


def imbalance_of(signed: Array) -> Real:
    """Σc, rounded once at most, so that its sign is right."""
    terms = signed[np.flatnonzero(signed)]
    return total(terms).middle if signed.dtype == object else math.fsum(terms.tolist())


def _balance(alpha: Array, signs: Array) -> None:
    """Scale down the heavier sign of c until Σc = 0."""
    signed = alpha * signs
    positive, negative = (total(signed * (sign * signed > 0)).middle * sign for sign in (1, -1))
    slack = 0 if alpha.dtype == object else _ROUNDING_IMBALANCE * (positive + negative)
    if abs(positive - negative) > slack:
        heavier = signed > 0 if positive > negative else signed < 0
        alpha[heavier] *= max(0, min(positive, negative)) / max(positive, negative)


def _fill_classes(problem: NuClassification, alpha: Array) -> None:
    """Bring each class's sum to ν/2. A shortfall goes to the free rows if they have the room."""
    wanted = problem.nu / 2
    for rows in (problem.y > 0, problem.y < 0):
        missing = wanted - total(alpha[rows]).middle
        if abs(missing) <= _ROUNDING_IMBALANCE * wanted:
            continue
        room = np.where(rows, problem.costs - alpha if missing > 0 else alpha, 0)
        on_free = room * ((alpha > 0) & (alpha < problem.costs))
        room = on_free if on_free.sum() >= abs(missing) else room
        if room.any():
            alpha += room * np.clip(missing / total(room).middle, -1, 1)
    np.clip(alpha, 0, problem.costs, out=alpha)


def _surpluses(problem: Multiclass, alpha: Array) -> Array:
    """For each class, the α of its own rows less the α against it, each rounded once."""
    return np.array(
        [
            imbalance_of(np.append(alpha[problem.y == k], -alpha[:, k]))
            for k in range(alpha.shape[1])
        ]
    )


def _balance_classes(problem: Multiclass, alpha: Array) -> None:
    """α is a flow from each row's class to the others. Remove flow until it is a circulation.

    While a class has a surplus, some path with flow on every edge leads from it to a deficit.
    """
    surplus = _surpluses(problem, alpha)
    if np.abs(surplus).sum() <= 4 * _ROUNDING_IMBALANCE * alpha.sum():
        return
    flows = problem._is_own.T @ alpha
    left = flows.copy()
    for _ in range(2 * len(flows) ** 2):
        source, paths = int(surplus.argmax()), {}
        paths[source] = [source]
        for node in (queue := [source]):
            for other in np.flatnonzero(left[node] > 0).tolist():
                if other not in paths:
                    paths[other] = [*paths[node], other]
                    queue.append(other)
        sink = min(paths, key=surplus.__getitem__)
        if not surplus[source] > 0 > surplus[sink]:
            break
        edges = paths[sink][:-1], paths[sink][1:]
        amount = min(surplus[source], -surplus[sink], left[edges].min())
        left[edges] -= amount
        surplus[[source, sink]] -= amount, -amount
    alpha *= np.divide(left, flows, out=left, where=flows > 0)[problem.y]


def nearly_feasible(problem: Problem, alpha: Array) -> Array:
    """α within its box, and within rounding of its equalities."""
    signs, costs, unit = problem.terms(alpha.dtype == object)
    lowest, highest = problem._loss.box(costs)
    if unit:
        lowest, highest = np.maximum(lowest, -_LARGEST_ALPHA), np.minimum(highest, _LARGEST_ALPHA)
    alpha = np.minimum(np.maximum(alpha, lowest), highest)
    if isinstance(problem, Regression):  # This can only raise the value, and makes α − α* exact.
        alpha -= alpha.min(axis=1, keepdims=True)
    if problem._shares_slack:
        used = alpha.sum(axis=1)
        is_over = used > problem.costs * (1 + alpha.shape[1] * UNIT)
        alpha[is_over] *= (problem.costs[is_over] / used[is_over])[:, np.newaxis]
    if isinstance(problem, NuClassification):
        _fill_classes(problem, alpha)
    elif problem.intercept is Intercept.FREE and isinstance(problem, Multiclass):
        _balance_classes(problem, alpha)
    elif problem.intercept is Intercept.FREE:
        _balance(alpha, signs)
    return alpha


def distance_to_feasible(problem: Problem, alpha: Array) -> float:
    """For a nearly feasible α of a ν or multiclass problem: how far an exactly feasible one is.

    It is a bound in the 1-norm, and also covers the rounding of the coefficients.
    """
    mass = float(alpha.sum())
    if isinstance(problem, NuClassification):
        # Mass over the true costs moves within its class, which has the room since ν is possible.
        misses = (imbalance_of(np.append(alpha[problem.y == s], -problem.nu / 2)) for s in (1, -1))
        return 1.01 * (sum(map(abs, misses)) + 3 * COST_ERROR * UNIT * max(mass, problem.nu)) + TINY
    assert isinstance(problem, Multiclass)
    classes = alpha.shape[1]
    # Rounding in each row's sum; for a shared slack, also scaling all of α down to the true costs.
    distance = (1 + 3 * problem._shares_slack) * classes * UNIT * mass
    if problem.intercept is Intercept.FREE:  # Each unit of surplus leaves along one simple path.
        distance += (classes - 1) * np.abs(_surpluses(problem, alpha)).sum() / 2
    return 1.01 * distance + TINY
