"""The layout signal: the DCM's latent y, compared by exact PCD."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.canvas import Canvas, Photo
from sceneseek.schemas.grids import GRID
from sceneseek.signals.dcm.cells import CellCoding
from sceneseek.signals.dcm.inference import infer
from sceneseek.signals.dcm.learned import Reduction
from sceneseek.signals.dcm.model import DistributionCoding
from sceneseek.signals.dcm.tiled import Tiled
from sceneseek.signals.dcm.whole import WholeImage
from sceneseek.signals.interface import Code, Comparison, Field, Signal
from sceneseek.signals.legacy.unmapped import Learned
from sceneseek.signals.orientations import bars
from sceneseek.signals.sketch import Compression


@dataclass(frozen=True, eq=False)
class LayoutCode(Code):
    evidence: Tensor  # the DCM's x or e in its compact form, needed only when the picture is the query
    y: Tensor


@dataclass(frozen=True, eq=False)
class Layout(Signal[LayoutCode]):
    dcm: DistributionCoding
    compression: Compression

    name = "layout"
    terms = ("layout",)
    parts = (Learned, Reduction, Tiled, WholeImage, Compression)
    code = LayoutCode

    @property
    def canvas(self) -> Canvas:
        return self.dcm.canvas

    @property
    def fields(self) -> dict[str, Field]:
        units, directions = self.dcm.units.shape
        return {"evidence": Field(self.dcm.evidence_dtype, directions), "y": Field(torch.float16, units)}

    def encode(self, canvases: Tensor, aspects: Tensor) -> LayoutCode:
        return self.code_of(self.dcm.observe(canvases))

    def code_of(self, evidence: Tensor) -> LayoutCode:
        """Round the evidence as it is stored, and infer y from that."""
        compacted = self.dcm.compact(evidence)
        return LayoutCode(compacted, infer(self.dcm, self.dcm.expand(compacted)).half().float())

    def compare(self, examples: LayoutCode, mask: Tensor | None) -> "LayoutComparison":
        if mask is not None and not isinstance(self.dcm, CellCoding):
            raise InvalidRequestError(
                "this model codes the frame as a whole, and takes no mask: the `default` model does"
            )
        # A mask of every cell is the same as no mask. Any other is scaled, so that distances keep their range.
        cells = None if mask is None or mask.all() else (mask / mask.mean()).to(examples.y)
        return LayoutComparison(self, examples, cells)

    @property
    def sketch_length(self) -> int:
        return self.compression.length

    def sketch(self, code: LayoutCode) -> Tensor:
        return self.compression.candidates(self.dcm.candidate_features(code.y))

    def coverage(self, code: LayoutCode) -> Tensor:
        if not isinstance(self.dcm, Learned):
            return super().coverage(code)
        return (255 * self.dcm.subject_by_cell(self.dcm.expand(code.evidence))).round().byte()

    def describe(self, photo: Photo) -> dict[str, Any]:
        canvases = self.canvas_of(photo)
        subject = self.dcm.subject(canvases)[0].tolist() if isinstance(self.dcm, Learned) else None
        return {"bars": bars(photo, canvases[0]), "subject": subject}

    def explain(self, query: Photo, match: LayoutCode) -> dict[str, Any]:
        if not isinstance(self.dcm, CellCoding):
            return {}
        query_code = self.code_of(self.dcm.observe(self.canvas_of(query)))
        divergences = self.dcm.cell_divergences(query_code.y, match.y)[0] + 1e-6
        return {"cells": (divergences / divergences.sum()).view(GRID, GRID).tolist()}

    def canvas_of(self, photo: Photo) -> Tensor:
        return torch.tensor(photo.canvases[self.canvas], device=self.dcm.units.device)[None]


@dataclass(frozen=True, eq=False)
class LayoutComparison(Comparison[LayoutCode]):
    signal: Layout
    examples: LayoutCode
    cells: Tensor | None  # the weight of each cell, (36,); None without a mask

    def distances(self, term: str, candidates: LayoutCode) -> Tensor:
        """Compute each candidate's PCD minus the example's PCD to itself. With a mask, sum its cells' divergences."""
        dcm, examples = self.signal.dcm, self.examples
        if self.cells is not None and isinstance(dcm, CellCoding):
            return torch.stack([dcm.cell_divergences(y[None], candidates.y) @ self.cells for y in examples.y])
        excess = dcm.pcd_table(self._evidence, candidates.y) - self._own_pcd[:, None]
        # Matrix products round differently in different batches, so equal codes are forced to distance 0.
        is_same = torch.cdist(examples.y, candidates.y, p=1) == 0
        return excess.clamp(min=0).masked_fill_(is_same, 0)

    def probe(self, factors: Mapping[str, float]) -> Tensor:
        features = self.signal.dcm.query_features(self._evidence, self.examples.y, self.cells)
        return self.signal.compression.queries(factors["layout"] * features)

    @cached_property
    def _evidence(self) -> Tensor:
        return self.signal.dcm.expand(self.examples.evidence)

    @cached_property
    def _own_pcd(self) -> Tensor:
        return self.signal.dcm.pcd(self._evidence, self.examples.y)
