"""A trained model: both papers' weights, and what ranking has learned on top of them."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from sceneseek.codes import Codes
from sceneseek.dcm.inference import infer
from sceneseek.dcm.model import DistributionCoding
from sceneseek.ranking.sketch import Compression, quantise
from sceneseek.ranking.texture import Texture
from sceneseek.scp.model import CovariancePatterns

Value = TypeVar("Value")


class Terms(NamedTuple, Generic[Value]):
    """Something for each of the three distances."""

    layout: Value
    structure: Value
    texture: Value


@dataclass(frozen=True, eq=False)
class Model:
    dcm: DistributionCoding
    scp: CovariancePatterns
    texture: Texture
    typical: Tensor  # each of the three distances between unrelated training photos, on average
    balance: Tensor  # the factor on each in `blend`
    layout_sketch: Compression
    structure_sketch: Compression

    @property
    def sizes(self) -> tuple[int, ...]:
        """The lengths of the fields of its codes."""
        units, directions = self.dcm.units.shape
        return directions, units, len(self.texture.components) + 1, self.scp.descent.capacity, self.scp.descent.capacity

    def encode(self, canvases: Tensor) -> Codes:
        """Gray canvases, (N, S, S) bytes on the model's device."""
        graded = grade(canvases)
        evidence = self.dcm.observe(graded).half().float()
        slots, levels = self.scp.encode(graded)
        summary = self.texture.summarise(levels, slots)
        return Codes(evidence, infer(self.dcm, evidence).half().float(), summary.half().float(), slots, levels)

    def sketch(self, codes: Codes) -> Tensor:
        """(N, 384) bytes."""
        layout = self.layout_sketch.candidates(self.dcm.candidate_features(codes.y))
        structure = self.structure_sketch.candidates(self.texture.candidate_features(codes.summary))
        return quantise(torch.cat([layout, structure], 1))


def grade(canvases: Tensor) -> Tensor:
    """Give every canvas the same mean and contrast, so that a flat grade is coded like a punchy one."""
    pixels = canvases.float()
    pixels = pixels - pixels.mean((1, 2), keepdim=True)
    spread = torch.linalg.vector_norm(pixels, dim=(1, 2), keepdim=True) / canvases.shape[-1]
    return pixels.mul_(0.22 / (spread + 2.55))
