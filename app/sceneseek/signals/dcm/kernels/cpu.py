"""A few rows times a large matrix. That is bound by reading the matrix, so the kernel reads it in float16.

Weights files hold their matrices in float16, so nothing is lost. The sums are in float32.
"""

import functools

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.runtime.simd.compiling import Array, arrays, kernel
from sceneseek.runtime.simd.lanes import WIDTH, load_halves, splat, stack, store

ROWS, VECTORS = 4, 4  # a tile, whose sums fill half of the registers
TILE, PANEL = ROWS * VECTORS, VECTORS * WIDTH


def product(rows: Tensor, matrix: Tensor, transposed: bool = False) -> Tensor:
    panels = None if rows.requires_grad or matrix.requires_grad else _panels(matrix, transposed)
    if panels is None:
        return rows @ (matrix.T if transposed else matrix)
    out = torch.empty(len(rows), len(panels) * PANEL, dtype=torch.float32)
    _product(*arrays(rows, out), panels)
    return out[:, : matrix.shape[0 if transposed else 1]].contiguous()


@functools.lru_cache(16)  # a tensor is hashed by its identity
def _panels(matrix: Tensor, transposed: bool) -> Array | None:
    """The matrix in runs of 64 columns, as the bits of float16: (D / 64, K, 64).

    It is None for a matrix that is still being trained, and on a processor that may not convert float16 itself.
    """
    halves = (matrix.T if transposed else matrix).half()
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX") or not torch.equal(matrix.half().float(), matrix):
        return None
    panels = F.pad(halves, (0, -halves.shape[1] % PANEL)).unflatten(1, (-1, PANEL)).transpose(0, 1)
    return panels.contiguous().view(torch.int16).numpy()


@kernel
def _product(rows: Array, out: Array, panels: Array) -> None:
    sums, weights, flat = stack(TILE), stack(VECTORS), rows.ravel()
    last, depth = len(rows) - 1, rows.shape[1]
    for panel in range(len(panels)):
        for start in range(0, len(rows), ROWS):
            for n in range(TILE):
                sums[n] = splat(0)
            for k in range(depth):
                for v in range(VECTORS):
                    weights[v] = load_halves(panels, (panel * depth + k) * PANEL + v * WIDTH)
                for r in range(ROWS):
                    value = flat[np.uintp(min(start + r, last) * depth + k)]
                    for v in range(VECTORS):
                        sums[r * VECTORS + v] += value * weights[v]
            for r in range(ROWS):
                for v in range(VECTORS):
                    store(out, min(start + r, last) * out.shape[1] + panel * PANEL + v * WIDTH, sums[r * VECTORS + v])
