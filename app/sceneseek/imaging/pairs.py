"""The names by which a RAW file and a JPEG or HEIC may be one shot. `imaging.edits` says whether they are."""

import os
import re
from collections.abc import Iterable

from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import JPEG_SUFFIXES, RAW_SUFFIXES

RENDERED = JPEG_SUFFIXES | {".heic", ".heif", ".hif"}
# A Pixel calls the files of one shot `a.RAW-01.COVER.jpg` and `a.RAW-02.ORIGINAL.dng`, or `a.MP.jpg` and `a.dng`.
PIXEL_ROLE = re.compile(r"(\.(raw-\d\d|mp|cover|original))+$")


def pairs(names: Iterable[str]) -> dict[str, str]:
    """The rendered file that is named like each RAW file, where there is one."""
    raw: list[str] = []
    rendered: list[str] = []
    for name in names:
        ending = suffix(name)
        if ending in RAW_SUFFIXES:
            raw.append(name)
        elif ending in RENDERED:
            rendered.append(name)
    if not raw:
        return {}
    by_shot = {shot_name(name): name for name in sorted(rendered)}
    return {name: by_shot[shot_name(name)] for name in raw if shot_name(name) in by_shot}


def shot_name(name: str) -> str:
    """What the names of all the files of one shot have in common."""
    return PIXEL_ROLE.sub("", os.path.splitext(name)[0].lower())
