"""The structure signal: SCP's pyramid β, compared by Eq. 20 and by the texture distance."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from sceneseek.imaging.canvas import Canvas, Photo
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.interface import Code, Comparison, Field, Signal
from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.colours import structure_colours
from sceneseek.signals.scp.model import CovariancePatterns, Descent
from sceneseek.signals.scp.texture import Texture
from sceneseek.signals.sketch import Compression


@dataclass(frozen=True, eq=False)
class StructureCode(Code):
    summary: Tensor  # the leading principal components of β_spm
    slots: Tensor  # the positions of the non-zeros at the finest level of β_spm
    levels: Tensor  # their values, from 0 to 255


@dataclass(frozen=True, eq=False)
class Structure(Signal[StructureCode]):
    scp: CovariancePatterns
    texture: Texture
    compression: Compression
    side: int  # the side of its canvas, in pixels

    name = "structure"
    terms = ("structure", "texture")
    parts = (CovariancePatterns, Descent, Texture, Compression)
    code = StructureCode

    @property
    def canvas(self) -> Canvas:
        return Canvas(self.side)

    @property
    def fields(self) -> dict[str, Field]:
        return {
            "summary": Field(torch.float16, len(self.texture.components) + 1),
            "slots": Field(torch.uint16, self.scp.descent.capacity),
            "levels": Field(torch.uint8, self.scp.descent.capacity),
        }

    def encode(self, canvases: Tensor, aspects: Tensor) -> StructureCode:
        slots, levels = self.scp.encode(normalise_contrast(canvases))
        return StructureCode(self.texture.summarise(levels, slots).half().float(), slots, levels)

    def compare(self, examples: StructureCode, mask: Tensor | None) -> "StructureComparison":
        return StructureComparison(self, examples)

    @property
    def sketch_length(self) -> int:
        return self.compression.length

    def sketch(self, code: StructureCode) -> Tensor:
        return self.compression.candidates(self.texture.candidate_features(code.summary))

    def describe(self, photo: Photo) -> dict[str, Any]:
        canvas = torch.tensor(photo.canvases[self.canvas], device=self.scp.patterns.device)
        png = io.BytesIO()
        Image.fromarray(structure_colours(self.scp, normalise_contrast(canvas[None])[0]).cpu().numpy()).save(png, "PNG")
        return {"structure_map": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}


@dataclass(frozen=True, eq=False)
class StructureComparison(Comparison[StructureCode]):
    signal: Structure
    examples: StructureCode

    def distances(self, term: str, candidates: StructureCode) -> Tensor:
        if term == "structure":
            return pyramid.distances(candidates.levels, candidates.slots, self._pyramids).clamp(min=0)
        directions = self.signal.texture.directions
        return (2 - 2 * directions(self.examples.summary) @ directions(candidates.summary).T).clamp(min=0)

    def probe(self, factors: Mapping[str, float]) -> Tensor:
        features = self.signal.texture.query_features(self.examples.summary, factors["structure"], factors["texture"])
        return self.signal.compression.queries(features)

    @cached_property
    def _pyramids(self) -> Tensor:
        return pyramid.expand(self.examples.levels, self.examples.slots)
