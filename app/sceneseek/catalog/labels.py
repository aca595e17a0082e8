"""Adding and changing images: collections, tags, metadata and states."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

from pydantic import JsonValue
from sqlalchemy import bindparam, delete, func, insert, select, update

from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.digests import Digests
from sceneseek.catalog.tables import (
    contents,
    fingerprints,
    images,
    metadata_digests,
    tags,
    unindexed,
    uploaded_raws,
    uploaded_sidecars,
)
from sceneseek.errors import InvalidRequestError
from sceneseek.schemas.limits import MAX_TAGS
from sceneseek.schemas.requests import Changes, Labels, checked


def digest_metadata(metadata: Mapping[str, JsonValue]) -> set[str]:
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
    """Return the edit that puts a job's labels on an image and takes none off, or None if it has no labels."""
    given: dict[str, Any] = {"collection": labels.collection, "add_tags": labels.tags, "metadata": labels.metadata}
    return Changes(**{name: value for name, value in given.items() if value}) if any(given.values()) else None


def edit(write: Write, ids: Collection[int], changes: Changes) -> None:
    """Apply a user's edit to a few images, and to any missing image whose labels one of them has inherited.

    So if the missing file is copied back, the image that returns is up to date.
    """
    change(write, ids, changes, strict=True)
    edited = select(images.c.content_id).where(images.c.id.in_(ids), images.c.root_id.is_not(None)).correlate(None)
    missing = unindexed(images.c.state) == "missing"
    superseded = select(images.c.id).where(images.c.content_id.in_(edited), missing, images.c.superseded)
    change(write, write.connection.scalars(superseded).all(), changes)


def change(write: Write, ids: Iterable[int], changes: Changes, *, strict: bool = False) -> None:
    """Edit some images. Tags past an image's limit are refused if `strict`, and otherwise left off."""
    connection = write.connection
    for some in batched(ids, IN_LIST_SIZE):
        columns = changes.model_fields_set & {"collection", "rating", "title", "caption"}
        if columns:
            set_columns(write, some, **{name: getattr(changes, name) for name in columns})
        _change_tags(write, some, changes, strict)
        if changes.metadata:
            merged = {
                id: {key: value for key, value in (before | changes.metadata).items() if value is not None}
                for id, before in connection.execute(select(*images.c["id", "metadata"]).where(images.c.id.in_(some)))
            }
            for metadata in merged.values():
                checked(Labels, {"metadata": metadata})  # merging may have taken it past the limit
            set_metadata(write, merged)


def _change_tags(write: Write, ids: Collection[int], changes: Changes, strict: bool) -> None:
    """Add and remove tags.

    A tag in `add_tags` becomes the image's own, so it stays even if the photo's files drop it. A tag from the files
    that `changes.tags` merely keeps goes on following the files.
    """
    if changes.tags is None and not changes.add_tags and not changes.remove_tags:
        return
    set_columns(write, ids)  # this only raises the images' revision, so that indexes read them again
    of_images = tags.c.image_id.in_(ids)
    dropped = tags.c.tag.in_(changes.remove_tags) | (tags.c.tag.in_(changes.add_tags) & tags.c.from_file)
    if changes.tags is not None:
        dropped |= tags.c.tag.not_in(changes.tags)
    write.connection.execute(delete(tags).where(of_images, dropped))

    wanted = sorted({*(changes.tags or ()), *changes.add_tags} - set(changes.remove_tags))
    finding = select(*tags.c["image_id", "tag"]).where(of_images, tags.c.tag.in_(wanted))
    existing = {(id, tag) for id, tag in write.connection.execute(finding)}
    counting = select(tags.c.image_id, func.count()).where(of_images, ~tags.c.from_file).group_by(tags.c.image_id)
    own_counts = dict(write.connection.execute(counting).all())
    rows = []
    for id in ids:
        new = [tag for tag in wanted if (id, tag) not in existing]
        room = max(MAX_TAGS - own_counts.get(id, 0), 0)
        if strict and len(new) > room:
            raise InvalidRequestError(f"image {id} would pass the limit of {MAX_TAGS} tags")
        rows += [{"image_id": id, "tag": tag} for tag in new[:room]]
    if rows:
        write.connection.execute(insert(tags), rows)


