"""What searching and indexing both run on: the catalog, the file store, the decoders and the library's model."""

import itertools
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, select

from sceneseek import locations
from sceneseek.batching import Batcher
from sceneseek.catalog import contents, images
from sceneseek.catalog.database import Database, Write
from sceneseek.catalog.store import Store
from sceneseek.catalog.tables import codes, library, models
from sceneseek.codes import Codes
from sceneseek.encoder import CPU_BATCH, Canvases, Encoder, choose_device, cores
from sceneseek.errors import NotFoundError, UnavailableError, WeightsError
from sceneseek.imaging.canvas import Source
from sceneseek.imaging.decoders import Decoders
from sceneseek.settings import Settings
from sceneseek.weights import Weights

HEAD = select(library.c.revision, library.c.history, library.c.model_id)
IDENTITY = select(library.c.token, models.c.identity).outerjoin(models)


@dataclass(frozen=True)
class Coder:
    """An encoder, and the id under which the catalog keeps its codes."""

    model_id: int
    encoder: Encoder
    weights: Weights

    def read(self, connection: Connection, content_ids: Sequence[int]) -> tuple[list[int], Codes]:
        """The contents that have a code, and their codes."""
        stored = contents.read_codes(connection, self.model_id, content_ids)
        found = [content for content in content_ids if content in stored]
        return found, self.encoder.load(map(stored.__getitem__, found))


def _encode_together(encoder: Encoder, queries: list[Canvases]) -> list[Codes]:
    codes = encoder.encode([canvas for canvases in queries for canvas in canvases])
    return [codes[start:end] for start, end in itertools.pairwise([0, *itertools.accumulate(map(len, queries))])]


def open_catalog(settings: Settings) -> tuple[Database, Store]:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"the home {settings.home} cannot be made: {error.strerror}") from None
    store = Store(settings.store_url or str(settings.home / "store"))
    return Database(settings.database_url.get_secret_value() if settings.database_url else None, settings.home), store


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.device = settings, choose_device(settings.device)
        wanted = Weights.find(settings.model) if settings.model else None
        self.database, self.store = open_catalog(settings)
        self.decoders = Decoders()
        # A GPU encodes a batch in the time of one. A CPU gains too little from a batch to leave a core idle for it.
        self.encode_query = Batcher(_encode_together, cores() if self.device.type == "cpu" else 1, CPU_BATCH)
        self._coder: Coder | None = None
        self._history = ""
        self.last_search = -math.inf  # by the monotonic clock
        self._loading = threading.Lock()
        try:
            self.database.migrate()
            self._adopt(wanted)
        except BaseException:
            self.close()
            raise

    def head(self, connection: Connection) -> tuple[int, Coder]:
        """The latest revision, and the library's model, which another process may have switched."""
        revision, history, model_id = connection.execute(HEAD).one()
        with self._loading:
            if self._coder is None or (self._history, self._coder.model_id) != (history, model_id):
                self._history, self._coder = history, self.load_coder(connection, model_id)
            return revision, self._coder

    def coder(self) -> Coder:
        with self.database.read() as connection:
            return self.head(connection)[1]

    def load_coder(self, connection: Connection, model_id: int) -> Coder:
        weights = contents.read_weights(connection, model_id)
        return Coder(model_id, Encoder(weights, self.settings.device), weights)

    def original(self, image: images.ImageRow) -> str:
        """Where an image's file is, provided that it is still the file that was indexed."""
        if image.root_id is None:
            return self.store.locate("originals", image.sha256)
        location = images.location(image)
        try:
            if (
                location
                and locations.stamp(location) == (image.size, image.mtime)
                and self.may_read(location, image.location)
            ):
                return location
        except OSError:
            pass
        raise NotFoundError(f"the file of image {image.id} is offline, moved or changed since it was indexed")

    def may_read(self, location: str, root: str) -> bool:
        """A link may have been put in the way since the scan."""
        return self.settings.follow_links or locations.below(locations.resolve(location), root) is not None

    def best_source(self, image: images.ImageRow) -> Source:
        """The original, or the thumbnail when that is out of reach."""
        try:
            source = locations.source(self.original(image))
            if not isinstance(source, bytes):
                source.open("rb").close()
        except (NotFoundError, OSError):
            return self.store.read("thumbnails", image.sha256)
        return source

    def remove_originals(self, hashes: Sequence[str]) -> None:
        """Those that nothing needs. Under the write lock, since an upload claims its hash before it stores the file."""
        if hashes:
            with self.database.write() as write:
                for sha256 in contents.unneeded_originals(write, hashes):
                    self.store.remove("originals", sha256)

    def collect_garbage(self, released: Sequence[str]) -> None:
        """Remove the contents that no image has, and their files. `released` are hashes that purged images had."""
        with self.database.write() as write:
            unused = contents.remove_unused(write)
        for sha256 in unused:
            self.store.remove("thumbnails", sha256)
        self.remove_originals([*released, *unused])

    def close(self) -> None:
        self.decoders.close()
        self.database.close()

    def _adopt(self, wanted: Weights | None) -> None:
        """Check that the store and any weights asked for are the library's own; a new library takes them."""
        with self.database.read() as connection:
            token, identity = connection.execute(IDENTITY).one()
        if identity and self.store.owner() == token and (wanted is None or wanted.identity == identity):
            return
        with self.database.write() as write:
            token, identity = write.connection.execute(IDENTITY).one()
            # A library that is all in its home has no other store to mistake for its own, so it may begin a new one.
            self_contained = not (self.settings.database_url or self.settings.store_url)
            if (identity is None or self_contained) and self.store.owner() is None:
                self.store.claim(token)
            if self.store.owner() != token:
                raise UnavailableError(
                    f"{self.store.location} is not the file store of this library's database: "
                    "every process needs the same SCENESEEK_STORE_URL, and each library its own"
                )
            if identity is None or (wanted and wanted.identity != identity):
                self._take_weights(write, wanted or Weights.find("default"), identity)

    @staticmethod
    def _take_weights(write: Write, wanted: Weights, current: str | None) -> None:
        if write.connection.scalar(select(exists().select_from(codes))):
            raise WeightsError(
                f"this library's codes come from {current}, not {wanted.identity}: "
                f"unset SCENESEEK_MODEL, or convert it with `sceneseek reindex --model {wanted.source}`"
            )
        wanted.load()
        contents.switch_model(write, contents.add_model(write, wanted))
