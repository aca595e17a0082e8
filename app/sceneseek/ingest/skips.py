"""Why a job passes a file over."""

import mimetypes

from sceneseek.catalog.jobs import REMOVED
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import IMAGE_SUFFIXES
from sceneseek.ingest.archives import SUFFIXES
from sceneseek.schemas.records import SENT_BEFORE, Skip

# Video suffixes that `mimetypes` does not know on every system.
MORE_VIDEOS = (".mts", ".m2ts", ".m4v", ".mkv", ".mp", ".3gp")


def not_an_image(name: str) -> Skip:
    if name.lower().endswith(SUFFIXES):
        return Skip(name=name, reason="it is an archive inside a folder or another archive: index it on its own")
    if name.lower().endswith(MORE_VIDEOS) or (mimetypes.guess_type(name)[0] or "").startswith("video/"):
        return Skip(name=name, reason="it is a video")
    return Skip(name=name, reason="it is not an image in a format that can be read")


def link(name: str) -> Skip:
    return Skip(name=name, reason="it is a link, and has no bytes of its own in the archive")


def paired(raw: str, rendered: str) -> Skip:
    return Skip(name=raw, reason=f"it is the RAW file of {rendered.rpartition('/')[2]}, which stands for both")


def is_backup(name: str) -> bool:
    """Whether a file is exiftool's backup of a photo. If indexed, its bytes would win it that photo's image."""
    return name.endswith("_original") and suffix(name.removesuffix("_original")) in IMAGE_SUFFIXES


def backup(name: str) -> Skip:
    return Skip(name=name, reason="it is exiftool's backup of a photo")


def removed(name: str) -> Skip:
    return Skip(name=name, reason=REMOVED)


def sent_before(name: str) -> Skip:
    return Skip(name=name, reason=SENT_BEFORE)


def stray_sidecar(name: str, photos: int) -> Skip:
    """Say why a sidecar was not applied. `photos` is how many earlier uploads it could describe."""
    if photos:
        return Skip(
            name=name, reason=f"it is a sidecar, and {photos} uploaded photos have its name: send it with its photo"
        )
    return Skip(name=name, reason="it is named like a sidecar, but no uploaded photo has its name")
