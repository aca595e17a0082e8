"""Which image-text model a library uses, if any, and its vector for each content."""

from collections.abc import Iterable, Mapping
from itertools import batched

from sqlalchemy import Connection, bindparam, delete, exists, insert, select

from sceneseek.catalog import jobs, labels
from sceneseek.catalog.backlog import Backlog
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.tables import contents, images, unindexed, word_models, word_vectors
from sceneseek.signals.words import TextModel

CHOSEN = select(word_models)
LACKING = select(contents.c.id, contents.c.sha256).where(
    exists().where(images.c.content_id == contents.c.id, unindexed(images.c.state) == "present"),
    ~exists().where(word_vectors.c.content_id == contents.c.id),
)
WITHOUT_VECTOR = Backlog(LACKING)  # the contents of present images that have yet to be embedded
VECTORS = select(*word_vectors.c["content_id", "vector"]).where(
    word_vectors.c.model_id == bindparam("model"), word_vectors.c.content_id.in_(bindparam("ids", expanding=True))
)


def chosen(connection: Connection) -> TextModel | None:
    """Return the library's image-text model, or None if words are off."""
    row = connection.execute(CHOSEN).first()
    return TextModel(row.id, row.name, bytes(row.sample)) if row else None


def choose(write: Write, name: str, sample: bytes) -> None:
    """Turn words on. The vectors that the library has are kept only if they are the same model's."""
    current = chosen(write.connection)
    if current and current.is_known_by(sample):
        write.connection.execute(word_models.update().values(name=name))
    else:
        turn_off(write)
        write.connection.execute(insert(word_models).values(name=name, sample=sample))


def turn_off(write: Write) -> None:
    jobs.cancel_all(write, "words")
    for table in (word_vectors, word_models):
        write.connection.execute(delete(table))


def add(write: Write, model: TextModel, vectors: Mapping[int, bytes]) -> None:
    """Store the vectors of those contents that still lack one."""
    lacking = write.connection.scalars(LACKING.where(contents.c.id.in_(vectors))).all()
    if lacking:
        rows = [{"content_id": id, "model_id": model.id, "vector": vectors[id]} for id in lacking]
        write.connection.execute(insert(word_vectors), rows)
        labels.touch_contents(write, lacking)


def read(connection: Connection, model: TextModel, content_ids: Iterable[int]) -> dict[int, bytes]:
    """Read the vectors of some contents, by id."""
    return {
        id: vector
        for some in batched(content_ids, IN_LIST_SIZE)
        for id, vector in connection.execute(VECTORS, {"model": model.id, "ids": some}).all()
    }
