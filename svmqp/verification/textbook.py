"""Proofs for the textbook problem alone, for when thousands of small ones must be checked.

It is the argument of `bounds.py` for S = diag(y), r = 1, B = y and the hinge loss, with one
generous allowance for all rounding in place of intervals. It can only confirm a good answer.
"""

from typing import NamedTuple

import numpy as np

from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array
from svmqp.kernels.gram import Gram
from svmqp.problems.weights import COST_ERROR


class _Bounds(NamedTuple):
    """On the optimum, and on each score's error."""

    lower: float
    upper: float
    scores: Array
    errors: Array


@np.errstate(all="ignore")
def _bounds(gram: Gram, rows: Array, y: Array, costs: Array, c: Array, b: float) -> _Bounds | None:
    alpha, support = c * y, np.flatnonzero(c)
    if not (len(support) and alpha.min() >= 0 and (alpha <= costs).all()):
        return None
    scores, low, error = gram.enclose(rows, rows[support], c[support])
    error, sizes = error + np.abs(low), np.abs(scores)
    # No sum below has more terms than there are rows, and the costs were rounded too.
    rounding = 2 * (len(rows) + COST_ERROR) * UNIT
    mass, half_norm = alpha.sum(), (c @ scores + alpha @ (error + rounding * sizes)) / 2 + TINY

    # Primal: ½‖w‖² + ΣCᵢξᵢ, with each ξᵢ ≥ 1 − yᵢ(scoreᵢ + b).
    xi = (1 - y * (scores + b)) + (1.01 * error + 4 * UNIT * (sizes + (1 + abs(b))))
    upper = (half_norm + costs @ np.maximum(xi, 0)) * (1 + rounding) + TINY

    # Dual: Σα − ½‖w‖². Taking |Σc| off the heavier class's α makes Σαᵢyᵢ = 0, and changes c by
    # some Δ with that 1-norm. It costs ‖Δ‖₁(1 + max|score|) + ½‖Δ‖₁²·max Kᵢᵢ at most.
    miss = abs(c.sum()) + rounding * mass
    repair = miss * (1 + (sizes + error).max() + miss * gram.diagonal[rows].max())
    lower = mass * (1 - 2 * rounding) - (half_norm + repair) * (1 + rounding)
    return _Bounds(lower, upper, scores, error) if 0 < lower <= upper < np.inf else None


def textbook_gap(gram: Gram, rows: Array, y: Array, costs: Array, c: Array, b: float) -> float:
    """A bound on the relative gap of α = cy, w = Σcᵢφ(xᵢ) and b, on these rows. It is 1 at most."""
    found = _bounds(gram, rows, y, costs, c, b)
    return float((found.upper - found.lower) / found.upper) if found else 1.0


def proven_side(gram: Gram, y: Array, costs: Array, c: Array, b: float, row: int) -> int:
    """The sign that f has at this row at every optimum, or 0 if this answer does not show it.

    Take the sign +1. The optimal scores lie within `reach` of these, so f > 0 if every optimal b is
    above t = reach − score. That holds if the loss still falls at t, even at the highest scores:
    the positive rows that are short of their margin must outweigh the negative ones.
    """
    if not (found := _bounds(gram, np.arange(len(y)), y, costs, c, b)):
        return 0
    side = 1 if found.scores[row] + b > 0 else -1
    scores, is_on_side = side * found.scores, y == side
    reach = 1.01 * (np.sqrt(2 * (found.upper - found.lower) * gram.diagonal + TINY) + found.errors)
    reach += 8 * UNIT * (1 + np.abs(scores))
    highest = (scores + reach) + (reach[row] - scores[row])
    raising, lowering = (
        costs @ (is_on_side & (highest < 1)),
        costs @ (~is_on_side & (highest >= -1)),
    )
    return side if raising > lowering * (1 + 4 * (len(y) + COST_ERROR) * UNIT) else 0
