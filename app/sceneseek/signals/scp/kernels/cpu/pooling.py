"""Kernels for the pyramid in its sparse form, which is 20 times smaller than the dense one."""

import numpy as np
import torch
from torch import Tensor

from sceneseek.runtime.simd.compiling import Array, arrays, kernel
from sceneseek.signals.scp.geometry import BINS, CELL_ORDER, CELLS, LEVELS, PATTERNS, SLOTS, region_cells

CELL_BINS = 5 + np.array(CELL_ORDER)  # each cell's bin in the pyramid, after the frame's bin and the four quadrants'


def pool(beta: Tensor, chosen: Tensor, power: float, capacity: int) -> tuple[Tensor, Tensor]:
    slots = torch.full((len(beta), capacity), SLOTS - 1, dtype=torch.int32)
    levels = torch.zeros(len(beta), capacity, dtype=torch.float32)
    cells = region_cells(beta.shape[1], beta.device).flatten()
    _pool(*arrays(beta.flatten(1, 2), chosen.flatten(1, 2), cells, slots, levels), power)
    return slots, levels


@kernel
def _pool(beta: Array, chosen: Array, cells: Array, slots: Array, levels: Array, power: float) -> None:
    """Take the largest β in each slot, and keep each image's `capacity` largest slots, in ascending order."""
    pooled, used, capacity = np.zeros(SLOTS, np.float32), np.empty(SLOTS + 1, np.int32), slots.shape[1]
    for image in range(len(beta)):
        for region in range(len(cells)):
            for k in range(beta.shape[2]):
                slot = chosen[image, region, k] * CELLS + cells[region]
                pooled[slot] = max(pooled[slot], beta[image, region, k])
        count = 0
        for slot in range(SLOTS):
            used[count] = slot
            count += pooled[slot] > 0
        values = pooled[used[:count]]
        least = np.partition(values, count - capacity)[count - capacity] if count > capacity else 0
        largest, kept = values.max(), 0
        for n in range(count):
            pooled[used[n]] = 0
            level = np.rint((values[n] / largest) ** np.float32(power) * LEVELS)
            if values[n] >= least and level > 0 and kept < capacity:
                slots[image, kept], levels[image, kept] = used[n], level
                kept += 1


@kernel
def _entries(levels: Array, slots: Array, places: Array, values: Array) -> tuple[int, float]:
    """List the non-zeros of the whole pyramid. Returns their count, and the length of the vector that they make.

    To avoid branches, it writes all three levels for each slot, and keeps a quadrant's or the frame's entry only
    where that bin's run ends. The booleans count as 0 or 1.
    """
    size = np.count_nonzero(levels)
    count, quadrant, frame = 0, np.float32(0), np.float32(0)
    for n in range(size):
        slot, level = slots[n], levels[n]
        following = slots[n + 1] if n + 1 < size else SLOTS
        pattern, cell = slot >> 4, slot & 15
        quadrant, frame = max(quadrant, level), max(frame, level)
        same_quadrant, same_pattern = following >> 2 == slot >> 2, following >> 4 == pattern
        at = np.uintp(count)
        places[at], values[at] = CELL_BINS[cell] * PATTERNS + pattern, level
        at = np.uintp(count + 1)
        places[at], values[at] = (1 + (cell >> 2)) * PATTERNS + pattern, quadrant
        at = np.uintp(count + 2)
        places[at], values[at] = pattern, frame
        count += 3 - same_quadrant - same_pattern
        quadrant, frame = quadrant * np.float32(same_quadrant), frame * np.float32(same_pattern)
    squares = np.float32(0)
    for n in range(count):
        squares += values[n] * values[n]
    return count, np.sqrt(squares)


def sparse(levels: Tensor, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    counts, room = torch.empty(len(levels), dtype=torch.int64), 3 * levels.numel()
    columns, values = torch.empty(room, dtype=torch.int32), torch.empty(room, dtype=torch.float32)
    total = _sparse(*arrays(levels, slots, counts, columns, values))
    return counts, columns[:total], values[:total]


@kernel
def _sparse(levels: Array, slots: Array, counts: Array, columns: Array, out: Array) -> int:
    """List each image's non-zeros in order. Within a bin they ascend already, so a counting sort by bin is enough."""
    places, values = np.empty(3 * levels.shape[1], np.uint32), np.empty(3 * levels.shape[1], np.float32)
    total = 0
    for image in range(len(levels)):
        counts[image], length = _entries(levels[image], slots[image], places, values)
        bins = places[: counts[image]] // PATTERNS
        sizes = np.bincount(bins, minlength=BINS)
        next_place = total + sizes.cumsum() - sizes
        for n, row in enumerate(bins):
            columns[next_place[row]], out[next_place[row]] = places[n], values[n] / length
            next_place[row] += 1
        total += counts[image]
    return total


def project(levels: Tensor, slots: Tensor, basis: Tensor) -> Tensor:
    projected = torch.zeros(len(levels), BINS, basis.shape[1], dtype=torch.float32)
    _project(*arrays(levels, slots, basis, projected))
    return projected


@kernel
def _project(levels: Array, slots: Array, basis: Array, out: Array) -> None:
    places, values = np.empty(3 * levels.shape[1], np.uint32), np.empty(3 * levels.shape[1], np.float32)
    for image in range(len(levels)):
        count, length = _entries(levels[image], slots[image], places, values)
        for n in range(count):
            row, pattern, value = np.uintp(places[n] // PATTERNS), np.uintp(places[n] % PATTERNS), values[n] / length
            for d in range(basis.shape[1]):
                out[image, row, d] += value * basis[pattern, d]


def structure_distances(levels: Tensor, slots: Tensor, queries: Tensor) -> Tensor:
    distances = torch.empty(len(queries), len(levels), dtype=torch.float32)
    _distances(*arrays(levels, slots, queries.flatten(1), distances))
    return distances


@kernel
def _distances(levels: Array, slots: Array, queries: Array, out: Array) -> None:
    places, values = np.empty(3 * levels.shape[1], np.uint32), np.empty(3 * levels.shape[1], np.float32)
    for image in range(len(levels)):
        count, length = _entries(levels[image], slots[image], places, values)
        for query in range(len(queries)):
            product = np.float32(0)
            for n in range(count):
                product += values[n] * queries[query, places[n]]
            out[query, image] = 2 - 2 * product / length
