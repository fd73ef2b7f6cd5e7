"""The points that a path is traced on: the rows with weight, with duplicates merged."""

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array
from svmqp.problems.classification import Classification
from svmqp.solvers.refinement.descent import MOST_FEATURES


class Points:
    """Equal rows with one label become one point, so that they move together and share its α.

    Attributes:
        rows: one of the problem's rows for each point.
        of_counted: the point of each row in `problem.counted`.
        weights: the sum of each point's rows' weights.
    """

    def __init__(self, problem: Classification) -> None:
        self.problem, counted = problem, problem.counted
        keys = 2 * problem.points.duplicate_groups(counted) + (problem.y[counted] > 0)
        _, first, self.of_counted = np.unique(keys, return_index=True, return_inverse=True)
        self.rows = counted[first]
        self.y = problem.y[self.rows]
        self.weights = self.totals(problem.weights)

    @property
    def keeps_w(self) -> bool:
        """Whether w itself is followed, which is more accurate than rebuilding it from α."""
        problem = self.problem
        most = min(MOST_FEATURES, len(self.rows)) if sparse.issparse(problem.X) else MOST_FEATURES
        return problem.is_linear and problem.n_features <= most

    def totals(self, by_row: Array) -> Array:
        return np.bincount(self.of_counted, by_row[self.problem.counted])

    def by_row(self, by_point: Array) -> Array:
        """Each row gets its point's value, or 0 if its weight is 0."""
        result = np.zeros(self.problem.n_samples, dtype=by_point.dtype)
        result[self.problem.counted] = by_point[self.of_counted]
        return result

    def below_first_breakpoint(self) -> float:
        """A C that is at most half of the first breakpoint.

        As C → 0, the lighter class has α = C·weight and lies 2 short of its margin, or the two
        classes share that shortfall. Nothing happens until the scores spread by 2. They spread by
        at most ‖w‖·diameter ≤ C·(the lighter class's weight)·diameter².
        """
        lighter = min(self.weights[self.y == sign].sum() for sign in (-1, 1))
        diameter_squared = 4 * float(self.problem.centred_gram.diagonal[self.rows].max())
        return float(1 / (lighter * (diameter_squared or 1.0)))
