"""How large a violation of each row must be before the objective could notice it.

A row's constant is no guide to that. |w − 10⁸| ≤ 10⁸ means w ≥ 0, and missing it by 1 is a small
share of the constant but may halve the objective. So these sizes start from the objective instead:
a variable in it counts for no more than the step that changes the objective by its whole worth.
The rows then pass those steps on to the other variables.
"""

import numpy as np

from svmqp.arithmetic.types import Array
from svmqp.verification.conic.program import Conic, medians

_MOST_DOMINANCE = 1000


def _curbed(conic: Conic, units: Array) -> Array:
    """A variable that dwarfs the others in its typical row may be stuck, and leave it to them."""
    entries = conic.A.tocoo()
    sizes, count = np.abs(entries.data), len(conic.b)
    terms, largest, rest = sizes * units[entries.col], conic.largest_terms(units), np.zeros(count)
    is_top = terms == largest[entries.row]
    is_alone = is_top & (np.bincount(entries.row, is_top, count) == 1)[entries.row]
    np.maximum.at(rest, entries.row, terms * ~is_alone)
    others = np.where(is_alone, rest[entries.row], largest[entries.row])
    steps = medians(entries.col[others > 0], (others / sizes)[others > 0], len(units))
    return np.where(steps > 0, np.minimum(units, _MOST_DOMINANCE * steps), units)


def fine_sizes(conic: Conic, worth: float) -> Array:
    """For each row, no more than `conic.sizes`. `worth` is the size of the objective."""
    with np.errstate(divide="ignore", over="ignore"):
        steps = np.minimum(worth / np.abs(conic.q), np.sqrt(worth / np.abs(conic.P.diagonal())))
    units = _curbed(conic, np.where(steps < np.inf, np.minimum(steps, conic.units), 0))

    def row_terms(units: Array) -> Array:
        return conic.shared(conic.largest_terms(np.minimum(units, conic.units)))

    units = conic.spread(units, row_terms(units), row_terms)
    terms = row_terms(np.where(units > 0, units, conic.units))
    return np.where(terms > 0, np.minimum(terms, conic.sizes), conic.sizes)
