"""Reads vectors as they are stored. Fingerprints and word vectors are both rows of signed bytes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def unit_vectors(stored: Iterable[bytes], length: int) -> NDArray[np.float32]:
    """Scale each stored vector to unit length: (N, `length`). One that is all zeros stays so."""
    rows = np.frombuffer(b"".join(stored), np.int8).reshape(-1, length).astype(np.float32)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))
