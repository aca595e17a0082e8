"""Reads what the search index needs to know of each image, in the order in which the images were written."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, bindparam, func, null, select, tuple_

from sceneseek.catalog.models import StoredModel
from sceneseek.catalog.tables import Id, contents, fingerprints, images, sketches, tags, word_vectors
from sceneseek.schemas.requests import LARGEST_ID

TAGS = select(func.aggregate_strings(tags.c.tag, "\n")).where(tags.c.image_id == images.c.id).scalar_subquery()


BATCH = 4096


class Change(NamedTuple):
    """An image as it is now. For a purged image, the fields that come from its content are None."""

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
    sketches: Sequence[bytes | None]  # one for each signal that has a sketch, in the model's order


def since(connection: Connection, model: StoredModel, words_id: int | None, revision: int) -> Iterator[list[Change]]:
    """Yield the images written after a revision, in batches."""
    return _changes(connection, model, words_id, revision)


def in_state(connection: Connection, model: StoredModel, state: str) -> Iterator[list[Change]]:
    """Yield all the images in one state, in batches and without their word vectors."""
    return _changes(connection, model, None, 0, images.c.state == state)


def _changes(
    connection: Connection, model: StoredModel, words_id: int | None, revision: int, *only: ColumnElement[bool]
) -> Iterator[list[Change]]:
    order = images.c.revision, images.c.id
    later = tuple_(*order) > tuple_(bindparam("revision", type_=Id), bindparam("id", type_=Id))
    query = _query(model, words_id).where(later, *only).order_by(*order).limit(BATCH)
    cursor = {"revision": revision, "id": LARGEST_ID}
    while rows := connection.execute(query, cursor).all():
        yield [_as_change(row) for row in rows]
        cursor = {"revision": rows[-1].revision, "id": rows[-1].id}


def _query(model: StoredModel, words_id: int | None) -> Select[*tuple[Any, ...]]:
    """Select the columns that `_as_change` takes, in its order."""
    source = images.outerjoin(contents).outerjoin(fingerprints)
    sketches_of = {name: sketches.alias() for name, signal in model.encoder.signals.items() if signal.sketch_length}
    for name, table in sketches_of.items():
        joined = and_(table.c.content_id == images.c.content_id, table.c.signal_id == model.signal_ids[name])
        source = source.outerjoin(table, joined)
    if words_id:
        joined = and_(word_vectors.c.content_id == images.c.content_id, word_vectors.c.model_id == words_id)
        source = source.outerjoin(word_vectors, joined)
    return select(
        *images.c["revision", "id", "state", "content_id"],
        *contents.c["blank", "width", "height"],
        *fingerprints.c["fingerprint", "look"],
        sketches_of["layout"].c.coverage,
        word_vectors.c.vector if words_id else null(),
        *images.c["name", "title", "caption"],
        TAGS,
        *(table.c.sketch for table in sketches_of.values()),
    ).select_from(source)


def _as_change(row: Sequence[Any]) -> Change:
    """Unpack a row by position, which is several times as fast as by name."""
    (
        _revision, image, state, content, blank, width, height, fingerprint, appearance, coverage, words,
        name, title, caption, tags, *sketches,
    ) = row  # fmt: skip
    texts = name, title, caption, tags
    return Change(
        image, state, content, blank, width, height, fingerprint, appearance, coverage, words, texts, sketches
    )
