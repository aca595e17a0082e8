"""Multiplies a few rows by a large matrix. Reading the matrix takes most of the time, so it is read in float16.

Weights files hold their matrices in float16, so nothing is lost. The sums are in float32.
"""

import functools

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.runtime.simd.compiling import Array, arrays, kernel
from sceneseek.runtime.simd.lanes import WIDTH, load_halves, splat, stack, store

ROWS = 6  # the number of rows in a tile; their sums fill 12 of AVX2's 16 registers
PANELS = 4  # the number of panels that a single row is multiplied by at once


def product(rows: Tensor, matrix: Tensor, transposed: bool = False) -> Tensor:
    panels = None if rows.requires_grad or matrix.requires_grad else _panels(matrix, transposed)
    if panels is None:
        return rows @ (matrix.T if transposed else matrix)
    out = torch.empty(len(rows), len(panels) * WIDTH, dtype=torch.float32)
    multiply = _multiply_row if len(rows) == 1 else _multiply_tiles
    multiply(*arrays(rows, out), panels)
    return out[:, : matrix.shape[0 if transposed else 1]].contiguous()


@functools.lru_cache(16)  # a tensor is hashed by its identity
def _panels(matrix: Tensor, transposed: bool) -> Array | None:
    """Cut the matrix into panels of 16 columns, as the bits of float16: (D / 16, K, 16).

    Returns None if float16 does not hold the matrix exactly, as during training, or if the processor may lack
    instructions to convert float16.
    """
    halves = (matrix.T if transposed else matrix).half()
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX") or not torch.equal(matrix.half().float(), matrix):
        return None
    panels = F.pad(halves, (0, -halves.shape[1] % (PANELS * WIDTH))).unflatten(1, (-1, WIDTH)).transpose(0, 1)
    return panels.contiguous().view(torch.int16).numpy()


@kernel
def _multiply_tiles(rows: Array, out: Array, panels: Array) -> None:
    """Multiply several rows at once, so that they share each load of weights. A short tile repeats its last row."""
    sums, flat = stack(ROWS), rows.ravel()
    last, depth = len(rows) - 1, rows.shape[1]
    for panel in range(len(panels)):
        for start in range(0, len(rows), ROWS):
            for n in range(ROWS):
                sums[n] = splat(0)
            for k in range(depth):
                weights = load_halves(panels, (panel * depth + k) * WIDTH)
                for n in range(ROWS):
                    sums[n] += flat[np.uintp(min(start + n, last) * depth + k)] * weights
            for n in range(ROWS):
                store(out, min(start + n, last) * out.shape[1] + panel * WIDTH, sums[n])


@kernel
def _multiply_row(rows: Array, out: Array, panels: Array) -> None:
    """Multiply a single row by several panels at once, so that no addition waits for the one before it."""
    sums, depth = stack(PANELS), rows.shape[1]
    for start in range(0, len(panels), PANELS):
        for n in range(PANELS):
            sums[n] = splat(0)
        for k in range(depth):
            for n in range(PANELS):
                sums[n] += rows[0, k] * load_halves(panels, ((start + n) * depth + k) * WIDTH)
        for n in range(PANELS):
            store(out, (start + n) * WIDTH, sums[n])
