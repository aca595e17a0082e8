"""A dense summary of β_spm, and the texture distance that `blend` takes from it.

Eq. 20 counts only patterns that two images share exactly. Principal components also know which patterns occur in
the same kind of scene.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.signals.scp import pyramid

PATTERN_COMPONENTS = 192
COMPONENTS = 512
TEXTURE_COMPONENTS = 384


@dataclass(frozen=True, eq=False)
class Texture:
    """Projects β_spm to its principal components, in two steps to keep the weights small."""

    basis: Tensor  # (4096, d), with d up to 192
    mean: Tensor  # (21 × d,)
    components: Tensor  # (512, 21 × d)
    gains: Tensor  # the factor on each leading component, which partly whitens them, (384,)

    def summarise(self, levels: Tensor, slots: Tensor) -> Tensor:
        """Compute the centred principal components of β_spm: (N, 513).

        The last column is the centred vector's inner product with the mean, which Eq. 20 needs and centring leaves out.
        """
        centred = pyramid.project(levels, slots, self.basis).flatten(1) - self.mean
        return torch.cat([centred @ self.components.T, (centred @ self.mean)[:, None]], 1)

    def directions(self, summary: Tensor) -> Tensor:
        """Unit vectors, whose squared distance is the texture distance: (N, 513) -> (N, 384)."""
        return F.normalize(summary[:, : len(self.gains)] * self.gains, dim=1)

    def candidate_features(self, summary: Tensor) -> Tensor:
        return torch.cat([summary, self.directions(summary)], 1)

    def query_features(self, summary: Tensor, structure: Tensor | float, texture: Tensor | float) -> Tensor:
        """ψ, with ψ·φ ≈ structure × Eq. 20 + texture × the texture distance, less a constant of the query."""
        shared = torch.cat([summary[:, :-1], torch.ones_like(summary[:, :1])], 1)
        return -2 * torch.cat([structure * shared, texture * self.directions(summary)], 1)
