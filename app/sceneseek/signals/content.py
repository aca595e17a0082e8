"""What indexing makes of a file's bytes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sceneseek.signals.encoder import StoredCode


@dataclass(frozen=True)
class Content:
    """Everything that a library keeps of one distinct file."""

    sha256: str
    size: tuple[int, int]  # width and height, in pixels
    blank: bool
    taken: datetime | None
    thumbnail: bytes
    fingerprint: bytes
    appearance: bytes
    codes: Mapping[str, StoredCode]  # by signal
