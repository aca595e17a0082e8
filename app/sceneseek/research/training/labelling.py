"""Gives every canvas its three masks. Probes on the teacher's tokens learn from the canvases that have masks."""

from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from sceneseek.research.training import masks
from sceneseek.research.training.photos import TrainingSet
from sceneseek.research.training.probes import fit_scenery_probe, fit_subject_probe
from sceneseek.research.training.run import Run
from sceneseek.signals.dcm.learned import Mapped
from sceneseek.signals.dcm.network import MAPS
from sceneseek.signals.weights import Weights

STAND_INS = 16_000  # the most canvases that the shipped model labels


def label_canvases(photos: TrainingSet, tokens: NDArray[np.float16], run: Run) -> NDArray[np.float16]:
    """Complete the masks of every canvas, into a file among the checkpoints: (N, 48, 48, 3)."""
    given, labels = (run.array(name, (len(photos), *masks.SHAPE)) for name in ("masks", "labels"))
    _stand_in_for_masks(photos, given, run)
    labelled = {name: photos.training[column] for name, column in zip(MAPS, _has_mask(photos, given).T, strict=True)}

    def read(numbers: Tensor) -> tuple[Tensor, Tensor]:
        return photos.take(tokens, numbers).float(), photos.take(given, numbers).float()

    def draw(name: str, count: int) -> tuple[Tensor, Tensor]:
        return read(labelled[name][torch.randint(len(labelled[name]), [count])])

    scenery = fit_scenery_probe(draw, photos.device, run)
    subject = fit_subject_probe(draw, photos.device, run)
    batches = torch.arange(len(photos)).split(64)
    for step in run.steps("Labels", len(batches), {}):
        batch_tokens, batch_masks = read(batches[step])
        with torch.no_grad():
            predicted = torch.cat([subject.label(batch_tokens), scenery(batch_tokens)], 3)
        # A given mask that is empty or absent is replaced by the probes' prediction. An empty one may come from a
        # photo's class, and not from the photo itself.
        label = torch.where(batch_masks.amax((1, 2), keepdim=True) > 0, batch_masks, predicted)
        label[..., 1:] *= 1 - label[..., :1]  # neither sky nor ground shows through the subject
        labels[batches[step].numpy()] = label.cpu().numpy()
    return labels


def _stand_in_for_masks(photos: TrainingSet, given: NDArray[np.float16], run: Run) -> None:
    """Where a map has no masks at all, take those that the shipped model draws for some of the canvases."""
    has_any = _has_mask(photos, given).any(0)
    state = {"lacking": [channel for channel in range(len(MAPS)) if not has_any[channel]]}
    batches = photos.training[:: 1 + len(photos) // STAND_INS].split(64)
    shipped = None
    for step in run.steps("Masks", len(batches), state):
        if not state["lacking"]:
            return
        shipped = shipped or cast(Mapped, Weights.find("default").load(photos.device).layout.dcm)
        _, maps = shipped.observe_with_maps(photos.read(batches[step]))
        enlarged = F.interpolate(maps, masks.SIDE, mode="bilinear").cpu().numpy()
        for channel in state["lacking"]:
            given[batches[step].numpy(), :, :, channel] = enlarged[:, channel]


def _has_mask(photos: TrainingSet, given: NDArray[np.float16]) -> Tensor:
    """Whether each training canvas has each mask: (N, 3)."""
    return torch.from_numpy(~np.isnan(given[photos.training.numpy(), 0, 0]))
