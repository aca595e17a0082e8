"""The default geometry: an orthonormal B shared by all patches, with u tied within each cell of a grid.

The covariance is then diagonal, and an image is summed up by its energies e, one a filter and cell.
"""

import functools
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.dcm.model import DistributionCoding
from sceneseek.kernels import fused

PATCH = 5
FILTERS = 16
SCALES = ((128, 2), (64, 1))  # the canvas and the patch stride, in pixels
GRID = 6
CELLS = GRID * GRID
UNITS = 256  # J

CONTRAST_FLOOR = 3e-5  # of a patch's mean squared response
NOISE_FLOOR = 0.5  # of an energy, whose training mean is 1
CLUTTER = 0.3  # the share of a cell's mean log energy that is removed, since how busy it is says little of its shape
TONE = 2.0  # the weight of a cell's brightness beside its log energies
SPREAD = 0.12  # the root mean square of u, after gain control


@dataclass(frozen=True, eq=False)
class Tiled(DistributionCoding):
    filters: Tensor  # B with its whitening, (16, 25)
    typical: Tensor  # each filter's mean energy at each scale, (32,)
    centre: Tensor  # the mean of `log_energies`, (K,)
    components: Tensor  # their leading principal components, (J, K)
    damping: Tensor  # the factor on each component, at most 1, (J,)

    samples = 100.0  # about the patches in a cell
    sparsity = 1.0
    steps = 3
    learned = {"units": 1}

    def observe(self, canvases: Tensor) -> Tensor:
        """Energies after gain control, without which PCD ranks by a few broad components and favours bland photos."""
        logs = log_energies(canvases, self.filters, self.typical) - self.centre
        leading = logs @ self.components.T
        damped = leading * self.damping
        logs = torch.addmm(logs, damped - leading, self.components)
        return torch.exp(logs * SPREAD * (damped.square().sum(1, keepdim=True) / logs.shape[1] + 1e-5).rsqrt())

    def quadratic(self, evidence: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
        change = evidence * torch.expm1(-u)
        return change.sum(1), -(change + evidence)

    def overlap(self) -> Tensor:
        return self.units @ self.units.T

    def pcd_table(self, evidence: Tensor, y: Tensor) -> Tensor:
        u = y @ self.units
        change = torch.expm1(-u)
        return self.samples / 2 * ((evidence - 1) @ change.T + (change + u).sum(1)) + self.sparsity * y.abs().sum(1)

    def cell_divergences(self, y: Tensor, candidates: Tensor) -> Tensor:
        """Each cell's Kullback-Leibler divergence from C(y) to a candidate's Gaussian: (1, J), (N, J) -> (N, 36)."""
        gap = (y - candidates) @ self.units
        return self.samples / 2 * by_cell(torch.expm1(gap) - gap).sum(1)

    def candidate_features(self, y: Tensor) -> Tensor:
        u = y @ self.units
        change = torch.expm1(-u)
        return torch.cat([change, by_cell(change + u).sum(1), y.abs().sum(1, keepdim=True)], 1)

    def query_features(self, evidence: Tensor, y: Tensor, mask: Tensor | None) -> Tensor:
        """With a mask, (N or 1, 36), the inner product is that of `cell_divergences` and not of PCD."""
        energies, prior = (evidence, self.sparsity) if mask is None else (torch.exp(y @ self.units), 0.0)
        cells = self.samples / 2 * y.new_ones(len(y), CELLS) * (1 if mask is None else mask)
        weighted = by_cell(energies - 1) * cells[:, None]
        return torch.cat([weighted.flatten(1), cells, torch.full_like(y[:, :1], prior)], 1)


def by_cell(values: Tensor) -> Tensor:
    """(N, K) -> (N, 33, 36): the filters of each scale and then the tone, by cell."""
    return values.view(len(values), -1, CELLS)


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
    """-> (N, 32, 36)."""
    levels = zip(pyramid, SCALES, strict=True)
    return torch.cat([cell_energies(canvases, filters, stride) for canvases, (_, stride) in levels], 1)


def log_energies(canvases: Tensor, filters: Tensor, typical: Tensor) -> Tensor:
    """(N, S, S) -> (N, K). Brightness is the energy of the constant filter, which the patches leave out."""
    pyramid = scaled(canvases)
    logs = torch.log(raw_energies(pyramid, filters) / typical[:, None] + NOISE_FLOOR)
    tone = pool(pyramid[-1][:, None])
    return torch.cat([logs - CLUTTER * logs.mean(1, keepdim=True), TONE * tone], 1).flatten(1)


@fused
def cell_energies(canvases: Tensor, filters: Tensor, stride: int) -> Tensor:
    """Each filter's mean share of a patch's energy in each cell: (N, S, S), (16, 25) -> (N, 16, 36)."""
    taps = filters - filters.mean(1, keepdim=True)  # as if each patch had its mean removed
    squares = F.conv2d(canvases[:, None], taps.view(-1, 1, PATCH, PATCH), stride=stride).square()
    return pool(squares / (squares.mean(1, keepdim=True) + CONTRAST_FLOOR))


def pool(maps: Tensor) -> Tensor:
    """(N, C, P, P) -> (N, C, 36)."""
    weights = cell_weights(maps.shape[-1], maps.device).to(maps.dtype)
    return (weights @ (maps @ weights.T)).flatten(2)


@functools.cache
def cell_weights(side: int, device: torch.device) -> Tensor:
    """Overlapping triangles that sum to 1, so that a small shift changes the energies little: (6, side)."""
    positions = (torch.arange(side) + 0.5) * GRID / side - 0.5
    triangles = (1 - (positions - torch.arange(GRID)[:, None]).abs()).clamp(min=0)
    return (triangles / triangles.sum(1, keepdim=True)).to(device)
