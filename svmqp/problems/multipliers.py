"""An α to go with a bare (w, b), from the KKT conditions.

Rows inside the margin have α = Cᵢ, rows outside have α = 0, and the rows on it take what is needed
for w = Σαᵢyᵢφ(xᵢ) and Σαᵢyᵢ = 0. The result is an estimate, and no verdict ever blames it.
"""

import numpy as np
from scipy import linalg

from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.problem import Problem

_MOST_ON_MARGIN = 2000
_MOST_FOR_BOUNDED_FIT = 400
_CUTS_TRIED = 3
_NEAR = 1e-5


def _fit_margin_rows(
    problem: Problem, values: Array, excess: Array, near: Array, probes: Array
) -> tuple[float, Array]:
    """α when the rows `near` lie on the margin, and how badly it fits the values at `probes`."""
    gram, limits = problem.centred_gram, problem.y * problem.costs
    lowest, highest = np.minimum(limits, 0), np.maximum(limits, 0)
    c = np.zeros(len(excess))
    if not problem.is_hard_margin:
        c = np.where(excess < 0, lowest + highest, 0.0)
    c[near] = 0
    bound = np.flatnonzero(c)
    # K[near, near] c[near] + constant = values[near] − K[near, bound] c[bound], and Σc = 0.
    block = gram.square(near)
    target = values[near] - gram.product(near, bound, c[bound])
    weight = np.abs(block).max() or 1.0
    matrix = np.vstack([block - block.mean(axis=0), np.full(len(near), weight)])
    target = np.append(target - target.mean(), -weight * c.sum())
    fit = linalg.lstsq(matrix, target, cond=1e-13, lapack_driver="gelsy")[0]
    c[near] = np.clip(fit, lowest[near], highest[near])
    if (c[near] != fit).any() and len(near) <= _MOST_FOR_BOUNDED_FIT:
        from scipy.optimize import lsq_linear

        fit = lsq_linear(matrix, target, (lowest[near], highest[near]), method="bvls").x
        c[near] = np.clip(fit, lowest[near], highest[near])
    support = np.flatnonzero(c)
    misfit = np.ptp(values[probes] - gram.product(probes, support, c[support]))
    misfit += weight * abs(c.sum()) + np.abs(excess[near][c[near] != 0]).sum()
    return float(misfit), np.abs(c)


def estimate_alpha(problem: Problem, excess: Array, decision_values: Array) -> Array:
    if not np.isfinite(excess).all():
        return np.zeros(excess.shape)
    if problem._loss.is_smooth:
        return problem._piece_costs * problem._loss.slope(-excess)
    if problem.is_standard:
        return _fitted(problem, excess, decision_values)
    # The pieces near their margins get a part of the cost, for the finish to put right.
    shares = np.clip(0.5 - excess / (_NEAR * problem._unit), 0, 1) * (problem._piece_costs > 0)
    if problem._shares_slack:
        shares *= excess <= excess.min(axis=1, keepdims=True) + _NEAR
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    return shares * problem._piece_costs


def _fitted(problem: Problem, excess: Array, decision_values: Array) -> Array:
    """Try the widest jumps in the sorted |mᵢ − 1| as the edge of the margin, and keep the best."""
    nearest = problem.counted[np.argsort(np.abs(excess[problem.counted]))]
    distances = np.clip(np.append(np.abs(excess[nearest]), 1)[:_MOST_ON_MARGIN], 1000 * UNIT, 1)
    cuts = 1 + np.argsort(-np.diff(np.log(distances)), kind="stable")[:_CUTS_TRIED]
    with np.errstate(all="ignore"):
        probes = nearest[:_MOST_ON_MARGIN]
        fits = [
            _fit_margin_rows(problem, decision_values, excess, probes[:cut], probes) for cut in cuts
        ]
    return min(fits, key=lambda fit: fit[0])[1]
