"""Searching every crop: how good the crops are, and how fast they come.  python -m benchmarks.crops FOLDER

FOLDER holds subjects/, with photos/ and masks/, and crops/, with photos/ and crops.json. That command measures quality.
Speed and recall are the parts `crops` and `crops_recall` of `python -m benchmarks`.
"""

import json
import random
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.maps import library_of
from benchmarks.measure import in_turns, median_ms, report
from benchmarks.searching import peer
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


def framed(folder):
    """The true subject's IoU with the painted cells in each result's box, times the share of it that the box keeps."""
    scores = []
    with library_of(folder / "photos") as library:
        for aspect, left, right, top, bottom in BRIEFS:
            cells = np.zeros((6, 6), bool)
            cells[top:bottom, left:right] = True
            wanted = np.kron(cells, np.ones((4, 4)))
            for match in library.search(paint="".join(np.where(cells, "s", ".").ravel()), aspect=aspect):
                with Image.open(folder / "masks" / f"{Path(match.name).stem}.png") as mask:
                    box = tuple(np.multiply(match.box, mask.size * 2))
                    inside = np.asarray(mask.resize((24, 24), Image.Resampling.BILINEAR, box)) / 255
                    kept = min(1, inside.mean() * _area(match.box) / (np.mean(mask) / 255))
                scores.append(kept * np.minimum(inside, wanted).sum() / np.maximum(inside, wanted).sum())
    report("Framed: the subject is where it was painted, and whole", np.mean(scores))


def recrop(folder):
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
    """Every query is new, so that no crop has been encoded before."""
    photos = [path.read_bytes() for path in data.paths[-90:]]
    examples = [(photo, ASPECTS[n % len(ASPECTS)]) for n, photo in enumerate(photos)]
    real, million = data.real_home(), data.million_home()
    _lend_thumbnails(million, examples, photos[0])
    with peer(data, real) as other:
        [upload] = in_turns(lambda: median_ms(other.search, photos[:40]))
    against = {"paint": (upload, "the peer's upload"), "an example": (upload, "the peer's upload")}
    for home in (real, million):
        with server_process({"home": home, "watch_seconds": 0}) as (_, client):
            size = f"{client.ok('GET', '/ready')['images']:,} images"
            taken = {
                "paint": median_ms(lambda seed: client.search(**brief(seed)), range(60)),
                "an example": median_ms(lambda query: client.search(query[0], aspect=query[1]), examples),
            }
        for name, milliseconds in taken.items():
            report(f"{size}: {name} with an aspect", milliseconds, "ms", *against[name])
        against = {name: (milliseconds, size) for name, milliseconds in taken.items()}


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
    """`exact` searches the windows of every photo."""
    with Library(data.real_home()) as library:
        kinds = {
            "paint": [brief(seed) for seed in range(24)],
            "an example": [{"like": 1 + 83 * n, "aspect": ASPECTS[n % len(ASPECTS)]} for n in range(12)],
        }
        for name, queries in kinds.items():
            found, exact = (
                {(n, match.id) for n, query in enumerate(queries) for match in library.search(**query, exact=flag)}
                for flag in (False, True)
            )
            report(f"Recall@10 of {name} with an aspect, {len(library):,} images", len(found & exact) / len(exact))


if __name__ == "__main__":
    framed(Path(sys.argv[1]) / "subjects")
    recrop(Path(sys.argv[1]) / "crops")
