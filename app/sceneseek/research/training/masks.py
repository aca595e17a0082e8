"""Reads masks of the subject, the sky and the ground, for those training canvases that have them."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.canvas import Box
from sceneseek.research.training import photos
from sceneseek.research.training.run import Run
from sceneseek.signals.dcm.network import MAPS

SIDE = 48  # 4 cells for each of the teacher's tokens
SHAPE = (SIDE, SIDE, len(MAPS))
PASTED = 0.2  # this share of the uncut subjects is also pasted, small, into a scene without a subject
PASTED_SIZES = (0.2, 0.65)  # the range of a pasted canvas's side, in shares of the scene's


class MaskFolder:
    """The mask of the photo `a/b.jpg` is `subject/a/b.png`, and so for `sky` and `ground`. White means yes."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.files: list[Path] = []
        if folder:
            self.files = sorted(file.relative_to(folder) for name in MAPS for file in (folder / name).rglob("*.png"))

    def require_photos(self, photos: list[Path]) -> None:
        """Refuse a folder whose masks are misplaced or misnamed, which would otherwise go unused without a word."""
        if not self._folder:
            return
        if not self.files:
            raise InvalidRequestError(f"{self._folder} has no PNG masks in a folder called {', or '.join(MAPS)}")
        expected = {name / photo.with_suffix(".png") for name in MAPS for photo in photos}
        for file in self.files:
            if file not in expected:
                raise InvalidRequestError(f"the mask {self._folder / file} has no photo of the same path and name")

    def read(self, photo: Path, area: Box) -> NDArray[np.float16]:
        """Read part of a photo's masks as shares from 0 to 1, with NaN for a mask that it lacks: (48, 48, 3)."""
        masks = np.full(SHAPE, np.nan, np.float16)
        for channel, name in enumerate(MAPS):
            file = self._folder and self._folder / name / photo.with_suffix(".png")
            if file and file.exists():
                masks[:, :, channel] = _read_mask(file, area) / 255
        return masks


def _read_mask(file: Path, area: Box) -> NDArray[np.uint8]:
    try:
        with Image.open(file) as image:
            box = area.x0 * image.width, area.y0 * image.height, area.x1 * image.width, area.y1 * image.height
            return np.asarray(image.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX, box))
    except OSError as error:
        raise InvalidRequestError(f"the mask {file} cannot be read: {error}") from None


def add_small_subjects(run: Run) -> None:
    """Append canvases of subjects pasted into empty scenes, since photos with masks seldom have a small subject."""
    canvases = np.memmap(run.folder / "canvases", np.uint8, "r").reshape(-1, photos.SIDE, photos.SIDE, 3)
    subjects = np.memmap(run.folder / "masks", np.float16, "r").reshape(-1, *SHAPE)[..., 0]
    strongest = np.array([mask.astype(np.float32).max() for mask in subjects])
    at_edge = np.array([max(mask[0].max(), mask[:, 0].max(), mask[:, -1].max()) for mask in subjects])
    scenes = np.flatnonzero(strongest == 0)
    whole = np.flatnonzero((strongest > 0.5) & (at_edge == 0))
    if not len(scenes):
        return
    run.seed("Small subjects")
    with (run.folder / "canvases").open("ab") as canvas_file, (run.folder / "masks").open("ab") as mask_file:
        for number in whole[(torch.rand(len(whole)) < PASTED).numpy()]:
            scene = scenes[int(torch.randint(len(scenes), ()))]
            canvas, mask = _paste(*map(torch.tensor, (canvases[number], subjects[number], canvases[scene])))
            masks = np.full(SHAPE, np.nan, np.float16)
            masks[:, :, 0] = mask.numpy()
            canvas_file.write(canvas.numpy().tobytes())
            mask_file.write(masks.tobytes())


def _paste(canvas: Tensor, mask: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
    """Shrink a canvas's subject and put it anywhere in a scene. Returns the new canvas and its mask."""
    side = int(photos.SIDE * float(torch.empty(()).uniform_(*PASTED_SIZES)))
    left, top = torch.randint(photos.SIDE - side + 1, [2]).tolist()

    def placed(channels: Tensor) -> Tensor:
        small = F.interpolate(channels[None].float(), side, mode="bilinear", antialias=True)[0]
        return F.pad(small, (left, photos.SIDE - side - left, top, photos.SIDE - side - top))

    opacity = placed(mask[None])
    pasted = torch.lerp(scene.permute(2, 0, 1).float(), placed(canvas.permute(2, 0, 1)), opacity)
    return pasted.permute(1, 2, 0).round().byte(), F.adaptive_avg_pool2d(opacity, SIDE)[0]
