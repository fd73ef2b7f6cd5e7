"""Kernel passes over many tiles in one compiled call, for points with few features."""

import numpy as np

from svmqp._numerics.jit import compiled
from svmqp._numerics.lanes import WIDTH
from svmqp._numerics.types import Array
from svmqp.kernels.tiles import add_weighted, fill_tile, pack_panel

TILE_HEIGHT, TILE_WIDTH = 32, 64  # With its panel, a tile stays in the first-level cache.


@compiled
def sum_pass(
    points: Array,
    offsets: Array,
    degree: int,
    distance_scale: float,
    rows: Array,
    columns: Array,
    weights: Array,
    shares: Array,
    out: Array,
    first: int,
) -> None:
    """Write `add_weighted`'s sums over K[rows][:, columns] to out[:, first:]."""
    panel = np.empty((TILE_WIDTH // WIDTH, points.shape[1] + 1, WIDTH))
    tile, sums = np.empty((TILE_HEIGHT, TILE_WIDTH)), np.empty((4, TILE_WIDTH))
    in_order = np.arange(TILE_HEIGHT)
    for left in range(0, len(rows), TILE_WIDTH):
        filled = min(TILE_WIDTH, len(rows) - left)
        pack_panel(points, offsets, rows[left : left + filled], TILE_WIDTH, panel)
        for i in range(TILE_WIDTH):
            sums[0, i] = sums[1, i] = sums[2, i] = sums[3, i] = 0.0
        for top in range(0, len(columns), TILE_HEIGHT):
            bottom = min(top + TILE_HEIGHT, len(columns))
            fill_tile(points, offsets, degree, distance_scale, columns[top:bottom], panel, tile)
            add_weighted(tile, in_order, weights[top:bottom], shares[top:bottom], sums)
        for kind in range(len(out)):
            for i in range(filled):
                out[kind, first + left + i] = sums[kind, i]
