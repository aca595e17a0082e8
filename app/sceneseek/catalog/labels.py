"""Changing images: collections, tags, metadata and states."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pydantic import JsonValue
from sqlalchemy import ColumnElement, delete, insert, select, update

from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.tables import facts, images, tags
from sceneseek.values import Changes, Labels, checked


def digests(metadata: Mapping[str, JsonValue]) -> set[str]:
    """One for each value, and for each element of a list. 2019 and "2019" are alike, since a CSV has only text."""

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
    write.connection.execute(delete(facts).where(facts.c.image_id == image_id))
    if metadata:
        write.connection.execute(
            insert(facts), [{"image_id": image_id, "digest": digest} for digest in digests(metadata)]
        )


def set_columns(write: Write, ids: Collection[int], *only: ColumnElement[bool], **values: Any) -> int:
    """Update images under this write's revision, by which indexes learn of it. Returns how many."""
    statement = update(images).where(*only).values(revision=write.revision, **values)
    return sum(write.connection.execute(statement.where(images.c.id.in_(some))).rowcount for some in batched(ids))


def purge(write: Write, ids: Collection[int]) -> None:
    """Forget all but where each file was, which keeps it out of later scans and tells indexes of the removal."""
    for some in batched(ids):
        for table in (tags, facts):
            write.connection.execute(delete(table).where(table.c.image_id.in_(some)))
    set_columns(write, ids, images.c.state == "missing", folder=None, filename=None)  # it may come back as a new image
    set_columns(write, ids, state="purged", content_id=None, name="", collection=None, metadata={})
