"""Turns the examples that a caller gives into codes."""

import io
import itertools
import numbers
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
import PIL.Image
import torch
from numpy.typing import NDArray

from sceneseek.catalog import codes, fingerprints, images, originals, words
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import StoredModel
from sceneseek.errors import InvalidRequestError, NotFoundError, UnreadableImageError
from sceneseek.imaging import appearance
from sceneseek.imaging.canvas import Box, Canvases, Photo, read_photo
from sceneseek.imaging.colour import eight_bit
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import parallel_map
from sceneseek.schemas.ids import as_id
from sceneseek.schemas.records import Image
from sceneseek.signals.codes import Codes
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.words import TextModel

# An int is the id of a stored image.
type Example = int | str | os.PathLike[str] | bytes | PIL.Image.Image
type AnyExample = Example | IO[bytes] | Image | np.ndarray | torch.Tensor  # all that callers may pass


def is_several(value: Any) -> bool:
    """Say whether a caller gave several examples: any iterable of them, an array of ids, or a batch of pixels."""
    if isinstance(value, np.ndarray | torch.Tensor):
        return value.ndim in (1, 4)
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Image) and not hasattr(value, "read")


def as_example(value: Any) -> Example:
    """Check what a caller gave. Any kind of integer is an id, since ids often come out of NumPy or pandas."""
    if isinstance(value, numbers.Integral | Image) or getattr(value, "ndim", None) == 0:
        return as_id(value)
    if isinstance(value, np.ndarray | torch.Tensor):
        return _from_array(value)
    if hasattr(value, "read"):  # a stream is read at once, since a search may have to start again
        return bytes(value.read())
    if not isinstance(value, str | os.PathLike | bytes | PIL.Image.Image):
        raise InvalidRequestError(
            f"an example is a path, bytes, a file, a PIL image, an array, a record or an id, not {type(value).__name__}"
        )
    return cast(Example, value)


class EncodedExample(NamedTuple):
    """An example's codes, with what else a search for crops needs of it."""

    codes: Codes
    blank: bool
    aspect: float = 1.0  # the width over the height, inside its borders and any crop
    detail: NDArray[np.uint8] | None = None  # its 16×16 detail map


@dataclass(frozen=True)
class Examples:
    """Reads and encodes the examples of one query."""

    catalog: Catalog
    decoders: Decoders
    encode: Callable[[Encoder, Sequence[Canvases]], Codes]
    connection: Connection
    model: StoredModel

    @property
    def device(self) -> str:
        return str(self.model.encoder.device)

    def photo(self, example: Example, crop: Box | None = None, thumbnail: bool = False) -> Photo:
        """Decode an example in a child process. With `thumbnail`, the photo also gets a thumbnail and an appearance."""
        if isinstance(example, int):
            source = originals.best_source(self.catalog, images.row(self.connection, example))
        elif isinstance(example, PIL.Image.Image):
            source = _as_file(example)
        elif isinstance(example, str | os.PathLike):
            source = Path(example).expanduser().absolute()
        else:
            source = example
        try:
            return self.decoders.run(read_photo, source, self.model.encoder.canvases, crop, thumbnail)
        except OSError as error:
            raise UnreadableImageError(f"cannot read {error.filename}: {error.strerror}") from None

    def codes(self, example: Example, crop: Box | None = None, mirror: bool = False) -> tuple[Codes, bool]:
        """Give an example's codes, and whether it is blank. With `mirror`, a second row is for the flipped image."""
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

    def encoded(self, example: Example, crop: Box | None, mirror: bool, for_aspect: bool) -> EncodedExample:
        """Do as `codes` does. A search with `aspect` also gets the example's shape and detail map."""
        if not for_aspect:
            return EncodedExample(*self.codes(example, crop, mirror))
        if isinstance(example, int) and not crop:
            image = images.row(self.connection, example)
            stored = fingerprints.read_appearance(self.connection, image.content_id)
            if len(stored) == appearance.LENGTH:
                [(x0, y0, x1, y1)] = appearance.areas(
                    np.frombuffer(stored[appearance.MARGINS], appearance.MARGIN_TYPE)[None]
                ).tolist()
                aspect = (x1 - x0) * image.width / ((y1 - y0) * image.height)
                return EncodedExample(*self.codes(example, mirror=mirror), aspect, appearance.detail_of(stored))
        photo = self.photo(example, crop, thumbnail=True)
        encoded = self._encode([photo, photo.mirrored()] if mirror else [photo])
        return EncodedExample(encoded, photo.blank, photo.canvases.aspect, appearance.detail_of(photo.appearance))

    def all_codes(self, examples: Sequence[Example]) -> Codes:
        """Give one row for each example. Those that are not stored are encoded as one batch."""
        new = [self.photo(each).canvases for each in examples if not isinstance(each, int)]
        encoded, rows = self.model.encoder.encode(new) if new else Codes({}), itertools.count()
        return Codes.join(
            [self.codes(each)[0] if isinstance(each, int) else encoded[[next(rows)]] for each in examples]
        )

    def words(self, example: Example, choice: TextModel) -> bytes:
        """Give the image-text model's vector for an example."""
        contents = [images.row(self.connection, example).content_id] if isinstance(example, int) else []
        stored = words.read(self.connection, choice, contents)
        if stored:
            return stored[contents[0]]
        thumbnail = self.photo(example, thumbnail=True).thumbnail
        return choice.load(self.device).of_pictures([thumbnail])[0]

    def _encode(self, photos: list[Photo]) -> Codes:
        return self.encode(self.model.encoder, [photo.canvases for photo in photos])


def encode_together(encoder: Encoder, queries: list[Sequence[Canvases]]) -> list[Codes]:
    """Encode the pictures of several queries as one batch."""
    batch = [picture for pictures in queries for picture in pictures]
    # `parallel_map` gives the last item to this thread. That is the slower signal, layout; an idle core takes the rest.
    names = list(reversed(list(encoder.signals)))
    parts = dict(zip(names, parallel_map(lambda name: encoder.only([name]).encode(batch), names), strict=True))
    joined = Codes({name: parts[name].by_signal[name] for name in encoder.signals})
    return [joined[start:end] for start, end in itertools.pairwise([0, *itertools.accumulate(map(len, queries))])]


def _from_array(value: np.ndarray | torch.Tensor) -> Example:
    """Make a PIL image from an array with its channels last or first. Values are bytes, or floats from 0 to 1."""
    if isinstance(value, torch.Tensor):
        value = (value.float() if value.is_floating_point() else value).numpy(force=True)
    pixels = np.atleast_3d(value)
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        pixels = pixels.transpose(1, 2, 0)
    if not (
        value.ndim > 1 and pixels.ndim == 3 and pixels.size and pixels.shape[2] <= 4 and value.dtype.kind in "biuf"
    ):
        raise InvalidRequestError(f"an array of pixels is (H, W), (H, W, C) or (C, H, W), not {tuple(value.shape)}")
    scaled = eight_bit(np.nan_to_num(pixels), pixels.dtype.kind in "iu") if pixels.dtype != np.uint8 else pixels
    return PIL.Image.fromarray(scaled[:, :, 0] if scaled.shape[2] == 1 else scaled)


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
