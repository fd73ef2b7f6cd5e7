"""A bounded cache of the rows of a Gram matrix."""

from collections.abc import Callable

import numpy as np

from svmqp._numerics.compensated import read_only
from svmqp._numerics.jit import compiled
from svmqp._numerics.lanes import padding
from svmqp._numerics.threads import for_slices
from svmqp._numerics.types import Array
from svmqp.kernels.tiles import add_weighted

CACHE_BYTES = 1 << 29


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


@compiled
def _add_with_errors(
    store: Array, slots: Array, weights: Array, shares: Array, sums: Array
) -> None:
    for at in range(0, len(slots), 8):
        add_weighted(store, slots[at : at + 8], weights[at : at + 8], shares[at : at + 8], sums)


def capacity_for(size: int) -> int:
    """How many rows of a matrix of this order the cache holds."""
    return min(size, CACHE_BYTES // (8 * size))


class RowCache:
    """The rows used least recently make way for new ones. One thread at a time may use it.

    `write_block(rows, columns, out)` computes the entries.
    """

    def __init__(self, size: int, write_block: Callable[[Array, Array, Array], None]) -> None:
        self._write_block, capacity = write_block, capacity_for(size)
        self._columns = np.append(np.arange(size), np.zeros(padding(size), dtype=int))
        self._store = np.empty((capacity, len(self._columns)))  # Pages are claimed as it fills.
        self._slot_of = np.full(size, -1)
        self._owner = np.full(capacity, -1)
        self._last_used = np.zeros(capacity, dtype=np.int64)
        self._calls = 0

    def fetch(self, rows: Array) -> Array:
        """Where these rows are now stored. There must be no more of them than the cache holds."""
        self._calls += 1
        is_missing = self._slot_of[rows] < 0
        self._last_used[self._slot_of[rows[~is_missing]]] = self._calls
        if len(missing := np.unique(rows[is_missing])):
            slots = np.argsort(self._last_used, kind="stable")[: len(missing)]
            evicted = self._owner[slots]
            self._slot_of[evicted[evicted >= 0]], self._owner[slots] = -1, -1
            if (np.diff(slots) == 1).all():  # Unused slots are taken in order.
                self._write_block(missing, self._columns, self._store[slots[0] : slots[-1] + 1])
            else:
                block = np.empty((len(missing), len(self._columns)))
                self._write_block(missing, self._columns, block)
                self._store[slots] = block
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
        if len(new):
            self._write_block(rows[new], rows[new], among_new := np.empty((len(new), len(new))))
            _complete(new, np.flatnonzero(slots >= 0), among_new, result)
        return result

    def sums(self, rows: Array, weights: Array, shares: Array) -> Array:
        """`add_weighted`'s sums over these rows, for every column."""
        sums, capacity = np.zeros((4, len(self._columns))), len(self._store)
        for start in range(0, len(rows), capacity):
            piece = slice(start, start + capacity)
            slots = self.fetch(rows[piece])
            if len(shares):
                _add_with_errors(self._store, slots, weights[piece], shares[piece], sums)
            else:
                add_rows(self._store, slots, weights[piece], sums[0])
        return sums
