"""The learned geometry without maps, which libraries and users' own weights in format 2 still have.

Its network gives a figure map that is standardised in each picture, so it finds a subject everywhere.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sceneseek.signals.dcm.cells import cell_means
from sceneseek.signals.dcm.learned import NetworkCoding
from sceneseek.signals.dcm.network import (
    FEATURES,
    GRID,
    POSITIONS,
    WIDTH,
    Backbone,
    load_network,
    local_directions,
    run_network,
)
from sceneseek.signals.dcm.products import product

FIGURE_STRENGTH = 3.3  # the usual distance of a figure map from the mean one


class FigureNetwork(Backbone):
    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(WIDTH, FEATURES + 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Graded RGB canvases -> unit surface features, (N, 64, 128), and the figure map, (N, 64)."""
        _, tokens = self.features(pixels)
        outputs = self.head(tokens).float()
        figure = outputs[:, :, -1]
        return local_directions(outputs[:, :, :-1]), figure - figure.mean(1, keepdim=True)


@dataclass(frozen=True, eq=False)
class Learned(NetworkCoding):
    """A DCM whose network gives surface features and a figure map. Weights files know this class by its name."""

    def observe(self, canvases: Tensor) -> Tensor:
        surfaces, figure = run_network(self._network, canvases)
        return self.energies(surfaces, surfaces @ surfaces.mT, figure[:, :, None])

    def subject(self, canvases: Tensor) -> Tensor:
        """How much each position belongs to the subject, from 0 to 1: -> (N, 8, 8)."""
        _, figure = run_network(self._network, canvases)
        return figure.clamp(0, 1).view(-1, GRID, GRID)

    def subject_by_cell(self, evidence: Tensor) -> Tensor:
        """Say how much each 6×6 cell belongs to the subject, from stored evidence: (N, K) -> (N, 36).

        Gain control and sharpening are undone, which recovers the figure map up to its scale. The scale hardly
        varies, since the teacher's maps are standardised.
        """
        logs, damped = evidence.log(), self.components[:, -POSITIONS:]
        leading = product(logs, self.components, transposed=True)
        sharpened = logs[:, -POSITIONS:] + (leading / self.damping - leading) @ damped
        figure = self.figure.mean[:, 0] + FIGURE_STRENGTH * F.normalize(sharpened @ self._unsharpening, dim=1)
        cells = cell_means(figure)
        above_ground = cells - cells.quantile(0.3, 1, keepdim=True)
        return torch.sigmoid(5 * (above_ground / above_ground.amax(1, keepdim=True).clamp(min=1e-6) - 0.7))

    @cached_property
    def _unsharpening(self) -> Tensor:
        """The inverse of the figure's projection and sharpening: (64, 64)."""
        impulses = torch.eye(POSITIONS).to(self.damping).view(-1, 1, GRID, GRID)
        return (self.figure.projection * self.figure.sharpen(impulses).flatten(1)).inverse()

    @cached_property
    def _network(self) -> FigureNetwork:
        return load_network(FigureNetwork, self.network)
