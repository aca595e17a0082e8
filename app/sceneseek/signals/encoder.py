"""A model on a device: canvases go in, and codes come out."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sceneseek.imaging.canvas import Canvas, Canvases
from sceneseek.runtime.devices import choose_device
from sceneseek.signals.codes import Codes, stack_rows
from sceneseek.signals.sketch import quantise
from sceneseek.signals.weights import Weights

CPU_BATCH = 16
GPU_BATCH = 1024


class StoredCode(NamedTuple):
    """What the catalog keeps of one picture for one signal."""

    code: bytes
    sketch: bytes  # empty if the signal has no sketch
    coverage: bytes  # empty if the signal gives no coverage


class Encoder:
    """Encodes pictures with a model on one device. Threads may share one."""

    def __init__(self, weights: Weights, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.model = weights.load(self.device)
        self.signals = self.model.signals  # the signals that it encodes, which `only` can narrow
        self.identity = weights.identity
        self.batch = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH

    def only(self, names: Iterable[str]) -> Self:
        """An encoder with the same weights in memory, which encodes just some of their signals."""
        narrowed = copy.copy(self)
        narrowed.signals = {name: self.model.signals[name] for name in names}
        return narrowed

    @property
    def canvases(self) -> set[Canvas]:
        """What its signals need of each picture."""
        return {signal.canvas for signal in self.signals.values()}

    def encode(self, pictures: Sequence[Canvases]) -> Codes:
        """Encode one or more pictures, on the device. If the GPU runs out of memory, the batch size is halved."""
        done: list[Codes] = []
        while pictures:
            size = self.batch
            try:
                batch = {canvas: self._stack(pictures[:size], canvas) for canvas in self.canvases}
                aspects = torch.tensor([each.aspect for each in pictures[:size]], dtype=torch.float32)
                aspects = aspects.to(self.device, non_blocking=True)
                done.append(
                    Codes({name: each.encode(batch[each.canvas], aspects) for name, each in self.signals.items()})
                )
                pictures = pictures[size:]
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self.batch = size // 2
        return done[0] if len(done) == 1 else Codes.join(done)

    def store(self, codes: Codes) -> list[dict[str, StoredCode]]:
        """Turn codes into the bytes that the catalog keeps: for each picture, a `StoredCode` by signal."""
        rows: list[dict[str, StoredCode]] = [{} for _ in range(len(codes))]
        for name, signal in self.signals.items():
            code = codes.of(signal)
            parts = (
                part.cpu().numpy() for part in (signal.pack(code), quantise(signal.sketch(code)), signal.coverage(code))
            )
            for row, *stored_parts in zip(rows, *parts, strict=True):
                row[name] = StoredCode(*map(bytes, stored_parts))
        return rows

    def load(self, stored: Mapping[str, Iterable[bytes]]) -> Codes:
        """Unpack stored codes onto the device. `stored` has each picture's bytes, by signal."""
        signals = self.model.signals
        packed = {name: stack_rows(rows, signals[name].code_bytes) for name, rows in stored.items()}
        return Codes({name: signals[name].unpack(rows.to(self.device)) for name, rows in packed.items()})

    def _stack(self, pictures: Sequence[Canvases], canvas: Canvas) -> Tensor:
        # From pinned memory the copy is queued, so the next batch is got ready while this one runs.
        batch = torch.empty(len(pictures), *canvas.shape, dtype=torch.uint8, pin_memory=self.device.type != "cpu")
        np.stack([picture[canvas] for picture in pictures], out=batch.numpy())
        return batch.to(self.device, non_blocking=True)
