"""Kernels for `search.low_bits`, `search.scans` and `search.texts`. They never unpack the bytes in memory."""

import numpy as np
import torch
from torch import Tensor

from sceneseek.runtime.simd.compiling import Array, arrays, inline, kernel

MAPS, CELLS = 4, 36  # the layout of a row of cells; as constants, they let the loops be unrolled
FAINT = 0.05  # added to the sum of a subject's squared cells, so that a mere trace of one matches nothing
BLOCK = 128  # the number of bytes of text that are ruled out at once


def packed_products(probe: Tensor, packed: Tensor) -> Tensor:
    products = torch.empty(len(packed), dtype=torch.float32)
    _products(*arrays(probe.view(4, -1), packed, products))
    return products


@kernel
def _products(quarters: Array, packed: Array, out: Array) -> None:
    for row in range(len(packed)):
        total = np.float32(0)
        for n in range(packed.shape[1]):
            for quarter in range(4):
                total += quarters[quarter, n] * np.float32(np.uint8(packed[row, n] >> 2 * quarter & 3))
        out[row] = total


def shortfalls(weights: Tensor, targets: Tensor, subject: Tensor, rows: Tensor) -> Tensor:
    sums = torch.empty(len(rows), dtype=torch.float32)
    _shortfalls(*arrays(weights / 255**2, targets * 255, subject, rows, sums))
    return sums


@kernel
def _shortfalls(weights: Array, targets: Array, subject: Array, rows: Array, out: Array) -> None:
    painted = subject.sum()
    for row in range(len(rows)):
        total = np.float32(0)
        for start in range(0, MAPS * CELLS, CELLS):
            shortfall = _misplacement(subject, painted, rows, row) if painted and start == 0 else np.float32(0)
            for cell in range(CELLS):
                n = np.uintp(start + cell)
                gap = np.float32(rows[row, n]) - targets[n]
                shortfall += weights[n] * gap * gap
            total += shortfall * shortfall
        out[row] = np.sqrt(total)


@inline
def _misplacement(subject: Array, painted: np.float32, rows: Array, row: int) -> np.float32:
    """Give 1 minus the squared cosine between the painted subject and a row's subject map."""
    overlap, squares = np.float32(0), np.float32(FAINT * 255**2)
    for cell in range(CELLS):
        coverage = np.float32(rows[row, cell])
        overlap += subject[cell] * coverage
        squares += coverage * coverage
    return np.float32(1) - overlap * overlap / (painted * squares)


def table_sums(table: Tensor, rows: Tensor) -> Tensor:
    sums = torch.empty(len(rows), dtype=torch.float32)
    _sums(*arrays(table, rows, sums))
    return sums


@kernel
def _sums(table: Array, rows: Array, out: Array) -> None:
    for row in range(len(rows)):
        total = np.float32(0)
        for n in range(rows.shape[1]):
            total += table[rows[row, n]]
        out[row] = total


@kernel
def keep_with_text(needle: Array, text: Array, ends: Array, kept: Array) -> None:
    """Clear `kept` for each segment of `text` that lacks the needle. `ends` has each segment's end.

    Only segments that are still kept are read. Each run of them is cleared, and then searched in one go.
    """
    after = 1
    while after < len(ends):
        first = after
        while after < len(ends) and kept[after]:
            kept[after] = False
            after += 1
        if after > first:
            _mark_text(needle, text, ends, kept, first, ends[after - 1])
        after += 1


@inline
def _mark_text(needle: Array, text: Array, ends: Array, found: Array, segment: int, stop: int) -> None:
    """Set `found` for each segment that has the needle, from the start of `segment` up to the byte `stop`.

    Most blocks are ruled out by the needle's first and last bytes.
    """
    first, last, reach = needle[0], needle[-1], len(needle) - 1
    for block in range(ends[segment - 1], stop - reach, BLOCK):
        hits, length = np.uint8(0), min(BLOCK, stop - reach - block)
        for n in range(length):
            hits |= np.uint8((text[np.uintp(block + n)] == first) & (text[np.uintp(block + n + reach)] == last))
        if not hits:
            continue
        at = block
        while at < block + length:
            if (text[np.uintp(at)] == first) & (text[np.uintp(at + reach)] == last):
                n = 1
                while n < reach and text[np.uintp(at + n)] == needle[n]:
                    n += 1
                if n >= reach:
                    while ends[segment] <= at:
                        segment += 1
                    found[segment] = True
                    at = ends[segment] - 1
            at += 1
