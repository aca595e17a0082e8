"""The distance between two pictures' maps of subject, sky and ground."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from sceneseek.schemas.grids import MAP_CELLS, MAP_SIDE
from sceneseek.signals.dcm.cells import cell_shares

REACH = 3  # a local mean takes this many cells in each direction


@dataclass(frozen=True)
class MapDistance:
    """A weighted mean of the squared differences between maps. Maps are (N, 3, 256), from 0 to 1."""

    small_subject: float  # the share of the frame below which a subject counts for less
    sharpening: float  # the share of their local mean that is subtracted from sky and ground
    scenery: float  # the weight of sky and of ground for a query without a subject, beside the subject's 1
    scenery_fade: float  # `scenery` is scaled by 1/e when a query's subject fills this share of the frame

    def distances(self, examples: Tensor, candidates: Tensor, mask: Tensor | None) -> Tensor:
        """Measure from each example to each candidate: (Q, N). `mask` weighs each 6×6 cell, with a mean of 1."""
        cells = _cell_weights(examples, mask)
        prepared = self._compared(candidates, cells)
        rows = zip(self._compared(examples, cells), self._weights(examples, cells), strict=True)
        return torch.stack([(prepared - example).square_().flatten(1) @ weights.flatten() for example, weights in rows])

    def candidate_features(self, maps: Tensor) -> Tensor:
        """Compute a candidate's features φ. The distance is ψ·φ plus a constant, exactly so without a mask."""
        scaled = self._compared(maps, _cell_weights(maps, None)).flatten(1)
        return torch.cat([scaled, scaled.square()], 1)

    def query_features(self, maps: Tensor, mask: Tensor | None) -> Tensor:
        """Compute a query's features ψ, to go with `candidate_features`."""
        weights = self._weights(maps, _cell_weights(maps, mask)).flatten(1)
        return torch.cat([-2 * weights * self._compared(maps, _cell_weights(maps, None)).flatten(1), weights], 1)

    def vectors(self, maps: Tensor) -> Tensor:
        """Make rows whose squared distances are about those of `distances`: (N, 768)."""
        cells = _cell_weights(maps, None)
        weighted = self._compared(maps, cells) * self._weights(maps, cells).sqrt()
        return weighted.flatten(1)

    def _compared(self, maps: Tensor, cells: Tensor) -> Tensor:
        """Prepare maps for comparing. Nothing in a cell without weight has any effect on the others.

        The subject's map is scaled to about unit norm, so that a small subject counts nearly as much as a large one.
        Sky and ground lose some of their local mean, since haze and night change their level but not their outline.
        """
        subject, scenery = maps[:, :1], maps[:, 1:]
        length = (subject.square() @ cells + self.small_subject).sqrt()
        neighbours = _neighbours(maps.device)
        local_mean = (scenery * cells) @ neighbours / (cells @ neighbours).clamp(min=1e-9)
        return torch.cat([subject / length[:, :, None], scenery - self.sharpening * local_mean], 1)

    def _weights(self, examples: Tensor, cells: Tensor) -> Tensor:
        """Weigh each cell of each map. Behind a large subject, sky and ground hardly matter: (Q, 3, 256)."""
        scenery = self.scenery * torch.exp(-(examples[:, 0] @ cells) / self.scenery_fade)
        return torch.stack([torch.ones_like(scenery), scenery, scenery], 1)[:, :, None] * cells


@cache
def _neighbours(device: torch.device) -> Tensor:
    """1 for each pair of cells within reach of each other: (256, 256)."""
    places = torch.arange(MAP_SIDE, device=device)
    near = ((places[:, None] - places).abs() <= REACH).float()
    return torch.kron(near, near)


def _cell_weights(maps: Tensor, mask: Tensor | None) -> Tensor:
    """The share of the comparison that each cell of a map has: (256,)."""
    if mask is None:
        return maps.new_full((MAP_CELLS,), 1 / MAP_CELLS)
    return cell_shares(MAP_SIDE).to(maps) @ mask / MAP_CELLS
