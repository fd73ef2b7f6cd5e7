"""Where every true optimum must lie, given one feasible point and a lower bound.

The objective is strongly convex in w, so ‖w − w*‖ ≤ √(2(P − D)). For any centre z, the score
w*·(φ(xᵢ) − z) is therefore within that radius times ‖φ(xᵢ) − z‖ of ours. `shifts.py` then bounds
the optimal offsets, and together they bound the residuals.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import to_exact, to_float, to_floats
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.types import Array, Real
from svmqp.kernels.gram import squared_norms
from svmqp.problems.problem import Problem
from svmqp.problems.standard_form import StandardForm
from svmqp.verification import shifts
from svmqp.verification.assessment import Assessment
from svmqp.verification.categories import position_codes

_ROWS_AT_ONCE = 20_000


class Enclosure(NamedTuple):
    """At every optimum ‖w − w*‖ ≤ radius, and β* and the residuals lie between their two arrays.

    With several outputs the offsets matter only up to a common shift, and β − mean(β) is enclosed.
    `reach` is how far each residual can move on the way to w*, if the offsets take up w·z.
    """

    radius: float
    offsets: tuple[Array, Array]
    residuals: tuple[Array, Array]
    reach: Array

    def proves(self, problem: Problem, position: Array) -> Array:
        """Whether each row's position, as an index, holds at every optimum."""
        best = position_codes(problem, self.residuals[0], self.offsets[1])
        worst = position_codes(problem, self.residuals[1], self.offsets[0])
        return (best == position) & (worst == position)


def distances_from_centre(form: StandardForm) -> tuple[Array, float]:
    """Upper bounds on the norm of each row of SΦ about a centre z, and on ‖z‖.

    Dense features are centred where the offsets can make up for that. Otherwise z is 0.
    """
    points, centre_norm = form.points, 0.0
    if not points.is_linear or sparse.issparse(X := points.X) or form.shift_offsets is None:
        distances = points.lengths()
    else:
        centre, starts = X.mean(axis=0), range(0, len(X), _ROWS_AT_ONCE)
        centre_norm = math.sqrt(centre @ centre + TINY)
        squares = np.concatenate([squared_norms(X[i : i + _ROWS_AT_ONCE] - centre) for i in starts])
        # The last term allows for data that were rounded from fractions.
        distances = 1.01 * np.sqrt(squares + TINY) + 2 * UNIT * centre_norm
    return form.combine_sizes(distances), 1.01 * centre_norm


def _radius(assessment: Assessment, lower: Real) -> float:
    upper = assessment.primal.value.repaired.high
    shortfall = to_float(upper - lower) if upper < math.inf else math.inf
    radius = 1.01 * math.sqrt(2 * shortfall) if shortfall >= 0 else math.inf
    if assessment.scale != 1:  # The feasible point was a multiple of w.
        length = math.sqrt(max(0, to_float(assessment.answer.normal.norm_squared().high)))
        radius += 1.01 * abs(to_float(assessment.scale - 1)) * length
    return radius


def _offset_shifts(assessment: Assessment, reach: Array, radius: float) -> shifts.Shifts:
    form = assessment.answer.form
    if not form.has_equalities:  # β/s is then a part of w.
        most = 1.01 * radius * math.sqrt(form.offset_variance)
        return shifts.within(form, np.full(form.n_offsets, most))
    if form.groups:
        return shifts.by_groups(form, assessment.answer.residuals, reach)
    if form.outputs:
        return shifts.between_outputs(assessment, reach)
    return shifts.by_free_constraints(assessment, reach)


def _sum_outwards(side: int, *terms: Array) -> Array:
    """A sum that is rounded down (side = −1) or up (side = 1). Fractions need no rounding."""
    result = np.sum(terms, axis=0)
    if result.dtype == object:
        return result
    return result + side * 8 * UNIT * np.nan_to_num(np.abs(terms)).sum(axis=0)


def enclose_optima(assessment: Assessment, lower: Real) -> Enclosure:
    """Enclose the optima around an assessed answer. `lower` is any lower bound on the optimum."""
    answer, radius = assessment.answer, _radius(assessment, lower)
    form, (residuals, error) = answer.form, answer.residuals_with_error
    distances, centre_norm = distances_from_centre(form)
    reach = radius * distances
    if not (np.isfinite(reach).all() and np.isfinite(to_floats(residuals + error)).all()):
        offsets, unknown = np.full(form.n_offsets, math.inf), np.full(len(reach), math.inf)
        return Enclosure(math.inf, (-offsets, offsets), (-unknown, unknown), unknown)
    # The offsets take up w·z, which moves by this much.
    moved = np.zeros(form.n_offsets)
    if centre_norm and form.shift_offsets is not None:
        moved += radius * centre_norm * (1 if form.outputs else np.abs(form.shift_offsets))
    offsets = answer.offsets
    if answer.is_exact:
        reach, moved = to_exact(reach), to_exact(moved)
    else:
        reach = 1.01 * (reach + error) + 8 * UNIT * np.abs(residuals)
    if form.outputs and form.n_offsets:
        moved += 4 * len(offsets) * UNIT * np.abs(offsets).max()
        offsets = offsets - offsets.mean()
    low, high, least, most = _offset_shifts(assessment, reach, radius)
    return Enclosure(
        radius,
        (_sum_outwards(-1, offsets, low, -moved), _sum_outwards(1, offsets, high, moved)),
        (_sum_outwards(-1, residuals, -reach, -most), _sum_outwards(1, residuals, reach, -least)),
        reach,
    )
