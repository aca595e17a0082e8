"""Measures whether ranking follows a photo's framing, and not its colour grade."""

import io
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image

from sceneseek.imaging.canvas import render
from sceneseek.research.evaluation.datasets import photos_in
from sceneseek.research.evaluation.experiment import Experiment, Scores

Grade = Callable[[float], float]  # maps a tone from 0 to 1 to another


def neutral(tone: float) -> float:
    return tone


def flat(tone: float) -> float:
    """Like log footage: lifted blacks and a third of the contrast."""
    return float(0.3 + 0.35 * tone**0.7)


def punchy(tone: float) -> float:
    """Darker, through an S-curve."""
    return float((tone * tone * (3 - 2 * tone)) ** 1.2)


# The aspect ratio, the query's grade and the other grade.
VERSIONS: dict[str, tuple[float | None, Grade, Grade]] = {
    "portrait": (2 / 3, neutral, punchy),
    "wide": (2.39, neutral, punchy),
    "flat": (None, flat, neutral),
}
WINDOW = 0.8  # the query's side as a share of the largest frame's, which leaves room to move
# For each reframing: a shift across and a shift down, in shares of the frame, and a factor on its size.
REFRAMINGS = ((0.1, 0, 1), (-0.1, 0, 1), (0, 0.1, 1), (0, -0.1, 1), (0, 0, 0.8), (0, 0, 1.25))


def framing(experiment: Experiment, folder: Path) -> Scores:
    """Measure how often a photo's own framing in another grade outranks its reframings in the same grade."""
    paths = photos_in(folder)
    scores = Scores(
        f"The share of {len(paths)} photos whose own framing in another grade outranks four shifts and two zooms"
    )
    for version, (aspect, query_grade, other_grade) in VERSIONS.items():
        sources = []
        for path in paths:
            photo = Image.open(io.BytesIO(render(path, 1024)))
            sources += [_frame(photo, aspect, grade, 0, 0, 1) for grade in (query_grade, other_grade)]
            sources += [_frame(photo, aspect, query_grade, *reframing) for reframing in REFRAMINGS]
        for method in experiment.describe(sources, "ranking"):
            groups = torch.arange(len(sources)).view(len(paths), -1)  # a query, its other grade, and its reframings
            wins = [method.distances(group[:1], group[1:]).argmin() == 0 for group in groups]
            scores.methods.setdefault(method.name, {})[version] = float(torch.stack(wins).float().mean())
    return scores


def _frame(photo: Image.Image, aspect: float | None, grade: Grade, across: float, down: float, size: float) -> bytes:
    aspect = aspect or photo.width / photo.height
    width = WINDOW * min(photo.width, photo.height * aspect)
    height = width / aspect
    x, y = photo.width / 2 + across * width, photo.height / 2 + down * height
    part = photo.crop((x - size * width / 2, y - size * height / 2, x + size * width / 2, y + size * height / 2))
    buffer = io.BytesIO()
    part.point(lambda level: round(255 * grade(level / 255))).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
