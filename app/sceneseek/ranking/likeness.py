"""Whether two images show the same picture, which is a stricter matter than being composed alike."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.codes import Codes
from sceneseek.model import Model

# Cosines between signatures.
COPY = 0.8  # resized, recompressed or regraded
BURST = 0.75  # and also frames a moment apart


def signatures(model: Model, codes: Codes) -> Tensor:
    """Unit vectors, from y with the texture beside it."""
    return F.normalize(
        torch.cat([F.normalize(codes.y, dim=1), 0.5 * model.texture.directions(codes.summary)], 1), dim=1
    )
