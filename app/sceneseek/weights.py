"""Models as safetensors files. Tensors are stored in float16, and the dataclasses around them as JSON."""

import hashlib
import json
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from sceneseek.dcm.tiled import Tiled
from sceneseek.dcm.whole import WholeImage
from sceneseek.errors import WeightsError
from sceneseek.model import Model
from sceneseek.ranking.sketch import Compression
from sceneseek.ranking.texture import Texture
from sceneseek.scp.model import CovariancePatterns, Descent

SHIPPED = ("default", "paper")
FORMAT = 1  # covers geometry and preprocessing too: raise it when the same weights would give other codes
PARTS: dict[str, Any] = {
    part.__name__: part for part in (Model, Tiled, WholeImage, CovariancePatterns, Descent, Texture, Compression)
}


@dataclass(frozen=True)
class Weights:
    """The bytes of a weights file."""

    data: bytes
    source: str

    @classmethod
    def find(cls, name: str | Path) -> "Weights":
        """A shipped model by name, or a file."""
        file = (
            resources.files("sceneseek_models") / f"{name}.safetensors" if name in SHIPPED else Path(name).expanduser()
        )
        try:
            return cls(file.read_bytes(), str(name))
        except OSError as error:
            raise WeightsError(
                f"cannot read the weights {name}: {error.strerror}. Name `default`, `paper` or a file"
            ) from None

    @classmethod
    def of(cls, model: Model, card: dict[str, Any]) -> "Weights":
        """`card` says how the model was made, and has at least its `name`."""
        tensors: dict[str, torch.Tensor] = {}
        header = {"format": FORMAT, "card": card, "model": _take_apart(model, "", tensors)}
        return cls(safetensors.torch.save(tensors, {"sceneseek": json.dumps(header)}), card["name"])

    @cached_property
    def identity(self) -> str:
        """Equal for two files only if they give the same codes."""
        return f"{self.card['name']}-{hashlib.sha256(self.data).hexdigest()[:12]}"

    @property
    def card(self) -> dict[str, Any]:
        return dict(self._header()["card"])

    def load(self, device: torch.device | str = "cpu") -> Model:
        layout = self._header()["model"]
        try:
            tensors = {
                name: tensor.to(device, torch.float32) for name, tensor in safetensors.torch.load(self.data).items()
            }
            if not all(tensor.sum().isfinite() for tensor in tensors.values()):
                raise ValueError("some are not finite")
            model: Model = _assemble(layout, "", tensors)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise WeightsError(f"the weights in {self.source} are damaged: {error}") from None
        return model

    def _header(self) -> dict[str, Any]:
        try:
            length = int.from_bytes(self.data[:8], "little")
            header = dict(json.loads(json.loads(self.data[8 : 8 + length])["__metadata__"]["sceneseek"]))
        except (KeyError, TypeError, ValueError):
            raise WeightsError(f"{self.source} is not a weights file from `sceneseek train`") from None
        if header["format"] != FORMAT:
            raise WeightsError(f"{self.source} has weights format {header['format']}, and this version reads {FORMAT}")
        return header


def _take_apart(value: Any, name: str, tensors: dict[str, torch.Tensor]) -> Any:
    if isinstance(value, torch.Tensor):
        # Vectors are small, and hold the means and scales, for which float16 is too coarse.
        tensors[name] = (
            value.detach().to("cpu", torch.float16 if value.ndim > 1 else torch.float32, copy=True).contiguous()
        )
        return None
    if is_dataclass(value):
        parts = {
            field.name: _take_apart(getattr(value, field.name), f"{name}.{field.name}".lstrip("."), tensors)
            for field in fields(value)
        }
        return {"type": type(value).__name__, **parts}
    return value


def _assemble(layout: Any, name: str, tensors: dict[str, torch.Tensor]) -> Any:
    if layout is None:
        return tensors[name]
    if isinstance(layout, dict):
        parts = {
            field: _assemble(part, f"{name}.{field}".lstrip("."), tensors)
            for field, part in layout.items()
            if field != "type"
        }
        return PARTS[layout["type"]](**parts)
    return layout
