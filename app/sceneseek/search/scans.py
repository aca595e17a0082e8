"""Passes over a few bytes of every image. Each has a kernel, which these definitions are tested against."""

from torch import Tensor

from sceneseek.runtime.kernels import fused
from sceneseek.search.kernels.cpu import FAINT


@fused
def shortfalls(weights: Tensor, targets: Tensor, subject: Tensor, rows: Tensor) -> Tensor:
    """Give each row's distance from paint: the norm of its four maps' shortfalls, as `signals.paint` defines them.

    (144,), (144,), (36,) and (N, 144) bytes -> (N,).
    """
    cells = rows / 255
    by_map = ((cells - targets).square() * weights).view(len(rows), 4, -1).sum(2)
    if subject.any():
        subject_cells = cells[:, : len(subject)]
        by_map[:, 0] += 1 - (subject_cells @ subject).square() / (
            subject.sum() * (subject_cells.square().sum(1) + FAINT)
        )
    return by_map.square().sum(1).sqrt()


@fused
def table_sums(table: Tensor, rows: Tensor) -> Tensor:
    """Look up each byte of a row, and add: (256,), (N, d) -> (N,)."""
    return table[rows.long()].sum(1)
