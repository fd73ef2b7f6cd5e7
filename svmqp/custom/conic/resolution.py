"""How large a violation of each row must be before the objective could notice it.

A row's constant is no guide to that. |w − 10⁸| ≤ 10⁸ means w ≥ 0, and missing it by 1 is a small
share of the constant but may halve the objective. So these sizes start from the objective instead:
a variable in it counts for no more than the step that changes the objective by its whole worth.
The rows then pass those steps on to the other variables.
"""

import numpy as np

from svmqp._numerics.types import Array
from svmqp.custom.conic.program import Conic, medians

_MOST_DOMINANCE = 1000


def _ceilings(conic: Conic, units: Array) -> Array:
    """Variables that dwarf another in a row may all be stuck, and leave the row to that one.

    An entry that is dust beside the rest of its column does not count, or rounding in the data
    would set the scale. It is compared as written, and with each row's largest entry scaled to 1.
    """
    entries, count = abs(conic.A).tocoo(), len(units)
    scaled = entries.data / conic.largest_terms(np.ones(count))[entries.row]
    as_written, as_scaled = (
        _MOST_DOMINANCE * sizes >= medians(entries.col, sizes, count)[entries.col]
        for sizes in (entries.data, scaled)
    )
    counts = (as_written | as_scaled) & (units[entries.col] > 0)
    least = np.full(len(conic.b), np.inf)
    np.minimum.at(least, entries.row[counts], (entries.data * units[entries.col])[counts])
    return _MOST_DOMINANCE * least


def fine_sizes(conic: Conic, worth: float) -> Array:
    """For each row, no more than `conic.sizes`. `worth` is the size of the objective."""
    with np.errstate(divide="ignore", over="ignore"):
        steps = np.minimum(worth / np.abs(conic.q), np.sqrt(worth / np.abs(conic.P.diagonal())))
    units = np.where(steps < np.inf, np.minimum(steps, conic.units), 0)

    def row_terms(units: Array) -> Array:
        units = np.minimum(units, conic.units)
        return conic.shared(np.minimum(conic.largest_terms(units), _ceilings(conic, units)))

    units = conic.spread(units, row_terms(units), row_terms)
    terms = row_terms(np.where(units > 0, units, conic.units))
    return np.where(terms > 0, np.minimum(terms, conic.sizes), conic.sizes)
