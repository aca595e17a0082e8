"""How good the maps are, and the searches that rest on them.  python -m benchmarks.maps FOLDER

FOLDER holds subjects/ and outdoors/, each with photos/ and masks/, and crops/photos/ and gallery/. A mask in outdoors/
has the sky in its red channel and the ground in its green one. SCENESEEK_MODEL chooses the model.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from benchmarks.measure import report
from sceneseek import Library

HALVES = ["eee..." * 6, "...eee" * 6, "e" * 18 + "." * 18, "." * 18 + "e" * 18]
SCENERY = [
    *("k" * 6 * rows + "." * 6 * (6 - rows) for rows in (2, 3, 4)),
    *("." * 6 * (6 - rows) + "g" * 6 * rows for rows in (2, 3, 4)),
    "k" * 12 + "." * 12 + "g" * 12,
    "kkk..." * 3 + "." * 18,
    "...kkk" * 3 + "." * 18,
]
GRADES = {
    "dark": lambda image: ImageEnhance.Brightness(image).enhance(0.35),
    "flat": lambda image: ImageEnhance.Contrast(image).enhance(0.35),
    "gamma 2": lambda image: image.point(lambda level: level**2 // 255),
}


@contextlib.contextmanager
def library_of(*folders):
    with tempfile.TemporaryDirectory() as home, Library(home) as library:
        for folder in folders:
            library.index(folder)
        yield library


def true_masks(library, folder, side):
    """Each image's mask by id, as (side, side, 3) shares."""

    def read(image):
        with Image.open(folder / "masks" / f"{Path(image.name).stem}.png") as mask:
            return np.asarray(mask.convert("RGB").resize((side, side), Image.Resampling.BOX)) / 255

    return {image.id: read(image) for image in library.images()}


def agreement(masks, search):
    """The mean correlation between each image's mask and those of its first 5 results, less what all masks share."""
    mean = np.mean(list(masks.values()), 0)
    rows = {id: (mask - mean).ravel() / np.linalg.norm(mask - mean) for id, mask in masks.items()}
    return np.mean([rows[id] @ rows[other] for id in rows for other in [m.id for m in search(id) if m.id != id][:5]])


def report_maps(library, masks, names):
    """Each map's intersection over union, and how many pictures have a subject."""
    seen = {id: library.explain(id).query.maps for id in masks}
    for channel, name in enumerate(names):
        found = np.array([getattr(maps, name) for maps in seen.values()]) > 0.5
        true = np.array([mask[:, :, channel] for mask in masks.values()]) > 0.5
        report(f"IoU of the {name}", (found & true).sum() / (found | true).sum())
    report("Pictures with a subject", np.mean([np.mean(np.array(maps.subject) > 0.5) > 0.01 for maps in seen.values()]))


def subjects(folder):
    with library_of(folder / "photos") as library:
        cells, fine = true_masks(library, folder, 6), true_masks(library, folder, 24)
        wanted = {id: mask[:, :, 0] > mask.max() / 2 for id, mask in cells.items()}
        found = {
            id: library.search(paint="".join(np.where(marks, "s", ".").ravel()), k=60) for id, marks in wanted.items()
        }
        report("Subjects, painted: mask correlation", agreement(fine, found.get))
        closeness, good = [], []
        for id, matches in found.items():
            for match in matches:
                true = cells[match.id][:, :, 0]
                closeness.append(match.closeness)
                good.append(np.minimum(true, wanted[id]).sum() / np.maximum(true, wanted[id]).sum() >= 0.5)
        closeness, good = np.array(closeness), np.array(good)
        for least in (0.25, 0.12):
            report(f"Of the results at closeness {least} or more, truly so", good[closeness >= least].mean())
            report("    Of those that truly are, at that closeness", (closeness[good] >= least).mean())
        report_maps(library, true_masks(library, folder, 16), ["subject"])


def outdoors(folder):
    with library_of(folder / "photos") as library:
        fine = {id: mask[:, :, :2] for id, mask in true_masks(library, folder, 24).items()}
        report("Outdoors: mask correlation", agreement(fine, library.search))
        cells, shares = true_masks(library, folder, 6), []
        for paint in SCENERY:
            marks = np.array(list(paint)).reshape(6, 6)
            wanted = np.stack([marks == "k", marks == "g"], 2)
            shares.append(np.mean([cells[match.id][:, :, :2][wanted].mean() for match in library.search(paint=paint)]))
        report("Painted sky and ground that truly is so, in the top 10", np.mean(shares))
        report("    In the worst of those searches", min(shares))
        report_maps(library, true_masks(library, folder, 16), ["sky", "ground"])


def shapes(folder):
    with library_of(folder) as library:
        portraits = [image for image in library.images() if image.width < 0.9 * image.height]
        upright = [match.width < match.height for image in portraits for match in library.search(image)]
        report("A portrait query's top 10 that is portrait", np.mean(upright))


def empty_space(folders):
    with library_of(*folders) as library:
        both, alone = (library.search(paint=paint, k=12) for paint in ("eee..." + "eee.ss" * 4 + "eee...", HALVES[0]))
        report(
            "Subject right and empty left: of 12, shared with empty left",
            len({m.id for m in both} & {m.id for m in alone}),
        )
        originals = list(library.images())[::4]
        for name, grade in GRADES.items():
            copies = {str(image.id): _regraded(image.path, grade) for image in originals}
            library.index(files=copies, collection=name)
        for name in GRADES:
            gains = np.concatenate([_gains(library, paint, name) for paint in HALVES])
            report(f"A {name} copy's mean gain in rank for an empty half", gains.mean())
            report("    Those that gain over a tenth of the library", np.mean(gains > 0.1))


def _regraded(path, grade):
    buffer = io.BytesIO()
    with Image.open(path) as image:
        grade(image.convert("RGB")).save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


def _gains(library, paint, collection):
    """How far each copy is ahead of its original, as a share of the originals."""
    own = {
        match.id: match.distance
        for root in library.roots()
        for match in library.search(paint=paint, root=root.id, k=500)
    }
    ranks = np.sort(list(own.values()))
    copies = library.search(paint=paint, collection=collection, k=500)
    return np.array(
        [ranks.searchsorted(own[int(copy.name)]) - ranks.searchsorted(copy.distance) for copy in copies]
    ) / len(ranks)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    subjects(data / "subjects")
    outdoors(data / "outdoors")
    shapes(data / "crops/photos")
    empty_space([data / "gallery", data / "crops/photos"])
