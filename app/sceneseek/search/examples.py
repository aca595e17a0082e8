"""From what a caller gives as examples to their codes."""

import io
import numbers
import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import numpy as np
import PIL.Image
from sqlalchemy import Connection

from sceneseek.catalog import images
from sceneseek.codes import Codes
from sceneseek.encoder import Canvases
from sceneseek.engine import Coder, Engine
from sceneseek.errors import InvalidRequestError, NotFoundError, UnreadableImageError
from sceneseek.imaging.canvas import Box, Photo, read_photo

Example: TypeAlias = (
    int | str | os.PathLike[str] | bytes | IO[bytes] | PIL.Image.Image
)  # an int is the id of a stored image


def as_example(value: Any) -> Example:
    """Ids often come out of NumPy or pandas."""
    if isinstance(value, numbers.Integral):
        return int(value)
    if not (isinstance(value, str | os.PathLike | bytes | PIL.Image.Image) or hasattr(value, "read")):
        raise InvalidRequestError(
            f"an example is a path, bytes, a file, a PIL image or an id, not {type(value).__name__}"
        )
    return cast(Example, value)


@dataclass(frozen=True)
class Examples:
    engine: Engine
    connection: Connection
    coder: Coder

    def photo(self, example: Example, crop: Box | None = None) -> Photo:
        if isinstance(example, int):
            source = self.engine.best_source(images.row(self.connection, example))
        elif isinstance(example, PIL.Image.Image):
            source = _as_file(example)
        elif isinstance(example, str | os.PathLike):
            source = Path(example).expanduser().absolute()
        else:
            source = example if isinstance(example, bytes) else example.read()
        try:
            return self.engine.decoders.run(read_photo, source, crop)
        except OSError as error:
            raise UnreadableImageError(f"cannot read {error.filename}: {error.strerror}") from None

    def codes(self, example: Example, crop: Box | None = None, mirror: bool = False) -> tuple[Codes, bool]:
        """One row, and with `mirror` a second for the flipped image; and whether it is blank."""
        if isinstance(example, int) and not crop:
            image = images.row(self.connection, example)
            found, codes = self.coder.read(self.connection, [image.content_id])
            if not found:
                raise NotFoundError(f"image {example} has just been removed or reindexed")
            if mirror:
                codes = Codes.join([codes, self._encode([np.fliplr(self.photo(example).canvas)])])
            return codes, image.blank
        photo = self.photo(example, crop)
        return self._encode([photo.canvas, np.fliplr(photo.canvas)][: 1 + mirror]), photo.blank

    def _encode(self, canvases: Canvases) -> Codes:
        return self.engine.encode_query(self.coder.encoder, canvases)


def _as_file(image: PIL.Image.Image) -> bytes:
    """Uncompressed, with all that decoding a file would take into account."""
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
