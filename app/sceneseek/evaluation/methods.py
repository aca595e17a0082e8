"""The things that an experiment compares, behind one interface."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor

from sceneseek.codes import Codes
from sceneseek.encoder import Encoder
from sceneseek.evaluation.datasets import Photos
from sceneseek.model import grade
from sceneseek.ranking.query import Mode, Query
from sceneseek.scp import pyramid
from sceneseek.scp.baseline import sparse_coding

Purpose = Literal["ranking", "classification", "regression"]


@dataclass(frozen=True)
class Described:
    """A set of photos under one method."""

    name: str
    distances: Callable[[Tensor, Tensor], Tensor]  # from some photos to others, by number; 2 − 2 cos for an SVM
    vectors: Tensor | None = None  # to regress from

    @classmethod
    def from_vectors(cls, name: str, vectors: Tensor, purpose: Purpose) -> Self:
        """Euclidean distances, as both papers use for their baselines."""
        if purpose == "classification":
            vectors = torch.nn.functional.normalize(vectors - vectors.mean(0), dim=1)
        return cls(name, lambda rows, columns: torch.cdist(vectors[rows], vectors[columns]).square(), vectors)


Method = Callable[[Photos, Purpose], Iterator[Described]]


def model_method(encoder: Encoder, label: str, baselines: bool) -> Method:
    def describe(photos: Photos, purpose: Purpose) -> Iterator[Described]:
        codes = encoder.encode(photos.canvases)
        if purpose == "regression":
            yield Described.from_vectors(f"{label}: y", codes.y.cpu(), purpose)
        elif purpose == "classification":
            yield _pyramids(f"{label}: SCP", codes.slots, codes.levels)
            if baselines:
                batches = torch.from_numpy(photos.canvases).split(16)
                slots, levels = zip(
                    *(sparse_coding(encoder.model.scp, grade(batch.to(encoder.device))) for batch in batches),
                    strict=True,
                )
                yield _pyramids(f"{label}: LS+COV+SC", torch.cat(slots), torch.cat(levels))
        else:
            yield from _modes(encoder, label, codes)

    return describe


def _modes(encoder: Encoder, label: str, codes: Codes) -> Iterator[Described]:
    @functools.lru_cache(1)  # the three modes are made of the same three terms
    def terms(rows: tuple[int, ...], columns: tuple[int, ...]) -> Tensor:
        def block(some: Tensor, others: Tensor) -> Tensor:
            query, candidates = Query(encoder.model, codes[some]), codes[others]
            return torch.stack([query.layout(candidates), query.structure(candidates), query.texture(candidates)], 2)

        return _in_blocks(block, torch.tensor(rows), torch.tensor(columns))

    def distances(mode: Mode, rows: Tensor, columns: Tensor) -> Tensor:
        return terms(tuple(rows.tolist()), tuple(columns.tolist())) @ torch.tensor(
            Query(encoder.model, codes, mode).factors
        )

    modes: tuple[Mode, ...] = ("blend", "layout", "structure")
    return (Described(f"{label}: {mode}", functools.partial(distances, mode)) for mode in modes)


def _pyramids(name: str, slots: Tensor, levels: Tensor) -> Described:
    def block(rows: Tensor, columns: Tensor) -> Tensor:
        return pyramid.structure_distances(levels[columns], slots[columns], pyramid.expand(levels[rows], slots[rows]))

    return Described(name, functools.partial(_in_blocks, block))


def _in_blocks(block: Callable[[Tensor, Tensor], Tensor], rows: Tensor, columns: Tensor) -> Tensor:
    return torch.cat(
        [torch.cat([block(some, others).cpu() for others in columns.split(2048)], 1) for some in rows.split(1024)]
    )
