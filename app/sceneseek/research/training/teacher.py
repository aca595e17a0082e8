"""Computes what the network learns to predict: the features that DINOv2 gives each position of a photo.

`signals.dcm.network.local_directions` later removes most of their mean, which says what the photo is of.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from sceneseek.errors import InvalidRequestError, MissingExtraError
from sceneseek.research.training.photos import TrainingSet
from sceneseek.research.training.run import Run
from sceneseek.runtime.devices import fastest_precision
from sceneseek.signals.dcm.network import FEATURES, SHARED
from sceneseek.signals.linalg import principal_components

GRID = 12  # tokens a side. A finer grid costs more than twice as much, and ranks little better
LAYERS = (9, 11, 12)  # the first two describe surfaces best, and the last finds the subject best
CHANNELS = 2 * FEATURES  # the number of components that are kept of each token
SAMPLE = 1024  # the number of photos that the components are fitted on
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Teacher:
    """A DINOv2 model, by its name on the Hugging Face hub or from a folder."""

    def __init__(self, name: str, device: torch.device) -> None:
        if not find_spec("transformers"):
            raise MissingExtraError("the teacher of the recipe `default`", "train")
        from transformers import AutoModel

        try:
            self._model = AutoModel.from_pretrained(name, attn_implementation="eager").eval()
        except (OSError, ValueError) as error:
            raise InvalidRequestError(f"the teacher {name} cannot be loaded: {str(error).splitlines()[0]}") from None
        if not self._model.config.model_type.startswith("dinov2") or self._model.config.num_hidden_layers < max(LAYERS):
            raise InvalidRequestError(f"the teacher {name} is not a DINOv2 model with at least {max(LAYERS)} layers")
        self._model.to(device, fastest_precision(device))

    @torch.no_grad()
    def tokens(self, canvases: Tensor) -> Tensor:
        """Compute the tokens of RGB canvases: (N, S, S, 3) bytes -> (N, 144, layers, D)."""
        pixels = canvases.permute(0, 3, 1, 2) / 255
        pixels = F.interpolate(pixels, GRID * self._model.config.patch_size, mode="bicubic", antialias=True)
        mean, spread = (pixels.new_tensor(rgb)[:, None, None] for rgb in (IMAGENET_MEAN, IMAGENET_SPREAD))
        states = self._model(((pixels - mean) / spread).to(self._model.dtype), output_hidden_states=True).hidden_states
        return torch.stack([self._model.layernorm(states[layer][:, -GRID * GRID :]) for layer in LAYERS], 2).float()


@dataclass(frozen=True, eq=False)
class TokenProjection:
    """Cuts the teacher's tokens down to their leading components, which are kept for every canvas."""

    mean: Tensor  # the mean token at each position, (144, layers, D)
    spread: Tensor  # each layer's standard deviation, (layers, 1)
    surface_components: Tensor  # the principal components of the first two layers, (128, 2 D)
    object_components: Tensor  # the principal components of the last layer, (128, D)

    @classmethod
    def fit(cls, tokens: Tensor) -> Self:
        mean = tokens.mean(0)
        spread = (tokens - mean).square().mean((0, 1, 3)).sqrt()[:, None]
        scaled = (tokens - mean) / spread
        local = scaled - SHARED * scaled.mean(1, keepdim=True)
        _, surfaces = principal_components(local[:, :, :-1].flatten(2).flatten(0, 1), FEATURES)
        _, objects = principal_components(scaled[:, :, -1].flatten(0, 1), FEATURES)
        return cls(mean, spread, surfaces, objects)

    def __call__(self, tokens: Tensor) -> Tensor:
        """(N, 144, layers, D) -> (N, 12, 12, 256), of which the first 128 are the network's surface targets."""
        scaled = (tokens - self.mean) / self.spread
        surfaces = scaled[:, :, :-1].flatten(2) @ self.surface_components.T
        objects = (tokens - self.mean.mean(0))[:, :, -1] / self.spread[-1] @ self.object_components.T
        return torch.cat([surfaces, objects], 2).view(len(tokens), GRID, GRID, CHANNELS)


def ask_teacher(photos: TrainingSet, name: str, run: Run) -> NDArray[np.float16]:
    """Compute every canvas's tokens, into a file among the checkpoints: (N, 12, 12, 256)."""
    tokens = run.array("tokens", (len(photos), GRID, GRID, CHANNELS))
    batches = torch.arange(len(photos)).split(16)
    state: dict[str, Tensor] = {}  # the fields of the projection
    teacher = None  # loaded only if any steps are left
    for step in run.steps("Teacher", len(batches), state):
        teacher = teacher or Teacher(name, photos.device)
        if not state:
            sample = photos.pick(SAMPLE).split(16)
            state.update(vars(TokenProjection.fit(torch.cat([teacher.tokens(photos.read(some)) for some in sample]))))
        projected = TokenProjection(**state)(teacher.tokens(photos.read(batches[step])))
        tokens[batches[step].numpy()] = projected.cpu().numpy()
    return tokens
