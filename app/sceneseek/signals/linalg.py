"""Matrix decompositions that more than one model learns with."""

import torch
from torch import Tensor


def principal_components(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Find the leading second moments of the rows, and their directions: (N, D) -> (count,), (count, D)."""
    moments, directions = torch.linalg.eigh((rows.T @ rows).double() / len(rows))
    moments = moments.flip(0)[:count]
    directions = directions.T.flip(0)[:count]
    return moments.clamp(min=1e-7 * moments[0]).to(rows), directions.to(rows).contiguous()


def nearest_orthonormal(matrix: Tensor) -> Tensor:
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    return torch.matmul(left, right)
