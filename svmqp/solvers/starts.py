"""Warm starts: an earlier solution, carried over to the problem at hand."""

import numpy as np

from svmqp._numerics.inputs import to_float, to_floats
from svmqp.errors import InputError
from svmqp.problems.classification import NuClassification
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.solution import Solution


def carried_over(start: Solution, problem: Problem) -> Solution:
    """The start as a float answer to this problem. α is scaled for a change of C."""
    if not isinstance(start, Solution):
        raise InputError(f"start must be a Solution, not {type(start).__name__}.")
    old = start.problem
    if start.alpha.shape != problem._piece_costs.shape or not np.array_equal(old.y, problem.y):
        raise InputError(
            f"start must be for the same rows and labels, but it answers {old!r}, and the "
            f"problem is {problem!r}."
        )
    if old is problem and not start.is_exact and np.abs(start.alpha).max() < 1e100:
        return start
    lowest, highest = old._loss.box(old._piece_costs)
    alpha = np.clip(to_floats(start.alpha), np.maximum(lowest, -1e100), np.minimum(highest, 1e100))
    at_top = (alpha > 0) & (alpha >= highest * (1 - 1e-12))
    lowest, highest = problem._loss.box(problem._piece_costs)
    scale, length = 1.0, to_float(start._normal.norm_squared().middle)
    if isinstance(problem, NuClassification):
        scale = problem.nu / (alpha.sum() or 1.0)
    elif length > 0 and not problem._loss.is_smooth:
        # The dual value of tα is t·reward − t²‖w‖²/2. Take its best t, as far as the box allows.
        counts = (alpha > 0) & (highest > 0)
        room = (highest[counts] / alpha[counts]).min(initial=np.inf)
        scale = max(0, min(room, problem._reward(alpha).middle / length))
    alpha = np.clip(scale * alpha, lowest, np.minimum(highest, 1e100))
    alpha = np.where(at_top & (alpha >= highest * (1 - 1e-12)), highest, alpha)
    if start.w is not None and problem.is_linear and old.n_features == problem.n_features:
        b = to_floats(np.array(start.b)) * (problem.intercept is not Intercept.ABSENT)
        return Solution(problem, alpha=alpha, w=to_floats(start.w), b=b)
    return Solution(problem, alpha=alpha)
