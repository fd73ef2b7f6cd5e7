"""The logistic loss's optimum is irrational, so Newton's method finds it in long floats.

With w = ΦᵀSᵀα and the margins m = 1 − r + Qα + Eᵀβ, the optimum has α = c/(1 + exp(m)) and Eα = 0.
"""

import numpy as np
from flint import arb, arb_mat, ctx

from soundness.rationals import each, exact, log2, zeros

_MOST_STEPS = 150


class NoTruthError(Exception):
    """The oracle gave up."""


def _middles(values):
    return each(lambda value: arb(value).mid(), values)


def _step_length(slope):
    """Roughly the root of a rising function that is negative at 0. Its scale may be anything."""
    if abs(slope(arb(1))) < -slope(arb(0)) / 16:
        return arb(1)
    low, high = -1, 1  # powers of two
    while slope(arb(2) ** low) > 0 and low > -4000:
        low, high = 2 * low, low
    while slope(arb(2) ** high) < 0 and high < 16:
        low, high = high, 2 * high
    for _ in range(8 + (high - low).bit_length()):
        middle = (low + high) / 2
        low, high = (middle, high) if slope((arb(2) ** middle).mid()) < 0 else (low, middle)
    return (arb(2) ** low).mid()


def _newton(Q, E, margins, costs, accuracy):
    count, alpha, offsets = len(costs), 0 * costs, _middles(zeros(len(E)))
    identity, corner = np.eye(count, dtype=int).astype(object), zeros(len(E), len(E))

    def pulls(margins):
        return _middles([c / (1 + m.mid().exp()) for c, m in zip(costs, margins, strict=True)])

    for _ in range(_MOST_STEPS):
        wanted = pulls(margins)
        curvature = (wanted * pulls(-margins) / costs)[:, np.newaxis]
        system = np.block([[identity + curvature * Q, curvature * E.T], [E, corner]])
        sides = arb_mat([[side] for side in [*(wanted - alpha), *-(E @ alpha)]])
        try:
            step = arb_mat(system.tolist()).solve(sides, algorithm="approx").entries()
        except ZeroDivisionError:
            break
        d_alpha, d_offsets = np.split(_middles(step), [count])
        d_scores = Q @ d_alpha
        d_margins = _middles(d_scores + d_offsets @ E)
        if all(abs(d) < accuracy for d in d_margins):
            return exact(alpha + d_alpha), exact(offsets + d_offsets)
        line = alpha @ d_scores, d_alpha @ d_scores, margins, d_margins

        def slope(t, line=line):
            constant, rate, start, way = line
            return (constant + t * rate - pulls(start + t * way) @ way).mid()

        t = _step_length(slope)
        alpha, offsets = _middles(alpha + t * d_alpha), _middles(offsets + t * d_offsets)
        margins = _middles(margins + t * d_margins)
    raise NoTruthError


def solve(form):
    """α and β, for g = 0 and offsets whose optimum is attained and unique."""
    kept = form.costs > 0
    Q, costs = form.Q[np.ix_(kept, kept)], form.costs[kept]
    bits = sum(max([0, *(abs(log2(x)) for x in part.flat if x)]) for part in (Q, costs))
    with ctx.workprec(400 + 3 * bits):
        parts = map(_middles, (Q, form.E[:, kept], 1 - form.r[kept], costs))
        found, offsets = _newton(*parts, accuracy=arb(2) ** -(100 + bits))
    alpha = zeros(len(kept))
    alpha[kept] = found
    return alpha, offsets
