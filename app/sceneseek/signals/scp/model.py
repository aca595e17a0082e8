"""Block coordinate descent over A, Σ and β (Eq. 8-13), and the pooled code of a whole image."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.geometry import ATOMS, COMPONENTS, PATCH, PATTERNS
from sceneseek.signals.scp.maxdet import coordinates, maxdet, mixture, nearest
from sceneseek.signals.scp.regions import region_covariances, unit_trace

PRECISION = 1000.0  # η


@dataclass(frozen=True)
class Descent:
    """The settings of inference, which decide how much work an image gets."""

    stride: int  # the step between regions, in patches
    rounds: int  # the number of rounds of block coordinate descent
    newton_steps: int  # the number of Newton steps in each MAXDET
    sparsity: float  # λ, which keeps Σ and Θ from growing together from round to round
    power: float  # each pooled β is raised to this power
    capacity: int  # the number of pooled β that are stored; the largest are kept


@dataclass(frozen=True)
class Regions:
    """The state of the descent, with one row for each region."""

    shrinkage: Tensor | None  # takes the least squares coefficients to A; None is the identity
    covariances: Tensor  # Σ, (N, 16, 16)
    chosen: Tensor  # the indices of the nearest patterns, (N, 5)
    beta: Tensor  # the weights of those patterns, (N, 5)


@dataclass(frozen=True, eq=False)
class CovariancePatterns:
    dictionary: Tensor  # D, (25, 16), with unit-norm columns
    spreads: Tensor  # the spread of each atom's coefficient, which is the unit in which A is measured, (16,)
    patterns: Tensor  # C, (up to 4096, 16, 16), positive definite with trace 1
    components: Tensor  # the principal components of Σ, (32, 256)
    descent: Descent

    def __post_init__(self) -> None:
        shapes = (self.dictionary.shape, self.patterns.shape[1:], self.components.shape)
        fits_the_kernels = len(self.patterns) in range(64, PATTERNS + 1, 64)
        if shapes != ((PATCH**2, ATOMS), (ATOMS, ATOMS), (COMPONENTS, ATOMS**2)) or not fits_the_kernels:
            raise ValueError(f"the covariance patterns have unexpected shapes: {shapes}")

    @cached_property
    def atoms(self) -> Tensor:
        return self.dictionary * self.spreads

    @cached_property
    def filters(self) -> Tensor:
        """The least squares solution for A, (16, 25)."""
        return torch.pinverse(self.atoms.double()).to(self.atoms).contiguous()

    @cached_property
    def centres(self) -> Tensor:
        return coordinates(self.patterns, self.components)

    def encode(self, canvases: Tensor, stride: int | None = None) -> tuple[Tensor, Tensor]:
        """Encode canvases as the slots and levels of `pyramid.pool`: (N, S, S) -> (N, capacity) twice."""
        # More than two at once would overflow a CPU's cache.
        parts = canvases.split(2) if canvases.is_cpu else [canvases]
        slots, levels = zip(*(self._encode(part, stride or self.descent.stride) for part in parts), strict=True)
        return torch.cat(slots), torch.cat(levels)

    def _encode(self, canvases: Tensor, stride: int) -> tuple[Tensor, Tensor]:
        scatter = region_covariances(canvases, self.filters, stride)
        regions = self.infer(scatter.flatten(0, 2))
        chosen, beta = (values.unflatten(0, scatter.shape[:3]) for values in (regions.chosen, regions.beta))
        return pyramid.pool(beta, chosen, self.descent.power, self.descent.capacity)

    def infer(self, scatter: Tensor) -> Regions:
        """Descend Eq. 8 with μ = ν = 1, from least squares and Θ = 0.

        Eq. 10 is linear in the patches, so all it needs of a region is `scatter`: AAᵀ at least squares, (N, 16, 16).
        """
        regions = self._solve_beta(None, scatter, scatter)
        for _ in range(self.descent.rounds - 1):
            shrinkage = self.solve_coefficients(regions.covariances)
            theta = mixture(self.patterns, regions.chosen, regions.beta)
            covariances = shrinkage @ scatter @ shrinkage.mT + theta  # Eq. 12
            regions = self._solve_beta(shrinkage, covariances, unit_trace(covariances))
        return regions

    def solve_coefficients(self, covariances: Tensor) -> Tensor:
        """Eq. 10, as the matrix that takes least squares coefficients to A: (N, 16, 16) -> the same."""
        fidelity = covariances @ (PRECISION * self.atoms.T @ self.atoms)
        shrinkage: Tensor = torch.linalg.solve(fidelity + torch.eye(ATOMS).to(fidelity), fidelity)
        return shrinkage

    def _solve_beta(self, shrinkage: Tensor | None, covariances: Tensor, shapes: Tensor) -> Regions:
        chosen = nearest(coordinates(shapes, self.components), self.centres)
        beta = maxdet(covariances, self.patterns, chosen, self.descent.sparsity, self.descent.newton_steps)
        return Regions(shrinkage, covariances, chosen, beta)
