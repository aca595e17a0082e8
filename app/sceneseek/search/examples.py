"""From what a caller gives as examples to their codes."""

import io
import itertools
import numbers
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import PIL.Image

from sceneseek.catalog import codes, images, originals
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import StoredModel
from sceneseek.errors import InvalidRequestError, NotFoundError, UnreadableImageError
from sceneseek.imaging.canvas import Box, Canvases, Photo, read_photo
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import spread
from sceneseek.signals.codes import Codes
from sceneseek.signals.encoder import Encoder

Example: TypeAlias = (
    int | str | os.PathLike[str] | bytes | IO[bytes] | PIL.Image.Image
)  # an int is the id of a stored image


def as_example(value: Any) -> Example:
    """Check what a caller gave. Any kind of integer is an id, since ids often come out of NumPy or pandas."""
    if isinstance(value, numbers.Integral):
        return int(value)
    if hasattr(value, "read"):  # now, since a search may have to start again
        return bytes(value.read())
    if not isinstance(value, str | os.PathLike | bytes | PIL.Image.Image):
        raise InvalidRequestError(
            f"an example is a path, bytes, a file, a PIL image or an id, not {type(value).__name__}"
        )
    return cast(Example, value)


@dataclass(frozen=True)
class Examples:
    """Reads and encodes the examples of one query."""

    catalog: Catalog
    decoders: Decoders
    encode: Callable[[Encoder, Sequence[Canvases]], Codes]
    connection: Connection
    model: StoredModel

    def photo(self, example: Example, crop: Box | None = None) -> Photo:
        if isinstance(example, int):
            source = originals.best_source(self.catalog, images.row(self.connection, example))
        elif isinstance(example, PIL.Image.Image):
            source = _as_file(example)
        elif isinstance(example, str | os.PathLike):
            source = Path(example).expanduser().absolute()
        else:
            source = cast(bytes, example)
        try:
            return self.decoders.run(read_photo, source, self.model.encoder.canvases, crop)
        except OSError as error:
            raise UnreadableImageError(f"cannot read {error.filename}: {error.strerror}") from None

    def codes(self, example: Example, crop: Box | None = None, mirror: bool = False) -> tuple[Codes, bool]:
        """One row, and with `mirror` a second for the flipped image; and whether it is blank."""
        if isinstance(example, int) and not crop:
            image = images.row(self.connection, example)
            found, stored = codes.read(self.connection, self.model, [image.content_id])
            if not found:
                raise NotFoundError(f"image {example} has just been removed or reindexed")
            if mirror:
                stored = Codes.join([stored, self._encode([self.photo(example).mirrored()])])
            return stored, image.blank
        photo = self.photo(example, crop)
        return self._encode([photo, photo.mirrored()] if mirror else [photo]), photo.blank

    def _encode(self, photos: list[Photo]) -> Codes:
        return self.encode(self.model.encoder, [photo.canvases for photo in photos])


def encode_together(encoder: Encoder, queries: list[Sequence[Canvases]]) -> list[Codes]:
    """Encode the pictures of several queries as one batch."""
    batch = [picture for pictures in queries for picture in pictures]
    # An idle core takes the later signals, while this one starts on the first, which is the slowest.
    parts = spread(lambda name: encoder.only([name]).encode(batch), list(encoder.signals)[::-1])
    joined = Codes({name: code for part in parts[::-1] for name, code in part.by_signal.items()})
    return [joined[start:end] for start, end in itertools.pairwise([0, *itertools.accumulate(map(len, queries))])]


def _as_file(image: PIL.Image.Image) -> bytes:
    """Save a PIL image uncompressed, with its orientation and profile, so that it is decoded like its file."""
    buffer = io.BytesIO()
    orientation = PIL.Image.Exif()
    orientation[0x0112] = image.getexif().get(0x0112, 1)
    image.save(
        buffer,
        "PNG" if "transparency" in image.info else "TIFF",
        exif=orientation,
        compression="raw",
        icc_profile=image.info.get("icc_profile"),
    )
    return buffer.getvalue()
