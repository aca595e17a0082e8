"""A query as one value, and its exact and approximate distances to candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from sceneseek.codes import Codes
from sceneseek.dcm.tiled import Tiled
from sceneseek.errors import InvalidRequestError
from sceneseek.model import Model, Terms
from sceneseek.scp import pyramid

Mode = Literal["blend", "layout", "structure"]


def blend_shares(weight: float) -> Terms[float]:
    """From layout alone at 0 to structure alone at 1. Texture bridges the two, and counts most in the middle."""
    return Terms(1 - weight, weight * weight, weight * (1 - weight))


@dataclass(frozen=True, eq=False)
class Query:
    """The distance to a candidate is the weighted sum of its distances from the examples."""

    model: Model
    examples: Codes
    mode: Mode = "blend"
    weight: float = 0.5
    mask: Tensor | None = None  # 1 for each cell that counts in the layout term, (36,)
    votes: Tensor | None = None  # one an example, negative for a disliked one; by default they share 1 evenly

    def __post_init__(self) -> None:
        if self.mask is not None and not isinstance(self.model.dcm, Tiled):
            raise InvalidRequestError("this model codes the frame as a whole, so a mask needs the `default` model")

    @cached_property
    def factors(self) -> Terms[float]:
        if self.mode == "blend":
            return Terms(*(a * b for a, b in zip(blend_shares(self.weight), self.model.balance.tolist(), strict=True)))
        return Terms(float(self.mode == "layout"), float(self.mode == "structure"), 0.0)

    @cached_property
    def unrelated(self) -> float:
        """The distance of a typical unrelated photo."""
        return sum(a * b for a, b in zip(self.factors, self.model.typical.tolist(), strict=True)) * float(
            self._votes.sum()
        )

    def distances(self, candidates: Codes) -> Tensor:
        """(N,)."""
        return self._votes @ self.distances_by_example(candidates)

    def distances_by_example(self, candidates: Codes) -> Tensor:
        """(Q, N). A term that has no share is not computed."""
        terms = zip(self.factors, (self.layout, self.structure, self.texture), strict=True)
        return torch.stack([factor * term(candidates) for factor, term in terms if factor]).sum(0)

    def report(self, candidates: Codes) -> tuple[Tensor, Tensor]:
        """PCD and Eq. 20 from the liked examples, whatever the mode and mask: (N,) twice."""
        liked = self._votes.clamp(min=0)
        return liked @ self.pcd(candidates), liked @ self.structure(candidates)

    def pcd(self, candidates: Codes) -> Tensor:
        """Exact PCD in excess of each example's own: (Q, N)."""
        excess = self.model.dcm.pcd_table(self.examples.evidence, candidates.y) - self._own_pcd[:, None]
        # Matrix products round differently in different batches, which must not part an image from itself.
        return excess.clamp(min=0) * (torch.cdist(self.examples.y, candidates.y, p=1) > 0)

    def layout(self, candidates: Codes) -> Tensor:
        dcm = self.model.dcm
        if self._cells is None or not isinstance(dcm, Tiled):
            return self.pcd(candidates)
        return torch.stack([dcm.cell_divergences(y[None], candidates.y) @ self._cells for y in self.examples.y])

    def structure(self, candidates: Codes) -> Tensor:
        return pyramid.structure_distances(candidates.levels, candidates.slots, self._pyramids).clamp(min=0)

    def texture(self, candidates: Codes) -> Tensor:
        directions = self.model.texture.directions
        return (2 - 2 * directions(self.examples.summary) @ directions(candidates.summary).T).clamp(min=0)

    def probe(self) -> Tensor:
        """The vector whose inner product with a sketch estimates the distance, less a constant: (768,)."""
        model, examples, factors = self.model, self.examples, self.factors
        layout = model.dcm.query_features(examples.evidence, examples.y, self._cells)
        structure = model.texture.query_features(examples.summary, factors.structure, factors.texture)
        halves = model.layout_sketch.queries(factors.layout * layout), model.structure_sketch.queries(structure)
        return self._votes @ torch.cat(halves, 1)

    @cached_property
    def _votes(self) -> Tensor:
        y = self.examples.y
        return y.new_full((len(y),), 1 / len(y)) if self.votes is None else self.votes.to(y)

    @cached_property
    def _cells(self) -> Tensor | None:
        """The mask, scaled so that distances keep their range. A full mask is none."""
        return None if self.mask is None or self.mask.all() else (self.mask / self.mask.mean()).to(self.examples.y)

    @cached_property
    def _own_pcd(self) -> Tensor:
        return self.model.dcm.pcd(self.examples.evidence, self.examples.y)

    @cached_property
    def _pyramids(self) -> Tensor:
        return pyramid.expand(self.examples.levels, self.examples.slots)
