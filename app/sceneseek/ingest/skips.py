"""Why a job passes a file over."""

import mimetypes

from sceneseek.ingest.archives import SUFFIXES
from sceneseek.schemas.records import Skip

MORE_VIDEOS = (".mts", ".m2ts", ".m4v", ".mkv", ".mp", ".3gp")  # than Python knows on every system


def not_an_image(name: str) -> Skip:
    if name.lower().endswith(SUFFIXES):
        return Skip(name=name, reason="it is an archive inside a folder or another archive: index it on its own")
    if name.lower().endswith(MORE_VIDEOS) or (mimetypes.guess_type(name)[0] or "").startswith("video/"):
        return Skip(name=name, reason="it is a video")
    return Skip(name=name, reason="it is not an image in a format that can be read")


def paired(raw: str, rendered: str) -> Skip:
    return Skip(name=raw, reason=f"it is the RAW file of {rendered.rpartition('/')[2]}, which stands for both")


def removed(name: str) -> Skip:
    return Skip(name=name, reason="it has been removed from the library")


def sent_before(name: str) -> Skip:
    return Skip(name=name, reason="it is in the library already")
