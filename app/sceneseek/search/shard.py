"""Holds some of the index's sketches, with their high and low bits apart.

A scan is bound by the bytes that it reads, so it reads only the high bits.

FAISS's own `IndexSQFastScan` would hold the same sketches with far less code. It is not used, because it came in FAISS
1.16, and faiss-gpu and the wheels for macOS 14 end at 1.15. It is also 22% to 37% slower on real sketches.
"""

import io
from collections.abc import Iterator
from typing import Any, Self

import faiss
import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.runtime.workers import faiss_on_one_core
from sceneseek.search import clipping, low_bits

CAPACITY, BLOCK = 2**18, 2**14  # the most rows in a shard, and the number that `nibbles` gives at once
MIDDLE = 7.5  # the level that stands for a coordinate of 0
# Fast-scan adds 8-bit table entries in 16 bits, each scaled to the largest of the probe's coordinates, so a close
# match can overflow. Spare coordinates, 0 in every sketch, let the probe set that scale.
SPARE = 4
ACCUMULATOR = 2**16 // 256 - 8  # how many 8-bit entries fit in a 16-bit sum, with some to spare


class Shard:
    """Keeps the high two bits of every coordinate in FAISS. The low two are read only for the rows that FAISS finds."""

    def __init__(self, length: int, high: Any = None) -> None:
        self._high = high or _empty_index(length)
        self._low = np.empty((CAPACITY, length // 4), np.uint8)  # the pages take memory only as they are filled
        self._clipped = np.empty((CAPACITY, clipping.PARTS), np.uint8)

    def __len__(self) -> int:
        return int(self._high.ntotal)

    @faiss_on_one_core()
    def add(self, nibbles: NDArray[np.uint8]) -> None:
        new = slice(len(self), len(self) + len(nibbles))
        self._low[new] = low_bits.pack(torch.from_numpy(nibbles & 3))
        self._clipped[new] = clipping.clipped_shares(nibbles)
        # Merging ready-made codes would be faster, but FAISS then overruns a list that ends on a whole block.
        self._high.add(np.pad(nibbles & 12, ((0, 0), (0, SPARE))).astype(np.float32))

    def nibbles(self) -> Iterator[NDArray[np.uint8]]:
        """Give the sketches back, one coordinate a byte. They come in blocks, since FAISS decodes to floats."""
        for start in range(0, len(self), BLOCK):
            low = torch.from_numpy(self._low[start : min(start + BLOCK, len(self))])
            with faiss_on_one_core():
                high = torch.from_numpy(self._high.reconstruct_n(start, len(low))[:, :-SPARE]).byte()
            yield (high + low_bits.unpack(low)).numpy()

    @faiss_on_one_core()
    def lowest_by_high_bits(
        self, probes: NDArray[np.float32], count: int, bitmap: NDArray[np.uint8]
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Find the best rows in the bitmap, and their products: (Q, count) twice. Spare places have the row -1."""
        queries = np.pad(-probes, ((0, 0), (0, SPARE)))
        queries[:, -1] = np.abs(probes).sum(1) / ACCUMULATOR + 1e-12
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        # FAISS takes its first threshold from this buffer, and finds nothing if that holds the largest float by chance.
        products = np.zeros((len(queries), count), np.float32)
        _, rows = self._high.search(queries, count, params=faiss.SearchParametersIVF(sel=selector), D=products)
        return rows, -products

    def refine(
        self, probe: NDArray[np.float32], rows: NDArray[np.int64], high_products: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Turn some rows' products by their high bits into those of their whole sketches."""
        low_products = low_bits.packed_products(torch.from_numpy(probe), torch.from_numpy(self._low.take(rows, 0)))
        centred = high_products + low_products.numpy() - MIDDLE * probe.sum()
        return np.asarray(centred * clipping.gains(probe, self._clipped.take(rows, 0)))

    def write(self, stream: io.BufferedWriter) -> None:
        faiss.write_index(self._high, faiss.PyCallbackIOWriter(stream.write))
        stream.write(self._low[: len(self)].data)
        stream.write(self._clipped[: len(self)].data)

    @classmethod
    @faiss_on_one_core()
    def read(cls, stream: io.BufferedReader) -> Self:
        high = faiss.read_index(faiss.PyCallbackIOReader(stream.read))
        high.fine_quantizer = high.pq  # reading leaves this pointer null, and `reconstruct_n` uses it
        shard = cls(high.d - SPARE, high)
        for array in (shard._low[: len(shard)], shard._clipped[: len(shard)]):
            if stream.readinto(array.data) < array.nbytes:
                raise EOFError("it ends too early")
        return shard


@faiss_on_one_core()
def _empty_index(length: int) -> Any:
    """Make a product quantiser in which each 4-bit code stands for the high bits of two coordinates.

    It has one inverted list, since a flat fast-scan index takes no selector in faiss-gpu.
    """
    width = length + SPARE
    index = faiss.IndexIVFPQFastScan(faiss.IndexFlatIP(width), width, 1, width // 2, 4, faiss.METRIC_INNER_PRODUCT)
    index.quantizer.add(np.zeros((1, width), np.float32))
    pairs = np.array([(first, second) for first in range(0, 16, 4) for second in range(0, 16, 4)], np.float32)
    faiss.copy_array_to_vector(np.tile(pairs.ravel(), width // 2), index.pq.centroids)
    index.is_trained, index.by_residual = True, False
    return index
