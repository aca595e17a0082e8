"""Reads the boxes of ISO/IEC 14496-12: the nested records of which HEIC, AVIF and JPEG XL files are made."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

VERSION_AND_FLAGS = 4  # the number of bytes of version and flags that some kinds of box begin with


@dataclass(frozen=True)
class Box:
    """A box in a file. Nothing of its contents is read until that is asked for."""

    file: BinaryIO
    kind: bytes
    start: int  # the offset of its contents in the file
    end: int

    def read(self, most: int | None = None) -> bytes:
        self.file.seek(self.start)
        return self.file.read(min(self.end - self.start, most or self.end))

    def children(self, skip: int = 0) -> Iterator["Box"]:
        """Yield the boxes in this one, after `skip` bytes of its own. They end early where a size makes no sense."""
        position = self.start + skip
        while position + 8 <= self.end:
            self.file.seek(position)
            header = self.file.read(16)
            size, start = int.from_bytes(header[:4]), position + 8
            if size == 1:
                size, start = int.from_bytes(header[8:]), position + 16
            elif size == 0:
                size = self.end - position
            if position + size < start or start > self.end:
                return
            yield Box(self.file, header[4:8], start, min(position + size, self.end))
            position += size

    def child(self, kind: bytes, skip: int = 0) -> "Box":
        """Find the first box of some kind in this one, or an empty box if there is none."""
        return next((box for box in self.children(skip) if box.kind == kind), Box(self.file, kind, 0, 0))


def whole(file: BinaryIO) -> Box:
    """Treat a file as the box that holds all the others."""
    return Box(file, b"", 0, file.seek(0, io.SEEK_END))
