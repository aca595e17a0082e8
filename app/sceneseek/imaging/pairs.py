"""Pairs RAW files with JPEGs or HEICs by their names. `imaging.edits` says whether a pair is really one shot."""

import os
import re
from collections.abc import Iterable

from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import JPEG_SUFFIXES, RAW_SUFFIXES

RENDERED = JPEG_SUFFIXES | {".heic", ".heif", ".hif"}
# A Pixel calls the files of one shot `a.RAW-01.COVER.jpg` and `a.RAW-02.ORIGINAL.dng`, or `a.MP.jpg` and `a.dng`.
PIXEL_ROLE = re.compile(r"(\.(raw-\d\d|mp|cover|original))+$")


def pairs(names: Iterable[str]) -> dict[str, str]:
    """Map each RAW file to the JPEG or HEIC that is named like it, where there is one."""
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
    """Cut a file's name down to what all the files of its shot have in common."""
    return PIXEL_ROLE.sub("", os.path.splitext(name)[0].lower())
