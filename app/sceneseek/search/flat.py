"""Scans all sketches in FAISS for those whose inner product with a probe is least."""

from collections.abc import Sequence
from pathlib import Path

import faiss
import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.runtime.batching import Batcher
from sceneseek.runtime.devices import cores
from sceneseek.runtime.workers import parallel_map
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.gpu_copy import GpuCopy
from sceneseek.search.shard import CAPACITY, Shard
from sceneseek.signals.sketch import RANGE

STEP = RANGE / 8  # the gap between two levels of a sketch's coordinate
WIDENING = 16  # the first pass, by high bits alone, finds this many times as many rows as are wanted
MOST_EXTRA = 2**16  # the most rows that the first pass finds beyond the wanted number
FAVOURED_FACTOR = 2.5  # the pass over the rows with the least `extra` scans this many times as many rows as it finds
PROBES_PER_PASS = 2  # two probes cost no more than one, since memory is the limit; with more, arithmetic is

BestRows = tuple[NDArray[np.int64], NDArray[np.float32]]  # rows, and their inner products up to a constant


class FlatIndex:
    """Scans every sketch. Unlike a graph or inverted lists, that serves any probe and any filter equally well."""

    def __init__(self, length: int, shards: Sequence[Shard] = ()) -> None:
        self.length, self._shards = length, list(shards)
        self._copy: GpuCopy | None = None
        self._first_pass = Batcher(self._by_high_bits, concurrency=max(1, cores() // 4), most=PROBES_PER_PASS)

    def use(self, device: torch.device) -> None:
        """Keep a copy on the GPU too, if faiss-gpu is installed and has kernels for it."""
        if (
            device.type == "cuda"
            and hasattr(faiss, "GpuIndexFlatIP")
            and torch.cuda.get_device_capability(device) >= (7, 0)
        ):
            self._copy = GpuCopy(device.index or 0, self.length)
            for shard in self._shards:
                for block in shard.nibbles():
                    self._copy.add(block)

    def add(self, sketches: NDArray[np.uint8]) -> None:
        """Append sketches, which have two coordinates in each byte: (N, length / 2)."""
        nibbles = np.empty((len(sketches), self.length), np.uint8)
        nibbles[:, 0::2], nibbles[:, 1::2] = sketches & 15, sketches >> 4
        if self._copy:
            self._copy.add(nibbles)
        while len(nibbles):
            if not self._shards or len(self._shards[-1]) == CAPACITY:
                self._shards.append(Shard(self.length))
            room = CAPACITY - len(self._shards[-1])
            self._shards[-1].add(nibbles[:room])
            nibbles = nibbles[room:]

    def lowest(
        self, probe: NDArray[np.float32], count: int, allowed: AllowedRows, extra: NDArray[np.float32] | None = None
    ) -> BestRows:
        """Find the `count` best of the allowed rows, best first. `extra` is added to each row's product.

        At least one row must be allowed.
        """
        probe = probe * np.float32(STEP)
        if self._copy and extra is None and not allowed.filtered:
            found = self._copy.lowest(probe, count, allowed)
            if found:
                return found
        first_pass_count = min(WIDENING * count, count + MOST_EXTRA)
        rows, products = self._first_pass((allowed, min(first_pass_count, allowed.size)), probe)
        if extra is not None and first_pass_count < allowed.size:
            # FAISS knows nothing of `extra`, so the rows with the least `extra` get a pass of their own.
            favoured = _favoured(allowed, extra, min(1, FAVOURED_FACTOR * first_pass_count / allowed.size))
            favoured_rows, favoured_products = self._first_pass((favoured, min(first_pass_count, favoured.size)), probe)
            rows, first = np.unique(np.concatenate([rows, favoured_rows]), return_index=True)
            products = np.concatenate([products, favoured_products])[first]
        shard_numbers = rows // CAPACITY
        for number in np.unique(shard_numbers):
            in_shard = shard_numbers == number
            products[in_shard] = self._shards[number].refine(probe, rows[in_shard] % CAPACITY, products[in_shard])
        if extra is not None:
            products += extra[rows]
        best = products.argsort()[:count]
        return rows[best], products[best]

    def write(self, file: Path) -> None:
        with file.open("wb") as stream:  # FAISS cannot open every path that Python can
            for shard in self._shards:
                shard.write(stream)

    @classmethod
    def read(cls, file: Path, length: int) -> "FlatIndex":
        shards = []
        with file.open("rb") as stream:
            while stream.peek(1):
                shards.append(Shard.read(stream))
        return cls(length, shards)

    def _by_high_bits(self, wanted: tuple[AllowedRows, int], probes: list[NDArray[np.float32]]) -> list[BestRows]:
        """Make the first pass over all shards, for several probes that share their allowed rows and their count."""
        allowed, count = wanted
        batch = np.stack(probes)

        def search(number: int) -> BestRows:
            first = number * CAPACITY
            rows, products = self._shards[number].lowest_by_high_bits(batch, count, allowed.bitmap[first // 8 :])
            return np.where(rows >= 0, rows + first, -1), products

        def best(rows: NDArray[np.int64], products: NDArray[np.float32]) -> BestRows:
            chosen = products.argpartition(count - 1)[:count]
            chosen = chosen[rows[chosen] >= 0]
            return rows[chosen], products[chosen]

        rows, products = zip(*parallel_map(search, range(len(self._shards))), strict=True)
        return list(map(best, np.hstack(rows), np.hstack(products)))


def _favoured(allowed: AllowedRows, extra: NDArray[np.float32], share: float) -> AllowedRows:
    """Narrow the allowed rows to about the `share` of them whose `extra` is least."""
    flags = allowed.flags[: len(extra)]
    extra = extra[: len(flags)]
    sample = extra[flags][:: max(1, allowed.size // 4096)]
    return AllowedRows.of(flags & (extra <= np.quantile(sample, share)), True)
