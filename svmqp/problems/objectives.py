"""The primal and the dual objective, as intervals that allow for rounding."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from svmqp._numerics.compensated import dot, total
from svmqp._numerics.interval import UNIT, Interval
from svmqp._numerics.types import Array, Real
from svmqp.problems.classification import NuClassification
from svmqp.problems.normal import Normal
from svmqp.problems.problem import Intercept, Problem

# Cᵢ takes up to five roundings, and ξᵢ one. ν-SVC divides by a sum of weights, which doubles that.
COST_ERROR = 16


def primal_value(
    problem: Problem, normal: Normal, b: Any, rho: Real, least_xi: Array, most_xi: Array
) -> Interval:
    """½‖w‖² + ΣC·loss(ξ) for any ξ between these, with the terms in b and ρ if there are any."""
    value = normal.norm_squared().halved()
    if problem.is_hard_margin:
        return value
    loss = problem._loss.total(least_xi, most_xi, problem._slack_costs(normal.is_exact))
    value += loss.widened(0 if normal.is_exact else COST_ERROR * UNIT)
    if problem.intercept is Intercept.PENALISED:
        scaled = np.array(b, ndmin=1) / problem.intercept_scaling
        value += dot(scaled, scaled).halved().widened(4 * UNIT)
    if isinstance(problem, NuClassification):
        # A ν within rounding of its limit stands for the limit.
        value -= Interval.point(problem.nu).widened(COST_ERROR * UNIT) * Interval.point(rho)
    return value


def dual_value(problem: Problem, alpha: Array, normal: Normal) -> Interval:
    """Σα·needed − Σpenalty(α) − ½‖v‖², and −½s²(Σc)² for a penalised intercept. `normal` is v."""
    value, loss = problem._reward(alpha) - normal.norm_squared().halved(), problem._loss
    if loss.is_smooth:
        costs = problem._piece_costs
        value -= loss.penalty(np.clip(alpha, *loss.box(costs)), costs)
    if problem.intercept is Intercept.PENALISED:
        sums = map(total, np.atleast_2d(problem._coefficients(alpha).T))
        squares = reduce(operator.add, (part * part for part in sums))
        value -= (squares * Interval.point(problem._bias_variance)).halved().widened(2 * UNIT)
    return value
