"""Takes exposure and contrast out of a picture, which is the first step of every model."""

import torch
from torch import Tensor


def normalise_contrast(canvases: Tensor, contrast: float = 0.22) -> Tensor:
    """Give every canvas mean 0 and the same contrast, so that flat and contrasty versions get the same code.

    (N, ...) levels from 0 to 255 -> floats. The channels of a colour canvas are graded together.
    """
    pixels = canvases.flatten(1).float()
    pixels = pixels - pixels.mean(1, keepdim=True)
    spread = torch.linalg.vector_norm(pixels, dim=1, keepdim=True) / pixels.shape[1] ** 0.5
    return pixels.mul_(contrast / (spread + 2.55)).view(canvases.shape)
