"""The codes of some pictures under several signals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor

from sceneseek.signals.interface import Code, Rows, Signal


@dataclass(frozen=True, eq=False)
class Codes:
    """Holds several signals' codes, with one row for each picture."""

    by_signal: Mapping[str, Code]

    def of[OwnCode: Code](self, signal: Signal[OwnCode]) -> OwnCode:
        return cast(OwnCode, self.by_signal[signal.name])

    def __len__(self) -> int:
        return len(next(iter(self.by_signal.values())))

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)({name: code[rows] for name, code in self.by_signal.items()})

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        first = batches[0].by_signal
        return cls({name: code.join([batch.by_signal[name] for batch in batches]) for name, code in first.items()})


def stack_rows(rows: Iterable[bytes], width: int) -> Tensor:
    """Stack rows of bytes into one (N, width) tensor."""
    return torch.from_numpy(np.frombuffer(bytearray().join(rows), np.uint8).reshape(-1, width))
