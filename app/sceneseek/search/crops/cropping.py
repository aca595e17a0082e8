"""Sets up the part of a search that `aspect` asks for."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.errors import ExampleShapeError
from sceneseek.imaging.canvas import Box
from sceneseek.schemas.grids import GRID, MAP_CELLS
from sceneseek.schemas.limits import MAX_ASPECT
from sceneseek.schemas.requests import SearchOptions
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.attributes import RowAttributes
from sceneseek.search.crops import windows
from sceneseek.search.crops.brief import Brief
from sceneseek.search.crops.cropper import Cropper
from sceneseek.search.crops.encoding import CropEncoder
from sceneseek.search.crops.estimates import Estimator
from sceneseek.search.crops.frame import Frame
from sceneseek.search.crops.measures import ByCrops, ByEncodedCrops, Encode, best_boxes
from sceneseek.search.examples import EncodedExample
from sceneseek.search.index import Index
from sceneseek.search.rerank import Hit, Measure
from sceneseek.signals.dcm.cells import cell_means
from sceneseek.signals.paint import Paint
from sceneseek.signals.query import Query

# A search by examples takes this many times more candidates, since its estimates are coarser than those for paint.
EXAMPLE_BREADTH = 4


@dataclass(frozen=True)
class Cropping:
    """How one search crops its photos."""

    index: Index
    frame: Frame
    measure: ByCrops | ByEncodedCrops
    encode: Encode | None = None  # encodes crops; None unless they are compared with examples

    @classmethod
    def by_paint(cls, index: Index, frame: Frame, paints: Sequence[Paint], has_phrase: bool, exact: bool) -> Self:
        """Crop to suit the paint of each variant. If nothing is painted, crop to keep each photo's subject."""
        briefs = [Brief.of_paint(paint, has_phrase) for paint in paints] or [Brief.keeping_the_subject()]
        return cls(index, frame, ByCrops(index, [Cropper(index, frame, brief, exact) for brief in briefs]))

    @classmethod
    def by_examples(
        cls,
        index: Index,
        frame: Frame,
        paints: Sequence[Paint],
        queries: list[Query],
        liked: Sequence[EncodedExample],
        whole_frames: Measure,
        encoder: CropEncoder,
        exact: bool,
    ) -> Self:
        """Crop to suit the liked examples and any paint. A second variant is the mirrored one."""
        cells = np.mean([_cells(index, each) for each in liked], 0)
        by_variant = [cells, np.fliplr(cells.reshape(-1, GRID)).reshape(cells.shape)]
        croppers = []
        for variant, query in enumerate(queries):
            brief = Brief.of_example(by_variant[variant], None if query.mask is None else query.mask.numpy())
            if paints:
                brief = brief.with_paint(paints[variant])
            croppers.append(Cropper(index, frame, brief, exact, EXAMPLE_BREADTH))
        paint_croppers = [Cropper(index, frame, Brief.of_paint(paint)) for paint in paints]
        # Crops are encoded as if they had the example's aspect, so that the aspect that was asked for adds no distance.
        encode = functools.partial(encoder.codes, index.model.encoder, aspect=liked[0].aspect)
        return cls(index, frame, ByEncodedCrops(index, croppers, queries, paint_croppers, whole_frames, encode), encode)

    def large_enough(self, allowed: AllowedRows) -> AllowedRows:
        """Narrow the allowed rows to the pictures that have a crop of the least size that was asked for."""
        if not (self.frame.least_width and allowed.size):
            return allowed
        with self.index.lock.read_lock():
            fits = self.frame.fits(self.index.attributes["sizes"])
        flags = allowed.flags[: len(fits)]
        return AllowedRows.of(flags & fits[: len(flags)], True)

    def boxes(self, hits: Sequence[Hit]) -> dict[int, Box]:
        """Find each result's crop, by image."""
        found: dict[int, Box] = {}
        for variant, cropper in enumerate(self.measure.croppers):
            found |= best_boxes(cropper, [hit.image for hit in hits if hit.variant == variant])
        return found


def frame_of(options: SearchOptions, liked: Sequence[EncodedExample]) -> Frame:
    """Settle the shape of the crops, and their least size."""
    assert options.aspect
    aspect = liked[0].aspect if options.aspect == "query" else options.aspect
    if not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
        raise ExampleShapeError(
            f"`aspect` is limited to shapes from 1:{MAX_ASPECT} to {MAX_ASPECT}:1, and the example's is {aspect:.3g}:1"
        )
    return Frame(aspect, options.min_width or 0, options.min_height or 0)


def warm_up() -> None:
    """Load the kernels, so that no request waits for them."""
    brief, attributes = Brief.keeping_the_subject(), RowAttributes()
    Estimator.of(brief, Frame(1)).distances(attributes, np.zeros(0, np.intp))
    windows.best(brief, attributes["maps"], largest=np.zeros((0, 2)), smallest=np.zeros(0))


def _cells(index: Index, example: EncodedExample) -> NDArray[np.float32]:
    """Give an example's four maps at 6×6, from 0 to 1: (4, 36)."""
    mapped = index.model.encoder.model.mapped
    assert mapped
    detail = torch.tensor(example.detail).reshape(1, MAP_CELLS) / 255
    return cell_means(torch.cat([example.codes.of(mapped).maps[0].cpu(), detail])).numpy()
