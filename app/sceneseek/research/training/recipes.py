"""The three ways to train."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from sceneseek.signals.dcm.learning import Sample, start_tiled, start_whole
from sceneseek.signals.dcm.model import DistributionCoding
from sceneseek.signals.scp.geometry import PATTERNS
from sceneseek.signals.scp.model import Descent

Optimiser = Literal["adam", "lbfgs"]


@dataclass(frozen=True)
class Recipe:
    start: Callable[[Sample], DistributionCoding] | None  # None for the learned geometry, which needs a network first
    side: int  # of SCP's canvas
    patterns: int  # of SCP
    sketch: Mapping[str, int]  # the coordinates that each part has in the shortlist
    descent: Descent
    emphasis: Mapping[str, float]  # on each distance in `blend`, once all have the same spread
    least_photos: int  # more than the principal components that it keeps
    passes: int  # of the DCM's alternation over the photos
    batch: int
    rate: float  # Adam's


RECIPES = {
    "default": Recipe(
        start=None,
        side=96,  # at which a small copy is as sharp as its original
        patterns=128,  # which rank as well here as thousands do, and let a sketch estimate Eq. 20
        sketch={"layout": 512, "maps": 96, "structure": 256},
        descent=Descent(stride=2, rounds=1, newton_steps=2, sparsity=0.0, power=0.5, capacity=512),
        emphasis={"layout": 1.0, "maps": 3.5, "shape": 1.9, "structure": 0.5, "texture": 0.15},
        least_photos=5000,
        passes=1,
        batch=512,
        rate=1e-4,
    ),
    "classic": Recipe(
        start=start_tiled,
        side=256,
        patterns=PATTERNS,
        sketch={"layout": 256, "structure": 512},
        descent=Descent(stride=3, rounds=1, newton_steps=2, sparsity=0.0, power=0.5, capacity=3072),
        emphasis={"layout": 1.2, "structure": 0.7, "texture": 1.7},
        least_photos=600,
        passes=20,
        batch=1024,
        rate=1e-3,
    ),
    "paper": Recipe(
        start=start_whole,
        side=256,
        patterns=PATTERNS,
        sketch={"layout": 256, "structure": 512},
        descent=Descent(stride=2, rounds=2, newton_steps=3, sparsity=1.0, power=1.0, capacity=8192),
        emphasis={"layout": 0.5, "structure": 1.0, "texture": 1.7},
        least_photos=1000,
        passes=20,
        batch=2048,
        rate=2e-3,
    ),
}
