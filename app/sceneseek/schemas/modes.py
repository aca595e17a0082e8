"""The search modes. The API, the command line and the experiments all read them from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

ModeName = Literal["blend", "layout", "structure"]
DEFAULT_MODE: ModeName = "blend"
DEFAULT_WEIGHT = 0.5


@dataclass(frozen=True)
class Mode:
    """A named set of shares. Each share belongs to a term, which is one of the distances that a signal gives."""

    label: str  # the mode's name on the page
    ranks_by: str
    shares: Callable[[float], dict[str, float]]  # maps a search's `weight` to the share of each term

    @property
    def blends(self) -> bool:
        """Whether it has several terms, which are then brought to one scale. A lone term keeps its own units."""
        return len(self.shares(DEFAULT_WEIGHT)) > 1

    @property
    def takes_mask(self) -> bool:
        return "layout" in self.shares(DEFAULT_WEIGHT)


def _blend_shares(weight: float) -> dict[str, float]:
    """Return each term's share in `blend`. A weight of 0 gives layout alone, and 1 gives structure alone."""
    # The share of maps and of shape. It equals layout's, but fades out below a weight of 0.25 to leave layout alone.
    with_layout = (1 - weight) * min(1, 4 * weight)
    return {
        "layout": 1 - weight,
        "maps": with_layout,
        "shape": with_layout,
        "structure": weight * weight,
        "texture": weight * (1 - weight),  # texture lies between layout and structure, and counts most at 0.5
    }


MODES: dict[ModeName, Mode] = {
    "layout": Mode("Layout", "where things are (the exact PCD)", lambda _: {"layout": 1}),
    "blend": Mode("Both", "where things are, what they are made of, and the frame's shape", _blend_shares),
    "structure": Mode(
        "Structure", "what things are made of (the distance between β pyramids)", lambda _: {"structure": 1}
    ),
}
MODES_HELP = " ".join(f"`{name}` ranks by {mode.ranks_by}." for name, mode in MODES.items())
