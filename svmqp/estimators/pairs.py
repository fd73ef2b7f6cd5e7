"""LIBSVM's layout of a one-against-one model, which scikit-learn shares.

Support vectors are grouped by class, with a row of coefficients for each other class. For classes
i < j, those of i use row j − 1 and those of j row i.
"""

from collections.abc import Sequence

import numpy as np

from svmqp._numerics.inputs import to_floats
from svmqp._numerics.types import Array
from svmqp.studies.parts import Part


def packed(parts: Sequence[Part], members: Array) -> tuple[Array, Array, Array]:
    """The support rows, their count by class, and the coefficients with the parts' own signs."""
    table = np.zeros((members.max(), len(members)))
    for part in parts:
        assert part.negative is not None
        slots = np.where(members[part.support] == part.positive, part.negative, part.positive - 1)
        table[slots, part.support] = to_floats(part.coefficients)
    support = np.flatnonzero(table.any(axis=0))
    support = support[np.argsort(members[support], kind="stable")]
    counts = np.bincount(members[support], minlength=members.max() + 1)
    return support, counts.astype(np.int32), table[:, support]
