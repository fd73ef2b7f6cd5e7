"""A cell's data, and what the cells of a chain along C share."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from svmqp.kernels.cache import RowCache
from svmqp.problems.points import Points
from svmqp.problems.problem import Problem
from svmqp.studies.sweeps.cells import Cell
from svmqp.studies.sweeps.sources import Source, split

_MOST_STORED_ROWS = 4000  # 128 MB in each worker


class Fold:
    """Builds the problems of one chain on the same points.

    If it `is_shared`, it also stores their Gram matrix. That is computed all at once, so no value
    depends on which cells came before, and a resumed chain gives the same bits.
    """

    def __init__(self, cell: Cell, source: Source, *, is_shared: bool) -> None:
        self.chain, self.is_shared = cell.chain, is_shared
        self.rows, self._weights = split(source, cell.setup.settings, cell.test_rows)
        self._points: Points | None = None
        self._cache: RowCache | None = None

    def problem(self, cell: Cell) -> Problem:
        (X, y), (kind, settings) = self.rows["train"], cell.setup
        settings = {name: value for name, value in settings.items() if name != "standardize"}
        problem: Problem = kind(self._points or X, y, sample_weight=self._weights, **settings)
        self._points = problem.points if self.is_shared else None
        return problem

    def caching(self) -> AbstractContextManager[object]:
        points = self._points
        if not points or points.is_linear or points.is_stored or points.count > _MOST_STORED_ROWS:
            return nullcontext()
        if self._cache is None:
            cache = RowCache(points.count, points.gram.write_block)
            cache.fetch(np.arange(points.count))
            self._cache = cache
        return points.gram.caching(self._cache)
