"""Digests that tell a photo from others and show nothing of it. They are all that is kept of a purged one."""

import hashlib
from typing import Any, NamedTuple

from sqlalchemy import Row

from sceneseek.imaging.edits import is_exact


class Digests(NamedTuple):
    sha256: str | None = None  # of its bytes
    pixels: str | None = None  # of its size and fingerprint, which a change of metadata leaves alone; None if blank
    taken: str | None = None  # of its capture time; None unless that is exact

    @classmethod
    def of(cls, content: Row[*tuple[Any, ...]]) -> "Digests":
        """Compute them from a row that has the columns of a content and its fingerprint."""
        pixels = taken = None
        if content.fingerprint and not content.blank:
            pixels = _digest(b"%d %d %b" % (content.width, content.height, content.fingerprint))
        if is_exact(content.taken):
            taken = _digest(content.taken.isoformat().encode())
        return cls(content.sha256, pixels, taken)

    def as_purged(self) -> dict[str, str | None]:
        """Return them as the columns of a purged image."""
        return {"purged_sha256": self.sha256, "purged_pixels": self.pixels, "purged_taken": self.taken}


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()
