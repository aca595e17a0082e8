"""Runs every stage of training, from a folder of photos to a weights file."""

import functools
import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import torch

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.canvas import Canvas
from sceneseek.imaging.folders import image_files
from sceneseek.research.training import DEFAULT_TEACHER
from sceneseek.research.training.distillation import distil
from sceneseek.research.training.layout import train_layout
from sceneseek.research.training.masks import MaskFolder, add_small_subjects
from sceneseek.research.training.photos import SIDE, TrainingSet, read_views
from sceneseek.research.training.ranking import train_ranking
from sceneseek.research.training.recipes import RECIPES, Optimiser
from sceneseek.research.training.run import Progress, Run, save
from sceneseek.research.training.structure import train_structure
from sceneseek.research.training.teacher import Teacher
from sceneseek.runtime.devices import choose_device
from sceneseek.signals.dcm.learned import NetworkCoding
from sceneseek.signals.dcm.learning import start_learned
from sceneseek.signals.weights import Weights


def train(
    folder: Path,
    output: Path,
    *,
    recipe: str = "default",
    seed: int = 0,
    optimiser: Optimiser = "adam",
    teacher: str = DEFAULT_TEACHER,
    masks: Path | None = None,
    start: str | None = None,
    device: str = "auto",
    report: Progress = lambda *_: None,
) -> Weights:
    """Train a model and write it to `output`. The same call resumes from the checkpoints beside it.

    `masks` is a `MaskFolder`, and `start` names a model whose network is trained further.
    """
    plan = RECIPES[recipe]
    torch_device = choose_device(device)
    paths = image_files(folder)

    def require_enough(count: int, what: str) -> None:
        if count < plan.least_photos:
            raise InvalidRequestError(
                f"too few training images: {folder} has {count} {what}, and `{recipe}` needs {plan.least_photos}"
                + (f". `--recipe classic` needs {RECIPES['classic'].least_photos}" if recipe == "default" else "")
            )

    require_enough(len(paths), "image files")
    learned = plan.start is None
    canvas = Canvas(SIDE, colour=learned)
    names = [path.relative_to(folder) for path in paths]
    mask_folder = MaskFolder(masks)
    if not learned and (masks or start):
        raise InvalidRequestError(f"`{recipe}` has no network, so it takes neither `--masks` nor `--start`")
    mask_folder.require_photos(names)
    first = Weights.find(start) if start else None
    parameters = _network_of(first, torch_device) if first else {}
    settings = recipe, seed, optimiser, learned and teacher, names, mask_folder.files, first and first.identity
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:8]  # so that only the same call resumes
    checkpoints = output.with_name(f"{output.name}.checkpoint-{digest}")
    if learned and not checkpoints.exists():
        Teacher(teacher, torch_device)  # so that a wrong name fails now, and not after every photo has been read
    checkpoints.mkdir(parents=True, exist_ok=True)
    run = Run(checkpoints, seed, torch_device, report)
    counted = checkpoints / "photos.pt"
    if not counted.exists():
        save(_read_photos(folder, names, canvas, mask_folder if learned else None, run), counted)
    usable: int = torch.load(counted)
    if usable < plan.least_photos:
        shutil.rmtree(checkpoints)
    require_enough(usable, f"that are readable, not blank and at least {SIDE} pixels a side")
    photos = TrainingSet(checkpoints / "canvases", canvas, torch_device)

    card = {"name": recipe, "seed": seed, "optimiser": optimiser, "photos": usable, "passed_over": len(paths) - usable}
    figures: dict[str, float] = {}
    if learned:
        network, figures = distil(photos, teacher, parameters, run)
        plan = replace(plan, start=functools.partial(start_learned, network))
        card |= {"teacher": Path(teacher).name if Path(teacher).is_dir() else teacher, "canvases": len(photos)}
        card |= {"masks": len(mask_folder.files), "start": first.identity if first else "none"}
    dcm, dcm_figures = train_layout(photos, plan, optimiser, run)
    scp, scp_figures = train_structure(photos, plan, run)
    card |= {name: round(value, 3) for name, value in (figures | dcm_figures | scp_figures).items()}
    weights = Weights.of(train_ranking(photos, dcm, scp, plan, run), card)
    output.write_bytes(weights.data)
    shutil.rmtree(checkpoints)
    return weights


def _network_of(weights: Weights, device: torch.device) -> dict[str, torch.Tensor]:
    dcm = weights.load(device).layout.dcm
    if not isinstance(dcm, NetworkCoding):
        raise InvalidRequestError(f"{weights.source} has no network to start from: name `default`, or a model like it")
    return dcm.network


def _read_photos(folder: Path, names: list[Path], canvas: Canvas, masks: MaskFolder | None, run: Run) -> int:
    """Write the canvases among the checkpoints, with their masks if a network is trained.

    Returns the number of usable photos.
    """
    usable = 0
    photos = read_views([folder / name for name in names], canvas, crops=masks is not None)
    with (run.folder / "canvases").open("wb") as canvas_file, (run.folder / "masks").open("wb") as mask_file:
        for views, name in zip(run.track("Reading photos", photos, len(names)), names, strict=True):
            if views:
                usable += 1
            for view in views:
                canvas_file.write(view.canvases[canvas].tobytes())
                if masks:
                    mask_file.write(masks.read(name, view.area).tobytes())
    if masks and usable:
        add_small_subjects(run)
    return usable
