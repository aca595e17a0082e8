"""Measures how near unrelated training photos come by chance, for `signals.closeness`."""

import torch
from torch import Tensor

from sceneseek.schemas.grids import GRID
from sceneseek.signals.closeness import CHANCES, LAYOUT_SHARES, MASK_SIZES, Calibration
from sceneseek.signals.codes import Codes
from sceneseek.signals.dcm.cells import CellCoding
from sceneseek.signals.model import Model
from sceneseek.signals.query import Query

QUERIES, CANDIDATES = 256, 1024
# Each mask's height and width, by its size. People choose blocks of neighbouring cells, which vary together.
MASK_SHAPES = {1: (1, 1), 4: (2, 2), 12: (2, 6)}


def calibrate(model: Model, codes: Codes) -> Calibration:
    """Find the distances that unrelated pairs reach only rarely, for each share of layout and size of mask."""
    examples = codes[:QUERIES]
    candidates = codes[QUERIES : QUERIES + CANDIDATES]
    terms = {term: Query(model, examples).term(term, candidates) for term in model.scales}
    if "shape" in terms:  # a library may well have just one shape, so sharing it is not counted as rare
        terms["shape"] = torch.zeros_like(terms["shape"])
    masked = {size: _masked_terms(model, examples, candidates, *shape) for size, shape in MASK_SHAPES.items()}

    def rare(layout_share: float, cells: int) -> list[float]:
        query = Query(model, examples, weight=1 - layout_share)
        values = terms | masked.get(cells, {})
        distances = torch.stack([factor * values[term] for term, factor in query.factors.items()]).sum(0)
        quantiles = distances.quantile(distances.new_tensor([*CHANCES.values()])) / query.unrelated
        return [round(quantile, 4) for quantile in quantiles.tolist()]

    return Calibration([[rare(share, cells) for cells in MASK_SIZES] for share in LAYOUT_SHARES])


def _masked_terms(model: Model, examples: Codes, candidates: Codes, height: int, width: int) -> dict[str, Tensor]:
    """Compute the terms that a mask changes, with a random block of cells for each example, if the model has cells."""
    if not isinstance(model.layout.dcm, CellCoding):
        return {}
    queries = [Query(model, examples[[n]], mask=random_block(height, width)) for n in range(len(examples))]
    terms = [term for term in ("layout", "maps") if term in model.scales]
    return {term: torch.cat([query.term(term, candidates) for query in queries]) for term in terms}


def random_block(height: int, width: int) -> Tensor:
    """Draw a mask of neighbouring cells, anywhere in the frame: (36,)."""
    top, left = (int(torch.randint(GRID - size + 1, ())) for size in (height, width))
    mask = torch.zeros(GRID, GRID)
    mask[top : top + height, left : left + width] = 1
    return mask.flatten()
