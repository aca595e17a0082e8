"""Finds the nearest patterns, by matrix products whose sums stay in the registers."""

import numpy as np
import torch
from torch import Tensor

from sceneseek.runtime.simd.compiling import Array, arrays, inline, kernel, once_a_model
from sceneseek.runtime.simd.integers import add_pair_products, any_greater, larger, replace_bits, smaller
from sceneseek.runtime.simd.lanes import WIDTH, load, splat, stack, store
from sceneseek.signals.scp.geometry import ATOMS, COMPONENTS, NEIGHBOURS, PATTERNS

# A tile has ROWS vectors of 16 points each, against COLUMNS centres. Its sums fill half of the registers.
ROWS, COLUMNS = 4, 4
TILE, KEPT = ROWS * COLUMNS, ROWS * NEIGHBOURS
VECTORS = COMPONENTS // WIDTH  # the number of vectors that hold one point's coordinates
TOGETHER = TILE // VECTORS  # the number of points whose coordinates are summed side by side


def coordinates(covariances: Tensor, components: Tensor) -> Tensor:
    points = torch.empty(len(covariances), COMPONENTS, dtype=torch.float32)
    _coordinates(*arrays(covariances.flatten(), _folded(components), points))
    return points


@once_a_model
def _folded(components: Tensor) -> Tensor:
    """Fold the components, so that a symmetric matrix's lower triangle alone gives the same sums: (16, 16, 32)."""
    squares = components.view(-1, ATOMS, ATOMS)
    return (squares + squares.mT.tril(-1)).permute(1, 2, 0).contiguous()


@kernel
def _coordinates(covariances: Array, weights: Array, out: Array) -> None:
    """Project each covariance's lower triangle onto the components. Each lane is one component."""
    sums, last = stack(TILE), len(out) - 1
    for start in range(0, len(out), TOGETHER):
        for n in range(TILE):
            sums[n] = splat(0)
        for i in range(ATOMS):
            for at in range(i * ATOMS, i * ATOMS + i + 1):
                for n in range(TOGETHER):
                    value = covariances[np.uintp(min(start + n, last) * ATOMS * ATOMS + at)]
                    for v in range(VECTORS):
                        sums[n * VECTORS + v] += value * load(weights, (at * VECTORS + v) * WIDTH)
        for n in range(TOGETHER):
            for v in range(VECTORS):
                store(out, (min(start + n, last) * VECTORS + v) * WIDTH, sums[n * VECTORS + v])


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    found = torch.empty(len(points), NEIGHBOURS, dtype=torch.int64)
    _nearest(*arrays(points, found), *_table(centres))
    return found


@once_a_model
def _table(centres: Tensor) -> tuple[float, Array, Array]:
    """Round the centres to int16. Returns the scale, the centres as pairs of int16, and each one's bias −‖c‖²/2.

    At that scale, neither the product of two vectors nor its sum with the bias overflows an int32.
    """
    scale = 2**14 / float(centres.norm(dim=1).max())
    rounded = (centres * scale).round()
    pairs, bias = arrays(rounded.short().contiguous().view(torch.int32), (rounded.square().sum(1) / -2).int())
    return scale, pairs, bias


@kernel
def _nearest(points: Array, found: Array, scale: float, centres: Array, bias: Array) -> None:
    """Find each point's nearest centres, which are those with the highest score x·c − ‖c‖²/2.

    Each lane is one point, with its own sorted list of the best scores so far. The low bits of a score are replaced by
    the index of its centre.
    """
    size = centres.shape[1]
    halves, lane_scores = np.zeros((size, ROWS * WIDTH, 2), np.int16), np.empty(WIDTH, np.int32)
    block, flat, sums, best = halves.view(np.float32), centres.ravel(), stack(TILE), stack(KEPT)
    for start in range(0, len(points), ROWS * WIDTH):
        count = min(ROWS * WIDTH, len(points) - start)
        for n in range(count):
            for d in range(2 * size):
                halves[d >> 1, n, d & 1] = min(max(np.rint(points[start + n, d] * scale), 1 - 2**15), 2**15 - 1)
        for n in range(KEPT):
            best[n] = splat(np.int32(-(2**31)))
        for first in range(0, len(centres), COLUMNS):
            for c in range(COLUMNS):
                for r in range(ROWS):
                    sums[r * COLUMNS + c] = splat(bias[np.uintp(first + c)])
            for d in range(size):
                for c in range(COLUMNS):
                    weight = flat[np.uintp((first + c) * size + d)]
                    for r in range(ROWS):
                        sums[r * COLUMNS + c] = add_pair_products(
                            sums[r * COLUMNS + c], load(block, (d * ROWS + r) * WIDTH), weight
                        )
            _admit(sums, 0, first, best)
            _admit(sums, 1, first, best)
            _admit(sums, 2, first, best)
            _admit(sums, 3, first, best)
        for r in range(ROWS):
            for k in range(NEIGHBOURS):
                store(lane_scores, 0, best[r * NEIGHBOURS + k])
                for lane in range(min(WIDTH, count - r * WIDTH)):
                    found[start + r * WIDTH + lane, k] = lane_scores[lane] % PATTERNS


@inline
def _admit(sums: Array, row: int, first: int, best: Array) -> None:
    """Insert a row of the tile into the sorted lists, if any lane would keep any of it."""
    top = sums[row * COLUMNS]
    for c in range(1, COLUMNS):
        top = larger(top, sums[row * COLUMNS + c])
    if any_greater(top, best[row * NEIGHBOURS + NEIGHBOURS - 1]):
        for c in range(COLUMNS):
            score = replace_bits(sums[row * COLUMNS + c], np.int32(-PATTERNS), np.int32(first + c))
            for k in range(row * NEIGHBOURS, (row + 1) * NEIGHBOURS):
                best[k], score = larger(best[k], score), smaller(best[k], score)
