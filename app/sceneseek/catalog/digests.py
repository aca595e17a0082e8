"""Digests that identify a photo without revealing it. Beside its place, they are all that a purge keeps."""

import hashlib
from typing import Any, NamedTuple

from sqlalchemy import Row

from sceneseek.imaging.edits import is_exact


class Digests(NamedTuple):
    sha256: str | None = None  # the hash of the file's bytes
    # A digest of the picture's size and fingerprint, which survives a change of metadata. None for a blank picture.
    pixels: str | None = None
    taken: str | None = None  # a digest of the capture time; None unless that time is exact

    @classmethod
    def of(cls, content: Row[*tuple[Any, ...]]) -> "Digests":
        """Compute the digests from a row that has the columns of a content and its fingerprint."""
        pixels = taken = None
        if content.fingerprint and not content.blank:
            pixels = _digest(b"%d %d %b" % (content.width, content.height, content.fingerprint))
        if is_exact(content.taken):
            taken = _digest(content.taken.isoformat().encode())
        return cls(content.sha256, pixels, taken)

    def as_purged(self) -> dict[str, str | None]:
        """Return the digests as the columns of a purged image."""
        return {"purged_sha256": self.sha256, "purged_pixels": self.pixels, "purged_taken": self.taken}


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()
