"""Writes what was changed in the library into a sidecar, and changes nothing else in it."""

from collections.abc import Collection, Mapping

from sceneseek.catalog.file_labels import LabelSet
from sceneseek.imaging.metadata.description import Description, FileMetadata
from sceneseek.imaging.metadata.fields import REJECT_FLAGS, REJECTED
from sceneseek.imaging.metadata.keywords import (
    CONTROLS,
    FLAT,
    LIGHTROOM,
    SEPARATORS,
    Keyword,
    as_tag,
    keyword_lists,
    packet_keywords,
)
from sceneseek.imaging.metadata.xmp import EMPTY, Packet

TEXTS = {"title": "dc:title", "caption": "dc:description"}
RATING_COPIES = ("MicrosoftPhoto:Rating", "acdsee:rating")  # other programs' copies would contradict a new rating
NO_FLAG = "0"  # the value of a flag that marks neither a pick nor a reject


def edited_sidecar(own: bytes | None, found: FileMetadata, before: Description, labels: LabelSet) -> bytes:
    """Write an image's `labels` into its `own` sidecar, or into a new one if that is None.

    `found` is all the metadata in the image's files, and `before` the description that it gives. If the labels agree
    with that, the sidecar comes back byte for byte. A new one also gets the files' metadata, uncut.
    """
    is_new = own is None
    tags = dict.fromkeys(filter(None, map(as_tag, labels.tags)))
    known = set(before.tags)
    added = [tag for tag in tags if tag not in known]
    removed = known.difference(tags)
    edited = [name for name in ("rating", *TEXTS) if getattr(labels, name) != getattr(before, name)]
    if own is not None and not (added or removed or edited):
        return own
    packet, keywords = Packet(own or EMPTY), found.keywords()
    if added or removed or (is_new and keywords):
        _edit_keywords(packet, keywords, added, removed)
    if "rating" in edited or (is_new and labels.rating is not None):
        _set_rating(packet, labels.rating)
    for name, xmp_name in TEXTS.items():
        text = getattr(labels, name) if name in edited else found.first(name)
        if name in edited or (is_new and text):
            packet.set_text(xmp_name, text and CONTROLS.sub("", text))
    return bytes(packet)


def _set_rating(packet: Packet, rating: int | None) -> None:
    """Set the rating, remove other programs' copies of it, and make their reject flags agree with it."""
    packet.set("xmp:Rating", None if rating is None else str(rating))
    for name in RATING_COPIES:
        packet.set(name, None)
    for name, flag in REJECT_FLAGS.items():
        if rating == REJECTED and packet.has(name):
            packet.set(name, flag)
        elif packet.values(name) == [flag]:
            packet.set(name, NO_FLAG)
        else:
            continue
        if name == "xmpDM:pick":
            packet.set("xmpDM:good", None)  # Lightroom's copy of the pick flag


def _edit_keywords(packet: Packet, found: list[Keyword], added: list[str], removed: Collection[str]) -> None:
    """Add and remove tags in each of the sidecar's keyword lists, since programs differ in which list they read.

    A list that is new gets all the keywords. `found` holds the keywords of all the photo's files. If the sidecar has no
    keywords yet, those are written too, since a sidecar's keywords hide the ones in the other files.
    """
    lists, in_sidecar = keyword_lists(packet), packet_keywords(packet)
    # Maps each keyword, which is a tuple of levels, to the levels that are left without the removed tags.
    remains = {
        keyword: tuple(level for level in keyword if not removed or as_tag(level) not in removed)
        for keyword in in_sidecar or found
    }
    new: list[Keyword] = [(tag,) for tag in added]
    all_keywords = [*filter(None, remains.values()), *new]
    for name in SEPARATORS:
        items = {item: keyword for item, keyword in lists.get(name, {}).items() if in_sidecar and keyword in remains}
        if items and removed:
            packet.replace_items(name, _replacements(items, remains, SEPARATORS[name]))
        if (name in lists or name in (FLAT, LIGHTROOM)) and all_keywords and (new or not in_sidecar):
            existing = set(packet.values(name))
            packet.add_items(
                name, [item for item in _as_items(new if items else all_keywords, name) if item not in existing]
            )


def _replacements(
    items: Mapping[str, Keyword], remains: Mapping[Keyword, Keyword], separator: str
) -> dict[str, str | None]:
    """Map each item that has lost a level to its new text, or to None if that is empty or in the list already."""
    existing = {"", *(item for item, keyword in items.items() if remains[keyword] == keyword)}
    replacements = {}
    for item, keyword in items.items():
        if remains[keyword] != keyword:
            text = separator.join(remains[keyword]).strip()
            replacements[item] = None if text in existing else text
            existing.add(text)
    return replacements


def _as_items(keywords: list[Keyword], name: str) -> list[str]:
    """Spell keywords as items of the list `name`. A hierarchical list omits any that contain its separator."""
    if name == FLAT:
        items = [level for keyword in keywords for level in keyword]
    else:
        separator = SEPARATORS[name]
        fitting = [keyword for keyword in keywords if not any(separator in level for level in keyword)]
        flat_copies = {(level,) for keyword in fitting if len(keyword) > 1 for level in keyword}
        items = [separator.join(keyword) for keyword in fitting if keyword not in flat_copies]
    return list(dict.fromkeys(filter(None, (CONTROLS.sub("", item).strip() for item in items))))
