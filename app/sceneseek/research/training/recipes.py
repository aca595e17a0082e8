"""The settings of the three models that can be trained.

`default` feeds the DCM from a small network. `classic` feeds it from linear filters, and needs no teacher. `paper`
follows the two papers as they were published, for research.
"""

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
    # Initialises the DCM from sample photos. It is None for `default`, which is initialised from its trained network.
    start: Callable[[Sample], DistributionCoding] | None
    side: int  # the side of SCP's canvas, in pixels
    patterns: int  # the number of SCP's covariance patterns
    sketch: Mapping[str, int]  # the dimensions that the layout, the maps and the structure each get in a sketch
    descent: Descent  # the settings of SCP's inference, which that class explains
    emphasis: Mapping[str, float]  # each term's weight in the mode `blend`, after scaling all terms to the same spread
    least_photos: int  # must exceed the number of principal components that training keeps
    passes: int  # epochs in which the DCM alternates between inference and learning
    batch: int  # photos in each step of those epochs
    learning_rate: float


RECIPES = {
    "default": Recipe(
        start=None,
        side=96,  # small enough that a thumbnail and its original look alike
        patterns=128,  # as good here as thousands, and few enough for a sketch to estimate their distance
        sketch={"layout": 512, "maps": 96, "structure": 256},
        descent=Descent(stride=2, rounds=1, newton_steps=2, sparsity=0.0, power=0.5, capacity=512),
        emphasis={"layout": 1.0, "maps": 3.5, "shape": 1.9, "structure": 0.5, "texture": 0.15},
        least_photos=5000,
        passes=1,
        batch=512,
        learning_rate=1e-4,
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
        learning_rate=1e-3,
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
        learning_rate=2e-3,
    ),
}
