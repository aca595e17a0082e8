"""The nearest patterns, as a matrix product that never leaves the registers."""

import numpy as np
import torch
from torch import Tensor

from sceneseek.kernels.cpu.lanes import (
    WIDTH,
    Array,
    add_pair_products,
    any_greater,
    arrays,
    from_integers,
    inline,
    kernel,
    load,
    splat,
    stack,
    store,
    where_greater,
)
from sceneseek.scp.geometry import (
    NEIGHBOURS,
)

ROWS, COLUMNS = 4, 4  # a tile of vectors of points by centres, whose sums fill half of the registers
TILE, KEPT = ROWS * COLUMNS, ROWS * NEIGHBOURS


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    # In 16-bit integers, scaled so that no product of two vectors, nor its sum with the bias, can overflow.
    scale = 2**14 / centres.norm(dim=1).max()
    points, centres = (
        (values * scale).round_().clamp_(-(2**15) + 1, 2**15 - 1).short().contiguous() for values in (points, centres)
    )
    bias = (centres.float().square().sum(1) / -2).int()
    found = torch.empty(len(points), NEIGHBOURS, dtype=torch.int64)
    _nearest(*arrays(*(values.view(torch.float32) for values in (points, centres, bias)), found))
    return found


@kernel
def _nearest(points: Array, centres: Array, bias: Array, found: Array) -> None:
    """One lane a point, each with its own sorted list of the best centres so far."""
    size = points.shape[1]
    block, spill = np.zeros((size, ROWS * WIDTH), np.float32), np.empty(WIDTH, np.float32)
    flat, sums, scores, names = centres.ravel(), stack(TILE), stack(KEPT), stack(KEPT)
    for start in range(0, len(points), ROWS * WIDTH):
        count = min(ROWS * WIDTH, len(points) - start)
        for n in range(count):
            for d in range(size):
                block[d, n] = points[start + n, d]
        for n in range(KEPT):
            scores[n], names[n] = splat(-3e38), splat(0)
        for first in range(0, len(centres), COLUMNS):
            for c in range(COLUMNS):
                for r in range(ROWS):
                    sums[r * COLUMNS + c] = splat(bias[first + c])
            for d in range(size):
                for c in range(COLUMNS):
                    weight = flat[np.uintp((first + c) * size + d)]
                    for r in range(ROWS):
                        sums[r * COLUMNS + c] = add_pair_products(
                            sums[r * COLUMNS + c], load(block, (d * ROWS + r) * WIDTH), weight
                        )
            for n in range(TILE):
                sums[n] = from_integers(sums[n])
            _admit(sums, 0, first, scores, names)
            _admit(sums, 1, first, scores, names)
            _admit(sums, 2, first, scores, names)
            _admit(sums, 3, first, scores, names)
        for r in range(ROWS):
            for k in range(NEIGHBOURS):
                store(spill, 0, names[r * NEIGHBOURS + k])
                for lane in range(min(WIDTH, count - r * WIDTH)):
                    found[start + r * WIDTH + lane, k] = spill[lane]


@inline
def _admit(sums: Array, row: int, first: int, scores: Array, names: Array) -> None:
    """Insert a row of the tile into the sorted lists, if any lane would keep any of it."""
    best = sums[row * COLUMNS]
    for c in range(1, COLUMNS):
        best = where_greater(sums[row * COLUMNS + c], best, sums[row * COLUMNS + c], best)
    if any_greater(best, scores[row * NEIGHBOURS + NEIGHBOURS - 1]):
        for c in range(COLUMNS):
            score, name = sums[row * COLUMNS + c], splat(first + c)
            for k in range(NEIGHBOURS):
                held, holder = scores[row * NEIGHBOURS + k], names[row * NEIGHBOURS + k]
                scores[row * NEIGHBOURS + k] = where_greater(score, held, score, held)
                names[row * NEIGHBOURS + k] = where_greater(score, held, name, holder)
                score, name = where_greater(score, held, held, score), where_greater(score, held, holder, name)
