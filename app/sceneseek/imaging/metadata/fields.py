"""The fields that each standard has, under one set of names.

Dates are kept apart by what they mean: `shutter` is the camera's own record, `created` what someone has said, and
`digitised`, `uploaded` and `saved` are ever poorer stand-ins.
"""

import contextlib
import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from sceneseek.imaging.metadata.embedded import Embedded
from sceneseek.imaging.metadata.xmp import HIERARCHIES, Packet

Fields = dict[str, Any]  # a field that is None, empty or absent is not known

DATE = re.compile(r"(\d{4})(?:[-:/.]?(\d\d?)(?:[-:/.]?(\d\d?)(?:[T: ]+(\d\d?)[:.]?(\d\d)(?:[:.]?(\d\d))?)?)?)?")
INTERNAL = ("darktable", "_Digikam_Internal_Tags_")  # the roots of the tags that programs keep for themselves
CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def from_xmp(packet: Packet) -> Fields:
    def first(*names: str) -> str | None:
        return next((value for name in names for value in packet.values(name)), None)

    def date(*names: str) -> datetime | None:
        return next(filter(None, (as_date(first(name)) for name in names)), None)

    paths = [value.split(separator) for name, separator in HIERARCHIES.items() for value in packet.values(name)]
    return {
        "tags": keywords([*(value.split("|") for value in packet.values("dc:subject")), *paths]),
        "rating": as_rating(first("xmp:Rating")),
        "caption": first("dc:description"),
        "creator": "; ".join(packet.values("dc:creator")),
        "rights": first("dc:rights"),
        "camera": _camera(first("tiff:Make"), first("tiff:Model")),
        "lens": first("exifEX:LensModel", "aux:Lens"),
        "created": date("exif:DateTimeOriginal", "photoshop:DateCreated"),
        "digitised": date("exif:DateTimeDigitized", "xmp:CreateDate"),
    }


def from_iptc(datasets: dict[tuple[int, int], Any]) -> Fields:
    def texts(number: int) -> list[str]:
        found = datasets.get((2, number)) or []
        return [as_text(value) for value in (found if isinstance(found, list) else [found]) if value]

    return {
        "tags": keywords(text.split("|") for text in texts(25)),
        "caption": "".join(texts(120)),
        "creator": "; ".join(texts(80)),
        "rights": "".join(texts(116)),
        "created": as_date("T".join(texts(55) + texts(60))) if texts(55) else None,
        "digitised": as_date("T".join(texts(62) + texts(63))) if texts(62) else None,
    }


def from_exif(embedded: Embedded) -> Fields:
    def text(name: str) -> str:
        return as_text(embedded.exif.get(name, ""))

    windows = embedded.exif.get("XPKeywords", b"")
    words = windows if isinstance(windows, str) else bytes(windows).decode("utf-16-le", "ignore")
    return {
        "tags": keywords([word] for word in words.split(";")),
        "rating": as_rating(embedded.exif.get("Rating")),
        "creator": text("Artist"),
        "rights": text("Copyright"),
        "camera": _camera(text("Make"), text("Model")),
        "lens": text("LensModel"),
        "shutter": as_date(text("DateTimeOriginal")),
        "digitised": as_date(text("DateTimeDigitized")),
        "saved": as_date(text("DateTime")) if embedded.is_raw else None,  # which no editor saves again
    }


def from_takeout(data: bytes) -> Fields:
    """Google Takeout's JSON, whose time is in UTC. Any other JSON says nothing."""
    with contextlib.suppress(ValueError, KeyError, TypeError, OverflowError, OSError, RecursionError):
        record = json.loads(data)
        time = datetime.fromtimestamp(int(record["photoTakenTime"]["timestamp"]), UTC).replace(tzinfo=None)
        return {"uploaded": time, "caption": as_text(record.get("description") or "")}
    if b'"photoTakenTime"' in data:
        raise ValueError("its JSON is damaged")
    return {}


def keywords(paths: Iterable[list[str]]) -> list[str]:
    """Every level of each keyword's hierarchy, once. A program's own tags are left out, also where they are flat."""
    cleaned = [[level for level in map(as_text, path) if level] for path in paths]
    internal = {level for path in cleaned if len(path) > 1 and path[0] in INTERNAL for level in path}
    own = (path for path in cleaned if path and path[0] not in internal.intersection(INTERNAL if path[1:] else path))
    return list(dict.fromkeys(level for path in own for level in path))


def as_text(value: object) -> str:
    """EXIF and IPTC often name no encoding. The Metadata Working Group's rule is UTF-8 if it fits, or else Western."""
    with contextlib.suppress(UnicodeError):
        value = value.encode("latin-1").decode() if isinstance(value, str) else value  # as Pillow hands EXIF over
        value = value.decode() if isinstance(value, bytes) else value
    return CONTROLS.sub("", value.decode("cp1252", "replace") if isinstance(value, bytes) else str(value)).strip()


def as_date(text: str | None) -> datetime | None:
    """A date with the year first, in any usual form, by the clock of its place. A missing month or day is the first."""
    if found := DATE.match(text or ""):
        year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
        with contextlib.suppress(ValueError):
            return datetime(year, month or 1, day or 1, hour, minute, second) if year >= 1800 else None
    return None


def as_rating(value: Any) -> int | None:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return stars if -1 <= (stars := round(float(value))) <= 5 else None
    return None


def _camera(make: str | None, model: str | None) -> str:
    brand = (make or "").partition(" ")[0]
    return model if model and model.lower().startswith(brand.lower()) else f"{brand} {model or ''}".strip()
