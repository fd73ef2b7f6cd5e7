"""Warm starts: an earlier solution, carried over to the problem at hand."""

import numpy as np

from svmqp.arithmetic.inputs import to_float, to_floats
from svmqp.errors import InputError
from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution


def carried_over(start: Solution, problem: Classification) -> Solution:
    """The start as a float answer to this problem. α is scaled for a change of C."""
    if not isinstance(start, Solution):
        raise InputError(f"start must be a Solution, not {type(start).__name__}.")
    old = start.problem
    if old.n_samples != problem.n_samples or not np.array_equal(old.y, problem.y):
        raise InputError(
            f"start must be for the same rows and labels, but it answers {old!r}, and the "
            f"problem is {problem!r}."
        )
    if old is problem and not start.is_exact and np.abs(start.alpha).max() < 1e100:
        return start
    alpha = np.clip(to_floats(start.alpha), 0, np.minimum(old.costs, 1e100))
    at_top = (alpha > 0) & (alpha >= old.costs * (1 - 1e-12))
    # The dual value of tα is tΣα − t²‖w‖²/2. Take its best t, as far as the new box allows.
    counts = (alpha > 0) & (problem.costs > 0)
    room = (problem.costs[counts] / alpha[counts]).min(initial=np.inf)
    length = to_float(start._normal.norm_squared().middle)
    scale = min(room, alpha.sum() / length if length > 0 else 1.0)
    alpha = np.minimum(scale * alpha, np.minimum(problem.costs, 1e100))
    alpha = np.where(at_top & (alpha >= problem.costs * (1 - 1e-12)), problem.costs, alpha)
    if start.w is not None and problem.is_linear and old.n_features == problem.n_features:
        return Solution(problem, alpha=alpha, w=to_floats(start.w), b=to_float(start.b))
    return Solution(problem, alpha=alpha)
