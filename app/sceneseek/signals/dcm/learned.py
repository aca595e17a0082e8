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
from sceneseek.runtime.devices import fastest_precision
from sceneseek.signals.dcm.cells import CellCoding, control_gain
from sceneseek.signals.dcm.network import GRID, POSITIONS, SIDE, Network
from sceneseek.signals.dcm.products import product
from sceneseek.signals.grading import grade

LEVELS = 100  # the steps in one unit of log e, which is stored in 8 bits
FIGURE_STRENGTH = 3.3  # the usual distance of a figure map from the mean one


@dataclass(frozen=True, eq=False)
class Reduction:
    """Turns one kind of the network's output into a few channels of log e."""

    mean: Tensor  # over training photos, (64, D)
    projection: Tensor  # to its leading principal components, partly whitened, (D, C)
    sharpening: float  # the share of each position's neighbourhood that is removed, which makes edges count
    share: float  # of the layout distance

    def __call__(self, values: Tensor) -> Tensor:
        """(N, 64, D) -> (N, C × 64), with a squared length of `share`."""
        maps = ((values - self.mean) @ self.projection).mT.unflatten(2, (GRID, GRID))
        return math.sqrt(self.share) * F.normalize((maps - self.sharpening * _around(maps)).flatten(1), dim=1)


@dataclass(frozen=True, eq=False)
class Learned(CellCoding):
    network: dict[str, Tensor]  # its parameters
    surfaces: Reduction  # what kind of thing is at each position, and how it lies in depth
    regions: Reduction  # which positions belong together, whatever they show
    figure: Reduction  # where the subject is
    components: Tensor  # the leading principal components of the three together, (J, K)
    damping: Tensor  # the factor on each component, at most 1, (J,)

    canvas = Canvas(SIDE, colour=True)
    grid = GRID
    evidence_dtype = torch.int8

    def observe(self, canvases: Tensor) -> Tensor:
        surfaces, regions, figure = look(self._network, canvases)
        logs = torch.cat([self.surfaces(surfaces), self.regions(regions), self.figure(figure)], 1)
        return control_gain(logs * logs.shape[1] ** 0.5, self.components, self.damping)

    def compact(self, evidence: Tensor) -> Tensor:
        return (evidence.log() * LEVELS).round().clamp(-127, 127)

    def expand(self, compacted: Tensor) -> Tensor:
        return (compacted / LEVELS).exp()

    def subject(self, canvases: Tensor) -> Tensor:
        """How much each position belongs to the subject, from 0 to 1: -> (N, 8, 8)."""
        return look(self._network, canvases)[2].clamp(0, 1).view(-1, GRID, GRID)

    def subject_by_cell(self, evidence: Tensor) -> Tensor:
        """The same for 6×6 cells, from stored evidence: (N, K) -> (N, 36).

        Gain control and sharpening are undone, which gives the figure map back but for its strength. That hardly
        varies, since the teacher's maps are standardised.
        """
        logs, damped = evidence.log(), self.components[:, -POSITIONS:]
        leading = product(logs, self.components, transposed=True)
        sharpened = logs[:, -POSITIONS:] + (leading / self.damping - leading) @ damped
        figure = self.figure.mean[:, 0] + FIGURE_STRENGTH * F.normalize(sharpened @ self._blunting, dim=1)
        cells = figure @ (self._shares / self._shares.sum(0))
        above_ground = cells - cells.quantile(0.3, 1, keepdim=True)
        return torch.sigmoid(5 * (above_ground / above_ground.amax(1, keepdim=True).clamp(min=1e-6) - 0.7))

    @cached_property
    def _blunting(self) -> Tensor:
        """The inverse of the figure's projection and sharpening: (64, 64)."""
        impulses = torch.eye(POSITIONS).to(self.damping)
        around = _around(impulses.view(-1, 1, GRID, GRID)).flatten(1)
        return (self.figure.projection * (impulses - self.figure.sharpening * around)).inverse()

    @cached_property
    def _network(self) -> Network:
        return load_network(self.network)


def _around(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 3, stride=1, padding=1, count_include_pad=False)


def load_network(parameters: dict[str, Tensor]) -> Network:
    """A network for inference, on its parameters' device and in the precision that is fastest there."""
    with torch.device("meta"):
        network = Network()
    network.load_state_dict(parameters, assign=True)
    return network.requires_grad_(False).to(fastest_precision(network.places.device))


def look(network: Network, canvases: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The surfaces, regions and figure of RGB canvases: -> (N, 64, 128), (N, 64, 64), (N, 64, 1)."""
    surfaces, figure = network(grade(canvases, contrast=1).to(network.places.dtype))
    return surfaces, surfaces @ surfaces.mT, figure[:, :, None]
