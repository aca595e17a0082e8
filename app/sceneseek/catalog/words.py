"""Which image-text model a library uses, if any, and its vector for each content."""

from collections.abc import Iterable, Mapping
from itertools import batched

from sqlalchemy import Connection, Select, bindparam, delete, exists, func, insert, select

from sceneseek.catalog import jobs, labels, tables
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.tables import contents, images, word_models, word_vectors
from sceneseek.signals.words import TextModel

CHOSEN = select(word_models)
VECTORS = select(*word_vectors.c["content_id", "vector"]).where(
    word_vectors.c.model_id == bindparam("model"), word_vectors.c.content_id.in_(bindparam("ids", expanding=True))
)


def chosen(connection: Connection) -> TextModel | None:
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


def add(write: Write, choice: TextModel, vectors: Mapping[int, bytes]) -> None:
    lacking = write.connection.scalars(_unseen().where(contents.c.id.in_(vectors))).all()
    if lacking:
        rows = [{"content_id": id, "model_id": choice.id, "vector": vectors[id]} for id in lacking]
        write.connection.execute(insert(word_vectors), rows)
        labels.touch_contents(write, lacking)


def read(connection: Connection, choice: TextModel, content_ids: Iterable[int]) -> dict[int, bytes]:
    found = (
        connection.execute(VECTORS, {"model": choice.id, "ids": some}).all()
        for some in batched(content_ids, IN_LIST_SIZE)
    )
    return {id: vector for rows in found for id, vector in rows}


def unseen(connection: Connection, limit: int, after: int) -> dict[int, str]:
    """The hashes of the next contents that can be found but have no vector, by id."""
    query = _unseen().add_columns(contents.c.sha256).where(contents.c.id > after)
    return dict(connection.execute(query.order_by(contents.c.id).limit(limit)).all())


def count_unseen(connection: Connection, after: int = 0) -> int:
    later = _unseen().where(contents.c.id > after)
    return connection.execute(select(func.count()).select_from(later.subquery())).scalar_one()


def job_ended(connection: Connection, job_id: int) -> float:
    """When a job that has ended did so, in Unix seconds."""
    return float(connection.execute(select(tables.jobs.c.finished).where(tables.jobs.c.id == job_id)).scalar_one())


def _unseen() -> Select[int]:
    present = exists().where(images.c.content_id == contents.c.id, images.c.state.concat("") == "present")
    return select(contents.c.id).where(present, ~exists().where(word_vectors.c.content_id == contents.c.id))
