"""The learned geometry: a network's features at 8×8 positions stand for the log energies of the DCM.

Linear filters see edges and tones, and cannot tell a subject from its ground, or a wall from a floor. A network can.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.imaging.canvas import Canvas
from sceneseek.signals.dcm.cells import CellCoding, control_gain
from sceneseek.signals.dcm.network import GRID, SIDE, Network, load_network, run_network

LEVELS = 100  # the steps in one unit of log e, which is stored in 8 bits


@dataclass(frozen=True, eq=False)
class Reduction:
    """Turns one kind of the network's output into a few channels of log e."""

    mean: Tensor  # the mean output over training photos, (64, D)
    projection: Tensor  # projects onto the leading principal components, partly whitened, (D, C)
    sharpening: float  # the share of each position's local mean that is subtracted, which makes edges count
    share: float  # this output's share of the layout distance

    def __call__(self, values: Tensor) -> Tensor:
        """(N, 64, D) -> (N, C × 64), with a squared length of `share`."""
        maps = ((values - self.mean) @ self.projection).mT.unflatten(2, (GRID, GRID))
        return math.sqrt(self.share) * F.normalize(self.sharpen(maps).flatten(1), dim=1)

    def sharpen(self, maps: Tensor) -> Tensor:
        return maps - self.sharpening * F.avg_pool2d(maps, 3, stride=1, padding=1, count_include_pad=False)


@dataclass(frozen=True, eq=False)
class NetworkCoding(CellCoding):
    """A DCM whose evidence has three parts, all from one network."""

    network: dict[str, Tensor]  # the network's parameters
    surfaces: Reduction  # what kind of thing is at each position, and how it lies in depth
    regions: Reduction  # which positions belong together, whatever they show
    figure: Reduction  # where the subject is
    components: Tensor  # the leading principal components of the three parts together, (J, K)
    damping: Tensor  # the factor on each component, at most 1, (J,)

    canvas = Canvas(SIDE, colour=True)
    grid = GRID
    evidence_dtype = torch.int8

    def energies(self, surfaces: Tensor, regions: Tensor, figure: Tensor) -> Tensor:
        """The evidence, from the network's outputs at each position: (N, 64, D) each -> (N, K)."""
        logs = torch.cat([self.surfaces(surfaces), self.regions(regions), self.figure(figure)], 1)
        return control_gain(logs * logs.shape[1] ** 0.5, self.components, self.damping)

    def compact(self, evidence: Tensor) -> Tensor:
        return (evidence.log() * LEVELS).round().clamp(-127, 127)

    def expand(self, compacted: Tensor) -> Tensor:
        return (compacted / LEVELS).exp()


@dataclass(frozen=True, eq=False)
class Mapped(NetworkCoding):
    """A DCM whose network also maps the subject, the sky and the ground. The subject's map serves as `figure`."""

    def observe(self, canvases: Tensor) -> Tensor:
        return self.observe_with_maps(canvases)[0]

    def observe_with_maps(self, canvases: Tensor) -> tuple[Tensor, Tensor]:
        """The evidence, and the chance that each cell is subject, sky and ground: -> (N, K), (N, 3, 16, 16)."""
        surfaces, logits = run_network(self._network, canvases)
        return self.energies(*parts_of_evidence(surfaces, logits)), logits.sigmoid()

    @cached_property
    def _network(self) -> Network:
        return load_network(Network, self.network)


def parts_of_evidence(surfaces: Tensor, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Surfaces, regions and figure, from the network's outputs: -> (N, 64, 128), (N, 64, 64), (N, 64, 1)."""
    return surfaces, surfaces @ surfaces.mT, F.avg_pool2d(logits[:, :1].sigmoid(), 2).flatten(2).mT
