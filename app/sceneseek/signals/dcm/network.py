"""A small network that says what kind of surface is at each of 8×8 positions, and maps subject, sky and ground."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sceneseek.runtime.devices import fastest_precision
from sceneseek.signals.contrast import normalise_contrast

SIDE = 128  # the side of the canvas, in pixels
GRID = 8
POSITIONS = GRID * GRID
FEATURES = 128  # the number of surface features at each position
MAPS = ("subject", "sky", "ground")
WIDTH = 192  # the number of channels in a token
MAP_WIDTH = 32  # channels in the layers that draw the maps
HEADS = 3
SHARED = 0.9  # this share of a picture's mean features is subtracted, since the mean says what is shown and not where


class Convolution(nn.Module):
    """A convolution that keeps its kernel as a matrix, which is the form that the Muon optimiser works on."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.size, self.stride, self.linear = size, stride, nn.Linear(size * size * inputs, outputs)

    def forward(self, maps: Tensor) -> Tensor:
        kernel = self.linear.weight.unflatten(1, (self.size, self.size, -1)).permute(0, 3, 1, 2)
        return F.conv2d(maps, kernel, self.linear.bias, self.stride, padding=self.size % 2)


class Attention(nn.Module):
    """A transformer block with its normalisation first."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        normalised = F.layer_norm(tokens, [WIDTH])
        queries, keys, values = (
            part(normalised).unflatten(2, (HEADS, -1)).transpose(1, 2).contiguous()
            for part in (self.query, self.key, self.value)
        )
        # Written out, since on a CPU torch's fused attention is several times slower for so few positions.
        mixed = (queries @ keys.mT * keys.shape[-1] ** -0.5).softmax(3) @ values
        tokens = tokens + self.merge(mixed.transpose(1, 2).flatten(2))
        out: Tensor = tokens + self.narrow(self.widen(F.layer_norm(tokens, [WIDTH])).relu())
        return out


class Backbone(nn.Module):
    """Six convolutions and four attention blocks."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Convolution(3, 32, size=4, stride=4)
        self.stages: Any = nn.ModuleList(
            [
                nn.ModuleList([Convolution(32, 64, stride=2), Convolution(64, 64), Convolution(64, 64)]),
                nn.ModuleList([Convolution(64, WIDTH, stride=2), Convolution(WIDTH, WIDTH)]),
            ]
        )
        self.places = nn.Parameter(0.02 * torch.randn(POSITIONS, WIDTH))
        self.blocks = nn.Sequential(*(Attention() for _ in range(4)))

    def features(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Graded RGB canvases, (N, 128, 128, 3) -> local features, (N, 64, 16, 16), and tokens, (N, 64, 192)."""
        stem = self.stem(pixels.permute(0, 3, 1, 2)).relu_()
        fine = _run_stage(self.stages[0], stem)
        coarse = _run_stage(self.stages[1], fine)
        tokens = self.blocks(coarse.flatten(2).mT + self.places.to(coarse.dtype))
        return fine, F.layer_norm(tokens, [WIDTH])


class Network(Backbone):
    """The backbone with two heads: surface features for each token, and the three maps at 16×16."""

    def __init__(self) -> None:
        super().__init__()
        self.surfaces = nn.Linear(WIDTH, FEATURES)
        self.quarters = nn.Linear(WIDTH, 4 * MAP_WIDTH)  # each token's 2×2 cells
        self.outlines = nn.Linear(64, MAP_WIDTH)  # the local features say where within a token an edge runs
        self.smooth = Convolution(MAP_WIDTH, MAP_WIDTH)
        self.maps = nn.Linear(MAP_WIDTH, len(MAPS))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Graded RGB canvases -> unit surface features, (N, 64, 128), and the maps' logits, (N, 3, 16, 16)."""
        fine, tokens = self.features(pixels)
        cells = F.pixel_shuffle(self.quarters(tokens).mT.unflatten(2, (GRID, GRID)), 2)
        outlines = self.outlines(F.layer_norm(fine.permute(0, 2, 3, 1), [64])).permute(0, 3, 1, 2)
        cells = (outlines + cells).relu_()
        cells = cells + self.smooth(cells).relu_()
        logits = self.maps(cells.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return local_directions(self.surfaces(tokens).float()), logits.float()


def local_directions(features: Tensor) -> Tensor:
    """Subtract most of the picture's mean from each position's features, and scale them to unit length: (N, P, D)."""
    return F.normalize(features - SHARED * features.mean(1, keepdim=True), dim=2)


def load_network[AnyNetwork: Backbone](kind: type[AnyNetwork], parameters: dict[str, Tensor]) -> AnyNetwork:
    """Build a network for inference, on its parameters' device and in the precision that is fastest there."""
    with torch.device("meta"):
        network = kind()
    network.load_state_dict(parameters, assign=True)
    return network.requires_grad_(False).to(fastest_precision(network.places.device))


def run_network(network: Backbone, canvases: Tensor) -> tuple[Tensor, Tensor]:
    """Grade RGB canvases, and give the two outputs of a network from `load_network`."""
    outputs: tuple[Tensor, Tensor] = network(normalise_contrast(canvases, contrast=1).to(network.places.dtype))
    return outputs


def _run_stage(stage: Iterable[Callable[[Tensor], Tensor]], maps: Tensor) -> Tensor:
    shrink, *residuals = stage
    maps = shrink(maps).relu_()
    for residual in residuals:
        maps = maps + residual(maps).relu_()
    return maps
