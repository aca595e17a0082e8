"""Models, contents and their codes."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, Exists, Select, bindparam, delete, exists, insert, select, update

from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.tables import codes, contents, images, library, models, sketches, uploads
from sceneseek.extraction import Content
from sceneseek.weights import Weights

CODES = select(codes.c.content_id, codes.c.code).where(
    codes.c.model_id == bindparam("model"), codes.c.content_id.in_(bindparam("ids", expanding=True))
)
UPLOADED = select(contents.c.sha256, images.c.name).join(images).where(images.c.root_id.is_(None))


def add_model(write: Write, weights: Weights) -> int:
    known = write.connection.scalar(select(models.c.id).where(models.c.identity == weights.identity))
    adding = insert(models).values(identity=weights.identity, weights=weights.data).returning(models.c.id)
    return int(known or write.connection.execute(adding).scalar_one())


def read_weights(connection: Connection, model_id: int) -> Weights:
    identity, data = connection.execute(
        select(models.c.identity, models.c.weights).where(models.c.id == model_id)
    ).one()
    return Weights(data, identity)


def switch_model(write: Write, model_id: int) -> None:
    """Make one model the library's own, and drop the others with their codes."""
    write.connection.execute(update(library).values(model_id=model_id))
    write.connection.execute(delete(models).where(models.c.id != model_id))


def encoded(connection: Connection, model_id: int, hashes: Collection[str]) -> dict[str, int]:
    """The ids of the contents that already have a code."""
    query = select(contents.c.sha256, contents.c.id).where(_has_code(model_id))
    return {
        sha: id for some in batched(hashes) for sha, id in connection.execute(query.where(contents.c.sha256.in_(some)))
    }


def add(write: Write, model_id: int, new: Iterable[Content]) -> None:
    """Contents and codes that are there already are left as they are."""
    connection, unique = write.connection, {content.sha256: content for content in new}
    for sha256 in encoded(connection, model_id, unique):
        del unique[sha256]
    if not unique:
        return
    find = select(contents.c.sha256, contents.c.id).where(contents.c.sha256.in_(unique))
    known = set(connection.scalars(find))
    if rows := [
        {
            "sha256": sha256,
            "width": content.size[0],
            "height": content.size[1],
            "blank": content.blank,
            "taken": content.taken,
        }
        for sha256, content in unique.items()
        if sha256 not in known
    ]:
        connection.execute(insert(contents), rows)
    keys = [({"content_id": id, "model_id": model_id}, unique[sha256]) for sha256, id in connection.execute(find)]
    connection.execute(insert(codes), [key | {"code": content.code} for key, content in keys])
    connection.execute(insert(sketches), [key | {"sketch": content.sketch} for key, content in keys])


def read_codes(connection: Connection, model_id: int, content_ids: Sequence[int]) -> dict[int, bytes]:
    return {
        id: code
        for some in batched(content_ids)
        for id, code in connection.execute(CODES, {"model": model_id, "ids": some}).all()
    }


def lacking_codes(model_id: int) -> Select[int]:
    """The contents that can be searched or restored, and have no code from a model."""
    in_use = exists().where(images.c.content_id == contents.c.id, images.c.state.in_(("present", "deleted")))
    return select(contents.c.id).where(in_use, ~_has_code(model_id)).order_by(contents.c.id)


def remove_unused(write: Write) -> list[str]:
    """Delete the contents that no image has, and return their hashes."""
    unused = ~exists().where(images.c.content_id == contents.c.id)
    return list(write.connection.scalars(delete(contents).where(unused).returning(contents.c.sha256)))


def unneeded_originals(write: Write, hashes: Collection[str]) -> set[str]:
    """Those of the hashes that neither an uploaded image nor a waiting upload has."""
    needed: set[str] = set()
    for some in batched(hashes):
        needed.update(write.connection.scalars(UPLOADED.where(contents.c.sha256.in_(some))))
        needed.update(write.connection.scalars(select(uploads.c.sha256).where(uploads.c.sha256.in_(some))))
    return set(hashes) - needed


def _has_code(model_id: int) -> Exists:
    return exists().where(sketches.c.content_id == contents.c.id, sketches.c.model_id == model_id)
