"""Passes over a few bytes of every image. Each has a kernel, which these definitions are tested against."""

from torch import Tensor

from sceneseek.runtime.kernels import fused


@fused
def shortfalls(weights: Tensor, targets: Tensor, rows: Tensor) -> Tensor:
    """The length of the vector of four maps' weighted squares: (144,), (144,) and (N, 144) bytes -> (N,)."""
    by_map = ((rows - targets).square() * weights).view(len(rows), 4, -1).sum(2)
    return by_map.square().sum(1).sqrt()


@fused
def table_sums(table: Tensor, rows: Tensor) -> Tensor:
    """Look up each byte of a row, and add: (256,), (N, d) -> (N,)."""
    return table[rows.long()].sum(1)
