"""Pictures of what the models see in a canvas."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from sceneseek.dcm.tiled import scaled
from sceneseek.scp.model import CovariancePatterns
from sceneseek.scp.regions import region_covariances

BARS = 12  # a side
OPPONENT = ((1, 1, 1), (1, -1, 0), (0.5, 0.5, -1))  # the colour axes of the SCP paper's section 4.1


def orientations(graded: Tensor) -> tuple[Tensor, Tensor]:
    """The direction of edges, anticlockwise in radians, and its strength from 0 to 1: (S, S) -> (12, 12) twice."""
    down, across = torch.gradient(scaled(graded[None])[0][0])
    moments = torch.stack([down.square() - across.square(), 2 * down * across, down.square() + across.square()])
    cosine, sine, energy = torch.nn.functional.adaptive_avg_pool2d(moments, BARS)
    return torch.atan2(sine, cosine) / 2 % math.pi, torch.hypot(sine, cosine) / (energy + 2e-4)


def structure_colours(scp: CovariancePatterns, graded: Tensor) -> Image.Image:
    """The three leading principal components of each region's Θ, as a colour."""
    scatter = region_covariances(graded[None], scp.filters, 2)[0]
    regions = scp.infer(scatter.flatten(0, 1))
    reference, shares = scp.centres[:, :3], regions.beta / regions.beta.sum(1, keepdim=True)  # for a Θ of trace 1
    scores = ((shares[:, :, None] * reference[regions.chosen]).sum(1) - reference.mean(0)) / reference.std(0)
    colours = 0.55 + 0.3 * scores @ torch.linalg.inv(scores.new_tensor(OPPONENT)).T
    pixels: NDArray[np.uint8] = (colours.clamp(0, 1) * 255).byte().view(*scatter.shape[:2], 3).cpu().numpy()
    return Image.fromarray(pixels)
