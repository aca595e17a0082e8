"""Weights on a device: canvases in, codes out."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.codes import STORED, Codes, stack_rows
from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.canvas import CANVAS
from sceneseek.weights import Weights

CPU_BATCH = 16
GPU_BATCH = 1024

Canvases = Sequence[NDArray[np.uint8]] | NDArray[np.uint8]


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    available = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if (name if name != "cuda" else "cuda:0") not in available:
        raise InvalidRequestError(f"there is no device {name!r} here: choose auto or {', '.join(available)}")
    return torch.device(name)


class Encoder:
    """Safe to share between threads."""

    def __init__(self, weights: Weights, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.model = weights.load(self.device)
        self.identity = weights.identity
        self.batch = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH
        self.code_bytes = sum(
            size * kind.itemsize for size, kind in zip(self.model.sizes, STORED.values(), strict=True)
        )

    def encode(self, canvases: Canvases) -> Codes:
        """The codes of one or more canvases, on the device. A lack of GPU memory shrinks the batch."""
        pixels = torch.from_numpy(np.require(np.asarray(canvases), requirements=["C", "W"]))
        done: list[Codes] = []
        while len(pixels):
            size = self.batch
            try:
                # From pinned memory the copy is queued, so the next batch is got ready while this one runs.
                batch = pixels[:size] if self.device.type == "cpu" else pixels[:size].pin_memory()
                done.append(self.model.encode(batch.to(self.device, non_blocking=True)))
                pixels = pixels[size:]
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self.batch = size // 2
        return done[0] if len(done) == 1 else Codes.join(done)

    def store(self, codes: Codes) -> list[tuple[bytes, bytes]]:
        """Each image's code and sketch as bytes."""
        packed, sketches = codes.pack().cpu().numpy(), self.model.sketch(codes).cpu().numpy()
        return [(code.tobytes(), sketch.tobytes()) for code, sketch in zip(packed, sketches, strict=True)]

    def load(self, rows: Iterable[bytes]) -> Codes:
        """Stored codes, on the device."""
        return Codes.unpack(stack_rows(rows, self.code_bytes).to(self.device), self.model.sizes)

    def warm_up(self) -> Codes:
        """Compile or load the kernels now, so that no request waits for them."""
        return self.encode(np.zeros((1, CANVAS, CANVAS), np.uint8))
