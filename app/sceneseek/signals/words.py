"""Encodes photos and phrases with an image-text model such as SigLIP. It is optional, and far slower than a signal."""

import contextlib
import functools
import io
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from sceneseek.errors import MissingExtraError, WeightsError
from sceneseek.imaging.vectors import unit_vectors
from sceneseek.runtime.devices import choose_device, fastest_precision

DEFAULT = "google/siglip-base-patch16-224"
# The files that are downloaded; none of them can hold code.
FILES = ["*.json", "*.model", "*.txt", "model*.safetensors"]
PHRASE = "a lighthouse at dusk"  # a model's vector for this phrase tells it from other models

_loading = threading.Lock()


@dataclass(frozen=True)
class TextModel:
    """Names the image-text model that a library uses, without loading it."""

    id: int
    name: str = field(compare=False)
    sample: bytes  # its vector for `PHRASE`

    @property
    def length(self) -> int:
        return len(self.sample)

    def is_known_by(self, sample: bytes) -> bool:
        """Say whether a model that gives `sample` for `PHRASE` is this same model, allowing for rounding."""
        if len(sample) != self.length:
            return False
        given, stored = unit_vectors([sample, self.sample], self.length)
        return float(given @ stored) > 0.99

    def load(self, device: str) -> "ImageTextEncoder":
        model = load(self.name, device)
        if not self.is_known_by(model.sample):
            raise WeightsError(f"{self.name} has changed: run `sceneseek enable words --model {self.name}` again")
        return model


class ImageTextEncoder:
    """Encodes pictures and texts as vectors of signed bytes. Only their directions count."""

    def __init__(self, folder: str, device: str) -> None:
        from transformers import AutoModel, AutoProcessor
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self._device = choose_device(device)
        self._processor: Any = AutoProcessor.from_pretrained(folder)
        # While it loads, transformers makes `dtype` the default of every thread. So the weights are cast afterwards.
        model: Any = AutoModel.from_pretrained(folder, dtype=torch.get_default_dtype(), use_safetensors=True)
        self._model = model.to(self._device, fastest_precision(self._device)).requires_grad_(False)
        self._tokenising = threading.Lock()
        self.of_text = functools.lru_cache(256)(self._of_text)  # each page of a search asks for the same text again
        self.sample = self.of_text(PHRASE)

    def of_pictures(self, jpegs: Sequence[bytes]) -> list[bytes]:
        pictures = [Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB") for jpeg in jpegs]
        inputs = self._processor(images=pictures, return_tensors="pt").to(self._device, self._model.dtype)
        return _as_bytes(self._model.get_image_features(**inputs).pooler_output)

    def _of_text(self, text: str) -> bytes:
        length = self._model.config.text_config.max_position_embeddings  # SigLIP was trained on padded, lower-case text
        with self._tokenising:
            tokens = self._processor(
                text=[text.lower()], padding="max_length", max_length=length, truncation=True, return_tensors="pt"
            )
        return _as_bytes(self._model.get_text_features(**tokens.to(self._device)).pooler_output)[0]


def load(name: str, device: str) -> ImageTextEncoder:
    """Load a model once in a process, from a folder or the hub's cache. It is downloaded if it is in neither."""
    with _loading:
        return _load(name, device)


@functools.lru_cache(1)
def _load(name: str, device: str) -> ImageTextEncoder:
    with _explained(name):
        from huggingface_hub import snapshot_download

        if os.path.isabs(name):
            return ImageTextEncoder(name, device)
        folder = _cached(name)
        if folder:
            with contextlib.suppress(Exception):  # the cache may hold an incomplete download, and not report that
                return ImageTextEncoder(folder, device)
        return ImageTextEncoder(snapshot_download(name, allow_patterns=FILES), device)


def _cached(name: str) -> str | None:
    """Find the model's folder in the hub's cache, if its weights are there. The hub is not asked."""
    from huggingface_hub import snapshot_download

    with contextlib.suppress(OSError):
        folder = snapshot_download(name, allow_patterns=FILES, local_files_only=True)
        if any(file.endswith(".safetensors") for file in os.listdir(folder)):
            return folder
    return None


def spelling(name: str) -> str:
    """Make the name of a folder an absolute path. A name on the hub stays as it is."""
    path = os.path.expanduser(name)
    is_folder = os.path.isdir(path) or name.startswith((".", "~"))
    return os.path.abspath(path) if is_folder else name


def download_size(name: str) -> int:
    """Count the bytes that `load` would have to fetch."""
    with _explained(name):
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import tqdm

        if os.path.isabs(name) or _cached(name):
            return 0
        quiet: Any = type("Quiet", (tqdm,), {"display": lambda *_, **__: None})
        files = snapshot_download(name, allow_patterns=FILES, dry_run=True, tqdm_class=quiet)
        return sum(file.file_size or 0 for file in files if file.will_download)


@functools.cache
def rotation(length: int) -> NDArray[np.float32]:
    """Make the fixed rotation that spreads a vector evenly over its coordinates, so that each can be kept in 4 bits.

    Saved indexes depend on it.
    """
    orthogonal, triangle = np.linalg.qr(np.random.RandomState(0).standard_normal((length, length)))
    return np.asarray(orthogonal * np.sign(triangle.diagonal()), np.float32)


def _as_bytes(vectors: torch.Tensor) -> list[bytes]:
    scaled = vectors.float() * (127 / vectors.float().abs().amax(1, keepdim=True))
    return list(map(bytes, scaled.round().char().cpu().numpy()))


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    """Check that a model can be loaded at all, and turn any failure inside the block into a `WeightsError`."""
    if not all(map(find_spec, ("transformers", "sentencepiece"))):
        raise MissingExtraError("searching by words", "words")
    if os.path.isabs(name) and not os.path.isdir(name):
        raise WeightsError(f"there is no folder {name}")
    try:
        yield
    except Exception as error:  # the hub's client and transformers have exception trees of their own
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise WeightsError(f"{name} cannot be fetched or loaded as an image-text model: {cause}") from None
