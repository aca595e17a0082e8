"""Searching every crop: how good the crops are, and how fast they come.  python -m benchmarks.crops FOLDER

FOLDER holds subjects/, with photos/ and masks/, and crops/, with photos/ and crops.json. That command measures quality.
Speed and recall are the parts `crops`, `crops_million` and `crops_recall` of `python -m benchmarks`.
"""

import json
import random
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.maps import library_of
from benchmarks.measure import in_turns, median_ms, report
from benchmarks.searching import peer, start
from sceneseek import Library
from tests.pictures import saved
from tests.running import server_process

ASPECTS = ["3:1", "16:9", "3:2", "1:1", "4:5", "9:16"]
# An aspect, and the columns and rows of the subject's cells, each from and to.
BRIEFS = [
    ("3:1", 4, 6, 1, 5), ("3:1", 0, 2, 1, 5), ("16:9", 4, 6, 1, 6), ("16:9", 0, 2, 1, 6), ("16:9", 2, 4, 1, 5),
    ("1:1", 1, 5, 1, 5), ("1:1", 3, 6, 2, 6), ("1:1", 0, 3, 2, 6), ("4:5", 1, 5, 3, 6),
    ("9:16", 1, 5, 1, 5), ("9:16", 1, 5, 3, 5), ("9:16", 1, 5, 1, 3),
]  # fmt: skip


class Framing(NamedTuple):
    """How a result's crop holds its photo's true subject."""

    score: float  # the IoU with the painted cells, times the share of the subject that is kept
    cuts_top: bool
    closeness: float


def framed(folder):
    with library_of(folder / "photos") as library:
        best = list(_framings(library, folder, k=10, with_space=False))
        deeper = list(_framings(library, folder, k=60, with_space=True))
    report("Framed: the subject is where it was painted, and whole", np.mean([each.score for each in best]))
    report("    Those crops that cut the top of their subject", np.mean([each.cuts_top for each in best]))
    closeness, good = np.array([each.closeness for each in deeper]), np.array([each.score >= 0.5 for each in deeper])
    for least in (0.25, 0.12):
        report(f"Of the crops at closeness {least} or more, truly so", good[closeness >= least].mean())
        report("    Of those that truly are, at that closeness", (closeness[good] >= least).mean())


def _framings(library, folder, k, with_space):
    """Judge the results of all briefs. `with_space` paints each half that is beside the subject as empty."""
    for aspect, left, right, top, bottom in BRIEFS:
        cells = np.full((6, 6), ".")
        if with_space and left >= 3:
            cells[:, :3] = "e"
        if with_space and right <= 3:
            cells[:, 3:] = "e"
        cells[top:bottom, left:right] = "s"
        wanted = np.kron(cells == "s", np.ones((4, 4)))
        for match in library.search(paint="".join(cells.ravel()), aspect=aspect, k=k):
            with Image.open(folder / "masks" / f"{Path(match.name).stem}.png") as mask:
                box = tuple(np.multiply(match.box, mask.size * 2))
                inside = np.asarray(mask.resize((24, 24), Image.Resampling.BILINEAR, box)) / 255
                whole = np.asarray(mask) / 255
            kept = min(1, inside.mean() * _area(match.box) / whole.mean())
            overlap = np.minimum(inside, wanted).sum() / np.maximum(inside, wanted).sum()
            above = whole[: int(box[1])].sum() / whole.sum()
            yield Framing(kept * overlap, above > 0.005, match.closeness)


def recrop(folder):
    """The share of people's crops whose first result is their photo, with a box that has an IoU of 0.7 with theirs."""
    found = []
    with library_of(folder / "photos") as library:
        for name, box in json.loads((folder / "crops.json").read_text()).items():
            with Image.open(folder / "photos" / name) as photo:
                query = saved(photo.crop(tuple(np.multiply(box, photo.size * 2))), quality=85)
            [best] = library.search(query, aspect="query", k=1)
            both = _area([*np.maximum(box[:2], best.box[:2]), *np.minimum(box[2:], best.box[2:])])
            found.append(best.name == name and both / (_area(box) + _area(best.box) - both) >= 0.7)
    report("Recrop: a person's crop finds its photo and its place", np.mean(found))


