"""The patch geometry: an orthonormal B shared by all patches, with u tied within each cell of a grid.

The covariance is then diagonal, and an image is summed up by its energies e, one for each filter in each cell.
"""

import functools
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.schemas.grids import GRID
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm.cells import CellCoding, control_gain

PATCH = 5
FILTERS = 16
SCALES = ((128, 2), (64, 1))  # for each scale, the canvas's side and the patch stride, in pixels
UNITS = 256  # J

CONTRAST_FLOOR = 3e-5  # added to a patch's mean squared response before dividing by it
NOISE_FLOOR = 0.5  # added to each energy, whose mean in training is 1, before its log is taken
CLUTTER = 0.3  # this share of a cell's mean log energy is subtracted, since how busy a cell is says little of its shape
TONE = 2.0  # the weight of a cell's brightness beside its log energies


@dataclass(frozen=True, eq=False)
class Tiled(CellCoding):
    filters: Tensor  # B with its whitening, (16, 25)
    typical: Tensor  # each filter's mean energy at each scale, (32,)
    centre: Tensor  # the mean of `log_energies`, (K,)
    components: Tensor  # the leading principal components of `log_energies`, (J, K)
    damping: Tensor  # the factor on each component, at most 1, (J,)

    grid = GRID

    def observe(self, canvases: Tensor) -> Tensor:
        logs = log_energies(normalise_contrast(canvases), self.filters, self.typical)
        return control_gain(logs - self.centre, self.components, self.damping)


def scaled(canvases: Tensor) -> list[Tensor]:
    """The canvas at each of `SCALES`."""
    pyramid = [canvases]
    for side, _ in SCALES:
        finer = pyramid[-1]
        while finer.shape[-1] > side:  # three times as fast as avg_pool2d on a CPU
            rows = finer[:, 0::2] + finer[:, 1::2]
            finer = (rows[:, :, 0::2] + rows[:, :, 1::2]).mul_(0.25)
        pyramid.append(finer)
    return pyramid[1:]


def raw_energies(pyramid: list[Tensor], filters: Tensor) -> Tensor:
    """Measure each filter's energy in each cell, at both scales: -> (N, 32, 36)."""
    levels = zip(pyramid, SCALES, strict=True)
    return torch.cat([cell_energies(canvases, filters, stride) for canvases, (_, stride) in levels], 1)


def log_energies(canvases: Tensor, filters: Tensor, typical: Tensor) -> Tensor:
    """Compute each filter's log energy at each scale, then the brightness, in each cell: (N, S, S) -> (N, K).

    The canvases have been through `normalise_contrast`. Brightness is the energy of the constant filter, which the
    patches leave out.
    """
    pyramid = scaled(canvases)
    logs = torch.log(raw_energies(pyramid, filters) / typical[:, None] + NOISE_FLOOR)
    tone = pool(pyramid[-1][:, None])
    return torch.cat([logs - CLUTTER * logs.mean(1, keepdim=True), TONE * tone], 1).flatten(1)


def cell_energies(canvases: Tensor, filters: Tensor, stride: int) -> Tensor:
    """Each filter's mean share of a patch's energy in each cell: (N, S, S), (16, 25) -> (N, 16, 36)."""
    taps = filters - filters.mean(1, keepdim=True)  # as if each patch had its mean removed
    squares = F.conv2d(canvases[:, None], taps.view(-1, 1, PATCH, PATCH), stride=stride).square()
    return pool(squares / (squares.mean(1, keepdim=True) + CONTRAST_FLOOR))


def pool(maps: Tensor) -> Tensor:
    """Average maps over the 6×6 cells: (N, C, P, P) -> (N, C, 36)."""
    weights = cell_weights(maps.shape[-1], maps.device).to(maps.dtype)
    return (weights @ (maps @ weights.T)).flatten(2)


@functools.cache
def cell_weights(side: int, device: torch.device) -> Tensor:
    """Overlapping triangles that sum to 1, so that a small shift changes the energies little: (6, side)."""
    positions = (torch.arange(side) + 0.5) * GRID / side - 0.5
    triangles = (1 - (positions - torch.arange(GRID)[:, None]).abs()).clamp(min=0)
    return (triangles / triangles.sum(1, keepdim=True)).to(device)
