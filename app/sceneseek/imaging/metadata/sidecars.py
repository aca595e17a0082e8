"""Finds a photo's sidecars, by their names."""

import collections
import functools
import os
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import IMAGE_SUFFIXES, JPEG_SUFFIXES, RAW_SUFFIXES
from sceneseek.imaging.metadata import takeout
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.imaging.pairs import RENDERED, pairs

SUFFIXES = (".xmp", ".json")
SPELLINGS = dict.fromkeys(JPEG_SUFFIXES, ".jpg") | {".tiff": ".tif", ".heif": ".heic", ".hif": ".heic"}


class Sidecar(NamedTuple):
    name: str
    location: str


class SidecarNames:
    """Finds the sidecars among some names, which may have folders in them.

    Case and the form of accents count only where they tell two photos apart. `declared` gives the kind of file that
    a sidecar says it is for. It is called only for a sidecar whose name points to another photo.
    """

    def __init__(self, names: Collection[str], declared: Callable[[str], str | None] = lambda _: None) -> None:
        self._names, self._declared = names, declared
        self._sidecars = _grouped((_loose(name), name) for name in names if is_sidecar(name))
        self._has_json = any(name.endswith(".json") for name in self._sidecars)
        self._raws = _grouped((rendered, raw) for raw, rendered in pairs(names).items())

    def of(self, photo: str, unpaired: Collection[str] = ()) -> list[str]:
        """List a photo's sidecars, in order of precedence. The RAW half of a pair comes last.

        `unpaired` are RAW files that are named like the photo, but are of other shots. Their sidecars are left out.
        """
        raw = [name for name in self.raws(photo) if name not in unpaired][-1:]  # one at most
        if not self._sidecars:
            return raw
        halves, stem = [photo, *raw], _stem(photo)
        xmp = [name for base in [*halves, stem, *map(_stem, raw)] for name in self._spelled(f"{base}.xmp")]
        if xmp and (self._photos.get(_loose(stem)) != [photo] or "." in stem):  # another photo may own the sidecar
            xmp = [name for name in xmp if self._is_for(name, halves)]
        return list(dict.fromkeys([*xmp, *self._takeout(photo), *raw]))

    def raws(self, photo: str) -> list[str]:
        """List the RAW files that are named like a rendered one."""
        return self._raws.get(photo, [])

    def owners(self, sidecar: str, photo: str) -> list[str]:
        """List the photos that an XMP sidecar's name points to. `photo` counts as a photo, whatever its suffix.

        `a.jpg.xmp` is the sidecar of `a.jpg`. `a.xmp` belongs to the RAW file with the stem `a`, or if there is none,
        to every photo with that stem.
        """
        base = _stem(sidecar)
        near = dict.fromkeys([*self._photos.get(_loose(_stem(base)), ()), *self._photos.get(_loose(base), ()), photo])
        named = [name for name in near if _loose(name) == _loose(base)]
        if named:
            return [base] if base in named else named
        alike = [name for name in near if _loose(_stem(name)) == _loose(base)]
        alike = [name for name in alike if _stem(name) == base] or alike
        return [name for name in alike if suffix(name) in RAW_SUFFIXES] or alike

    def _is_for(self, sidecar: str, halves: list[str]) -> bool:
        """Say whether a sidecar is for a photo or its RAW half: by its name, or else by the kind that it declares."""
        if any(half in self.owners(sidecar, half) for half in halves):
            return True
        kind = kind_of(halves[0])
        return kind not in map(kind_of, self.owners(sidecar, halves[0])) and self._declared(sidecar) == kind

    @functools.cached_property
    def _photos(self) -> dict[str, list[str]]:
        """The names of the photos, grouped by their stems."""
        return _grouped((_loose(_stem(name)), name) for name in self._names if suffix(name) in IMAGE_SUFFIXES)

    def _spelled(self, name: str) -> list[str]:
        """Find the sidecars with this name in any spelling, the exact one first."""
        found = self._sidecars.get(_loose(name), [])
        return found if len(found) < 2 else sorted(found, key=lambda other: (other != name, other))

    def _takeout(self, photo: str) -> list[str]:
        """Find a photo's JSON from Google Takeout. An edited copy has none of its own, and takes its original's."""
        if not self._has_json:
            return []
        found = self._json_of(photo)
        stem = takeout.original_stem(_stem(photo))
        if found or not stem:
            return found
        originals = [stem + suffix(photo), *self._photos.get(_loose(stem), ())]  # a HEIC's edited copy is a JPEG
        return next(filter(None, map(self._json_of, originals)), [])

    def _json_of(self, photo: str) -> list[str]:
        return [found for name in takeout.json_names(photo) for found in self._spelled(name)[:1]]


def is_sidecar(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def declared_kind(sidecar: str, packet: Packet) -> str | None:
    """Read the kind of file that an `a.xmp` says it is for, as Adobe's programs note it."""
    extensions = packet.values("photoshop:SidecarForExtension")
    if not extensions or kind_of(_stem(sidecar)) in IMAGE_SUFFIXES:
        return None
    return kind_of(f"a.{extensions[0]}")


def may_describe(sidecar: str, packet: Packet, photos: Iterable[str]) -> bool:
    """Whether a sidecar can be that of an image with these files.

    A RAW file's sidecar also serves the camera's own rendering, which keeps its labels once the RAW file is culled.
    """
    declared = declared_kind(sidecar, packet)
    kinds = set(map(kind_of, photos))
    if declared is None or declared in kinds or not kinds <= IMAGE_SUFFIXES:
        return True
    return declared in RAW_SUFFIXES and kinds <= RENDERED


def kind_of(name: str) -> str:
    """A file's suffix, in its usual spelling."""
    return SPELLINGS.get(suffix(name), suffix(name))


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _loose(name: str) -> str:
    """Normalise a name's case and accents, for comparing."""
    return unicodedata.normalize("NFC", name).lower()


def _grouped(entries: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = collections.defaultdict(list)
    for key, name in entries:
        groups[key].append(name)
    return groups
