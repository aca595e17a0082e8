"""A painted frame as a distance: the weighted squares of what each cell has too much or too little of."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sceneseek.errors import InvalidRequestError

CELLS = 36
SUBJECT_MOMENTS, DETAIL_SQUARE = (0.2, 0.1), 0.3  # the mean and the mean square in a cell of an ordinary photo
SUBJECT_IN_EMPTY = 0.15  # its share, where no cell is marked as the subject's
BESIDE_EXAMPLES = 0.5  # the factor on it, in distances between unrelated photos


@dataclass(frozen=True, eq=False)
class Paint:
    """Both arrays are for the subject in 36 cells, and then for their detail, each as a byte."""

    weights: NDArray[np.float32]
    targets: NDArray[np.float32]

    @classmethod
    def of(cls, cells: str, sees_subjects: bool, mirrored: bool = False) -> "Paint":
        """The weights make an ordinary photo's distance about 1."""
        marks = np.array(list(cells)).reshape(6, 6)[:, :: -1 if mirrored else 1].ravel()
        subject, empty, (mean, square) = marks == "s", marks == "e", SUBJECT_MOMENTS
        if subject.any() and not sees_subjects:
            raise InvalidRequestError(
                "this library's model does not see subjects, so `paint` can only mark empty cells: "
                "run `sceneseek reindex --model default`"
            )
        if subject.any():
            for_subject = np.full(CELLS, 1 / (subject.sum() * (1 - 2 * mean) + CELLS * square))
        else:
            for_subject = sees_subjects * SUBJECT_IN_EMPTY * empty / (empty.sum() * square)
        for_detail = empty / (max(empty.sum(), 1) * DETAIL_SQUARE)
        total = (1 if subject.any() else sees_subjects * SUBJECT_IN_EMPTY) + empty.any()
        weights = np.concatenate([for_subject, for_detail]) / (total * 255**2)
        return cls(weights.astype(np.float32), np.concatenate([255 * subject, np.zeros(CELLS)]).astype(np.float32))

    def times(self, factor: float) -> "Paint":
        return Paint(self.weights * np.float32(factor), self.targets)
