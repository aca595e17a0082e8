"""A camera's RAW+JPEG pair is one image."""

import os
from collections.abc import Iterable

from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import JPEG_SUFFIXES, RAW_SUFFIXES

RENDERED = JPEG_SUFFIXES | {".heic", ".heif", ".hif"}


def pairs(names: Iterable[str]) -> dict[str, str]:
    """The rendered file that stands for each RAW file, where it has one."""
    raw: list[str] = []
    rendered: dict[str, str] = {}
    for name in names:
        if (ending := suffix(name)) in RAW_SUFFIXES:
            raw.append(name)
        elif ending in RENDERED:
            rendered[_stem(name)] = name
    return {name: rendered[_stem(name)] for name in raw if _stem(name) in rendered}


def _stem(name: str) -> str:
    return os.path.splitext(name)[0].lower()
