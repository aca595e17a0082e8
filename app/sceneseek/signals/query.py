"""Computes a query's exact distances to candidates, and the probe that estimates them from sketches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sceneseek.errors import InvalidRequestError
from sceneseek.schemas.grids import CELLS
from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, MODES, ModeName
from sceneseek.signals.codes import Codes
from sceneseek.signals.interface import Comparison
from sceneseek.signals.model import Model


class Score(NamedTuple):
    distance: float
    # The value of each term that has a share. Only the liked examples count, so that no dislike raises a closeness.
    terms: dict[str, float]

    def plus(self, distance: float) -> "Score":
        return self._replace(distance=self.distance + distance)


@dataclass(frozen=True, eq=False)
class Query:
    """The distance to a candidate is the weighted sum of its distances from the examples."""

    model: Model
    examples: Codes
    mode: ModeName = DEFAULT_MODE
    weight: float = DEFAULT_WEIGHT
    mask: Tensor | None = None  # 1 for each cell that counts in the layout term, (36,)
    # One weight for each example, negative for a disliked one. By default they are equal, and sum to 1.
    example_weights: Tensor | None = None

    @cached_property
    def factors(self) -> dict[str, float]:
        """The factor on each of the model's terms."""
        mode = MODES[self.mode]
        shares = mode.shares(self.weight)
        if not shares.keys() & self.model.scales.keys():
            raise InvalidRequestError(f"`{self.mode}` needs a signal that this library lacks: see `sceneseek reindex`")
        return {
            term: shares.get(term, 0) * (scale.balance if mode.blends else 1)
            for term, scale in self.model.scales.items()
        }

    @cached_property
    def signals(self) -> list[str]:
        """The signals whose codes `scores` needs."""
        return [name for name, signal in self.model.signals.items() if any(map(self.factors.get, signal.terms))]

    @cached_property
    def unrelated(self) -> float:
        """The distance of a typical unrelated photo from one example."""
        return sum(factor * self.model.scales[term].typical for term, factor in self.factors.items())

    @cached_property
    def unscored(self) -> list[str]:
        """The terms that every result reports, but that `scores` leaves out or gives only within a mask."""
        terms = []
        if self.mask is not None or not self.factors["layout"]:
            terms.append("layout")
        if not self.factors["structure"]:
            terms.append("structure")
        return terms

    def scores(self, candidates: Codes) -> list[Score]:
        """Compute the query's distance to each candidate, and the terms that it is made of."""
        terms = {term: self.term(term, candidates) for term, factor in self.factors.items() if factor}
        distances = self._example_weights @ torch.stack(
            [self.factors[term] * values for term, values in terms.items()]
        ).sum(0)
        table = torch.stack([distances, *(self._liked_weights @ values for values in terms.values())], 1)
        return [Score(distance, dict(zip(terms, row, strict=True))) for distance, *row in table.tolist()]

    def term(self, term: str, candidates: Codes) -> Tensor:
        """Compute one term in its own units, from each example: (Q, N)."""
        signal = next(signal for signal in self.model.signals.values() if term in signal.terms)
        return self._comparisons[signal.name].distances(term, candidates.of(signal))

    def unscored_terms(self, candidates: Codes) -> list[dict[str, float]]:
        """Compute each candidate's `unscored` terms."""
        unmasked = self if self.mask is None else Query(self.model, self.examples)
        table = torch.stack([self._liked_weights @ unmasked.term(term, candidates) for term in self.unscored], 1)
        return [dict(zip(self.unscored, row, strict=True)) for row in table.tolist()]

    def closeness(self, score: Score) -> float:
        """Turn a score into a closeness from 0 to 1."""
        relative = sum(self.factors[term] * value for term, value in score.terms.items()) / self.unrelated
        return float(np.interp(relative, *self._closeness_curve))

    def probe(self) -> Tensor:
        """Make the vector whose inner product with a sketch estimates the distance, less a constant."""
        sketched = (name for name, signal in self.model.signals.items() if signal.sketch_length)
        return self._example_weights @ torch.cat([self._comparisons[name].probe(self.factors) for name in sketched], 1)

    @cached_property
    def _comparisons(self) -> dict[str, Comparison[Any]]:
        return {
            name: signal.compare(self.examples.of(signal), self.mask) for name, signal in self.model.signals.items()
        }

    @cached_property
    def _example_weights(self) -> Tensor:
        y = self.examples.of(self.model.layout).y
        return y.new_full((len(y),), 1 / len(y)) if self.example_weights is None else self.example_weights.to(y)

    @cached_property
    def _liked_weights(self) -> Tensor:
        return self._example_weights.clamp(min=0)

    @cached_property
    def _closeness_curve(self) -> tuple[list[float], list[float]]:
        layout_share = MODES[self.mode].shares(self.weight).get("layout", 0)
        return self.model.calibration.curve(layout_share, CELLS if self.mask is None else int(self.mask.sum()))
