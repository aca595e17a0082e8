"""The rows of the index that one search may return."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class AllowedRows:
    """Holds one bit for each row, which is the form that FAISS takes."""

    bitmap: NDArray[np.uint8]
    size: int  # the number of rows that are allowed
    filtered: bool  # false if nearly all rows are allowed

    @classmethod
    def of(cls, flags: NDArray[np.bool_], filtered: bool) -> Self:
        return cls(np.packbits(flags, bitorder="little"), int(np.count_nonzero(flags)), filtered)

    @property
    def flags(self) -> NDArray[np.bool_]:
        """One boolean for each row. The array may be longer or shorter than the index, which may have grown."""
        return np.unpackbits(self.bitmap, bitorder="little").view(np.bool_)

    def contains(self, rows: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Say whether each of `rows` is allowed. Row -1, which stands for no row, is never allowed."""
        found = (rows >= 0) & (rows < 8 * len(self.bitmap))
        byte, bit = np.divmod(rows[found], 8)
        found[found] = (self.bitmap[byte] >> bit) & 1
        return found
