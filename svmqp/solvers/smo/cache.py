"""A bounded cache of kernel rows, for data whose kernel values are dear."""

import numpy as np

from svmqp.arithmetic.jit import compiled
from svmqp.arithmetic.types import Array
from svmqp.kernels.gram import Gram


@compiled
def _gather(store: Array, slots: Array, columns: Array, out: Array, places: Array) -> None:
    for at in range(len(slots)):
        source, target = store[slots[at]], out[places[at]]
        for k in range(len(columns)):
            target[k] = source[columns[k]]


@compiled
def add_rows(store: Array, slots: Array, weights: Array, total: Array) -> None:
    """total += Σ weights[k]·store[slots[k]], without copying the rows."""
    for at in range(len(slots)):
        row, weight = store[slots[at]], weights[at]
        for k in range(len(total)):
            total[k] += weight * row[k]


class RowCache:
    """Stands in for a `Gram`. The rows used least recently make way for new ones."""

    def __init__(self, gram: Gram, capacity: int) -> None:
        self._gram, self.diagonal = gram, gram.diagonal
        self._store = np.empty((capacity, gram.size))  # Its pages are claimed only as it fills.
        self._slot_of = np.full(gram.size, -1)
        self._owner = np.full(capacity, -1)
        self._last_used = np.zeros(capacity, dtype=np.int64)
        self._calls = 0

    def _slots(self, rows: Array) -> Array:
        """Where these rows are stored. There must be no more of them than the cache holds."""
        self._calls += 1
        is_missing = self._slot_of[rows] < 0
        self._last_used[self._slot_of[rows[~is_missing]]] = self._calls
        if len(missing := rows[is_missing]):
            slots = np.argsort(self._last_used, kind="stable")[: len(missing)]
            evicted = self._owner[slots]
            self._slot_of[evicted[evicted >= 0]] = -1
            self._store[slots] = self._gram.block(np.arange(self._gram.size), missing).T
            self._slot_of[missing], self._owner[slots] = slots, missing
            self._last_used[slots] = self._calls
        return self._slot_of[rows]

    def block(self, rows: Array, columns: Array) -> Array:
        """K[rows][:, columns]. Rows that are not stored are computed, and not kept."""
        result = np.empty((len(rows), len(columns)))
        slots = self._slot_of[rows]
        stored = np.flatnonzero(slots >= 0)
        _gather(self._store, slots[stored], columns, result, stored)
        if len(stored) < len(rows):
            result[slots < 0] = self._gram.block(rows[slots < 0], columns)
        return result

    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        """K[rows][:, columns] @ weights."""
        total, capacity = np.zeros(self._gram.size), len(self._store)
        for start in range(0, len(columns), capacity):
            piece = slice(start, start + capacity)
            add_rows(self._store, self._slots(columns[piece]), weights[piece], total)
        return total[rows]
