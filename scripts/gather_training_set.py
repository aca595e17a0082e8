"""Arranges the public data sets behind the `default` model as the two folders that `sceneseek train` reads.

    python scripts/gather_training_set.py SOURCES OUT

SOURCES holds the five folders that models/README.md lists. OUT gets `photos` and `masks`.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image

# Classes of MiniPlaces. Their photos teach that a picture may have no sky, or no subject.
INDOORS = """
    airport_terminal aquarium art_gallery assembly_line auditorium bakery ballroom banquet_hall bar bathroom
    beauty_salon bedroom bookstore bowling_alley boxing_ring butchers_shop candy_store classroom clothing_store
    coffee_shop conference_room corridor dining_room food_court hospital_room kindergarden_classroom kitchen laundromat
    living_room lobby locker_room martial_arts_gym museum office restaurant shower stage staircase subway_station
    supermarket
"""
WITHOUT_SUBJECT = """
    auditorium badlands bamboo_forest banquet_hall bathroom bedroom botanical_garden canyon coast conference_room
    corn_field corridor courtyard dam desert dining_room driveway highway kitchen living_room lobby mountain
    railroad_track rainforest river slum stadium staircase swamp valley yard
"""
EMPTY_MASKS = 150  # of each such class
EMPTY = Image.new("L", (1, 1))
STANFORD_LABELS = {"sky": 0, "ground": 1}


def add(out: Path, photo: Path, folder: str, masks: dict[str, Image.Image]) -> None:
    (out / "photos" / folder).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(photo, out / "photos" / folder / photo.name)
    for name, mask in masks.items():
        (out / "masks" / name / folder).mkdir(parents=True, exist_ok=True)
        mask.save(out / "masks" / name / folder / f"{photo.stem}.png", compress_level=1)


def gather_places(source: Path, out: Path) -> None:
    """Take every second photo of an indoor class, and every fourth of the others."""
    for folder in sorted(source.glob("train/*/*")):
        indoors = folder.name in INDOORS.split()
        for number, photo in enumerate(sorted(folder.rglob("*.jpg"))[:: 2 if indoors else 4]):
            masks = {}
            if number < EMPTY_MASKS and folder.name in WITHOUT_SUBJECT.split():
                masks["subject"] = EMPTY
            if number < EMPTY_MASKS and indoors:
                masks["sky"] = EMPTY
            add(out, photo, f"places/{folder.name}", masks)


def gather(sources: Path, out: Path) -> None:
    for photo in (sources / "DUTS-TR/DUTS-TR-Image").glob("*.jpg"):
        with Image.open(sources / "DUTS-TR/DUTS-TR-Mask" / f"{photo.stem}.png") as mask:
            add(out, photo, "duts", {"subject": mask.convert("L")})
    for photo in (sources / "iccv09Data/images").glob("*.jpg"):
        labels = np.loadtxt(sources / "iccv09Data/labels" / f"{photo.stem}.surfaces.txt")
        add(out, photo, "background", {name: Image.fromarray(labels == n) for name, n in STANFORD_LABELS.items()})
    for number, photo in enumerate(sorted((sources / "landscapes").rglob("*.jpg"))):
        add(out, photo, "landscapes", {} if number % 4 else {"subject": EMPTY})
    for photo in (sources / "flickr8k").rglob("*.jpg"):
        add(out, photo, "flickr8k", {})
    gather_places(sources / "miniplaces", out)


if __name__ == "__main__":
    gather(Path(sys.argv[1]), Path(sys.argv[2]))
