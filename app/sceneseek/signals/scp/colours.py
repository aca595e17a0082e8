"""Draws a picture's structure as colours (section 4.1)."""

import torch
from torch import Tensor

from sceneseek.signals.scp.model import CovariancePatterns
from sceneseek.signals.scp.regions import region_covariances

OPPONENT = ((1, 1, 1), (1, -1, 0), (0.5, 0.5, -1))  # the paper's colour axes


def structure_colours(scp: CovariancePatterns, canvas: Tensor) -> Tensor:
    """Colour each region by the three leading principal components of its Θ: (S, S) -> (R, R, 3) bytes."""
    scatter = region_covariances(canvas[None], scp.filters, 2)[0]
    regions = scp.infer(scatter.flatten(0, 1))
    reference, shares = scp.centres[:, :3], regions.beta / regions.beta.sum(1, keepdim=True)  # for a Θ of trace 1
    scores = ((shares[:, :, None] * reference[regions.chosen]).sum(1) - reference.mean(0)) / reference.std(0)
    colours: Tensor = 0.55 + 0.3 * scores @ torch.linalg.inv(scores.new_tensor(OPPONENT)).T
    return (colours.clamp(0, 1) * 255).byte().view(*scatter.shape[:2], 3)
