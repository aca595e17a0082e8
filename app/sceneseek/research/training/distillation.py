"""Trains the network to predict what the teacher sees, and the masks."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sceneseek.research.training.augmentation import augment, on_network_grids
from sceneseek.research.training.labelling import label_canvases
from sceneseek.research.training.optimisers import Optimisers, mixed_precision
from sceneseek.research.training.photos import TrainingSet
from sceneseek.research.training.run import Run
from sceneseek.research.training.teacher import ask_teacher
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.dcm.network import FEATURES, MAPS, Network, local_directions

PASSES = 20  # epochs over the training canvases
BATCH = 128
REGIONS_WEIGHT = 2.0  # the weight in the loss of the cosines between positions; the surfaces have a weight of 1
MAP_WEIGHTS = (0.8, 0.25, 0.25)  # the weights in the loss of the subject, sky and ground maps
SCORED = 1024  # about this many held-out canvases are scored

Outputs = tuple[Tensor, Tensor]  # surfaces and maps


def distil(
    photos: TrainingSet, teacher: str, start: dict[str, Tensor], run: Run
) -> tuple[dict[str, Tensor], dict[str, float]]:
    """Train a network, starting from any parameters in `start`. Returns its parameters and its held-out scores."""
    tokens = ask_teacher(photos, teacher, run)
    surfaces = tokens[..., :FEATURES]
    labels = label_canvases(photos, tokens, run)

    run.seed("Network start")
    network = Network().to(photos.device)
    network.load_state_dict(start, strict=False)

    def predict(canvases: Tensor) -> Outputs:
        with mixed_precision(photos.device):
            outputs: Outputs = network(normalise_contrast(canvases, contrast=1))
        return outputs

    total = PASSES * len(photos.training) // BATCH
    optimisers = Optimisers(network, total)
    for step in run.steps("Network", total, optimisers.state):
        numbers = photos.pick(BATCH)
        canvases, features, maps = augment(
            photos.read(numbers), photos.take(surfaces, numbers), photos.take(labels, numbers)
        )
        optimisers.descend(loss(predict(canvases), (local_directions(features), maps)), step)

    with torch.no_grad():
        scored = photos.held_out[:: max(1, len(photos.held_out) // SCORED)]
        features, maps = on_network_grids(
            *(photos.take(each, scored).permute(0, 3, 1, 2) for each in (surfaces, labels))
        )
        figures = _agreement(predict(photos.read(scored)), (local_directions(features), maps))
    return dict(network.state_dict()), {"network_steps": total} | figures


def loss(predicted: Outputs, wanted: Outputs) -> Tensor:
    """Add three errors: of each position's surface, of the cosines between positions, and of the maps."""
    (surfaces, logits), (true_surfaces, true_maps) = predicted, wanted
    angles = 1 - (surfaces * true_surfaces).sum(2).mean()
    regions = F.mse_loss(surfaces @ surfaces.mT, true_surfaces @ true_surfaces.mT)
    maps = F.binary_cross_entropy_with_logits(logits, true_maps, reduction="none").mean((0, 2, 3))
    return angles + REGIONS_WEIGHT * regions + maps @ maps.new_tensor(MAP_WEIGHTS)


def _agreement(predicted: Outputs, wanted: Outputs) -> dict[str, float]:
    """Measure the mean cosine between the surfaces, and each map's intersection over union."""
    (surfaces, logits), (true_surfaces, true_maps) = predicted, wanted
    found, true = logits > 0, true_maps > 0.5
    overlaps = (found & true).sum((0, 2, 3)) / (found | true).sum((0, 2, 3)).clamp(min=1)
    figures = {f"held_out_{name}_iou": overlap for name, overlap in zip(MAPS, overlaps.tolist(), strict=True)}
    return {"held_out_cosine": float((surfaces * true_surfaces).sum(2).mean())} | figures
