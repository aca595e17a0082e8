"""Parses dates as metadata has them: by the clock of their place, and sometimes without a time, day or month."""

import re
from collections.abc import Iterable
from datetime import datetime

DATE = re.compile(r"(\d{4})(?:[-:/.]?(\d\d?)(?:[-:/.]?(\d\d?)(?:[T: ]+(\d\d?)[:.]?(\d\d)(?:[:.]?(\d\d))?)?)?)?")
EARLIEST_YEAR = 1800


def as_date(text: str | None) -> datetime | None:
    """Parse a date with the year first, in any usual form. A missing month or day is taken as 1."""
    found = DATE.match(text or "")
    if not found:
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
    try:
        return datetime(year, month or 1, day or 1, hour, minute, second) if year >= EARLIEST_YEAR else None
    except ValueError:
        return None


def best_date(texts: Iterable[str]) -> datetime | None:
    """Choose the first valid date. A later one replaces it if it agrees and is more precise, as by adding a time."""
    best, known = None, list[int]()
    for text in texts:
        parts = _parts(text)
        if len(parts) > len(known) and parts[: len(known)] == known:
            best, known = text, parts
    return as_date(best)


def _parts(text: str) -> list[int]:
    """Split a date into its numbers, from the year on, as far as they are given. IPTC writes an unknown day as 00."""
    found = DATE.match(text)
    if not found or not as_date(text):
        return []
    parts = [int(part) for part in found.groups() if part]
    return parts[: parts.index(0)] if 0 in parts[:3] else parts
