"""The max-pooled spatial pyramid β_spm (section 4).

Max pooling composes, so only the 4×4 level is kept, as `slots` and 8-bit `levels`. A slot is
16 × pattern + 4 × quadrant + cell within the quadrant; in ascending order, every bin is one run.
"""

import inspect

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.runtime.kernels import fused
from sceneseek.signals.scp.geometry import CELLS, LEVELS, PATTERNS, SLOTS, region_cells


@fused
def pool(beta: Tensor, chosen: Tensor, power: float, capacity: int) -> tuple[Tensor, Tensor]:
    """Each cell's largest β of each pattern: (N, R, R, 5) twice -> int32 slots and float levels, (N, capacity).

    Unused places come last, with level 0 in the last slot.
    """
    slots = chosen * CELLS + region_cells(beta.shape[1], beta.device)[:, :, None]
    pooled = beta.new_zeros(len(beta), SLOTS).scatter_reduce_(1, slots.flatten(1), beta.flatten(1), "amax")
    values, slots = pooled.topk(capacity, sorted=False)
    levels = ((values / values.amax(1, keepdim=True)) ** power * LEVELS).round()
    slots, order = torch.where(levels > 0, slots, SLOTS).int().sort()
    return slots.clamp(max=SLOTS - 1), levels.gather(1, order)


def expand(levels: Tensor, slots: Tensor) -> Tensor:
    """β_spm with unit length, (N, 21, 4096): the whole frame, 4 quadrants and 16 cells, in reading order."""
    cells = levels.new_zeros(len(levels), SLOTS).scatter_add_(1, slots.long(), levels)
    cells = cells.view(-1, PATTERNS, CELLS).mT.contiguous()
    quadrants = cells.unflatten(1, (4, 4)).amax(2)
    in_reading_order = cells.unflatten(1, (2, 2, 2, 2)).transpose(2, 3).flatten(1, 4)
    bins = torch.cat([quadrants.amax(1, keepdim=True), quadrants, in_reading_order], 1)
    return F.normalize(bins.flatten(1), dim=1).view_as(bins)


@fused
def sparse(levels: Tensor, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The non-zeros of β_spm, row after row: how many each row has, (N,), and their ascending columns and values."""
    beta = expand(levels, slots).flatten(1)
    return beta.count_nonzero(1), beta.nonzero()[:, 1].int(), beta[beta > 0]


@fused
def project(levels: Tensor, slots: Tensor, basis: Tensor) -> Tensor:
    """β_spm with its patterns in another basis, (4096, d): -> (N, 21, d)."""
    return expand(levels, slots) @ basis


def distances(levels: Tensor, slots: Tensor, queries: Tensor) -> Tensor:
    """Compute `structure_distances` by the faster way. For many queries, its plain torch beats its kernel."""
    compute = inspect.unwrap(structure_distances) if len(queries) > 32 else structure_distances
    return compute(levels, slots, queries)


@fused
def structure_distances(levels: Tensor, slots: Tensor, queries: Tensor) -> Tensor:
    """Eq. 20 from each of the expanded `queries`, (Q, 21, 4096), to each image: -> (Q, N)."""
    return 2 - 2 * queries.flatten(1) @ expand(levels, slots).flatten(1).T
