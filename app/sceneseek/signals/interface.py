"""What a signal is: a way to turn a picture into a code, and to say how far two codes are apart."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor

from sceneseek.imaging.canvas import Canvas, Photo

Rows = slice | Tensor | list[int]


@dataclass(frozen=True, eq=False)
class Code:
    """What one signal makes of some pictures. A subclass lists its tensors, each with one row a picture."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(**{name: tensor[rows] for name, tensor in vars(self).items()})

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        return cls(**{name: torch.cat([vars(batch)[name] for batch in batches]) for name in vars(batches[0])})


class Field(NamedTuple):
    """How one tensor of a code is stored."""

    dtype: torch.dtype
    length: int

    @property
    def bytes(self) -> int:
        return self.length * self.dtype.itemsize


class Comparison[OwnCode: Code](ABC):
    """One signal's side of a query: its examples, made ready to be compared with many candidates."""

    @abstractmethod
    def distances(self, term: str, candidates: OwnCode) -> Tensor:
        """Compute one of the signal's terms from each example to each candidate: (Q, N). Equal codes give 0."""

    def probe(self, factors: Mapping[str, float]) -> Tensor:
        """Make vectors whose inner product with a sketch estimates the distance, less a constant: (Q, d).

        The distance is the sum of the terms times their `factors`. Only a signal with a sketch needs this.
        """
        raise NotImplementedError


class Signal[OwnCode: Code](ABC):
    """Turns pictures into codes, and compares them.

    A subclass is a frozen dataclass of its weights, and is listed in `signals.registry`.
    """

    name: ClassVar[str]
    terms: ClassVar[tuple[str, ...]]  # the distances that it gives, by the names that modes use
    parts: ClassVar[tuple[type, ...]] = ()  # the dataclasses inside its weights, which a weights file may name
    code: type[OwnCode]

    @property
    @abstractmethod
    def canvas(self) -> Canvas:
        """The size and colour of the picture that it is given."""

    @property
    @abstractmethod
    def fields(self) -> dict[str, Field]:
        """How each tensor of its code is stored, in order."""

    @abstractmethod
    def encode(self, canvases: Tensor, aspects: Tensor) -> OwnCode:
        """Encode canvases of (N, S, S) or (N, S, S, 3) bytes.

        The code must be rounded as it is stored, so that uploads and ids rank alike.
        `aspects` has each picture's width over its height, before it was made square: (N,).
        """

    @abstractmethod
    def compare(self, examples: OwnCode, mask: Tensor | None) -> Comparison[OwnCode]:
        """Prepare a query's examples for comparing with candidates.

        `mask` is 1 for each cell of the 6×6 grid that counts, (36,). A signal without cells ignores it.
        """

    @property
    def sketch_length(self) -> int:
        """The number of coordinates in its sketch, a multiple of 8. With 0, the signal is used only to rerank."""
        return 0

    def sketch(self, code: OwnCode) -> Tensor:
        """Compress codes for the shortlist, to mean 0 and variance 1 over ordinary photos: (N, `sketch_length`)."""
        return torch.zeros(len(code), 0)

    def coverage(self, code: OwnCode) -> Tensor:
        """Give what covers each part of the frame, in bytes, for paint and crops. Most signals give nothing.

        It is the 16×16 maps of subject, sky and ground, (N, 768); or just the subject at 6×6, (N, 36).
        """
        return torch.zeros(len(code), 0, dtype=torch.uint8)

    def describe(self, photo: Photo) -> dict[str, Any]:
        """Say what the signal sees in a photo, as fields of an explanation's `View`."""
        return {}

    def explain(self, query: Photo, match: OwnCode) -> dict[str, Any]:
        """Say how a match differs from a query, as fields of an `Explanation`."""
        return {}

    @property
    def code_bytes(self) -> int:
        return sum(field.bytes for field in self.fields.values())

    def pack(self, code: OwnCode) -> Tensor:
        """Turn codes into the bytes that are stored: (N, `code_bytes`)."""
        parts = [getattr(code, name).to(field.dtype).view(torch.uint8) for name, field in self.fields.items()]
        return torch.cat(parts, 1)

    def unpack(self, packed: Tensor) -> OwnCode:
        """Undo `pack`. Fields stored as uint16 are indices, and come back as int32; all others as float32."""
        fields = self.fields
        parts = packed.split([field.bytes for field in fields.values()], 1)
        tensors = {}
        for (name, field), part in zip(fields.items(), parts, strict=True):
            tensors[name] = part.view(field.dtype).to(torch.int32 if field.dtype == torch.uint16 else torch.float32)
        return self.code(**tensors)
