"""A DCM with a diagonal covariance. Its evidence is the energy e of some channels at each position of a grid.

Its distances are sums over the cells of the frame, which masks and explanations need.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import ClassVar

import torch
from torch import Tensor

from sceneseek.schemas.grids import GRID
from sceneseek.signals.dcm.model import DistributionCoding
from sceneseek.signals.dcm.products import product

SPREAD = 0.12  # the root mean square of u = Wᵀy, after gain control


@dataclass(frozen=True, eq=False)
class CellCoding(DistributionCoding):
    grid: ClassVar[int]  # the number of positions along one side

    samples = 100.0  # about the number of patches in a cell
    sparsity = 1.0
    steps = 3
    trainable = {"units": 1}

    def quadratic(self, evidence: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
        change = evidence * torch.expm1(-u)
        return change.sum(1), -(change + evidence)

    def overlap(self) -> Tensor:
        return self.units @ self.units.T

    def pcd_table(self, evidence: Tensor, y: Tensor) -> Tensor:
        u = product(y, self.units)
        change = torch.expm1(-u)
        return self.samples / 2 * ((evidence - 1) @ change.T + (change + u).sum(1)) + self.sparsity * y.abs().sum(1)

    def cell_divergences(self, y: Tensor, candidates: Tensor) -> Tensor:
        """Each cell's Kullback-Leibler divergence from C(y) to a candidate's Gaussian: (1, J), (N, J) -> (N, 36)."""
        gap = product(y - candidates, self.units)
        return self.samples / 2 * self.by_position(torch.expm1(gap) - gap).sum(1) @ self._shares

    def candidate_features(self, y: Tensor) -> Tensor:
        u = product(y, self.units)
        change = torch.expm1(-u)
        return torch.cat([change, self.by_position(change + u).sum(1), y.abs().sum(1, keepdim=True)], 1)

    def query_features(self, evidence: Tensor, y: Tensor, mask: Tensor | None) -> Tensor:
        """Compute ψ. With a mask, (N or 1, 36), ψ·φ gives the masked `cell_divergences` in place of PCD."""
        energies, prior = (evidence, self.sparsity) if mask is None else (product(y, self.units).exp(), 0.0)
        weights = self.samples / 2 * y.new_ones(len(y), self.grid**2) * (1 if mask is None else mask @ self._shares.T)
        weighted = self.by_position(energies - 1) * weights[:, None]
        return torch.cat([weighted.flatten(1), weights, torch.full_like(y[:, :1], prior)], 1)

    def by_position(self, values: Tensor) -> Tensor:
        """Split flat values by channel and position: (N, K) -> (N, channels, positions)."""
        return values.view(len(values), -1, self.grid**2)

    @cached_property
    def _shares(self) -> Tensor:
        return cell_shares(self.grid).to(self.units)


@cache
def cell_shares(side: int) -> Tensor:
    """For a grid of `side` positions a side, the share of each position's area in each cell: (positions, 36)."""
    along = torch.eye(GRID, dtype=torch.float32).repeat_interleave(side, 0).view(side, GRID, GRID).mean(1)
    return torch.kron(along, along)


def cell_means(values: Tensor) -> Tensor:
    """Average the values of a square grid over each cell: (..., positions) -> (..., 36)."""
    shares = cell_shares(math.isqrt(values.shape[-1])).to(values)
    return values @ (shares / shares.sum(0))


def control_gain(logs: Tensor, components: Tensor, damping: Tensor) -> Tensor:
    """Turn centred log energies into energies: damp the leading components, scale to a fixed length, exponentiate.

    Without this, PCD ranks by a few broad components and favours bland photos: (N, K), (J, K), (J,) -> (N, K).
    """
    leading = product(logs, components, transposed=True)
    damped = leading * damping
    logs = logs + product(damped - leading, components)
    return torch.exp(logs * SPREAD * (damped.square().sum(1, keepdim=True) / logs.shape[1] + 1e-5).rsqrt())
