"""A model: a set of trained signals, and the scale of each distance that they give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from sceneseek.signals.closeness import Calibration
from sceneseek.signals.dcm.network import MAPS
from sceneseek.signals.interface import Signal
from sceneseek.signals.layout import Layout
from sceneseek.signals.legacy.unmapped import Learned
from sceneseek.signals.mapped_layout import MappedLayout
from sceneseek.signals.structure import Structure


@dataclass(frozen=True)
class Scale:
    """What training measured of one term."""

    typical: float  # the distance between unrelated photos
    balance: float  # the factor on the term in a blend


@dataclass(frozen=True, eq=False)
class Model:
    signals: Mapping[str, Signal[Any]]  # by name, in the order of their sketches in the index
    scales: Mapping[str, Scale]  # by term
    calibration: Calibration

    @property
    def layout(self) -> Layout:
        """The DCM's signal. Every model has this and `structure`, since y and β are part of the API."""
        return self.mapped.layout if self.mapped else cast(Layout, self.signals[Layout.name])

    @property
    def mapped(self) -> MappedLayout | None:
        """The layout signal with its maps, if the model's network gives them."""
        signal = self.signals[Layout.name]
        return signal if isinstance(signal, MappedLayout) else None

    @property
    def structure(self) -> Structure:
        return cast(Structure, self.signals[Structure.name])

    @property
    def map_names(self) -> tuple[str, ...]:
        """Which of subject, sky and ground it finds in a picture."""
        if self.mapped:
            return MAPS
        return ("subject",) if isinstance(self.layout.dcm, Learned) else ()

    @property
    def sketch_length(self) -> int:
        return sum(signal.sketch_length for signal in self.signals.values())
