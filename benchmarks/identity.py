"""Measures both errors of the test by which a scan tells an edit from another photo.

python -m benchmarks.identity unrelated FOLDER...
python -m benchmarks.identity edits FOLDER...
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
    pictures, started = [edits.Picture(photo.thumbnail) for photo in photos], time.process_time()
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
    originals = [edits.Picture(_read(path).thumbnail) for path in paths]
    for edit in EDITS:
        if only and edit.__name__ not in only:
            continue
        random, joined = np.random.default_rng(1), 0
        for path, original in zip(paths, originals, strict=True):
            with Image.open(path) as image:
                result = _read(saved(edit(image.convert("RGB"), random)))
            joined += edits.agreement(original, edits.Picture(result.thumbnail)) >= edits.EDIT_SHARE
        report(f"Joined, of {len(paths)} photos {edit.__name__.replace('_', ' ')}", 100 * joined / len(paths), "%")


if __name__ == "__main__":
    parts = {"unrelated": unrelated, "edits": edited}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", type=Path, nargs="+", help="of photos that are all different")
    parser.add_argument("--only", nargs="+", choices=[edit.__name__ for edit in EDITS], help="these edits")
    arguments = parser.parse_args()
    parts[arguments.part]([path for folder in arguments.folders for path in image_files(folder)], arguments.only)
