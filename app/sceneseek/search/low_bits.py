"""The low two bits of each coordinate of a sketch, packed four to a byte."""

import torch
from torch import Tensor

from sceneseek.runtime.kernels import fused


def pack(low_bits: Tensor) -> Tensor:
    """Pack four coordinates into each byte, one from each quarter of the vector: (N, d) -> (N, d/4)."""
    first, second, third, fourth = low_bits.chunk(4, 1)
    return first | second << 2 | third << 4 | fourth << 6


def unpack(packed: Tensor) -> Tensor:
    return torch.cat([packed >> shift & 3 for shift in (0, 2, 4, 6)], 1)


@fused
def packed_products(probe: Tensor, packed: Tensor) -> Tensor:
    """The inner product of a probe with each packed row: (d,), (N, d/4) -> (N,)."""
    return unpack(packed).to(probe) @ probe
