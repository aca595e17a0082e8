"""A training run's seed, progress and checkpoints."""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

CHECKPOINT_SECONDS = 30

Progress = Callable[[str, int, int], None]  # takes the stage's name, its steps done, and its total steps


class Run:
    """Seeds, reports and checkpoints the stages of training.

    Every step is seeded by its stage and number, so a resumed run ends where an unbroken one would.
    """

    def __init__(self, folder: Path, seed: int, device: torch.device, report: Progress) -> None:
        self.folder, self._seed, self._device, self._report = folder, seed, device, report

    def seed(self, *names: object) -> None:
        torch.manual_seed(zlib.crc32(repr((self._seed, *names)).encode()))

    def array(self, name: str, shape: tuple[int, ...]) -> NDArray[np.float16]:
        """Open an array in a file among the checkpoints, or make it if it is not there yet."""
        file = self.folder / name
        return np.memmap(file, np.float16, "r+" if file.exists() else "w+", shape=shape)

    def track[Item](self, stage: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        self._report(stage, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            self._report(stage, done, total)

    def steps(self, stage: str, total: int, state: dict[str, Any]) -> Iterator[int]:
        """Yield the steps still to do. `state` is restored in place, and saved as the caller changes it.

        Its values are tensors and the like, or modules and optimisers.
        """
        file, first = self.folder / f"{stage}.pt", 0
        if file.exists():
            first, saved = torch.load(file, self._device)
            for name, value in saved.items():
                if hasattr(state.get(name), "load_state_dict"):
                    state[name].load_state_dict(value)
                else:
                    state[name] = value
        self._report(stage, first, total)
        due = time.monotonic() + CHECKPOINT_SECONDS
        for step in range(first, total):
            self.seed(stage, step)
            yield step
            if step + 1 == total or time.monotonic() >= due:
                plain = {
                    name: each.state_dict() if hasattr(each, "state_dict") else each for name, each in state.items()
                }
                save((step + 1, plain), file)
                due = time.monotonic() + CHECKPOINT_SECONDS
            self._report(stage, step + 1, total)


def save(value: object, file: Path) -> None:
    """Write a checkpoint whole or not at all."""
    torch.save(value, file.with_suffix(".part"))
    file.with_suffix(".part").replace(file)
