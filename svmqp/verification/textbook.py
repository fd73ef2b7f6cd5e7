"""The gap of the textbook problem alone, for when thousands of small ones must be checked.

It is the argument of `bounds.py` for S = diag(y), r = 1, B = y and the hinge loss, with one
generous allowance for all rounding in place of intervals. It can only show that a gap is small.
"""

import numpy as np

from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array
from svmqp.kernels.gram import Gram
from svmqp.problems.weights import COST_ERROR


@np.errstate(all="ignore")
def textbook_gap(gram: Gram, rows: Array, y: Array, costs: Array, c: Array, b: float) -> float:
    """A bound on the relative gap of α = cy, w = Σcᵢφ(xᵢ) and b, on these rows. It is 1 at most."""
    alpha, support = c * y, np.flatnonzero(c)
    if not (len(support) and alpha.min() >= 0 and (alpha <= costs).all()):
        return 1.0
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
    return float((upper - lower) / upper) if 0 < lower <= upper < np.inf else 1.0
