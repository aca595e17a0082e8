"""Reads training photos onto small canvases, and minibatches from a file of those, in bounded memory."""

import itertools
import math
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from sceneseek.errors import SceneseekError
from sceneseek.imaging.canvas import Box, Canvas, Photo, read_photo
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.devices import cores

SIDE = 128  # the canvas's side; smaller photos are skipped, since enlarged ones would teach blur
HELD_OUT = 20  # every 20th canvas is kept out of learning
LUMA = (0.299, 0.587, 0.114)
# A photo gives one view, which is the whole or a crop, for each PIXELS_A_VIEW pixels, up to MOST_VIEWS.
MOST_VIEWS, PIXELS_A_VIEW = 6, 240**2
SMALLEST_CROP = 0.35  # a crop keeps at least this share of each side


def read_views(paths: list[Path], canvas: Canvas, crops: bool) -> Iterator[list[Photo]]:
    """Read each file onto the canvas. One that is unreadable, blank or too small gives no view.

    With `crops`, a few random parts of a large photo follow the whole. They put its subject off centre.
    """
    decoders = Decoders()

    def read(numbered: tuple[int, Path]) -> list[Photo]:
        number, path = numbered
        try:
            photo = decoders.run(read_photo, path, [canvas])
            if photo.blank or min(photo.size) < SIDE:
                return []
            boxes = _crops(photo.size, photo.area, random.Random(number)) if crops else ()
            return [photo, *(decoders.run(read_photo, path, [canvas], box) for box in boxes)]
        except (SceneseekError, OSError):
            return []

    try:
        with ThreadPoolExecutor(cores()) as pool:
            for batch in itertools.batched(enumerate(paths), 1024):
                yield from pool.map(read, batch)
    finally:
        decoders.close()


def _crops(size: tuple[int, int], area: Box, draw: random.Random) -> Iterator[Box]:
    across, down = area.x1 - area.x0, area.y1 - area.y0
    for _ in range(min(MOST_VIEWS, round(math.prod(size) / PIXELS_A_VIEW)) - 1):
        width, height = (draw.uniform(max(SMALLEST_CROP, SIDE / pixels), 1) for pixels in size)
        left = area.x0 + across * draw.uniform(0, 1 - width)
        top = area.y0 + down * draw.uniform(0, 1 - height)
        yield Box(left, top, left + across * width, top + down * height)


class TrainingSet:
    """Reads canvases onto a device. Draws follow torch's global generator."""

    def __init__(self, file: Path, canvas: Canvas, device: torch.device) -> None:
        self._file, self._shape, self.device = file, canvas.shape, device
        numbers = torch.arange(file.stat().st_size // math.prod(canvas.shape))
        self.held_out = numbers[numbers % HELD_OUT == 0]
        self.training = numbers[numbers % HELD_OUT != 0]

    def __len__(self) -> int:
        return len(self.training) + len(self.held_out)

    def pick(self, count: int) -> Tensor:
        """Draw the numbers of up to `count` different training photos."""
        return self.training[torch.randperm(len(self.training))[:count]]

    def read(self, numbers: Tensor) -> Tensor:
        """Read canvases as they are stored, in bytes."""
        canvases = np.empty((len(numbers), *self._shape), np.uint8)
        with self._file.open("rb", buffering=0) as file:
            for canvas, number in zip(canvases, numbers.tolist(), strict=True):
                file.seek(number * canvas.size)
                file.readinto(canvas.data)
        return torch.from_numpy(canvases).to(self.device)

    def take(self, array: NDArray[np.float16], numbers: Tensor) -> Tensor:
        """Copy some canvases' rows of an array to the device."""
        return torch.from_numpy(array[numbers.numpy()]).to(self.device)

    def read_gray(self, numbers: Tensor, side: int) -> Tensor:
        """Read canvases in gray, and reduced to `side` pixels if they have more."""
        gray = self.read(numbers).float()
        gray = gray @ gray.new_tensor(LUMA) if gray.ndim == 4 else gray
        return F.interpolate(gray[:, None], side, mode="bicubic", antialias=True)[:, 0] if side < SIDE else gray

    def batches(self, numbers: Tensor) -> Iterator[Tensor]:
        return map(self.read, numbers.split(256))