def set_metadata(write: Write, new: Mapping[int, Mapping[str, JsonValue]]) -> None:
    """Replace the metadata of up to `IN_LIST_SIZE` images."""
    if not new:
        return
    update_each(write, {id: {"metadata": metadata} for id, metadata in new.items()})
    write.connection.execute(delete(metadata_digests).where(metadata_digests.c.image_id.in_(new)))
    rows = [{"image_id": id, "digest": digest} for id, metadata in new.items() for digest in digest_metadata(metadata)]
    if rows:
        write.connection.execute(insert(metadata_digests), rows)


def insert_images(write: Write, rows: Sequence[Mapping[str, Any]]) -> list[int]:
    """Add images without tags or metadata, and return their ids in order. The rows give the other columns."""
    rows = [{"state": "present", **row, "revision": write.revision, "metadata": {}} for row in rows]
    # Only Postgres is asked to keep the order. SQLite numbers rows in order anyway, and if asked, SQLAlchemy would
    # insert them one by one.
    adding = insert(images).returning(images.c.id, sort_by_parameter_order=write.connection.dialect.name != "sqlite")
    return sorted(write.connection.scalars(adding, rows)) if rows else []


def set_columns(write: Write, ids: Collection[int], *, if_state: str | None = None, **values: Any) -> int:
    """Update some images; with `if_state`, only the ones in that state. Returns how many were updated.

    They take this write's revision, by which search indexes learn of the change.
    """
    statement = update(images).values(revision=write.revision, **values)
    if if_state:
        statement = statement.where(unindexed(images.c.state) == if_state)
    updated = 0
    for some in batched(ids, IN_LIST_SIZE):
        updated += write.connection.execute(statement.where(images.c.id.in_(some))).rowcount
    return updated


def update_each(write: Write, values: Mapping[int, Mapping[str, Any]]) -> None:
    """Give each of some images its own values for the same columns, under this write's revision."""
    if values:
        statement = update(images).where(images.c.id == bindparam("image")).values(revision=write.revision)
        write.connection.execute(statement, [{"image": id, **columns} for id, columns in values.items()])


def touch_contents(write: Write, content_ids: Collection[int]) -> None:
    """Raise the revision of the images of up to `IN_LIST_SIZE` contents, so that indexes read them again."""
    write.connection.execute(update(images).where(images.c.content_id.in_(content_ids)).values(revision=write.revision))


def purge(write: Write, ids: Collection[int]) -> None:
    """Erase some images, except for each file's place and digests, which keep the file out of later scans."""
    for some in batched(ids, IN_LIST_SIZE):
        for table in (tags, metadata_digests, uploaded_sidecars, uploaded_raws):
            write.connection.execute(delete(table).where(table.c.image_id.in_(some)))
        _keep_digests(write, some)
    # A missing image loses its place too, so that its file is indexed as a new image if it comes back.
    set_columns(write, ids, if_state="missing", root_id=None, folder=None, filename=None)
    emptied = dict.fromkeys(
        ("content_id", "collection", "taken", "rating", "title", "caption", "described", "overrides")
    )
    set_columns(write, ids, state="purged", name="", metadata={}, **emptied)


def _keep_digests(write: Write, ids: Collection[int]) -> None:
    query = (
        select(images.c.id, *contents.c["sha256", "taken", "width", "height", "blank"], fingerprints.c.fingerprint)
        .select_from(images.join(contents).outerjoin(fingerprints))
        .where(images.c.id.in_(ids), unindexed(images.c.state) == "deleted", images.c.root_id.is_not(None))
    )
    update_each(write, {row.id: Digests.of(row).as_purged() for row in write.connection.execute(query).all()})


def forget(write: Write, ids: Collection[int]) -> None:
    """Purge images, and forget their files too. The bare rows remain, to tell indexes of the removal."""
    purge(write, ids)
    set_columns(write, ids, root_id=None, folder=None, filename=None, **Digests().as_purged())
