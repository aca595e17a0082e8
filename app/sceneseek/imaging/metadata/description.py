"""Makes one description of a photo, from its own file and its sidecars."""

import contextlib
import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, BinaryIO

from sceneseek.imaging import locations
from sceneseek.imaging.folders import Folder, suffix
from sceneseek.imaging.locations import Stamp
from sceneseek.imaging.metadata import fields
from sceneseek.imaging.metadata.boilerplate import is_camera_stamp
from sceneseek.imaging.metadata.dates import best_date
from sceneseek.imaging.metadata.embedded import read_embedded
from sceneseek.imaging.metadata.fields import Fields
from sceneseek.imaging.metadata.keywords import Keyword, tags_of
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames, declared_kind, is_sidecar, may_describe
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.schemas.limits import MAX_CAPTION, MAX_LABEL, MAX_SIDECAR_BYTES, MAX_TAGS

METADATA = ("creator", "rights", "camera", "lens", "focal_length", "aperture", "iso")
LONGEST_VALUE = 5 * MAX_LABEL  # the most characters in a value of METADATA


@dataclass(frozen=True)
class Description:
    """The labels and dates that a photo gets from its files, within the library's limits."""

    tags: list[str] = field(default_factory=list)
    rating: int | None = None
    caption: str | None = None
    title: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    taken: datetime | None = None  # the best capture time that is known
    shutter: datetime | None = None  # the capture time that the camera recorded, which an edit leaves alone
    problems: dict[str, str] = field(default_factory=dict)  # why each sidecar could not be read, by name
    is_partial: bool = False  # true if the photo's own file crashed its reader, so that only sidecars were read


@dataclass
class FileMetadata:
    """All that a photo's files say, before any limit is applied. In each list, an earlier source wins."""

    own: list[Fields]  # from the photo's own file
    beside: list[Fields] = field(default_factory=list)  # from its sidecars
    problems: dict[str, str] = field(default_factory=dict)

    def first(self, name: str) -> Any:
        """Give the first value that any source has for a field. A sidecar wins over the photo's own file."""
        values = [source.get(name) for source in self.beside + self.own]
        if name in ("title", "caption"):  # editors copy the camera's boilerplate into these fields
            stock = {source.get("boilerplate") for source in self.beside + self.own}
            values = [value for value in values if value and value not in stock and not is_camera_stamp(value)]
        return next((value for value in values if value not in (None, "")), None)

    def keywords(self) -> list[Keyword]:
        """List the keywords of all the files.

        A keyword in IPTC is left out if it is only a garbled copy of another, with question marks for some letters.
        """
        keywords, from_iptc = self.gathered("keywords"), self.gathered("iptc_keywords")
        if from_iptc:
            lossy = {
                tag.encode(encoding, "replace").decode(encoding)
                for tag in tags_of(keywords)
                for encoding in ("ascii", "latin-1", "cp1252")
            }
            keywords += (each for each in from_iptc if not any("?" in level and level in lossy for level in each))
        return list(dict.fromkeys(keywords))

    def gathered(self, name: str) -> list[Keyword]:
        return [each for source in self.beside + self.own for each in source.get(name, ())]

    def description(self) -> Description:
        def dates(sources: list[Fields], *names: str) -> list[str]:
            return [text for name in names for source in sources for text in source.get(name, ())]

        def limited(name: str, length: int) -> Any:
            value = self.first(name)
            return value[:length].strip() if isinstance(value, str) else value

        metadata = {name: limited(name, LONGEST_VALUE) for name in METADATA}
        shutter = dates(self.own, "shutter")
        fallbacks = dates(self.beside + self.own, "shutter", "created", "digitised", "uploaded", "saved")
        return Description(
            tags=sorted(tags_of(self.keywords())[:MAX_TAGS]),
            rating=self.first("rating"),
            caption=limited("caption", MAX_CAPTION),
            title=limited("title", MAX_CAPTION),
            metadata={name: value for name, value in metadata.items() if value},
            taken=best_date([*dates(self.beside, "created"), *shutter, *fallbacks]),
            shutter=best_date(shutter),
            problems=self.problems,
        )


