"""Arrays that rows are appended to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def with_room(array: NDArray[Any], size: int, filler: int) -> NDArray[Any]:
    """Return the array if it has `size` rows, and otherwise a longer copy with some rows to spare."""
    if size <= len(array):
        return array
    added = size - len(array) + size // 8
    return np.concatenate([array, np.full((added, *array.shape[1:]), filler, array.dtype)])
