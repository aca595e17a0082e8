"""The layout signal of a network that also gives maps. Beside PCD it has two terms for `blend`: maps and shape."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.imaging.appearance import detail_of
from sceneseek.imaging.canvas import Canvas, Photo
from sceneseek.schemas.grids import MAP_CELLS
from sceneseek.signals.dcm.learned import Mapped
from sceneseek.signals.dcm.network import MAPS
from sceneseek.signals.interface import Comparison, Field, Signal
from sceneseek.signals.layout import Layout, LayoutCode, LayoutComparison
from sceneseek.signals.maps import MapDistance
from sceneseek.signals.sketch import Compression

WIDEST = math.log(3)  # a frame beyond 3:1 or 1:3 counts as that shape


@dataclass(frozen=True, eq=False)
class MappedCode(LayoutCode):
    levels: Tensor  # the three maps, from 0 to 255, (N, 768)
    shape: Tensor  # the log of the frame's width over its height, (N, 1)

    @property
    def maps(self) -> Tensor:
        """Subject, sky and ground, from 0 to 1: (N, 3, 256)."""
        return self.levels.reshape(-1, len(MAPS), MAP_CELLS) / 255


@dataclass(frozen=True, eq=False)
class MappedLayout(Signal[MappedCode]):
    """One pass of the network gives both the DCM's evidence and the maps, which is why they share a signal."""

    layout: Layout
    distance: MapDistance
    compression: Compression  # compresses the features of the maps and the shape

    name = Layout.name
    terms = ("layout", "maps", "shape")
    parts = (Mapped, MapDistance)
    code = MappedCode

    @property
    def canvas(self) -> Canvas:
        return self.layout.canvas

    @property
    def fields(self) -> dict[str, Field]:
        return self.layout.fields | {
            "levels": Field(torch.uint8, len(MAPS) * MAP_CELLS),
            "shape": Field(torch.float16, 1),
        }

    def encode(self, canvases: Tensor, aspects: Tensor) -> MappedCode:
        evidence, maps = self._dcm.observe_with_maps(canvases)
        code = self.layout.code_of(evidence)
        shape = aspects.log().clamp(-WIDEST, WIDEST).half().float()
        return MappedCode(code.evidence, code.y, (255 * maps).round().flatten(1), shape[:, None])

    def compare(self, examples: MappedCode, mask: Tensor | None) -> "MappedComparison":
        return MappedComparison(self, examples, self.layout.compare(examples, mask))

    @property
    def sketch_length(self) -> int:
        return self.layout.sketch_length + self.compression.length

    def sketch(self, code: MappedCode) -> Tensor:
        return torch.cat([self.layout.sketch(code), self.compression.candidates(self.candidate_features(code))], 1)

    def candidate_features(self, code: MappedCode) -> Tensor:
        """Compute the features φ that a sketch compresses, for the terms `maps` and `shape` together."""
        return torch.cat([self.distance.candidate_features(code.maps), code.shape, code.shape.square()], 1)

    def coverage(self, code: MappedCode) -> Tensor:
        return code.levels.byte()

    def describe(self, photo: Photo) -> dict[str, Any]:
        _, [maps] = self._dcm.observe_with_maps(self.layout.canvas_of(photo))
        named = dict(zip(MAPS, maps.double().round(decimals=3).tolist(), strict=True))
        named["detail"] = (detail_of(photo.appearance) / 255).round(3).tolist()
        return self.layout.describe(photo) | {"maps": named, "subject": F.avg_pool2d(maps, 2)[0].tolist()}

    def explain(self, query: Photo, match: MappedCode) -> dict[str, Any]:
        return self.layout.explain(query, match)

    @property
    def _dcm(self) -> Mapped:
        return cast(Mapped, self.layout.dcm)


@dataclass(frozen=True, eq=False)
class MappedComparison(Comparison[MappedCode]):
    signal: MappedLayout
    examples: MappedCode
    layout: LayoutComparison

    def distances(self, term: str, candidates: MappedCode) -> Tensor:
        if term == "maps":
            return self.signal.distance.distances(self.examples.maps, candidates.maps, self.layout.cells)
        if term == "shape":
            return (self.examples.shape - candidates.shape.T).square()
        return self.layout.distances(term, candidates)

    def probe(self, factors: Mapping[str, float]) -> Tensor:
        return torch.cat([self.layout.probe(factors), self.signal.compression.queries(self.features(factors))], 1)

    def features(self, factors: Mapping[str, float]) -> Tensor:
        """Compute the query's features ψ, whose product with `MappedLayout.candidate_features` gives both terms."""
        maps = self.signal.distance.query_features(self.examples.maps, self.layout.cells)
        shape = torch.cat([-2 * self.examples.shape, torch.ones_like(self.examples.shape)], 1)
        return torch.cat([factors["maps"] * maps, factors["shape"] * shape], 1)
