"""Encodes crops of stored photos, from their thumbnails."""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import batched

from sceneseek.catalog import images, originals
from sceneseek.catalog.catalog import Catalog
from sceneseek.errors import NotFoundError
from sceneseek.imaging.canvas import Box, Canvases, read_photo
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import parallel_map
from sceneseek.signals.codes import Codes
from sceneseek.signals.encoder import Encoder

BATCH = 12  # the number of crops that one thread encodes at once
CACHE_SIZE = 2048  # the number of crops whose codes are kept, which is more than the deepest page needs


class CropEncoder:
    """Encodes crops, and remembers its latest codes, since each page of a search goes through the pages before it."""

    def __init__(self, catalog: Catalog, decoders: Decoders) -> None:
        self._catalog, self._decoders = catalog, decoders
        # Each signal's stored code, by the encoder's identity, the content's hash, the box and the aspect.
        self._known: OrderedDict[tuple[str, str, Box, float], dict[str, bytes]] = OrderedDict()
        self._lock = threading.Lock()

    def codes(self, encoder: Encoder, boxes: Mapping[int, Box], aspect: float) -> tuple[list[int], Codes]:
        """Encode a box of each image, as if it had the given `aspect`.

        Returns the ids of the images that could be read, and the codes of their crops.
        """
        with self._catalog.database.read() as connection:
            rows = images.rows(connection, list(boxes))
        keys = {id: (encoder.identity, row.sha256, boxes[id], aspect) for id, row in rows.items()}
        with self._lock:
            stored = {id: self._known[key] for id, key in keys.items() if key in self._known}

        def encode(ids: Sequence[int]) -> dict[int, dict[str, bytes]]:
            drawn = {id: self._crop_canvases(encoder, rows[id], boxes[id]) for id in ids}
            readable = {id: replace(canvases, aspect=aspect) for id, canvases in drawn.items() if canvases}
            new = encoder.store(encoder.encode(list(readable.values()))) if readable else []
            return {id: {name: each.code for name, each in row.items()} for id, row in zip(readable, new, strict=True)}

        for part in parallel_map(encode, list(batched([id for id in boxes if id in keys and id not in stored], BATCH))):
            stored |= part
        with self._lock:
            for id, codes in stored.items():
                self._known[keys[id]] = codes
                self._known.move_to_end(keys[id])
            while len(self._known) > CACHE_SIZE:
                self._known.popitem(last=False)
        return list(stored), encoder.load({name: [each[name] for each in stored.values()] for name in encoder.signals})

    def _crop_canvases(self, encoder: Encoder, image: images.ImageRow, box: Box) -> Canvases | None:
        """Cut a box out of an image's thumbnail, or else out of its original. Returns None if neither is there."""
        thumbnail = self._catalog.store.thumbnail(image.sha256)
        if thumbnail:
            return read_photo(thumbnail, encoder.canvases, box).canvases
        try:
            source = originals.best_source(self._catalog, image)
        except NotFoundError:
            return None
        return self._decoders.run(read_photo, source, encoder.canvases, box).canvases
