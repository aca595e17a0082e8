"""Passes over a few bytes of every image. Each has a kernel, which these definitions are tested against."""

from torch import Tensor

from sceneseek.runtime.kernels import fused


@fused
def weighted_squares(weights: Tensor, targets: Tensor, rows: Tensor) -> Tensor:
    """(72,), (72,) and (N, 72) bytes -> (N,)."""
    return (rows - targets).square() @ weights


@fused
def table_sums(table: Tensor, rows: Tensor) -> Tensor:
    """Look up each byte of a row, and add: (256,), (N, d) -> (N,)."""
    return table[rows.long()].sum(1)
