"""Which files describe a photo, by their names."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from sceneseek.imaging.pairs import pairs

SUFFIXES = (".xmp", ".json")
TAKEOUT_STEM = 46  # characters, at which Google Takeout cuts the name of a photo's JSON
TAKEOUT_NAME = re.compile(r"(.*?)(?:-edited)?(\(\d+\))?(\.[^.]*)?")


class Sidecar(NamedTuple):
    name: str
    location: str


class SidecarNames:
    """Finds the sidecars among some names, which may have folders in them. Case does not count."""

    def __init__(self, names: Collection[str]) -> None:
        self._known = {name.lower(): name for name in names if is_sidecar(name)}
        self._raw = {rendered: raw for raw, rendered in pairs(names).items()}

    def of(self, photo: str) -> list[str]:
        """The sidecars of a photo, the one that wins first; and last the RAW file that the photo stands for."""
        raw = self._raw.get(photo)
        if not self._known:
            return [raw] if raw else []
        stem = os.path.splitext(photo)[0]
        wanted = [f"{photo}.xmp", *([f"{raw}.xmp"] if raw else []), f"{stem}.xmp", *_takeout_names(photo)]
        found = (self._known.get(name.lower()) for name in wanted)
        return list(dict.fromkeys(filter(None, [*found, raw])))


def is_sidecar(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _takeout_names(photo: str) -> list[str]:
    """Takeout calls the JSON of `a(1).jpg` `a.jpg(1).json`, and gives `a-edited.jpg` none of its own."""
    folder, slash, name = photo.rpartition("/")
    stem, number, ending = match.groups("") if (match := TAKEOUT_NAME.fullmatch(name)) else (name, "", "")
    forms = [(name, ""), (stem + ending, number), (stem, number)]
    return [
        f"{folder}{slash}{(base + extra)[:TAKEOUT_STEM]}{number}.json"
        for base, number in forms
        for extra in (".supplemental-metadata", "")
    ]