def describe(location: str, sidecars: Sequence[Sidecar], name: str | None = None) -> Description:
    """Read a photo's file and its sidecars. Damaged metadata raises nothing, but a fault of the drive does.

    `name` is the photo's file name, for a location that does not show it, as in the store.
    """
    return read_metadata(location, sidecars, name).description()


def describe_by_sidecars(name: str, sidecars: Sequence[Sidecar]) -> Description:
    """Read only the sidecars, for a photo whose own metadata crashes or hangs its reader."""
    return replace(_with_sidecars([], name, sidecars).description(), is_partial=True)


def read_metadata(location: str, sidecars: Sequence[Sidecar], name: str | None = None) -> FileMetadata:
    with locations.open_file(location, peeking=True) as file:
        own = _from_photo(file)
    return _with_sidecars(own, name or location, sidecars)


def _with_sidecars(own: list[Fields], name: str, sidecars: Sequence[Sidecar]) -> FileMetadata:
    found = FileMetadata(own)
    photos = [name, *(sidecar.name for sidecar in sidecars if not is_sidecar(sidecar.name))]
    for sidecar in sidecars:
        try:
            with locations.open_file(sidecar.location, peeking=True) as file:
                found.beside += _from_sidecar(file, sidecar.name, photos)
        except ValueError as error:
            found.problems[sidecar.name] = f"the sidecar cannot be read: {error}"
        except (PermissionError, FileNotFoundError) as error:
            found.problems[sidecar.name] = f"the sidecar cannot be read: {error.strerror or error}"
    return found


def read_sidecar(file: BinaryIO) -> bytes:
    data = file.read(MAX_SIDECAR_BYTES + 1)
    if len(data) > MAX_SIDECAR_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_SIDECAR_BYTES // 2**20} MiB")
    return data


def sidecar_names(folder: Folder, root: str) -> SidecarNames:
    """Make the finder of the sidecars in a folder below a root."""

    def declared(name: str) -> str | None:
        return declared_in(Sidecar(name, locations.join(root, folder.path + name)), folder.files.get(name))

    return SidecarNames([*folder.files, *folder.problems], declared)


@functools.lru_cache(2**16)
def declared_in(sidecar: Sidecar, stamp: Stamp | None = None) -> str | None:
    """Read the kind of file that a sidecar says it is for. `stamp` only keys the cache, so that an edit is seen."""
    try:
        with locations.open_file(sidecar.location, peeking=True) as file:
            return declared_kind(sidecar.name, Packet(read_sidecar(file)))
    except (OSError, ValueError):
        return None


def _from_photo(file: BinaryIO) -> list[Fields]:
    with warnings.catch_warnings(action="ignore"):
        blocks = read_embedded(file)
    xmp = []
    for data in blocks.xmp:
        with contextlib.suppress(ValueError):
            xmp.append(fields.from_xmp(Packet(data)))
    iptc = fields.from_iptc(blocks.iptc) if blocks.iptc else {}
    if any(source["keywords"] for source in xmp):  # IPTC repeats them, cut short or in a code page
        iptc["overridden_keywords"] = iptc.pop("iptc_keywords", [])
    return [*xmp, iptc, fields.from_exif(blocks) if blocks.exif else {}]


def _from_sidecar(file: BinaryIO, name: str, photos: Sequence[str]) -> list[Fields]:
    if suffix(name) == ".json":
        return [fields.from_takeout(file.read(MAX_SIDECAR_BYTES))]
    if suffix(name) == ".xmp":
        packet = Packet(read_sidecar(file))
        return [fields.from_xmp(packet)] if may_describe(name, packet, photos) else []
    return _from_photo(file)  # the RAW half of a pair
