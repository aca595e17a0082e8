"""Adding and changing images: collections, tags, metadata and states."""

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pydantic import JsonValue
from sqlalchemy import case, delete, exists, insert, select, update

from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.tables import contents, images, metadata_digests, tags
from sceneseek.errors import InvalidRequestError
from sceneseek.schemas.requests import Changes, Labels, checked

HAS_LABELS = (
    images.c.collection.is_not(None)
    | exists().where(tags.c.image_id == images.c.id)
    | exists().where(metadata_digests.c.image_id == images.c.id)
)


def digests(metadata: Mapping[str, JsonValue]) -> set[str]:
    """Hash each key with its value, or with each element of a list, for the metadata filter to look up.

    2019 and "2019" give the same digest, since a CSV has only text.
    """

    def digest(key: str, value: JsonValue) -> str:
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        return hashlib.blake2b(json.dumps([key, text]).encode(), digest_size=16).hexdigest()

    return {
        digest(key, item)
        for key, value in metadata.items()
        for item in (value if isinstance(value, list) and value else [value])
    }


def additions(labels: Labels) -> Changes | None:
    """The edit that puts a job's labels on an image, and takes none off."""
    given: dict[str, Any] = {"collection": labels.collection, "add_tags": labels.tags, "metadata": labels.metadata}
    return Changes(**{name: value for name, value in given.items() if value}) if any(given.values()) else None


def change(write: Write, ids: Iterable[int], changes: Changes) -> None:
    connection = write.connection
    for some in batched(ids):
        if "collection" in changes.model_fields_set:
            set_columns(write, some, collection=changes.collection)
        added = {*(changes.tags or ()), *changes.add_tags} - {*changes.remove_tags}
        if changes.tags is not None or added or changes.remove_tags:
            replaced = [] if changes.tags is not None else [tags.c.tag.in_([*added, *changes.remove_tags])]
            connection.execute(delete(tags).where(tags.c.image_id.in_(some), *replaced))
        if added:
            connection.execute(insert(tags), [{"image_id": id, "tag": tag} for id in some for tag in added])
        if changes.metadata:
            for id, before in connection.execute(
                select(images.c.id, images.c.metadata).where(images.c.id.in_(some))
            ).all():
                _set_metadata(
                    write, id, {key: value for key, value in (before | changes.metadata).items() if value is not None}
                )


def _set_metadata(write: Write, image_id: int, metadata: dict[str, JsonValue]) -> None:
    checked(Labels, {"metadata": metadata})  # merging may have taken it past the limit
    set_columns(write, [image_id], metadata=metadata)
    write.connection.execute(delete(metadata_digests).where(metadata_digests.c.image_id == image_id))
    if metadata:
        write.connection.execute(
            insert(metadata_digests), [{"image_id": image_id, "digest": digest} for digest in digests(metadata)]
        )


def inherit(write: Write, heir: int, source: int) -> None:
    """Add one image's labels to another's. Where they clash, the heir keeps its own."""
    own, theirs = (
        write.connection.execute(select(*images.c["collection", "metadata"]).where(images.c.id == id)).one()
        for id in (heir, source)
    )
    names = write.connection.scalars(select(tags.c.tag).where(tags.c.image_id == source)).all()
    change(write, [heir], Changes.model_construct(collection=own.collection or theirs.collection, add_tags=list(names)))
    if theirs.metadata:
        with contextlib.suppress(InvalidRequestError):  # together they may be past the limit
            _set_metadata(write, heir, theirs.metadata | own.metadata)


def insert_images(write: Write, rows: Sequence[Mapping[str, Any]]) -> list[int]:
    """Add images without tags or metadata, and return their ids. The rows give the other columns."""
    rows = [{"state": "present", **row, "revision": write.revision, "metadata": {}} for row in rows]
    return list(write.connection.scalars(insert(images).returning(images.c.id), rows)) if rows else []


def set_columns(write: Write, ids: Collection[int], *, if_state: str | None = None, **values: Any) -> int:
    """Update images, or those of them in one state, under this write's revision, by which indexes learn of it.

    Returns how many.
    """
    statement = update(images).values(revision=write.revision, **values)
    if if_state:
        statement = statement.where(images.c.state.concat("") == if_state)  # which keeps SQLite to the ids
    return sum(write.connection.execute(statement.where(images.c.id.in_(some))).rowcount for some in batched(ids))


def purge(write: Write, ids: Collection[int]) -> None:
    """Forget all but each file's place and hash, which keep it out of later scans."""
    for some in batched(ids):
        for table in (tags, metadata_digests):
            write.connection.execute(delete(table).where(table.c.image_id.in_(some)))
    sha256 = select(contents.c.sha256).where(contents.c.id == images.c.content_id).scalar_subquery()
    set_columns(write, ids, if_state="deleted", purged_sha256=case((images.c.root_id.is_not(None), sha256)))
    set_columns(write, ids, if_state="missing", root_id=None, folder=None, filename=None)  # it may come back as new
    set_columns(write, ids, state="purged", content_id=None, name="", collection=None, metadata={})


def forget(write: Write, ids: Collection[int]) -> None:
    """Purge images, and forget their files too. The bare rows remain, to tell indexes of the removal."""
    purge(write, ids)
    set_columns(write, ids, root_id=None, folder=None, filename=None, purged_sha256=None)
