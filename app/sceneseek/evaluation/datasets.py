"""Photos as the experiments take them."""

import collections
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sceneseek.encoder import cores
from sceneseek.errors import InvalidRequestError, SceneseekError
from sceneseek.imaging.canvas import Source, read_photo
from sceneseek.imaging.folders import image_files


@dataclass(frozen=True)
class Photos:
    sources: Sequence[Source]

    @cached_property
    def canvases(self) -> NDArray[np.uint8]:
        def read(source: Source) -> NDArray[np.uint8]:
            try:
                return read_photo(source).canvas
            except SceneseekError as error:
                raise InvalidRequestError(f"{source!s}: {error}") from None

        with ThreadPoolExecutor(cores()) as pool:
            return np.stack(list(pool.map(read, self.sources)))


def photos_in(folder: Path, least: int = 1) -> list[Path]:
    if len(paths := image_files(folder)) < least:
        raise InvalidRequestError(f"too few images: {folder} has {len(paths)}, and this needs {least}")
    return paths


def classes_of(folder: Path, paths: Sequence[Path]) -> tuple[list[str], NDArray[np.int64]]:
    """The class names, and each photo's: the folder that it is in."""
    labels = [path.parent.relative_to(folder).as_posix() for path in paths]
    counts = collections.Counter(labels)
    if len(counts) < 2:
        raise InvalidRequestError(f"{folder} needs two or more subfolders of images, one for each class")
    if lonely := [label for label, count in counts.items() if count < 2]:
        raise InvalidRequestError(f"the class {lonely[0]!r} has only one image, and a class needs two or more")
    names, numbers = np.unique(labels, return_inverse=True)
    return names.tolist(), numbers
