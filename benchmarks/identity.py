"""Measures both errors of the test by which a scan tells an edit from another photo.

python -m benchmarks.identity unrelated FOLDER...
python -m benchmarks.identity edits FOLDER...
python -m benchmarks.identity frames FOLDER...
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import report
from sceneseek.imaging import edits, fingerprint, sameness
from sceneseek.imaging.canvas import read_photo
from sceneseek.imaging.folders import image_files
from tests.edits import EDITS
from tests.lookalikes import frame
from tests.pictures import saved

PAIRS = 2000


def _read(source):
    return read_photo(source, [], thumbnail=True)


def unrelated(paths, _):
    """The hardest pairs: each photo with the next by name, and then those whose fingerprints are most alike."""
    photos = list(map(_read, paths))
    vectors = fingerprint.directions(photo.fingerprint for photo in photos)
    likeness = vectors @ vectors.T
    by_likeness = sorted(itertools.combinations(range(len(paths)), 2), key=lambda pair: -likeness[pair])
    pairs = list(dict.fromkeys([*itertools.pairwise(range(len(paths))), *by_likeness]))[:PAIRS]
    pictures, started = [edits.Trimmed(photo.thumbnail) for photo in photos], time.process_time()
    shares = {(a, b): edits.agreement(pictures[a], pictures[b]) for a, b in pairs}
    report("One comparison of unrelated photos", 1000 * (time.process_time() - started) / len(pairs), "ms")
    joined = [
        (a, b)
        for a, b in pairs
        if shares[a, b] >= edits.EDIT_SHARE
        or (likeness[a, b] > fingerprint.ALIKE and sameness.mismatch(photos[a].thumbnail, photos[b].thumbnail) < 1)
    ]
    report(f"Joined, of {len(pairs):,} unrelated pairs", len(joined))
    for a, b in sorted(shares, key=shares.get, reverse=True)[:3]:
        report(f"Detail in common: {paths[a].name}, {paths[b].name}", shares[a, b])


def edited(paths, only):
    """Every photo after each kind of edit, saved as a JPEG."""
    originals = [edits.Trimmed(_read(path).thumbnail) for path in paths]
    for edit in EDITS:
        if only and edit.__name__ not in only:
            continue
        random, shares = np.random.default_rng(1), []
        for path, original in zip(paths, originals, strict=True):
            with Image.open(path) as image:
                result = _read(saved(edit(image.convert("RGB"), random)))
            shares.append(edits.agreement(original, edits.Trimmed(result.thumbnail)))
        _report_joined(f"photos {edit.__name__.replace('_', ' ')}", shares)


def frames(paths, _):
    """Every photo as the backdrop of two frames from a tripod, between which a small thing has moved."""
    shares = []
    for number, path in enumerate(paths):
        with Image.open(path) as image:
            both = [_read(saved(frame(2 * number + n, image.convert("RGB")))) for n in range(2)]
        shares.append(edits.agreement(*(edits.Trimmed(each.thumbnail) for each in both)))
    _report_joined("pairs of frames", shares)


def _report_joined(what, shares):
    for how, least in (("with", edits.EDIT_SHARE), ("without", edits.WHOLE_SHARE)):
        joined = 100 * np.mean(np.array(shares) >= least)
        report(f"Joined {how} a name or time in common, of {len(shares)} {what}", joined, "%")


if __name__ == "__main__":
    parts = {"unrelated": unrelated, "edits": edited, "frames": frames}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", type=Path, nargs="+", help="of photos that are all different")
    parser.add_argument("--only", nargs="+", choices=[edit.__name__ for edit in EDITS], help="these edits")
    arguments = parser.parse_args()
    parts[arguments.part]([path for folder in arguments.folders for path in image_files(folder)], arguments.only)
