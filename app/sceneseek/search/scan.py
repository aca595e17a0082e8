"""Sketches in FAISS, addressed by row."""

import functools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.encoder import cores
from sceneseek.ranking.sketch import DIMENSIONS, RANGE
from sceneseek.workers import Workers

STEP = RANGE / 8
# Fast-scan adds 8-bit table entries in 16 bits, each scaled to the largest of the probe's coordinates, so a close
# match can overflow. Two spare coordinates, 0 in every sketch, let the probe set that scale.
WIDTH = DIMENSIONS + 2
ACCUMULATOR = 2**16 // 256 - 8
SHARD = 2**18  # rows; one core alone cannot use all the bandwidth of memory
GPU_DEPTH = 2048  # the most that FAISS finds on a GPU

Found = tuple[NDArray[np.int64], NDArray[np.float32]]  # rows, and their inner products less a constant, ascending


class Scan:
    """A flat 4-bit index. Unlike a graph or inverted lists, it serves any probe and any filter equally well."""

    def __init__(self, shards: Sequence[Any] = ()) -> None:
        self._shards = list(shards) or [_empty_index()]
        self._copy: GpuCopy | None = None

    def use(self, device: torch.device) -> None:
        """Keep a copy on the GPU too, if faiss-gpu is installed."""
        if device.type == "cuda" and hasattr(faiss, "GpuIndexFlatIP"):
            self._copy = GpuCopy(device.index or 0)
            for shard in self._shards:
                for start in range(0, shard.ntotal, 2**16):
                    self._copy.add(shard.reconstruct_n(start, min(2**16, shard.ntotal - start)))

    def add(self, sketches: NDArray[np.uint8]) -> None:
        # Merging ready-made codes would be faster, but FAISS then overruns a list that ends on a whole block.
        nibbles = np.zeros((len(sketches), WIDTH), np.float32)
        nibbles[:, 0:DIMENSIONS:2], nibbles[:, 1:DIMENSIONS:2] = sketches & 15, sketches >> 4
        if self._copy:
            self._copy.add(nibbles)
        while len(nibbles):
            if self._shards[-1].ntotal == SHARD:
                self._shards.append(_empty_index())
            room = SHARD - self._shards[-1].ntotal
            self._shards[-1].add(nibbles[:room])
            nibbles = nibbles[room:]

    def lowest(
        self, probe: NDArray[np.float32], count: int, allowed: NDArray[np.uint8], filtered: bool = True
    ) -> Found:
        """The `count` best of the rows in the bitmap `allowed`, which unless `filtered` are nearly all."""
        headroom = np.abs(probe).sum() / ACCUMULATOR + 1e-12
        query = np.append(-probe, [headroom, 0]).astype(np.float32)[None] * STEP
        if self._copy and not filtered and (found := self._copy.lowest(query, count, allowed)):
            return found

        def search(number: int) -> Found:
            bitmap = allowed[number * SHARD // 8 :]
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            products, rows = self._shards[number].search(query, count, params=faiss.SearchParametersIVF(sel=selector))
            return rows[rows >= 0] + number * SHARD, -products[rows >= 0]

        if len(self._shards) == 1:
            return search(0)
        rows, products = map(np.concatenate, zip(*_scanners().map(search, range(len(self._shards))), strict=True))
        best = np.argsort(products, kind="stable")[:count]
        return rows[best], products[best]

    def write(self, file: Path) -> None:
        with file.open("wb") as stream:  # FAISS cannot open every path that Python can
            for shard in self._shards:
                faiss.write_index(shard, faiss.PyCallbackIOWriter(stream.write))

    @classmethod
    def read(cls, file: Path) -> "Scan":
        shards = []
        with file.open("rb") as stream:
            while stream.peek(1):
                shards.append(shard := faiss.read_index(faiss.PyCallbackIOReader(stream.read)))
                shard.fine_quantizer = shard.pq  # reading leaves it null, and `reconstruct_n` follows it
        return cls(shards)


@functools.cache
def _scanners() -> Workers:
    return Workers(cores(), "scan")


def _empty_index() -> Any:
    """A product quantiser in which each nibble stands for itself.

    It has one inverted list, since a flat fast-scan index takes no selector in faiss-gpu.
    """
    index = faiss.IndexIVFPQFastScan(faiss.IndexFlatIP(WIDTH), WIDTH, 1, WIDTH, 4, faiss.METRIC_INNER_PRODUCT)
    index.quantizer.add(np.zeros((1, WIDTH), np.float32))
    faiss.copy_array_to_vector(np.tile(np.arange(16, dtype=np.float32), WIDTH), index.pq.centroids)
    index.is_trained, index.by_residual = True, False
    return index


class GpuCopy:
    """The same vectors in float16. FAISS on a GPU ignores selectors, and is not safe for two threads even to read."""

    def __init__(self, gpu: int) -> None:
        config = faiss.GpuIndexFlatConfig()
        config.device, config.useFloat16 = gpu, True
        self._index, self._lock = faiss.GpuIndexFlatIP(_resources(), WIDTH, config), threading.Lock()

    def add(self, nibbles: NDArray[np.float32]) -> None:
        self._index.add(nibbles - 7.5)

    def lowest(self, query: NDArray[np.float32], count: int, allowed: NDArray[np.uint8]) -> Found | None:
        """None if too few of the rows that it can find are allowed."""
        if count > GPU_DEPTH:
            return None
        scale = np.abs(query).max()  # into the range of float16
        with self._lock:
            products, rows = (values[0] for values in self._index.search(query / scale, GPU_DEPTH))
        kept = np.flatnonzero((rows >= 0) & (rows < 8 * len(allowed)))
        kept = kept[(allowed[rows[kept] >> 3] >> (rows[kept] & 7) & 1).astype(bool)][:count]
        return (rows[kept], -products[kept] * scale) if len(kept) == count else None


@functools.cache
def _resources() -> Any:
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(2**27)  # the default is 1.5 GB, which encoding has more use for
    return resources
