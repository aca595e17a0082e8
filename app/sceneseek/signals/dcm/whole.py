"""The published geometry: one Gaussian over a whole 32×32 image, with a general, non-orthogonal B."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm.model import DistributionCoding

SIDE = 32
# K, which is also the number of principal components that are kept
DIRECTIONS = 596
UNITS = 60  # J
LANCZOS_STEPS = 12


@dataclass(frozen=True, eq=False)
class WholeImage(DistributionCoding):
    mean: Tensor  # (1024,)
    whitening: Tensor  # (1024, K)
    dictionary: Tensor  # B, (K, K), with unit-norm columns

    samples = 1.0
    sparsity = 1.0
    steps = 20
    trainable = {"units": 1, "dictionary": 0}

    def observe(self, canvases: Tensor) -> Tensor:
        return (local_contrast(normalise_contrast(canvases)) - self.mean) @ self.whitening

    def quadratic(self, evidence: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
        """Compute xᵀ(C⁻¹ − I)x and its gradient by the Lanczos method.

        Within the Krylov space of x, log C is a small matrix. Its exponential is cheap, and is all that the quadratic
        form needs.
        """
        with torch.no_grad():
            basis, responses = lanczos(evidence.expand(len(u), -1), self.dictionary, u)
            ritz, vectors = torch.linalg.eigh(((responses * u[:, None]) @ responses.mT).double())
            x = vectors[:, 0] * evidence.norm(dim=1, keepdim=True)
            value = (x.square() * torch.expm1(-ritz)).sum(1).to(u)
            # The Daleckii-Krein formula: the derivative of the quadratic form in log C.
            derivative = (vectors @ (divided_differences(ritz) * x[:, :, None] * x[:, None]) @ vectors.mT).to(u)
        if self.dictionary.requires_grad:
            responses = basis @ self.dictionary
        slope = ((derivative @ responses) * responses).sum(1)
        tangent = (u * slope).sum(1)  # lends `value` its gradient in both u and B, for autograd
        return value + (tangent - tangent.detach()), slope

    def overlap(self) -> Tensor:
        return self.units @ (self.dictionary.T @ self.dictionary).square() @ self.units.T

    def log_covariance(self, y: Tensor) -> Tensor:
        """Eq. 2: (J,) -> (K, K)."""
        return self.dictionary * (y @ self.units) @ self.dictionary.T

    def candidate_features(self, y: Tensor) -> Tensor:
        """Compute φ as if B were orthonormal, which it nearly is. Only then would PCD be exactly an inner product."""
        u = y @ self.units
        change = torch.expm1(-u).clamp(max=10)  # its long tail would otherwise use up the sketch's 4 bits
        return torch.cat([change, (u.sum(1) / 2 + self.sparsity * y.abs().sum(1))[:, None]], 1)

    def query_features(self, evidence: Tensor, y: Tensor, mask: Tensor | None) -> Tensor:
        """Compute ψ from the energies that would give an orthonormal B the true gradient at the query's own ŷ."""
        u = y @ self.units
        energies = -self.quadratic(evidence, u)[1] * u.exp()
        return torch.cat([energies / 2, torch.ones_like(y[:, :1])], 1)


def local_contrast(canvases: Tensor) -> Tensor:
    """32×32 pixels, divided by the contrast around each: (N, S, S) -> (N, 1024)."""
    pixels = F.adaptive_avg_pool2d(canvases, SIDE)
    offsets = torch.arange(SIDE, device=canvases.device, dtype=canvases.dtype)
    blur = torch.softmax(-((offsets[:, None] - offsets) / 2).square() / 2, dim=1)
    detail = pixels - blur @ pixels @ blur.T
    return (detail * (blur @ detail.square() @ blur.T + 0.03**2).rsqrt()).flatten(1)


def lanczos(x: Tensor, dictionary: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
    """An orthonormal basis V of the Krylov space of B diag(u) Bᵀ from x, and VB. Both are (N, steps, K).

    Once the space is exhausted, as it is at once for u = 0, the remaining rows are zero.
    """
    basis, responses = (x.new_zeros(len(x), LANCZOS_STEPS, size) for size in dictionary.shape)
    vector = F.normalize(x, dim=1)
    for step in range(LANCZOS_STEPS):
        basis[:, step], responses[:, step] = vector, vector @ dictionary
        vector, known = (responses[:, step] * u) @ dictionary.T, basis[:, : step + 1]
        before = vector.norm(dim=1, keepdim=True)
        for _ in range(2):  # once is not enough in float32
            vector = vector - ((vector[:, None] @ known.mT) @ known)[:, 0]
        after = vector.norm(dim=1, keepdim=True)
        vector = torch.where(after > 1e-5 * before, vector / after, 0)
    return basis, responses


def divided_differences(points: Tensor) -> Tensor:
    """(f(a) − f(b)) / (a − b) for f(t) = exp(−t) and every pair, f′ where they meet: (N, m) -> (N, m, m)."""
    a, b = points[:, :, None], points[:, None]
    gap = (a - b).abs().clamp(min=1e-12)
    return torch.exp(-torch.minimum(a, b)) * torch.expm1(-gap) / gap
