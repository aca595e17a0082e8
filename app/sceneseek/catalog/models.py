"""The weights that a library keeps, and which of them it searches with."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sqlalchemy import Connection, delete, exists, insert, select, update

from sceneseek.catalog import tables
from sceneseek.catalog.database import Database, Write
from sceneseek.catalog.tables import library, models, signals
from sceneseek.errors import WeightsError
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.weights import Weights

HEAD = select(library.c.revision, library.c.history, library.c.model_id)


@dataclass(frozen=True)
class StoredModel:
    """A loaded model of the library, with the ids under which the codes of its signals are stored."""

    id: int
    weights: Weights
    encoder: Encoder
    signal_ids: Mapping[str, int]  # by name

    @property
    def advice(self) -> str | None:
        """A note for the operator if a better kind of model exists, or else None."""
        if self.encoder.model.mapped:
            return None
        return (
            f"This library has the weights {self.weights.identity}, and a better model exists, which sees the subject, "
            "the sky and the ground. To replace them, run `sceneseek reindex --model default`"
        )

    def only(self, names: Iterable[str]) -> "StoredModel":
        """Return the same model, reading and encoding just some of its signals."""
        ids = {name: self.signal_ids[name] for name in names}
        return replace(self, encoder=self.encoder.only(ids), signal_ids=ids)


class CurrentModel:
    """Keeps the library's model loaded, and follows when any process switches it."""

    def __init__(self, database: Database, device: str) -> None:
        self._database, self._device = database, device
        self._model: StoredModel | None = None
        self._history = ""
        self._loading = threading.Lock()

    def head(self, connection: Connection) -> tuple[int, StoredModel]:
        """Return the library's latest revision, and its model at that revision."""
        revision, history, model_id = connection.execute(HEAD).one()
        with self._loading:
            if self._model is None or (self._history, self._model.id) != (history, model_id):
                self._history, self._model = history, load(connection, model_id, self._device)
            return revision, self._model

    def get(self) -> StoredModel:
        with self._database.read() as connection:
            _, model = self.head(connection)
        return model


def load(connection: Connection, model_id: int, device: str) -> StoredModel:
    weights = read_weights(connection, model_id)
    signal_ids = _signal_ids(connection, weights)  # first, since loading is slow and another process may switch models
    return StoredModel(model_id, weights, Encoder(weights, device), signal_ids)


def read_weights(connection: Connection, model_id: int) -> Weights:
    identity, data = connection.execute(select(models.c.identity, models.c.weights).filter_by(id=model_id)).one()
    return Weights(data, identity)


def ids(connection: Connection) -> list[int]:
    return list(connection.scalars(select(models.c.id)))


def is_stored(connection: Connection, model_id: int) -> bool:
    return bool(connection.scalar(select(exists().where(models.c.id == model_id))))


def add(write: Write, weights: Weights) -> int:
    """Store a model and name its signals, unless that has been done. Returns its id."""
    known = _signal_ids(write.connection, weights)
    for name, identity in weights.signal_identities.items():
        if name not in known:
            write.connection.execute(insert(signals).values(identity=identity))
    stored = write.connection.scalar(select(models.c.id).where(models.c.identity == weights.identity))
    adding = insert(models).values(identity=weights.identity, weights=weights.data).returning(models.c.id)
    return int(stored or write.connection.execute(adding).scalar_one())


def switch(write: Write, model_id: int) -> None:
    """Make one model the library's own. The others are dropped, and so are the codes of signals that it lacks."""
    kept = _signal_ids(write.connection, read_weights(write.connection, model_id))
    write.connection.execute(update(library).values(model_id=model_id))
    write.connection.execute(delete(models).where(models.c.id != model_id))
    write.connection.execute(delete(signals).where(signals.c.id.not_in(kept.values())))


def adopt(database: Database, wanted: Weights | None) -> None:
    """Give a library without codes the `wanted` weights. A library with codes must have those weights already.

    A library with codes keeps its weights when `default` is asked for, since that name changes between versions.
    """

    def satisfied(identity: str | None) -> bool:
        return identity is not None and (wanted is None or wanted.identity == identity)

    current_identity = select(models.c.identity).join(library)
    with database.read() as connection:
        if satisfied(connection.scalar(current_identity)):
            return
    with database.write() as write:
        identity = write.connection.scalar(current_identity)
        if satisfied(identity):
            return
        weights = wanted or Weights.find("default")
        if write.connection.scalar(select(exists().select_from(tables.codes))):
            if weights.source == "default":
                return
            raise WeightsError(
                f"this library's codes come from {identity}, not {weights.identity}: "
                f"unset SCENESEEK_MODEL, or convert it with `sceneseek reindex --model {weights.source}`"
            )
        weights.load()
        switch(write, add(write, weights))


def _signal_ids(connection: Connection, weights: Weights) -> dict[str, int]:
    ids = dict(connection.execute(select(signals.c.identity, signals.c.id)).all())
    return {name: ids[identity] for name, identity in weights.signal_identities.items() if identity in ids}
