"""The 4-bit vector that stands for an image in the shortlist.

Every distance is close to an inner product ψ·φ of query and candidate features. A sketch is φ compressed, and a
probe is ψ in the same coordinates, so one index serves every mode, weight and mask.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sceneseek.signals.dcm.products import product
from sceneseek.signals.linalg import nearest_orthonormal, principal_components

RANGE = 2.7  # standard deviations either way: the best span for 16 even steps of a Gaussian


@dataclass(frozen=True, eq=False)
class Compression:
    """Two linear maps that shorten the features of candidates and of queries, and nearly keep their inner products."""

    mean: Tensor  # the mean of the candidates' features φ, (F,)
    candidate_map: Tensor  # takes φ to coordinates of unit variance, (F, d)
    query_map: Tensor  # takes ψ to the matching coordinates, (F, d)

    @classmethod
    def fit(cls, queries: Tensor, candidates: Tensor, dimensions: int) -> Self:
        """Fit the maps that best keep the inner products of sample features, (N, F) each, by balanced truncation."""
        mean = candidates.mean(0)
        query_root = _root(queries)
        candidate_root = _root(candidates - mean)
        left, values, right = torch.linalg.svd(query_root @ candidate_root.T)
        left = left[:, :dimensions]
        values = values[:dimensions]
        right = right[:dimensions]
        # A rotation gives every coordinate the same share of the variance, and so of the 4 bits.
        mixing = values.rsqrt()[:, None] * nearest_orthonormal(torch.randn(dimensions, dimensions)).to(values)
        candidate_map = query_root.T @ left @ mixing
        query_map = candidate_root.T @ right.T @ mixing
        spread = (candidate_root @ candidate_map).norm(dim=0)
        return cls(mean, (candidate_map / spread).to(mean), (query_map * spread).to(mean))

    @property
    def length(self) -> int:
        return self.candidate_map.shape[1]

    def candidates(self, features: Tensor) -> Tensor:
        return product(features - self.mean, self.candidate_map)

    def queries(self, features: Tensor) -> Tensor:
        return product(features, self.query_map)


def _root(rows: Tensor) -> Tensor:
    """Find R such that RᵀR holds the second moments of the rows."""
    scale = rows.double().square().mean(0).sqrt().clamp(min=1e-12)
    moments, directions = principal_components(rows.double() / scale, rows.shape[1])
    return moments.sqrt()[:, None] * directions * scale


def quantise(coordinates: Tensor) -> Tensor:
    """Round to 4 bits, and pack two coordinates into a byte, the first in the low half: (N, d) -> (N, d/2)."""
    steps = ((coordinates + RANGE) * (8 / RANGE)).clamp(0, 15).to(torch.uint8)
    return steps[:, 0::2] | steps[:, 1::2] << 4
