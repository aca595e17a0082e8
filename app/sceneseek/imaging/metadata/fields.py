"""Reads the fields that each standard has, under one set of names.

Dates are lists of texts, and are kept apart by what they mean: `shutter` is the camera's own record, `created` what
someone has said, and `digitised`, `uploaded` and `saved` are fallbacks, each less reliable than the last.
"""

import contextlib
import json
from datetime import UTC, datetime
from typing import Any

from sceneseek.imaging.metadata.blocks import Blocks
from sceneseek.imaging.metadata.boilerplate import is_boilerplate
from sceneseek.imaging.metadata.keywords import CONTROLS, packet_keywords, without_internal
from sceneseek.imaging.metadata.xmp import Packet

Fields = dict[str, Any]  # a field that is None, empty or absent is not known

REJECTED = -1  # the rating of a rejected photo
# How digiKam and Lightroom mark a rejected photo, which keeps its stars.
REJECT_FLAGS = {"digiKam:PickLabel": "1", "xmpDM:pick": "-1"}
# EXIF writes this for any higher ISO too, so it counts as unknown
LARGEST_EXIF_ISO = 65535


def from_xmp(packet: Packet) -> Fields:
    def values(*names: str) -> list[str]:
        return [value for name in names for value in packet.values(name)]

    def first(*names: str) -> str | None:
        return next(iter(values(*names)), None)

    rejected = any(first(name) == flag for name, flag in REJECT_FLAGS.items())
    return {
        "keywords": packet_keywords(packet),
        "rating": REJECTED if rejected else as_rating(first("xmp:Rating")),
        "title": first("dc:title"),
        "caption": first("dc:description"),
        "creator": "; ".join(values("dc:creator")),
        "rights": first("dc:rights"),
        "camera": _camera(first("tiff:Make"), first("tiff:Model")),
        "lens": first("exifEX:LensModel", "aux:Lens"),
        "focal_length": _measure(first("exif:FocalLength")),
        "aperture": _measure(first("exif:FNumber")),
        "iso": _iso(first("exifEX:PhotographicSensitivity", "exif:ISOSpeedRatings")),
        "created": values("exif:DateTimeOriginal", "photoshop:DateCreated"),
        "digitised": values("exif:DateTimeDigitized", "xmp:CreateDate"),
    }


def from_iptc(datasets: dict[Any, Any]) -> Fields:
    def texts(number: int) -> list[str]:
        found = datasets.get((2, number)) or []
        return [_text(value) for value in (found if isinstance(found, list) else [found]) if value]

    def dates(day: int, time: int) -> list[str]:
        return ["T".join([text, *texts(time)]) for text in texts(day)]

    return {
        "iptc_keywords": without_internal([tuple(text.split("|")) for text in texts(25) if text]),
        "title": "".join(texts(5)),
        "caption": "".join(texts(120)),
        "creator": "; ".join(texts(80)),
        "rights": "".join(texts(116)),
        "created": dates(55, 60),
        "digitised": dates(62, 63),
    }


def from_exif(blocks: Blocks) -> Fields:
    """Read EXIF's fields. A description that no person wrote goes under `boilerplate`, and not `caption`."""
    exif = blocks.exif

    def text(name: str) -> str:
        return _text(exif.get(name))

    description = text("ImageDescription")
    is_stock = is_boilerplate(description, f"{text('Make')} {text('Model')}")
    return {
        "keywords": [(word,) for word in _windows_text(exif.get("XPKeywords")).split(";") if word],
        "rating": as_rating(exif.get("Rating")),
        "title": _windows_text(exif.get("XPTitle")),
        "boilerplate" if is_stock else "caption": description,
        "creator": text("Artist"),
        "rights": text("Copyright"),
        "camera": _camera(text("Make"), text("Model")),
        "lens": text("LensModel"),
        "focal_length": _measure(exif.get("FocalLength")),
        "aperture": _measure(exif.get("FNumber")),
        "iso": _iso(exif.get("ISOSpeedRatings")) or _iso(exif.get("RecommendedExposureIndex")),
        "shutter": [text("DateTimeOriginal")],
        "digitised": [text("DateTimeDigitized")],
        "saved": [text("DateTime")] if blocks.is_raw else [],  # only a RAW file is never saved again by an editor
    }


def from_takeout(data: bytes) -> Fields:
    """Read Google Takeout's JSON, whose time is in UTC. Any other JSON says nothing."""
    with contextlib.suppress(ValueError, KeyError, TypeError, OverflowError, OSError, RecursionError):
        record = json.loads(data)
        time = datetime.fromtimestamp(int(record["photoTakenTime"]["timestamp"]), UTC)
        return {"uploaded": [time.isoformat()], "caption": _text(record.get("description"))}
    if b'"photoTakenTime"' in data:
        raise ValueError("its JSON is damaged")
    return {}


def as_rating(value: Any) -> int | None:
    with contextlib.suppress(TypeError, ValueError, ArithmeticError):
        stars = round(float(value))
        return stars if REJECTED <= stars <= 5 else None
    return None


def _text(value: object) -> str:
    """Decode a text as UTF-8 if that fits, or else as Western, by the Metadata Working Group's rule.

    EXIF and IPTC often name no encoding. A text ends at its first NUL, behind which cameras leave stray bytes.
    """
    if isinstance(value, str):
        with contextlib.suppress(UnicodeError):
            # Pillow has decoded EXIF's bytes as Latin-1
            value = value.encode("latin-1")
    if isinstance(value, bytes):
        data = value.lstrip(b" \0").partition(b"\0")[0]
        try:
            value = data.decode()
        except UnicodeError:
            value = data.decode("cp1252", "replace")
    return CONTROLS.sub("", value).strip() if isinstance(value, str) else ""


def _windows_text(value: object) -> str:
    """Decode one of Windows' own tags, which hold UTF-16 as an array of bytes."""
    if isinstance(value, tuple):
        with contextlib.suppress(TypeError, ValueError):
            value = bytes(value)
    if isinstance(value, bytes):
        value = value.decode("utf-16-le", "ignore")
    return CONTROLS.sub("", value).strip() if isinstance(value, str) else ""


def _measure(value: Any) -> int | float | None:
    """Read a positive number, to two decimals. XMP writes a fraction as text, and tifffile gives it as a pair."""
    parts = value.split("/") if isinstance(value, str) else value
    with contextlib.suppress(TypeError, ValueError, ArithmeticError):
        numerator, denominator, *_ = (*parts, 1) if isinstance(parts, list | tuple) else (value, 1)
        number = round(float(numerator) / float(denominator), 2)
        if 0 < number < 1e7:
            return int(number) if number.is_integer() else number
    return None


def _iso(value: Any) -> int | float | None:
    speed = _measure(value[0] if value and isinstance(value, tuple) else value)
    return None if speed == LARGEST_EXIF_ISO else speed


def _camera(make: str | None, model: str | None) -> str:
    brand = (make or "").partition(" ")[0]
    return model if model and model.lower().startswith(brand.lower()) else f"{brand} {model or ''}".strip()
