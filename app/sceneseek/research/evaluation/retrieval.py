"""Measures the quality of ranking, judged by classes, by depth maps, or by pairs."""

import math
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from sceneseek.errors import InvalidRequestError
from sceneseek.research.evaluation.datasets import classes_of, photos_in
from sceneseek.research.evaluation.experiment import Experiment, Scores

CANDIDATES = 25  # the number of candidates in each trial
TRIALS = 2597  # as many as the DCM paper collected


def by_class(experiment: Experiment, folder: Path, k: int = 10, queries: int = 1000) -> Scores:
    """Measure how many of each query's top `k` are in its class, and how often the commonest result turns up."""
    paths = photos_in(folder, k + 1)
    _, classes = classes_of(folder, paths)
    labels = torch.from_numpy(classes)
    everything = torch.arange(len(paths))
    asked = everything[:: math.ceil(len(paths) / queries)]
    scores = Scores(
        f"The share of the top {k} in the query's class, and the most that one photo has of {len(asked)} queries"
    )
    for method in experiment.describe(paths, "ranking"):
        top = method.distances(asked, everything).scatter(1, asked[:, None], math.inf).topk(k, largest=False).indices
        precision = (labels[top] == labels[asked, None]).float().mean()
        hub = top.flatten().bincount().max() / len(asked)
        scores.methods[method.name] = {"precision": float(precision), "hub": float(hub)}
    return scores


def by_depth(experiment: Experiment, folder: Path, apart: int = 30) -> Scores:
    """The DCM paper's Table 1, where the candidate with the most similar depth map stands for a person's choice."""
    paths = photos_in(folder / "photos", CANDIDATES + 1)
    agreement = _depth_agreement([folder / "depth" / f"{path.stem}.png" for path in paths])
    everything = torch.arange(len(paths))
    if all(path.stem.isdecimal() for path in paths):
        frames = torch.tensor([int(path.stem) for path in paths])
    else:
        frames = everything * (apart + 1)  # so that no two count as neighbours
    allowed = (frames[:, None] - frames).abs() > apart
    if allowed.sum(1).min() < CANDIDATES:
        raise InvalidRequestError(
            f"too few images: each needs {CANDIDATES} others whose number is more than {apart} away; lower --apart"
        )
    random = torch.Generator().manual_seed(experiment.seed)
    targets = torch.randint(len(paths), (TRIALS, 1), generator=random)
    candidates = torch.multinomial(allowed[targets[:, 0]].float(), CANDIDATES, generator=random)
    similar = agreement[targets, candidates].argmax(1, keepdim=True)

    scores = Scores(
        f"Hits in percent and mean rank, in {TRIALS} trials of {CANDIDATES} candidates; depth correlation of the top 5"
    )
    for method in experiment.describe(paths, "ranking"):
        distances = method.distances(everything, everything).masked_fill(~allowed, math.inf)
        trials = distances[targets, candidates]
        ranks = (trials <= trials.gather(1, similar)).sum(1).float()
        top = agreement.gather(1, distances.topk(5, largest=False).indices)
        scores.methods[method.name] = {
            "hits": 100 * float((ranks == 1).float().mean()),
            "mean rank": float(ranks.mean()),
            "correlation": float(top.mean()),
        }
    return scores


def _depth_agreement(paths: list[Path]) -> Tensor:
    """Correlate each pair of log depth maps, after subtracting the mean map."""

    def read(path: Path) -> Tensor:
        with Image.open(path) as image:
            return torch.tensor(np.asarray(image.convert("F").resize((32, 24), Image.Resampling.BOX))).flatten()

    logs = torch.stack(list(map(read, paths))).clamp(min=1).log()
    logs -= logs.mean(1, keepdim=True)
    maps = F.normalize(logs - logs.mean(0), dim=1)
    return maps @ maps.T


def by_pair(experiment: Experiment, folder: Path) -> Scores:
    """Measure how often a photo in query/ ranks the photo of the same name in ref/ first."""
    queries = photos_in(folder / "query")
    references = photos_in(folder / "ref", 2)
    numbers = {path.relative_to(folder / "ref"): number for number, path in enumerate(references)}
    names = [path.relative_to(folder / "query") for path in queries]
    for name in names:
        if name not in numbers:
            raise InvalidRequestError(f"query/{name} has no file of the same name in ref/")
    answers = torch.tensor([numbers[name] for name in names])
    scores = Scores(f"The share of {len(queries)} queries whose first result, of {len(references)}, is their own pair")
    for method in experiment.describe([*queries, *references], "ranking"):
        distances = method.distances(torch.arange(len(queries)), len(queries) + torch.arange(len(references)))
        scores.methods[method.name] = {"first": float((distances.argmin(1) == answers).float().mean())}
    return scores
