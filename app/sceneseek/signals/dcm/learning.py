"""Makes each geometry's starting model, and the learning step that alternates with inference (sections 2.2, 2.3)."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm import learned, tiled, whole
from sceneseek.signals.dcm.model import DistributionCoding
from sceneseek.signals.dcm.network import Network, load_network, run_network
from sceneseek.signals.linalg import nearest_orthonormal, principal_components

Sample = Callable[[], Iterable[Tensor]]  # each call goes through the same canvases, a batch at a time


# For each part of the learned geometry: its number of channels, its whitening power (each channel is divided by its
# variance to that power), and its share of the distance.
PARTS = {"surfaces": (32, 0.3, 1.0), "regions": (15, 0.25, 0.25), "figure": (1, 0.0, 0.1)}
SHARPENING = 0.4
LEARNED_UNITS = 512  # J
LEARNED_DAMPING = 0.1  # each component is divided by its variance to this power
PART_SAMPLE = 2048  # the number of photos that each part's reduction is fitted on


def start_learned(parameters: dict[str, Tensor], sample: Sample) -> learned.Mapped:
    """Start a model from a trained network: reduce its outputs to a few channels, and take W from their PCA."""
    network, parts = load_network(Network, parameters), []

    def outputs(canvases: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return learned.parts_of_evidence(*run_network(network, canvases))

    first = [outputs(canvases) for canvases in itertools.islice(sample(), PART_SAMPLE // 256)]
    for batches, (channels, whitening, share) in zip(zip(*first, strict=True), PARTS.values(), strict=True):
        values = torch.cat(batches)
        variances, directions = principal_components((values - values.mean(0)).flatten(0, 1), channels)
        parts.append(learned.Reduction(values.mean(0), directions.T * variances**-whitening, SHARPENING, share))
    logs = torch.cat(
        [
            torch.cat([part(values) for part, values in zip(parts, outputs(canvases), strict=True)], 1)
            for canvases in sample()
        ]
    )
    variances, components = principal_components(logs, LEARNED_UNITS)
    surfaces, regions, figure = parts
    damping = (variances[-1] / variances) ** LEARNED_DAMPING
    return learned.Mapped(components, parameters, surfaces, regions, figure, components, damping)


def start_tiled(sample: Sample) -> tiled.Tiled:
    """Start a tiled model: B from independent components of patches, and W from the PCA of log energies."""
    coarse = torch.cat([tiled.scaled(canvases)[-1][::4] for canvases in map(normalise_contrast, sample())])
    patches = F.unfold(coarse[:, None], tiled.PATCH, stride=tiled.PATCH).mT.flatten(0, 1)
    patches = patches - patches.mean(1, keepdim=True)
    filters = independent_components(patches * (patches.square().mean(1, keepdim=True) + 0.02**2).rsqrt())
    filters = filters / filters.norm(dim=1).mean()
    typical = torch.cat(
        [tiled.raw_energies(tiled.scaled(canvases), filters) for canvases in map(normalise_contrast, sample())]
    ).mean((0, 2))
    logs = torch.cat([tiled.log_energies(canvases, filters, typical) for canvases in map(normalise_contrast, sample())])
    centre = logs.mean(0)
    variances, components = principal_components(F.normalize(logs - centre, dim=1), tiled.UNITS)
    # The damping whitens half-way, on a log scale. Full whitening would raise noise to the level of structure.
    return tiled.Tiled(components, filters, typical, centre, components, damping=(variances[-1] / variances) ** 0.25)


def independent_components(patches: Tensor, steps: int = 100) -> Tensor:
    """Learn filters by whitening the patches and then rotating them with FastICA: (N, 25) -> (16, 25)."""
    variances, components = principal_components(patches, tiled.FILTERS)
    whitening = components * variances.rsqrt()[:, None]
    white = patches @ whitening.T
    rotation = nearest_orthonormal(torch.randn(tiled.FILTERS, tiled.FILTERS).to(patches))
    for _ in range(steps):
        score = torch.tanh(white @ rotation.T)
        rotation = nearest_orthonormal(score.T @ white / len(white) - rotation * (1 - score.square()).mean(0)[:, None])
    return rotation @ whitening


def start_whole(sample: Sample) -> whole.WholeImage:
    """Start a whole-image model: B from Gabor patches, and W from the PCA of log energies. Random starts stall."""
    pixels = torch.cat([whole.local_contrast(canvases) for canvases in map(normalise_contrast, sample())])
    mean = pixels.mean(0)
    variances, components = principal_components(pixels - mean, whole.DIRECTIONS)
    whitening = components.T * variances.rsqrt()
    dictionary = nearest_orthonormal(components @ gabor_patches(whole.DIRECTIONS).to(pixels).T)
    logs = torch.log(((pixels - mean) @ whitening @ dictionary).square() + 0.1)
    _, units = principal_components(logs - logs.mean(0), whole.UNITS)
    return whole.WholeImage(units, mean, whitening, dictionary)


def gabor_patches(count: int) -> Tensor:
    """Random patches that cover the frame and the lowest `count` frequencies evenly: (count, 1024)."""
    x, y, angle, phase, area = torch.rand(5, count, 1, 1)
    frequency = (area * count / math.pi).sqrt().clamp(min=1)  # cycles a frame
    axis = (torch.arange(whole.SIDE) + 0.5) / whole.SIDE
    dx, dy = axis - x, axis[:, None] - y
    along = dx * torch.cos(math.pi * angle) + dy * torch.sin(math.pi * angle)
    envelope = torch.exp(-(dx.square() + dy.square()) * (frequency / 0.6).square() / 2)
    return F.normalize((envelope * torch.cos(2 * math.pi * (frequency * along + phase))).flatten(1), dim=1)


def with_parameters(model: DistributionCoding, parameters: dict[str, Tensor]) -> DistributionCoding:
    """Give the model other values of B or W, normalised to unit length again."""
    fields: dict[str, Any] = {name: F.normalize(parameters[name], dim=axis) for name, axis in model.trainable.items()}
    return replace(model, **fields)


def learning_step(
    model: DistributionCoding,
    parameters: dict[str, Tensor],
    optimiser: torch.optim.Optimizer,
    evidence: Tensor,
    y: Tensor,
) -> None:
    """With ŷ fixed, move `parameters` towards a greater likelihood of the batch."""

    def loss() -> Any:
        optimiser.zero_grad()
        value = with_parameters(model, parameters).misfit(evidence, y)[0].mean()
        value.backward()
        return value.detach()

    optimiser.step(loss)
