"""Saves and loads models as safetensors files. Tensors are stored in float16, and the dataclasses around them as JSON.

A file records the names of those classes and of their fields, so neither can be renamed.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from sceneseek.errors import WeightsError
from sceneseek.signals.closeness import Calibration
from sceneseek.signals.legacy import format1
from sceneseek.signals.model import Model, Scale
from sceneseek.signals.registry import SIGNALS

SHIPPED = ("default", "classic", "paper")
FORMAT = 2


@dataclass(frozen=True)
class Weights:
    """The bytes of a weights file."""

    data: bytes
    source: str  # where they came from, for error messages

    @classmethod
    def find(cls, name: str | Path) -> "Weights":
        """Read a shipped model by its name, or else a file by its path."""
        shipped_file = resources.files("sceneseek_models") / f"{name}.safetensors"
        file = shipped_file if name in SHIPPED else Path(name).expanduser()
        try:
            return cls(file.read_bytes(), str(name))
        except OSError as error:
            choices = ", ".join(f"`{shipped}`" for shipped in SHIPPED)
            raise WeightsError(f"cannot read the weights {name}: {error.strerror}. Name {choices} or a file") from None

    @classmethod
    def of(cls, model: Model, card: dict[str, Any]) -> "Weights":
        """Serialise a model. `card` says how the model was made, and has at least its `name`."""
        tensors: dict[str, Tensor] = {}
        header = {
            "format": FORMAT,
            "card": card,
            "signals": {name: _take_apart(signal, name, tensors) for name, signal in model.signals.items()},
            "scales": {term: asdict(scale) for term, scale in model.scales.items()},
            "closeness": model.calibration.distances,
        }
        return cls(safetensors.torch.save(tensors, {"sceneseek": json.dumps(header)}), card["name"])

    @cached_property
    def identity(self) -> str:
        """Names the file by its card's name and a hash of its bytes."""
        return f"{self.card['name']}-{hashlib.sha256(self.data).hexdigest()[:12]}"

    @cached_property
    def signal_identities(self) -> dict[str, str]:
        """Names each signal by its own weights, so that models which share a signal share its codes.

        Libraries keep their codes under these names, which must therefore never change for the same file.
        """
        with self._damage_explained():
            header, tensors = self._contents()
        identities = {}
        for signal, description in header["signals"].items():
            digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
            for name in sorted(name for name in tensors if name.startswith(f"{signal}.")):
                digest.update(tensors[name].numpy().data)
            identities[signal] = f"{signal}-{digest.hexdigest()[:12]}"
        return identities

    @property
    def card(self) -> dict[str, Any]:
        return dict(self._header()["card"])

    def load(self, device: torch.device | str = "cpu") -> Model:
        with self._damage_explained():
            header, stored = self._contents()
            tensors = {name: tensor.to(device, torch.float32) for name, tensor in stored.items()}
            if not all(tensor.sum().isfinite() for tensor in tensors.values()):
                raise ValueError("some are not finite")
            return Model(
                {name: self._assemble(description, name, tensors) for name, description in header["signals"].items()},
                {term: Scale(**scale) for term, scale in header["scales"].items()},
                Calibration(header["closeness"]),
            )

    def _header(self) -> dict[str, Any]:
        try:
            length = int.from_bytes(self.data[:8], "little")
            header = dict(json.loads(json.loads(self.data[8 : 8 + length])["__metadata__"]["sceneseek"]))
        except (KeyError, TypeError, ValueError):
            raise WeightsError(f"{self.source} is not a weights file from `sceneseek train`") from None
        if header["format"] > FORMAT:
            raise WeightsError(f"{self.source} has weights format {header['format']}: upgrade sceneseek to read it")
        return header

    def _contents(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        header = self._header()
        tensors = safetensors.torch.load(self.data)
        return format1.upgrade(header, tensors) if header["format"] == 1 else (header, tensors)

    def _assemble(self, description: Any, name: str, tensors: dict[str, Tensor]) -> Any:
        """Undo `_take_apart`."""
        if description is None:
            return tensors[name]
        if not isinstance(description, dict):
            return description
        known = {part.__name__: part for signal in SIGNALS for part in (signal, *signal.parts, dict)}
        if description["type"] not in known:
            raise WeightsError(f"{self.source} has a part called {description['type']}: upgrade sceneseek to read it")
        parts = {
            key: self._assemble(part, f"{name}.{key}", tensors) for key, part in description.items() if key != "type"
        }
        return known[description["type"]](**parts)

    @contextlib.contextmanager
    def _damage_explained(self) -> Iterator[None]:
        try:
            yield
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise WeightsError(f"the weights in {self.source} are damaged: {error}") from None


def _take_apart(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """Move the tensors of a dataclass into `tensors`, by dotted name. Returns the rest, with None in their places."""
    if isinstance(value, Tensor):
        # Vectors are small, and hold the means and scales, for which float16 is too coarse.
        precision = torch.float16 if value.ndim > 1 else torch.float32
        tensors[name] = value.detach().to("cpu", precision, copy=True).contiguous()
        return None
    if is_dataclass(value) or isinstance(value, dict):
        named = value if isinstance(value, dict) else {each.name: getattr(value, each.name) for each in fields(value)}
        parts = {key: _take_apart(part, f"{name}.{key}", tensors) for key, part in named.items()}
        return {"type": type(value).__name__, **parts}
    return value
