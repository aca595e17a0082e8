"""One description of a photo, from its own file and its sidecars."""

import contextlib
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, BinaryIO

from sceneseek.imaging import locations
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.metadata import fields
from sceneseek.imaging.metadata.embedded import read_embedded
from sceneseek.imaging.metadata.fields import Fields
from sceneseek.imaging.metadata.sidecars import Sidecar
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.schemas.limits import MAX_CAPTION, MAX_LABEL, MAX_SIDECAR_BYTES, MAX_TAGS

METADATA = ("creator", "rights", "camera", "lens")


@dataclass(frozen=True)
class Description:
    tags: list[str] = field(default_factory=list)
    rating: int | None = None
    caption: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    taken: datetime | None = None  # the best that is known
    shutter: datetime | None = None  # the camera's own record, which an edit leaves alone
    problems: dict[str, str] = field(default_factory=dict)  # why each damaged sidecar could not be read, by name


def describe(location: str, sidecars: Sequence[Sidecar]) -> Description:
    """Keywords are gathered from all the files. For any other field, a sidecar wins over the photo's own."""
    with locations.open_file(location, peeking=True) as file:
        own = _from_photo(file)
    beside, problems = list[Fields](), {}
    for sidecar in sidecars:
        try:
            with locations.open_file(sidecar.location, peeking=True) as file:
                beside += _from_sidecar(file, suffix(sidecar.name))
        except ValueError as error:
            problems[sidecar.name] = f"the sidecar cannot be read: {error}"

    def first(name: str, sources: list[Fields]) -> Any:
        return next((source[name] for source in sources if source.get(name) not in (None, "")), None)

    every, shutter = beside + own, first("shutter", own)
    later = (first(name, every) for name in ("shutter", "created", "digitised", "uploaded", "saved"))
    tags = (unicodedata.normalize("NFC", tag)[:MAX_LABEL].strip() for each in every for tag in each.get("tags", ()))
    caption = first("caption", every)
    return Description(
        tags=sorted(set(tags))[:MAX_TAGS],
        rating=first("rating", every),
        caption=caption and caption[:MAX_CAPTION],
        metadata={name: value[: 5 * MAX_LABEL] for name in METADATA if (value := first(name, every))},
        taken=first("created", beside) or shutter or next(filter(None, later), None),
        shutter=shutter,
        problems=problems,
    )


def _from_photo(file: BinaryIO) -> list[Fields]:
    with warnings.catch_warnings(action="ignore"):
        embedded, xmp = read_embedded(file), {}
    if embedded.xmp:
        with contextlib.suppress(ValueError):
            xmp = fields.from_xmp(Packet(embedded.xmp.rstrip(b"\0")))
    iptc = fields.from_iptc(embedded.iptc_fields()) if embedded.iptc else {}
    if any(not tag.isascii() for tag in xmp.get("tags", ())):  # IPTC repeats them, cut short or in a code page
        iptc["tags"] = list(filter(str.isascii, iptc.get("tags", ())))
    return [xmp, iptc, fields.from_exif(embedded) if embedded.exif else {}]


def _from_sidecar(file: BinaryIO, ending: str) -> list[Fields]:
    if ending not in (".xmp", ".json"):  # the RAW half of a pair
        return _from_photo(file)
    data = file.read(MAX_SIDECAR_BYTES + 1)
    if ending == ".json":
        return [fields.from_takeout(data)]
    if len(data) > MAX_SIDECAR_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_SIDECAR_BYTES // 2**20} MiB")
    return [fields.from_xmp(Packet(data))]
