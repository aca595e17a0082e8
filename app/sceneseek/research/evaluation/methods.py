"""The things that an experiment compares, behind one interface."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor

from sceneseek.research.evaluation.datasets import Dataset
from sceneseek.schemas.modes import DEFAULT_MODE, MODES, ModeName
from sceneseek.signals.codes import Codes
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.model import Model
from sceneseek.signals.query import Query
from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.baseline import sparse_coding

Purpose = Literal["ranking", "classification", "regression"]


@dataclass(frozen=True)
class Described:
    """A set of photos as one method represents them."""

    name: str
    # Takes two lists of photo numbers, and gives the matrix of distances. For classification, they are 2 − 2 cos.
    distances: Callable[[Tensor, Tensor], Tensor]
    vectors: Tensor | None = None  # each photo's features, for regression

    @classmethod
    def from_vectors(cls, name: str, vectors: Tensor, purpose: Purpose) -> Self:
        """Euclidean distances, as both papers use for their baselines."""
        if purpose == "classification":
            vectors = torch.nn.functional.normalize(vectors - vectors.mean(0), dim=1)
        return cls(name, lambda rows, columns: torch.cdist(vectors[rows], vectors[columns]).square(), vectors)


Method = Callable[[Dataset, Purpose], Iterator[Described]]


def model_method(encoder: Encoder, label: str, baselines: bool) -> Method:
    def describe(photos: Dataset, purpose: Purpose) -> Iterator[Described]:
        codes = encoder.encode(photos.read(encoder.canvases))
        structure = encoder.model.structure
        if purpose == "regression":
            yield Described.from_vectors(f"{label}: y", codes.of(encoder.model.layout).y.cpu(), purpose)
        elif purpose == "classification":
            yield _pyramids(f"{label}: SCP", codes.of(structure).slots, codes.of(structure).levels)
            if baselines:
                batches = (
                    normalise_contrast(batch.to(encoder.device)) for batch in photos.pixels(structure.canvas).split(16)
                )
                slots, levels = zip(*(sparse_coding(structure.scp, batch) for batch in batches), strict=True)
                yield _pyramids(f"{label}: LS+COV+SC", torch.cat(slots), torch.cat(levels))
        else:
            yield from _modes(encoder.model, label, codes)

    return describe


def _modes(model: Model, label: str, codes: Codes) -> Iterator[Described]:
    """Describe the photos once for each mode of a model, the default mode first."""

    @functools.lru_cache(1)  # every mode is made of the same terms
    def terms(rows: tuple[int, ...], columns: tuple[int, ...]) -> Tensor:
        def block(some: Tensor, others: Tensor) -> Tensor:
            query, candidates = Query(model, codes[some]), codes[others]
            return torch.stack([query.term(term, candidates) for term in model.scales], 2)

        return _in_blocks(block, torch.tensor(rows), torch.tensor(columns))

    def distances(mode: ModeName, rows: Tensor, columns: Tensor) -> Tensor:
        factors = torch.tensor([*Query(model, codes, mode).factors.values()], dtype=torch.float32)
        return terms(tuple(rows.tolist()), tuple(columns.tolist())) @ factors

    default_first = sorted(MODES, key=lambda mode: mode != DEFAULT_MODE)
    return (Described(f"{label}: {mode}", functools.partial(distances, mode)) for mode in default_first)


def _pyramids(name: str, slots: Tensor, levels: Tensor) -> Described:
    def block(rows: Tensor, columns: Tensor) -> Tensor:
        return pyramid.distances(levels[columns], slots[columns], pyramid.expand(levels[rows], slots[rows]))

    return Described(name, functools.partial(_in_blocks, block))


def _in_blocks(block: Callable[[Tensor, Tensor], Tensor], rows: Tensor, columns: Tensor) -> Tensor:
    """Compute a matrix of distances a block at a time, to bound the memory."""
    return torch.cat(
        [torch.cat([block(some, others).cpu() for others in columns.split(2048)], 1) for some in rows.split(1024)]
    )
