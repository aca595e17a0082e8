"""Lists and decodes the photos of an experiment."""

import collections
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sceneseek.errors import InvalidRequestError, SceneseekError
from sceneseek.imaging.canvas import Canvas, Canvases, Source, read_photo
from sceneseek.imaging.folders import image_files
from sceneseek.runtime.devices import cores


@dataclass(frozen=True)
class Dataset:
    sources: Sequence[Source]

    def read(self, canvases: Collection[Canvas]) -> list[Canvases]:
        """Decode every photo onto some canvases."""

        def read_one(source: Source) -> Canvases:
            try:
                return read_photo(source, canvases).canvases
            except SceneseekError as error:
                raise InvalidRequestError(f"{source!s}: {error}") from None

        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(read_one, self.sources))

    def pixels(self, canvas: Canvas) -> Tensor:
        """Decode every photo onto one canvas: (N, S, S) bytes, or (N, S, S, 3)."""
        return torch.from_numpy(np.stack([picture[canvas] for picture in self.read([canvas])]))


def photos_in(folder: Path, least: int = 1) -> list[Path]:
    paths = image_files(folder)
    if len(paths) < least:
        raise InvalidRequestError(f"too few images: {folder} has {len(paths)}, and this needs {least}")
    return paths


def classes_of(folder: Path, paths: Sequence[Path]) -> tuple[list[str], NDArray[np.int64]]:
    """Give the names of the classes, and the number of each photo's class, which is the folder that it is in."""
    labels = [path.parent.relative_to(folder).as_posix() for path in paths]
    counts = collections.Counter(labels)
    if len(counts) < 2:
        raise InvalidRequestError(f"{folder} needs two or more subfolders of images, one for each class")
    for label, count in counts.items():
        if count < 2:
            raise InvalidRequestError(f"the class {label!r} has only one image, and a class needs two or more")
    names, numbers = np.unique(labels, return_inverse=True)
    return names.tolist(), numbers
