"""Measures whether results have their subject where the query has, and whether they depend on the query's size."""

import io
import math
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.decode import decode
from sceneseek.research.evaluation.datasets import photos_in
from sceneseek.research.evaluation.experiment import Experiment, Scores

MASK_SIDE = 24
SMALL = 160  # the longer side of a small copy, in pixels


def subjects(experiment: Experiment, folder: Path) -> Scores:
    """Compare where photos and their results have a subject. `folder` has photos/NAME.jpg and masks/NAME.png.

    A mask is white where the subject is.
    """
    paths = photos_in(folder / "photos", 6)
    masks = torch.stack([_mask(folder / "masks" / f"{path.stem}.png") for path in paths])
    # Subtracting the mean mask keeps a centred subject, which most photos have, from scoring much.
    maps = F.normalize(masks - masks.mean(0), dim=1)
    scores = Scores(f"The correlation of subject masks between each of {len(paths)} photos and its top 5")
    everything = torch.arange(len(paths))
    for method in experiment.describe(paths, "ranking"):
        top = _best_others(method.distances(everything, everything), 5)
        scores.methods[method.name] = {"correlation": float((maps @ maps.T).gather(1, top).mean())}
    return scores


def steady(experiment: Experiment, folder: Path) -> Scores:
    """Measure how many of a photo's results a small copy of it also finds."""
    paths = photos_in(folder, 11)
    sharp = torch.arange(len(paths))
    small = len(paths) + sharp
    library = torch.where(sharp % 2 == 1, small, sharp)
    scores = Scores(
        f"The share of a photo's top 10 that a {SMALL}-pixel copy keeps, where half of {len(paths)} are that small"
    )
    for method in experiment.describe([*paths, *map(_small_copy, paths)], "ranking"):
        from_sharp, from_small = method.distances(torch.cat([sharp, small]), library).chunk(2)
        first, second = _best_others(from_sharp, 10), _best_others(from_small, 10)
        kept = (first[:, :, None] == second[:, None]).any(2)
        scores.methods[method.name] = {"kept": float(kept.float().mean())}
    return scores


def _best_others(distances: Tensor, count: int) -> Tensor:
    """Find each photo's `count` nearest other photos, from a square matrix of distances."""
    return distances.clone().fill_diagonal_(math.inf).topk(count, largest=False).indices


def _mask(path: Path) -> Tensor:
    if not path.is_file():
        raise InvalidRequestError(f"there is no mask {path}")
    with Image.open(path) as image:
        small = image.convert("L").resize((MASK_SIDE, MASK_SIDE), Image.Resampling.BOX)
    return torch.tensor(np.asarray(small)).flatten() / 255


def _small_copy(path: Path) -> bytes:
    with path.open("rb") as file:
        image, buffer = decode(file, 4 * SMALL).image, io.BytesIO()
    image.thumbnail((SMALL, SMALL), Image.Resampling.LANCZOS)
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
