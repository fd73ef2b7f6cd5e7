"""Warm starts: an earlier solution, carried over to the problem at hand."""

import numpy as np

from svmqp._numerics.inputs import to_float, to_floats
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.problems.answer import Answer
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.problems.standard_form import StandardForm


def _in_box(alpha: Array, form: StandardForm) -> Array:
    return np.clip(alpha, *(np.clip(bound, -1e100, 1e100) for bound in form.box))


def _best_multiple(form: StandardForm, alpha: Array, length_squared: float) -> float:
    """The t for which tα suits these costs and this g best."""
    if form.g.any():
        sums = form.offset_sums(alpha)
        return max(0.0, float(sums @ form.g / (sums @ sums or 1.0)))
    if form.loss.is_smooth or not length_squared > 0:
        return 1.0
    # The dual value of tα is t·rᵀα − t²‖w‖²/2. Take its best t, as far as the box allows.
    bounds = np.where(alpha > 0, form.box[1], form.box[0])
    counts = (alpha != 0) & (bounds != 0)
    room = (bounds[counts] / alpha[counts]).min(initial=np.inf)
    return max(0.0, min(room, float(form.centred_r @ alpha) / length_squared))


def carried_over(start: Solution, problem: Problem) -> Answer:
    """The start as a float answer to this problem. α is scaled for a change of C or ν."""
    if not isinstance(start, Solution):
        raise InputError(f"start must be a Solution, not {type(start).__name__}.")
    answer, old, form = start.answer, start.answer.form, problem.form
    has_same_labels = np.array_equal(getattr(start.problem, "y", 0), getattr(problem, "y", 0))
    if old.S.shape != form.S.shape or not has_same_labels:
        raise InputError(
            f"start must be for the same rows and labels, but it answers {start.problem!r}, and "
            f"the problem is {problem!r}."
        )
    if old is form and not answer.is_exact and np.abs(answer.alpha).max() < 1e100:
        return answer
    before = _in_box(to_floats(answer.alpha), old)
    alpha = _in_box(
        before * _best_multiple(form, before, to_float(answer.normal.norm_squared().middle)), form
    )
    for old_bound, bound in zip(old.box, form.box, strict=True):  # Rounding must not free an entry.
        stays = np.isclose(before, old_bound, 1e-12, 0) & np.isclose(alpha, bound, 1e-12, 0)
        alpha = np.where(stays, bound, alpha)
    if start.w is None or not problem.is_linear or start.problem.n_features != problem.n_features:
        return Answer(form, alpha=alpha)
    offsets = to_floats(answer.offsets) if old.n_offsets == form.n_offsets else None
    return Answer(form, alpha=alpha, w=to_floats(start.w), offsets=offsets)
