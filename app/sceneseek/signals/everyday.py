"""Judges phrases and photos against a fixed list of everyday subjects, and so needs nothing from a library.

An image-text model's cosines have an offset for each phrase and a scale for each photo. Comparing with the list
removes both.
"""

import contextlib
import functools
import hashlib
import os
import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging.vectors import unit_vectors
from sceneseek.signals.words import TextModel

Vectors = NDArray[np.float32]

TEMPLATE = "a photo of {}"  # as in the captions that such models learn from
SUBJECTS = """
a man, a woman, a baby, a crowd, a family, a face, a hand, a worker, a dancer, a musician,
a wedding, a party, a meeting, a concert, a match, a parade, a cat, a cow, a fish, an insect, wildlife, a pet,
a tree, a leaf, grass, a garden, a forest, a field, a farm, a park, a hill, a mountain, a rock, a valley,
a river, a lake, the sea, a beach, an island, the sky, clouds, rain, fog, snow, fire, night,
a house, a wall, a door, a window, a roof, a tower, a church, a castle, a bridge, a factory,
a street, a road, a path, a village, a town, a market, a station, an office, a hall, a restaurant, a museum, a school,
an interior, a table, a chair, a bed, a lamp, a shelf, a meal, fruit, a cake, a drink, a bottle,
a car, a truck, a bicycle, a boat, an aircraft, a machine, a tool, a computer, a toy, clothes, jewellery,
a book, a poster, a map, a painting, a drawing, a sculpture, a pattern, a texture, a shadow, a light
"""
CAPTIONS = [TEMPLATE.format(subject.strip()) for subject in SUBJECTS.split(",")]

_cache_lock = threading.Lock()


class EverydaySubjects:
    """The everyday subjects as one model sees them. All vectors that it is given have unit length."""

    def __init__(self, vectors: Vectors) -> None:
        self._mean = vectors.mean(0)
        self._subjects = _unit(vectors - self._mean)
        # An orthonormal basis of the subjects. Centring lowers their rank by one, so the last row is dropped.
        self._basis = np.linalg.svd(self._subjects, full_matrices=False).Vh[:-1]

    def direction(self, phrase: Vectors) -> Vectors:
        """Find what sets a phrase apart from the everyday subjects, as a unit vector.

        The part of it that lies in the subjects' span counts twice, so that a broad phrase finds all its kinds.
        """
        centred = phrase - self._mean
        return _unit(centred + self._basis.T @ (self._basis @ centred))

    def matches(self, direction: Vectors, photos: Vectors) -> Vectors:
        """Score how well each photo shows a phrase: their cosine, over the norm of the photo's subject cosines."""
        exact = photos.astype(np.float64)  # so that rounding does not depend on which photos come together
        return np.asarray(exact @ direction / np.linalg.norm(exact @ self._subjects.T, axis=1).clip(1e-9), np.float32)

    def similarities(self, examples: Vectors, photos: Vectors) -> Vectors:
        """Compute the cosines between photos, in only the directions in which subjects differ: (examples, photos)."""
        return _unit(examples @ self._basis.T) @ _unit(photos @ self._basis.T).T


def load_everyday(choice: TextModel, device: str, home: Path) -> EverydaySubjects:
    """Encode the subjects with a library's model. That takes some seconds, so they are cached in its home."""
    digest = hashlib.sha256(choice.sample + "".join(CAPTIONS).encode()).hexdigest()[:16]
    with _cache_lock:
        return _cached(choice, device, home / "words" / digest)


@functools.lru_cache(4)
def _cached(choice: TextModel, device: str, file: Path) -> EverydaySubjects:
    vectors = file.read_bytes() if file.exists() else b""
    if len(vectors) != len(CAPTIONS) * choice.length:
        vectors = b"".join(map(choice.load(device).of_text, CAPTIONS))
        with contextlib.suppress(OSError):  # if the disk is full, the next start just encodes them again
            file.parent.mkdir(exist_ok=True)
            partial = file.with_suffix(f".{os.getpid()}")
            partial.write_bytes(vectors)
            partial.replace(file)
    return EverydaySubjects(unit_vectors([vectors], choice.length))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9))
