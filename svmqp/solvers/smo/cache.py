"""A bounded cache of kernel rows, for data whose kernel values are dear."""

import numpy as np

from svmqp._numerics.compensated import read_only
from svmqp._numerics.jit import compiled
from svmqp._numerics.threads import for_slices
from svmqp._numerics.types import Array
from svmqp.kernels.gram import Gram

CACHE_BYTES = 1 << 29
_FEWEST_ROWS = 1024  # A cache that cannot hold a couple of working sets only churns.


@compiled
def _gather(store: Array, slots: Array, columns: Array, out: Array) -> None:
    for i in range(len(slots)):
        if slots[i] >= 0:
            source, target = store[slots[i]], out[i]
            for j in range(len(columns)):
                target[j] = source[np.uint64(columns[j])]


@compiled
def _complete(new: Array, stored: Array, among_new: Array, out: Array) -> None:
    """Fill in the new rows of a symmetric matrix, a few at a time so as to stay in cache."""
    for first in range(0, len(new), 16):
        for j in stored:
            for i in new[first : first + 16]:
                out[i, j] = out[j, i]
    for i in range(len(new)):
        for j in range(len(new)):
            out[new[i], new[j]] = among_new[i, j]


@compiled
def add_rows(store: Array, slots: Array, weights: Array, total: Array) -> None:
    """total += Σ weights[k]·store[slots[k]], without copying the rows."""
    last = len(slots) - 1
    for at in range(0, len(slots), 4):  # Four streams at once keep the memory busy.
        a, b = store[slots[at]], store[slots[min(at + 1, last)]]
        c, d = store[slots[min(at + 2, last)]], store[slots[min(at + 3, last)]]
        p, q = weights[at], weights[at + 1] if at + 1 <= last else 0.0
        r, s = (
            weights[at + 2] if at + 2 <= last else 0.0,
            weights[at + 3] if at + 3 <= last else 0.0,
        )
        for k in range(len(total)):
            total[k] += (p * a[k] + q * b[k]) + (r * c[k] + s * d[k])


class RowCache:
    """Stands in for a `Gram`. The rows used least recently make way for new ones."""

    def __init__(self, gram: Gram, capacity: int) -> None:
        self._gram = gram
        self._store = np.empty((capacity, gram.size))  # Its pages are claimed only as it fills.
        self._slot_of = np.full(gram.size, -1)
        self._owner = np.full(capacity, -1)
        self._last_used = np.zeros(capacity, dtype=np.int64)
        self._calls = 0

    def _slots(self, rows: Array) -> Array:
        """Where these rows are stored. There must be no more of them than the cache holds."""
        self._calls += 1
        is_missing, everyone = self._slot_of[rows] < 0, np.arange(self._gram.size)
        self._last_used[self._slot_of[rows[~is_missing]]] = self._calls
        if len(missing := rows[is_missing]):
            slots = np.argsort(self._last_used, kind="stable")[: len(missing)]
            evicted = self._owner[slots]
            self._slot_of[evicted[evicted >= 0]] = -1
            if (evicted < 0).all():  # Unused slots are taken in order, so they form one block.
                self._gram.write_block(missing, everyone, self._store[slots[0] : slots[-1] + 1])
            else:
                self._store[slots] = self._gram.block(missing, everyone)
            self._slot_of[missing], self._owner[slots] = slots, missing
            self._last_used[slots] = self._calls
        return self._slot_of[rows]

    def square(self, rows: Array) -> Array:
        """K[rows][:, rows]. What the store lacks is computed, and not kept."""
        slots, result = self._slot_of[rows], np.empty((len(rows), len(rows)))
        columns, new = read_only(rows), np.flatnonzero(slots < 0)
        for_slices(
            lambda part: _gather(self._store, slots[part], columns, result[part]), len(rows), 128
        )
        _complete(new, np.flatnonzero(slots >= 0), self._gram.square(rows[new]), result)
        return result

    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        """K[rows][:, columns] @ weights."""
        total, capacity = np.zeros(self._gram.size), len(self._store)
        for start in range(0, len(columns), capacity):
            piece = slice(start, start + capacity)
            add_rows(self._store, self._slots(columns[piece]), weights[piece], total)
        return total[rows]


def with_cache(gram: Gram) -> Gram | RowCache:
    """A narrow kernel value is as quick to recompute as to fetch, so only wide ones are cached."""
    capacity = min(gram.size, CACHE_BYTES // (8 * gram.size))
    return RowCache(gram, capacity) if gram.is_dear and capacity >= _FEWEST_ROWS else gram
