"""The signals that a weights file may hold. A new one is added here."""

from typing import Any

from sceneseek.signals.interface import Signal
from sceneseek.signals.layout import Layout
from sceneseek.signals.mapped_layout import MappedLayout
from sceneseek.signals.structure import Structure

SIGNALS: list[type[Signal[Any]]] = [
    Layout,
    MappedLayout,
    Structure,
]