def _area(box):
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def brief(seed):
    """In turn: a subject, a subject beside empty space, a skyline, and a subject under the sky."""
    chance, cells = random.Random(seed), np.full((6, 6), ".")
    width, height = chance.randint(1, 3), chance.randint(2, 4)
    left, top = chance.randint(0, 6 - width), chance.randint(1, 6 - height)
    if seed % 4 == 1:
        cells[np.s_[:, :3] if left + width / 2 > 3 else np.s_[:, 3:]] = "e"
    if seed % 4 > 1:
        cells[: chance.randint(2, 4)], cells[5:] = "k", "g"
    if seed % 4 != 2:
        cells[top : top + height, left : left + width] = "s"
    return {"paint": "".join(cells.ravel()), "aspect": chance.choice(ASPECTS)}


def crops(data):
    examples = _examples(data)
    photos = [photo for photo, _ in examples]
    with peer(data, data.real_home()) as other:
        [upload] = in_turns(lambda: median_ms(other.search, photos[:40]))
    tenth, whole = _timed(data.tenth_home(), examples), _timed(data.real_home(), examples)
    for name, taken in whole.items():
        report(f"{len(data.paths):,} images: {name} with an aspect", taken, "ms", upload, "the peer's upload")
        report("    The same", taken, "ms", tenth[name], "a tenth of the images")
    (_, bare), (_, used) = (start({"home": home}, photos[0]) for home in (data.tenth_home(), data.real_home()))
    report("Memory while serving", (used - bare) / (0.9 * len(data.paths)), "bytes an image")


def crops_million(data):
    examples = _examples(data)
    _lend_thumbnails(data.million_home(), examples, photo=examples[0][0])
    real, million = _timed(data.real_home(), examples), _timed(data.million_home(), examples)
    for name, taken in million.items():
        report(f"1,000,000 images: {name} with an aspect", taken, "ms", real[name], f"{len(data.paths):,} images")


def _examples(data):
    """Photos, each with an aspect."""
    return [(path.read_bytes(), ASPECTS[n % len(ASPECTS)]) for n, path in enumerate(data.paths[-90:])]


def _timed(home, examples):
    """Milliseconds over HTTP. Every query is new, so that no crop has been encoded before."""
    with server_process({"home": home, "watch_seconds": 0}) as (_, client):
        return {
            "paint": median_ms(lambda seed: client.search(**brief(seed)), range(60)),
            "an example": median_ms(lambda query: client.search(query[0], aspect=query[1]), examples),
        }


def _lend_thumbnails(home, examples, photo):
    """The filled library has no thumbnails. Those that the examples' crops will be encoded from get a stand-in."""
    with Library(home) as library:
        store = library._catalog.store
        read = store.thumbnail

        def lend(sha256):
            if not read(sha256):
                store.put("thumbnails", sha256, photo)
            return photo

        store.thumbnail = lend
        for example, aspect in examples:
            library.search(example, aspect=aspect)


def crops_recall(data):
    """`exact` scores a close grid of windows in every photo."""
    with Library(data.real_home()) as library:
        kinds = {
            "paint": [brief(seed) for seed in range(24)],
            "an example": [{"like": 1 + 83 * n, "aspect": ASPECTS[n % len(ASPECTS)]} for n in range(12)],
        }
        for name, queries in kinds.items():
            found, exact = _found(library, queries, exact=False), _found(library, queries, exact=True)
            report(f"Recall@10 of {name} with an aspect, {len(library):,} images", len(found & exact) / len(exact))


def _found(library, queries, exact):
    return {(n, match.id) for n, query in enumerate(queries) for match in library.search(**query, exact=exact)}


if __name__ == "__main__":
    framed(Path(sys.argv[1]) / "subjects")
    recrop(Path(sys.argv[1]) / "crops")
