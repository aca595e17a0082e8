"""Keeps a copy of the sketches in faiss-gpu, which serves searches without filters."""

import functools
import threading
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.shard import MIDDLE

DEPTH = 2048  # the most results that FAISS gives on a GPU

_lock = threading.Lock()  # one for all copies, since they share their resources


class GpuCopy:
    """Holds the sketches in float16. FAISS on a GPU ignores selectors, and is not safe for two threads even to read."""

    def __init__(self, gpu: int, length: int) -> None:
        config = faiss.GpuIndexFlatConfig()
        config.device, config.useFloat16 = gpu, True
        with _lock:
            self._index = faiss.GpuIndexFlatIP(_resources(), length, config)

    def add(self, nibbles: NDArray[np.uint8]) -> None:
        with _lock:
            self._index.add(nibbles - np.float32(MIDDLE))

    def lowest(
        self, probe: NDArray[np.float32], count: int, allowed: AllowedRows
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]] | None:
        """Do as `FlatIndex.lowest` does. Returns None if too few of the rows that it can find are allowed."""
        if count > DEPTH:
            return None
        scale = np.abs(probe).max() + np.float32(1e-12)  # dividing by this keeps the probe within float16's range
        with _lock:
            products, rows = (values[0] for values in self._index.search(-probe[None] / scale, DEPTH))
        kept = np.flatnonzero(allowed.contains(rows))[:count]
        return (rows[kept], -products[kept] * scale) if len(kept) == count else None


@functools.cache
def _resources() -> Any:
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(2**27)  # the default of 1.5 GB would take memory that encoding needs
    return resources
