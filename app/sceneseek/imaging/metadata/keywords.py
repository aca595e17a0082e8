"""Reads keywords, each with the levels of its hierarchy, and turns them into tags."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.schemas.limits import MAX_LABEL

Keyword = tuple[str, ...]  # its levels, the outermost first, spelled as in the file

FLAT, LIGHTROOM = "dc:subject", "lr:hierarchicalSubject"
SEPARATORS = {  # the character between a keyword's levels, in each list that XMP may have
    FLAT: "|",
    LIGHTROOM: "|",
    "digiKam:TagsList": "/",
    "MicrosoftPhoto:LastKeywordXMP": "/",
    "mediapro:CatalogSets": "|",
}
INTERNAL = ("darktable", "_Digikam_Internal_Tags_")  # the roots of the keywords that programs keep for themselves
CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # characters that XML cannot hold


def keyword_lists(packet: Packet) -> dict[str, dict[str, Keyword]]:
    """Read each list that a packet has, with the keyword that each of its items stands for.

    Some programs write whole hierarchies into the flat list. Where there is a list for hierarchies, a flat `AC|DC` is
    one word, unless that list has it too.
    """
    lists = {
        name: {item: tuple(item.split(separator)) for item in packet.values(name)}
        for name, separator in SEPARATORS.items()
        if packet.has(name)
    }
    if FLAT in lists and len(lists) > 1:
        nested = {keyword for name, items in lists.items() if name != FLAT for keyword in items.values()}
        lists[FLAT] = {item: keyword if keyword in nested else (item,) for item, keyword in lists[FLAT].items()}
    return lists


def packet_keywords(packet: Packet) -> list[Keyword]:
    return without_internal([keyword for items in keyword_lists(packet).values() for keyword in items.values()])


def without_internal(keywords: Sequence[Keyword]) -> list[Keyword]:
    """Leave out a program's own keywords, and the flat copies of their levels."""
    internal = {keyword for keyword in keywords if len(keyword) > 1 and keyword[0] in INTERNAL}
    internal |= {(level,) for keyword in internal for level in keyword}
    return [keyword for keyword in dict.fromkeys(keywords) if keyword not in internal]


def tags_of(keywords: Iterable[Keyword]) -> list[str]:
    """Make a tag of every level of each keyword, without repeats."""
    levels = dict.fromkeys(level for keyword in keywords for level in keyword)
    return list(dict.fromkeys(filter(None, map(as_tag, levels))))


def as_tag(text: str) -> str:
    """Clean a word from a file, and cut it to the length of a tag."""
    return unicodedata.normalize("NFC", CONTROLS.sub("", text)).strip()[:MAX_LABEL].strip()
