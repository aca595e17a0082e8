"""What all geometries share: log C(y) = B diag(Wᵀy) Bᵀ (Eq. 2), a Laplace prior (Eq. 3) and PCD (Eq. 4)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor

from sceneseek.imaging.canvas import Canvas
from sceneseek.signals.dcm.products import product


@dataclass(frozen=True, eq=False)
class DistributionCoding(ABC):
    """A zero-mean Gaussian whose covariance is coded by a sparse latent y.

    The evidence is what the likelihood needs of an image: its whitened pixels x, or its energies e.
    """

    units: Tensor  # W, (J, K), with unit-norm rows

    canvas: ClassVar[Canvas] = Canvas(256)
    evidence_dtype: ClassVar[torch.dtype] = torch.float16  # the type in which `compact` evidence is stored
    samples: ClassVar[float]  # n, the number of draws from the Gaussian that one image stands for
    sparsity: ClassVar[float]  # λ
    steps: ClassVar[int]  # the number of steps of proximal inference
    trainable: ClassVar[dict[str, int]]  # the fields that the learning step moves, and the axis of their unit norm

    @abstractmethod
    def observe(self, canvases: Tensor) -> Tensor:
        """The evidence of some canvases: -> (N, K)."""

    @abstractmethod
    def quadratic(self, evidence: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
        """xᵀ(C⁻¹ − I)x and its gradient in u: (N or 1, K), (N, K) -> (N,), (N, K)."""

    @abstractmethod
    def overlap(self) -> Tensor:
        """W (BᵀB)∘² Wᵀ, (J, J): the Fisher information of y at 0, divided by n/2."""

    @abstractmethod
    def candidate_features(self, y: Tensor) -> Tensor:
        """Compute a candidate's φ, where PCD(query, y) ≈ ψ·φ plus a constant of the query: (N, J) -> (N, F)."""

    @abstractmethod
    def query_features(self, evidence: Tensor, y: Tensor, mask: Tensor | None) -> Tensor:
        """Compute a query's features ψ, to go with `candidate_features`: -> (N, F)."""

    def compact(self, evidence: Tensor) -> Tensor:
        """Round the evidence to the numbers that are stored, which `evidence_dtype` holds exactly."""
        return evidence.half().float()

    def expand(self, compacted: Tensor) -> Tensor:
        """Undo `compact`, except for its rounding."""
        return compacted

    @cached_property
    def fisher(self) -> Tensor:
        return self.samples / 2 * self.overlap()

    @cached_property
    def splitting(self) -> tuple[Tensor, Tensor]:
        """The penalty ρ and the matrix ρ(Fisher + ρI)⁻¹ with which ADMM solves a lasso in the Fisher metric."""
        penalty = self.fisher.diagonal().mean() / 4
        return penalty, torch.linalg.inv(self.fisher / penalty + torch.eye(len(self.units)).to(self.units)).contiguous()

    def misfit(self, evidence: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """−log p(x | y) + log p(x | 0), and its gradient in u: -> (N,), (N, K)."""
        return self.misfit_at(evidence, product(y, self.units))

    def misfit_at(self, evidence: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
        """Compute `misfit` from u = Wᵀy, which saves a product with W where u is known."""
        value, slope = self.quadratic(evidence, u)
        return self.samples / 2 * (u.sum(1) + value), self.samples / 2 * (1 + slope)

    def pcd(self, evidence: Tensor, y: Tensor) -> Tensor:
        """Eq. 4 as a cost, −log p(x, y), measured from y = 0: (N or 1, K), (N, J) -> (N,)."""
        return self.misfit(evidence, y)[0] + self.sparsity * y.abs().sum(1)

    def pcd_table(self, evidence: Tensor, y: Tensor) -> Tensor:
        """PCD from every query to every candidate: (Q, K), (N, J) -> (Q, N)."""
        return torch.stack([self.pcd(row[None], y) for row in evidence])
