"""The sizes that section 4 of the SCP paper fixes, and the constants that the kernels share."""

import functools

import torch
from torch import Tensor

PATCH = 5  # the side of a patch, in pixels
PATCH_STRIDE = 2  # pixels
REGION = 7  # the side of a region, in patches
ATOMS = 16  # m, the columns of D
PATTERNS = 4096  # n_c; β always has room for this many, though a model may have fewer
NEIGHBOURS = 5  # the number of patterns that one region may use
COMPONENTS = 32  # neighbours are found in this many principal components of a covariance's 136 distinct entries

GRID = 4  # cells a side at the finest level of the pyramid
CELLS = GRID * GRID
BINS = 1 + 4 + CELLS  # the pyramid's bins: the whole frame, its quadrants and its cells
SLOTS = PATTERNS * CELLS  # one for each pattern in each cell
CELL_ORDER = [0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15]  # reading order to slot order, and back
LEVELS = 255  # the stored value of an image's largest pooled β

CONTRAST_FLOOR = 0.02  # keeps contrast normalisation from amplifying the noise in flat patches
NOISE_FLOOR = 0.2  # keeps Σ positive definite; a response has variance 1 on average
SWEEPS = 32  # the number of sweeps of coordinate descent in each Newton step of MAXDET


def regions_across(pixels: int, stride: int) -> int:
    return ((pixels - PATCH) // PATCH_STRIDE + 1 - REGION) // stride + 1


@functools.cache
def region_cells(side: int, device: torch.device) -> Tensor:
    """The cell of each region, in slot order: (side, side)."""
    band = (2 * torch.arange(side) + 1) * GRID // (2 * side)
    return torch.tensor(CELL_ORDER)[band[:, None] * GRID + band].to(device)
