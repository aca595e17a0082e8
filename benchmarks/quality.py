"""Figures of quality that `sceneseek evaluate` does not give.  python -m benchmarks.quality STUDY FOLDER"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch.nn.functional as F
from PIL import Image

from benchmarks.measure import report, seconds
from sceneseek.imaging.canvas import Canvas
from sceneseek.imaging.folders import image_files
from sceneseek.runtime.devices import choose_device
from sceneseek.signals.weights import Weights


def dinov2(folder, others=False):
    """The peer's class token and patch grid. FOLDER holds scene15/, rooms/, subjects/, seasons/ and gallery/."""
    from benchmarks.dino import Dino
    from sceneseek.research.evaluation import classification, composition, framing, regression, retrieval
    from sceneseek.research.evaluation.experiment import Experiment
    from sceneseek.research.evaluation.methods import Described

    model = Dino(choose_device().type)

    def describe(photos, purpose):
        tokens = model.encode_files(photos.sources, model.encode_with_grid).cpu().clone()
        for name, vectors in (("class token", tokens[:, 0]), ("patch grid", tokens[:, 1:].flatten(1))):
            yield Described.from_vectors(name, F.normalize(vectors, dim=1), purpose)

    ranking = [
        (retrieval.by_depth, "rooms"),
        (composition.subjects, "subjects"),
        (retrieval.by_pair, "seasons"),
        (retrieval.by_class, "scene15"),
        (composition.steady, "gallery"),
    ]
    rest = [
        (classification.classification, "scene15"),
        (framing.framing, "gallery"),
        (regression.regression, "horizons"),
    ]
    for study, name in rest if others else ranking:
        for method, figures in study(Experiment([describe]), folder / name).methods.items():
            for measure, value in figures.items():
                report(f"DINOv2-small, {method}, on {name}: {measure}", value)


def dinov2_others(folder):
    """The same for classification, framing and regression. FOLDER holds horizons/ too."""
    dinov2(folder, others=True)


def duplicates(folder):
    """Groups found among photos, lookalikes and copies of each. FOLDER holds gallery/ and products/."""
    from sceneseek import Library
    from tests import lookalikes
    from tests.pictures import saved

    originals = {
        "photos": [path.read_bytes() for path in image_files(folder / "gallery")],
        "products": [path.read_bytes() for path in image_files(folder / "products")],
        "pages": [saved(lookalikes.page(seed)) for seed in range(20)],
        "screenshots": [saved(lookalikes.screenshot(seed, lines=3), "PNG") for seed in range(20)],
    }
    for kind, pictures in originals.items():
        files = {f"{n}/original": data for n, data in enumerate(pictures)}
        for n, picture in enumerate(map(lookalikes.opened, pictures)):
            files |= {f"{n}/{name}": copy(picture) for name, copy in lookalikes.COPIES.items()}
        with tempfile.TemporaryDirectory() as home, Library(home) as library:
            library.index(files=files)
            library.find_duplicates()
            groups = [[image.name.split("/") for image in group] for group in library.duplicates(len(files)).groups]
        report(f"{len(pictures)} {kind}: false groups", sum(len({n for n, _ in group}) > 1 for group in groups))
        found = [name for group in groups for n, name in group if [n, "original"] in group and name != "original"]
        report(f"{len(pictures)} {kind}: copies found", len(found) / (len(files) - len(pictures)))
        for name in lookalikes.COPIES:
            report(f"    {name}", found.count(name) / len(pictures))


def empty(folder):
    """How many of the top ten for an empty half are in the calmest fifth there, by Sobel edges in FOLDER's photos."""
    from skimage.filters import sobel

    from sceneseek import Library

    halves = {"top": np.s_[:3], "bottom": np.s_[3:], "left": np.s_[:, :3], "right": np.s_[:, 3:]}
    with tempfile.TemporaryDirectory() as home, Library(home) as library:
        library.index(folder)
        edges = {}
        for image in library.images():
            gray = np.asarray(Image.open(folder / image.name).convert("L").resize((192, 192)))
            edges[image.id] = sobel(gray).reshape(6, 32, 6, 32).mean((1, 3))
        for name, half in halves.items():
            paint = np.full((6, 6), ".")
            paint[half] = "e"
            fifth = np.quantile([cells[half].mean() for cells in edges.values()], 0.2)
            found = library.search(paint="".join(paint.ravel()))
            report(f"An empty {name} half: calm results", sum(edges[each.id][half].mean() <= fifth for each in found))


def solvers(folder):
    """L-BFGS against the default solvers, on FOLDER's photos. Learning gets 5 passes over them."""
    from sceneseek.research.training.layout import train_layout
    from sceneseek.research.training.photos import TrainingSet, read_views
    from sceneseek.research.training.recipes import RECIPES
    from sceneseek.research.training.run import Run
    from sceneseek.signals.dcm.inference import infer, infer_lbfgs

    device = choose_device()
    with tempfile.TemporaryDirectory() as scratch:
        with (cache := Path(scratch, "canvases")).open("wb") as file:
            for views in read_views(image_files(folder), Canvas(128), crops=False):
                file.writelines(view.canvases[Canvas(128)].tobytes() for view in views)
        photos = TrainingSet(cache, Canvas(128), device)
        for name in ("classic", "paper"):
            recipe = RECIPES[name]
            dcm = Weights.find(name).load(device).layout.dcm
            x = dcm.observe(photos.read(photos.held_out[:512]))
            best = dcm.pcd(x, infer_lbfgs(dcm, x, 100))
            for solver in (infer, infer_lbfgs):
                report(
                    f"{name}: {solver.__name__}, short of the optimum after {dcm.steps} steps",
                    float((dcm.pcd(x, solver(dcm, x, dcm.steps)) - best).mean()),
                    "nats",
                )
            for optimiser in ("adam", "lbfgs"):
                figures, run = {}, Run(Path(tempfile.mkdtemp(dir=scratch)), 0, device, lambda *_: None)
                taken = seconds(
                    lambda f=figures, r=recipe, o=optimiser, n=run: f.update(
                        train_layout(photos, replace(r, passes=5), o, n)[1]
                    )
                )
                report(
                    f"{name}: {optimiser}, held-out gain after {taken:.0f} s",
                    figures["held_out_gain"],
                    "nats",
                    figures["held_out_gain_before"],
                    "start",
                )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (dinov2, dinov2_others, duplicates, empty, solvers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    studies[arguments.study](arguments.folder)
