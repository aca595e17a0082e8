"""What the encoder makes of a batch of images, and its form as bytes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

# How each field is stored. The encoder rounds to these, so that uploaded and stored queries agree.
STORED = {
    "evidence": torch.float16,
    "y": torch.float16,
    "summary": torch.float16,
    "slots": torch.uint16,
    "levels": torch.uint8,
}


@dataclass(frozen=True, eq=False)
class Codes:
    """One row an image."""

    evidence: Tensor  # the DCM's x or e, needed only when the image is the query
    y: Tensor
    summary: Tensor  # the leading principal components of β_spm
    slots: Tensor  # with `levels`, the finest level of β_spm
    levels: Tensor

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Tensor | list[int]) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in STORED))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        return cls(*(torch.cat([getattr(batch, name) for batch in batches]) for name in STORED))

    def pack(self) -> Tensor:
        """(N, bytes)."""
        return torch.cat([getattr(self, name).to(kind).view(torch.uint8) for name, kind in STORED.items()], 1)

    @classmethod
    def unpack(cls, packed: Tensor, sizes: Sequence[int]) -> Self:
        """`sizes` are the lengths of the fields."""
        kinds = list(STORED.values())
        parts = packed.split([size * kind.itemsize for size, kind in zip(sizes, kinds, strict=True)], 1)
        fields = (part.view(kind) for part, kind in zip(parts, kinds, strict=True))
        return cls(*(field.float() if field.dtype != torch.uint16 else field.int() for field in fields))


def stack_rows(rows: Iterable[bytes], width: int) -> Tensor:
    """Rows of bytes as one (N, width) tensor."""
    return torch.from_numpy(np.frombuffer(bytearray().join(rows), np.uint8).reshape(-1, width))
