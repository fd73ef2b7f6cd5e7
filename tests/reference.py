"""Exact checks for tiny problems that share no code with svmqp.

They use only Fractions. A candidate from anywhere is accepted as the optimum only if its primal and
dual values are equal, which proves it.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import svmqp


class Truth(NamedTuple):
    objective: Fraction
    scores: list
    b_interval: tuple


def exact_gram(X, kernel):
    rows = [[Fraction(value) for value in row] for row in np.asarray(X, dtype=object).tolist()]
    if isinstance(kernel, svmqp.Precomputed):
        return rows
    dots = [[sum(a * b for a, b in zip(x, z, strict=True)) for z in rows] for x in rows]
    if isinstance(kernel, svmqp.Linear):
        return dots
    gamma, coef0 = Fraction(kernel.gamma), Fraction(kernel.coef0)
    return [[(gamma * dot + coef0) ** kernel.degree for dot in row] for row in dots]


def loss(y, costs, scores, b):
    slacks = [max(0, 1 - label * (score + b)) for label, score in zip(y, scores, strict=True)]
    return sum(cost * slack for cost, slack in zip(costs, slacks, strict=True) if cost and slack)


def proven_optimum(K, y, costs, alpha):
    """Check that α is exactly optimal, and return all that follows from it."""
    assert all(0 <= a <= cost for a, cost in zip(alpha, costs, strict=True))
    c = [a * label for a, label in zip(alpha, y, strict=True)]
    assert sum(c) == 0
    scores = [sum(k * value for k, value in zip(row, c, strict=True)) for row in K]
    half_norm = sum(value * score for value, score in zip(c, scores, strict=True)) / 2
    objective = sum(alpha) - half_norm
    kinks = [label - score for label, score in zip(y, scores, strict=True)]
    optimal = [b for b in kinks if loss(y, costs, scores, b) == objective - half_norm]
    assert optimal, "the primal value never meets the dual value"
    return Truth(objective, scores, (min(optimal), max(optimal)))


def is_witness(K, y, costs, weights):
    """Whether these are convex weights for each class that give the same point."""
    c = [weight * label for weight, label in zip(weights, y, strict=True)]
    return (
        all(0 <= weight <= cost for weight, cost in zip(weights, costs, strict=True))
        and sum(c) == 0
        and sum(weights) == 2
        and all(sum(k * value for k, value in zip(row, c, strict=True)) == 0 for row in K)
    )


def position_of(margin):
    if margin in (0, 1):
        return "on_margin" if margin else "on_hyperplane"
    return "outside_margin" if margin > 1 else "inside_margin" if margin > 0 else "misclassified"


def exact_costs(C, weights):
    return [0 if not w else C if math.inf == C else Fraction(C) * Fraction(w) for w in weights]
