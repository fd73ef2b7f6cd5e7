"""Gram matrices whose blocks and products are computed tile by tile, as they are needed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp._numerics.compensated import Sums, dot2_error, read_only, split_sum
from svmqp._numerics.inputs import dense
from svmqp._numerics.interval import TINY, UNIT
from svmqp._numerics.lanes import WIDTH, padding
from svmqp._numerics.locks import Locked
from svmqp._numerics.threads import for_slices
from svmqp._numerics.types import Array, Matrix
from svmqp.kernels import tiles
from svmqp.kernels.cache import RowCache, capacity_for
from svmqp.kernels.passes import TILE_WIDTH, sum_pass

MOST_FUSED_FEATURES = 96  # With more, the dot products dominate and BLAS does them faster.
_LEAST_SLICE_WORK, _MOST_SLICE_WORK = 4e6, 2e8  # multiplications: 0.3 ms to 15 ms
_BLOCK_ENTRIES = 1 << 20
# A sum of n terms in any order is off by n roundings at most. Summed in panels, it is off by those
# of one panel and one for each further panel, which tightens the bounds on wide data.
_PRODUCT_PANEL, _NORM_PANEL = 256, 32
_NOTHING = np.zeros(0)
_FEWEST_CACHED_ROWS = 1025  # A cache that cannot hold a couple of working sets only churns.
# A cache is large and serves one thread, so it belongs to a `with` block and not to the matrix.
_caching: ContextVar[tuple["Gram", RowCache] | None] = ContextVar("caching", default=None)


class EntryErrors(NamedTuple):
    """|computed K[i, j] − true| ≤ (sharesᵢ + sharesⱼ)|computed K[i, j]| + scalesᵢ·scalesⱼ."""

    shares: Array
    scales: Array


def _panels(width: int, panel: int) -> list[slice]:
    return [slice(left, left + panel) for left in range(0, width, panel)]


def squared_norms(points: Matrix) -> Array:
    if sparse.issparse(points):
        return np.asarray(points.power(2).sum(axis=1)).ravel()
    if points.shape[1] <= MOST_FUSED_FEATURES:
        return np.einsum("ij,ij->i", points, points)
    panels = _panels(points.shape[1], _NORM_PANEL)
    return reduce(np.add, (squared_norms(points[:, panel]) for panel in panels))


class Gram(Locked):
    """K[i, j] = f(pointsᵢ·pointsⱼ + offsetsᵢ + offsetsⱼ), where `degree` names f as in `tiles`."""

    _distance_scale = 0.0

    def __init__(self, points: Matrix, offsets: Array, degree: int) -> None:
        self.is_sparse = sparse.issparse(points)
        self._points = points if self.is_sparse else read_only(points)
        self._offsets, self._degree = read_only(offsets), degree
        self.size: int = points.shape[0]
        # The most non-zero terms in a dot product.
        self.terms = int(np.diff(points.indptr).max()) if self.is_sparse else points.shape[1]
        self.is_fused = not self.is_sparse and self.terms <= MOST_FUSED_FEATURES
        self.is_dear = not self.is_fused  # Whether an entry costs more to compute than to fetch.

    @cached_property
    def diagonal(self) -> Array:
        if self._degree == tiles.EXPONENTIAL:
            return np.ones(self.size)
        return (squared_norms(self._points) + 2 * self._offsets) ** self._degree

    def entry_errors(self) -> EntryErrors:
        if self._degree != tiles.EXPONENTIAL:
            # By Cauchy–Schwarz the argument t is off by at most (terms + 7)u·√(tᵢᵢtⱼⱼ), and the
            # power multiplies that by the degree. The floor covers underflow.
            relative = 1.01 * self._degree * (self.terms + 8) * UNIT
            return EntryErrors(np.zeros(self.size), np.sqrt(relative * self.diagonal + TINY**0.5))
        # With sᵢ = −offsetsᵢ, every partial sum is at most 2(sᵢ + sⱼ). In units of u(sᵢ + sⱼ), the
        # sum costs 2·terms + 3, the norms `terms`, centring and scaling 8, and the rounding of the
        # scale 10. An error δ in the exponent is a relative error of 2^δ − 1.
        roundings = 3 * self.terms + 21
        if not (self.is_fused or self.is_sparse):
            # The offsets are added last, so the dot product's partial sums are half as large.
            panels = _PRODUCT_PANEL, _NORM_PANEL
            roundings = 25 + sum(min(self.terms, panel + self.terms // panel) for panel in panels)
        shares = roundings * UNIT * math.log(2) * -self._offsets
        shares = np.where(shares < 1e-3, 1.01 * shares + tiles.EXP_RELATIVE_ERROR / 2, np.inf)
        return EntryErrors(shares, np.full(self.size, tiles.EXP_ABSOLUTE_ERROR**0.5))

    @cached_property
    def _entry_errors(self) -> EntryErrors:
        return self.entry_errors()

    @contextmanager
    def caching(self, cache: RowCache | None = None) -> Iterator[None]:
        """Keep the rows that products need, in this cache or else in a new one if that pays."""
        pays = self.is_dear and capacity_for(self.size) >= _FEWEST_CACHED_ROWS
        cache = cache or self._cache or (RowCache(self.size, self.write_block) if pays else None)
        token = _caching.set((self, cache) if cache else None)
        try:
            yield
        finally:
            _caching.reset(token)

    @property
    def _cache(self) -> RowCache | None:
        owner, cache = _caching.get() or (None, None)
        return cache if owner is self else None

    def block(self, rows: Array, columns: Array) -> Array:
        """K[rows][:, columns]."""
        result = np.empty((len(rows), len(columns)))
        self.write_block(rows, columns, result)
        return result

    def square(self, rows: Array) -> Array:
        """K[rows][:, rows]."""
        return cache.square(rows) if (cache := self._cache) else self.block(rows, rows)

    def write_block(self, rows: Array, columns: Array, out: Array) -> None:
        if not out.size:
            return
        if not self.is_fused:
            self._pass_by_matrix_products(columns, rows, _NOTHING, _NOTHING, out)
            return
        rows, width = read_only(rows), max(len(columns), WIDTH)
        target = out if width == len(columns) else np.empty((len(rows), width))
        panel = self.panel(columns, width)

        def fill(part: slice) -> None:
            tiles.fill_tile(*self.formula, rows[part], panel, target[part])

        for_slices(fill, len(rows), self._slice_length(len(rows), width))
        if target is not out:
            out[:] = target[:, : len(columns)]

    def panel(self, columns: Array, width: int) -> Array:
        """These points, laid out as `tiles` reads them."""
        panel = np.empty((math.ceil(width / WIDTH), self.terms + 1, WIDTH))
        tiles.pack_panel(self._points, self._offsets, read_only(columns), width, panel)
        return panel

    @property
    def formula(self) -> tuple[Array, Array, int, float]:
        """What compiled code needs to compute the entries, if `is_fused`."""
        return self._points, self._offsets, self._degree, self._distance_scale

    def _slice_length(self, rows: int, columns: int) -> int:
        """Short enough to share out and to let Ctrl-C through, and long enough to be worth it."""
        work = columns * (self.terms + 20)
        slice_work = min(max(rows * work / 8, _LEAST_SLICE_WORK), _MOST_SLICE_WORK)
        return TILE_WIDTH * math.ceil(slice_work / work / TILE_WIDTH)

    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        """K[rows][:, columns] @ weights, which is a vector or a matrix."""
        if weights.ndim == 2:
            height = max(64, _BLOCK_ENTRIES // (len(columns) + 1))
            pieces = np.split(rows, range(height, len(rows), height))
            return np.vstack([self.block(piece, columns) @ weights for piece in pieces])
        result = np.zeros((1, len(rows)))
        self._sum(rows, columns, weights.copy(), _NOTHING, result)
        return result[0]

    def enclose(self, rows: Array, columns: Array, weights: Array) -> Sums:
        """`product`, with compensated sums and a rigorous bound on all rounding."""
        shares, scales = self._entry_errors
        high, low, size, shared = result = np.zeros((4, len(rows)))
        self._sum(rows, columns, weights.copy(), shares[columns], result)
        error = (shares[rows] + dot2_error(len(columns))) * size + shared
        error += scales[rows] * (scales[columns] @ np.abs(weights))
        return Sums(*split_sum(high, low), 1.01 * np.fmin(error, np.inf) + TINY)

    def _sum(self, rows: Array, columns: Array, weights: Array, shares: Array, out: Array) -> None:
        """Threads take slices of the rows, so no sum depends on their number."""
        if not len(columns):
            return
        if cache := self._cache:
            out[:] = cache.sums(columns, weights, shares)[: len(out), rows]
            return
        if not self.is_fused:
            self._pass_by_matrix_products(rows, columns, weights, shares, out)
            return
        rows, columns = read_only(rows), read_only(columns)

        def add(part: slice) -> None:
            sum_pass(*self.formula, rows[part], columns, weights, shares, out, part.start)

        for_slices(add, len(rows), self._slice_length(len(rows), len(columns)))

    def _pass_by_matrix_products(
        self, across: Array, down: Array, weights: Array, shares: Array, out: Array
    ) -> None:
        """Go through K[down][:, across]. With no weights, `out` gets the block and not sums."""
        height = 2048 if self.is_sparse else 512  # SciPy's sparse product has a high cost per call.
        width = 2048 if self.is_sparse else 256
        pieces = [slice(top, top + height) for top in range(0, len(down), height)]
        gathered = [self._gather(down[piece]) for piece in pieces]

        def run(part: slice) -> None:
            filled = part.stop - part.start
            padded = np.append(across[part], np.full(padding(filled), across[part.start]))
            others, sums = self._gather(padded), np.zeros((4, len(padded)))
            for piece, these in zip(pieces, gathered, strict=True):
                tile = self._products(these, others)
                tiles.apply_kernel(
                    tile, self._offsets[down[piece]], self._offsets[padded], self._degree
                )
                if len(weights):
                    tiles.add_weighted(
                        tile, np.arange(len(tile)), weights[piece], shares[piece], sums
                    )
                else:
                    out[piece, part] = tile[:, :filled]
            if len(weights):
                out[:, part] = sums[: len(out), :filled]

        for_slices(run, len(across), width)

    def _gather(self, rows: Array) -> Matrix:
        is_run = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
        return self._points[rows[0] : rows[-1] + 1] if is_run else self._points[rows]

    def _products(self, first: Matrix, second: Matrix) -> Array:
        if self.is_sparse:
            return np.ascontiguousarray(dense(first @ second.T))
        head, *rest = _panels(first.shape[1], _PRODUCT_PANEL)
        products = first[:, head] @ second[:, head].T
        for panel in rest:
            products += first[:, panel] @ second[:, panel].T
        return products


def centred(points: Matrix) -> Matrix:
    """Dense points less their mean. Sparse points stay as they are, and so stay sparse."""
    return points if sparse.issparse(points) else points - points.mean(axis=0)
