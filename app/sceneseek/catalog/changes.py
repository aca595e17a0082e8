"""What an index needs to know of each image, in the order in which images were written."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, null, select, tuple_

from sceneseek.catalog.models import StoredModel
from sceneseek.catalog.tables import Id, contents, fingerprints, images, sketches, tags, word_vectors
from sceneseek.schemas.requests import LARGEST_ID

TAGS = select(func.aggregate_strings(tags.c.tag, "\n")).where(tags.c.image_id == images.c.id).scalar_subquery()


class Change(NamedTuple):
    image: int
    state: str
    content: int
    blank: bool
    width: int
    height: int
    fingerprint: bytes | None
    appearance: bytes | None
    coverage: bytes | None
    words: bytes | None  # the image-text model's vector
    texts: Sequence[str | None]  # its name, title, caption and tags
    sketches: Sequence[bytes | None]  # for each signal that has them


def since(connection: Connection, model: StoredModel, words_id: int | None, revision: int) -> Iterator[list[Change]]:
    """The images written after a revision, in batches."""
    return _changes(connection, model, words_id, revision)


def in_state(connection: Connection, model: StoredModel, state: str) -> Iterator[list[Change]]:
    return _changes(connection, model, None, 0, images.c.state == state)


def _changes(
    connection: Connection, model: StoredModel, words_id: int | None, revision: int, *only: ColumnElement[bool]
) -> Iterator[list[Change]]:
    source = images.outerjoin(contents).outerjoin(fingerprints)
    own = {name: sketches.alias() for name, signal in model.encoder.signals.items() if signal.sketch_length}
    for name, table in own.items():
        joined = and_(table.c.content_id == images.c.content_id, table.c.signal_id == model.signal_ids[name])
        source = source.outerjoin(table, joined)
    if words_id:
        joined = and_(word_vectors.c.content_id == images.c.content_id, word_vectors.c.model_id == words_id)
        source = source.outerjoin(word_vectors, joined)
    columns: list[Any] = [*images.c["revision", "id", "state", "content_id"], *contents.c["blank", "width", "height"]]
    columns += *fingerprints.c["fingerprint", "look"], own["layout"].c.coverage
    columns += word_vectors.c.vector if words_id else null(), *images.c["name", "title", "caption"], TAGS
    order, cursor = (images.c.revision, images.c.id), {"revision": revision, "id": LARGEST_ID}
    later = tuple_(*order) > tuple_(bindparam("revision", type_=Id), bindparam("id", type_=Id))
    query = select(*columns, *(table.c.sketch for table in own.values())).select_from(source).where(later, *only)
    while rows := connection.execute(query.order_by(*order).limit(4096), cursor).all():
        yield [Change._make((*row[1:11], row[11:15], row[15:])) for row in rows]
        cursor = {"revision": rows[-1][0], "id": rows[-1][1]}
