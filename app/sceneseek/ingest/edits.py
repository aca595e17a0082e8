"""Tells an edit of a photo from another photo, by their capture times and thumbnails."""

from datetime import time

from sceneseek.catalog.fingerprints import Traits
from sceneseek.catalog.store import Store
from sceneseek.imaging import sameness


def taken_apart(first: Traits, second: Traits) -> bool:
    return first.taken is not None and second.taken is not None and first.taken != second.taken


def taken_together(first: Traits, second: Traits) -> bool:
    """Midnight does not count, since it is what scans with only a day are given."""
    return first.taken is not None and first.taken == second.taken and first.taken.time() != time.min


def is_edit(store: Store, before: Traits, after: Traits, strictly: bool) -> bool:
    """Whether one content is a new version of another. `strictly` allows a new grade or size, but no retouching."""
    first, second = store.thumbnail(before.sha256), store.thumbnail(after.sha256)
    if strictly or taken_apart(before, after):
        return sameness.mismatch(first, second) < 1
    return taken_together(before, after) or sameness.mostly_agree(first, second, sameness.EDIT_SHARE)
