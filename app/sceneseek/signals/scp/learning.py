"""Online learning of the dictionary D (Eq. 17) and of the patterns C (Eq. 19)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.signals.scp.geometry import ATOMS
from sceneseek.signals.scp.maxdet import coordinates, mixture, nearest
from sceneseek.signals.scp.model import Regions
from sceneseek.signals.scp.regions import unit_trace

SMALLEST_EIGENVALUE = 2e-3  # a pattern's eigenvalues stay above this, and so far above the rounding of stored weights


def dictionary_step(dictionary: Tensor, patches: Tensor, coefficients: Tensor) -> Tensor:
    """Eq. 17, with an exact line search: (25, 16), patches X (25, N), A (16, N) -> (25, 16)."""
    moments = coefficients @ coefficients.T
    gradient = dictionary @ moments - patches @ coefficients.T
    length = gradient.square().sum() / (gradient @ moments * gradient).sum().clamp(min=1e-20)
    return F.normalize(dictionary - length * gradient, dim=0)


def cluster_step(patterns: Tensor, counts: Tensor, covariances: Tensor, components: Tensor) -> tuple[Tensor, Tensor]:
    """Take a step of minibatch k-means, which gives Eq. 19 its start. Returns the patterns and their region counts."""
    closest = nearest(coordinates(covariances, components), coordinates(patterns, components))[:, 0]
    totals = (patterns * counts[:, None, None]).index_add_(0, closest, covariances)
    counts = counts + torch.bincount(closest, minlength=len(patterns))
    return totals / counts[:, None, None], counts


def divergence(patterns: Tensor, regions: Regions, precisions: Tensor) -> Tensor:
    """The mean of Eq. 18 over regions, minus its least possible value: half the LogDet divergence of Θ from Σ."""
    ratios = mixture(patterns, regions.chosen, regions.beta) @ precisions
    return (ratios.diagonal(dim1=1, dim2=2).sum(1) - ratios.slogdet()[1] - ATOMS).mean() / 2


def pattern_step(patterns: Tensor, regions: Regions, length: float) -> Tensor:
    """Eq. 19, halving `length` until Eq. 18 falls. Patterns stay positive definite with trace 1."""
    precisions = torch.linalg.inv(regions.covariances)
    residuals = precisions - torch.linalg.inv(mixture(patterns, regions.chosen, regions.beta))
    gradient, usage = torch.zeros_like(patterns), patterns.new_ones(len(patterns))
    for chosen, beta in zip(regions.chosen.T, regions.beta.T, strict=True):
        gradient.index_add_(0, chosen, beta[:, None, None] * residuals)
        usage.index_add_(0, chosen, beta)
    # The gradient in the metric of the divergence itself, per unit of use: one length then suits every pattern.
    direction = patterns @ gradient @ patterns / usage[:, None, None]
    before = divergence(patterns, regions, precisions)
    for halvings in range(8):
        values, vectors = torch.linalg.eigh(patterns - length / 2**halvings * direction)
        trial = vectors * values.clamp(min=SMALLEST_EIGENVALUE)[:, None] @ vectors.mT
        trial = (trial + trial.mT) / 2
        if divergence(trial, regions, precisions) < before:
            return unit_trace(trial)
    return patterns
