"""Reads pending files and images as one type, for `ingest.identity` to match.

An image stands for its file as that was last seen.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from sceneseek.catalog.database import IN_LIST_SIZE
from sceneseek.catalog.digests import Digests
from sceneseek.catalog.folders import Place
from sceneseek.catalog.tables import contents, fingerprints, images, pending_files, roots, unindexed
from sceneseek.imaging import locations
from sceneseek.imaging.locations import Stamp

MAX_TWINS = 32  # images with the same content that are considered for one file
PICTURE = *contents.c["sha256", "taken", "width", "height", "blank"], fingerprints.c.fingerprint, roots.c.location
RECORDS = select(
    *images.c["id", "state", "root_id", "folder", "filename", "name", "size", "mtime", "gone", "horizon", "revision"],
    *images.c["content_id", "job_id", "superseded", "purged_sha256", "purged_pixels", "purged_taken"],
    *PICTURE,
    roots.c.horizon.label("root_horizon"),
).select_from(images.join(roots).outerjoin(contents).outerjoin(fingerprints))
COPY_OF = select(func.min(images.c.id)).where(
    images.c.content_id == pending_files.c.content_id, unindexed(images.c.state) == "present"
)
PENDING = select(
    *pending_files.c["root_id", "folder", "filename", "size", "mtime", "named", "content_id"],
    *PICTURE,
    COPY_OF.scalar_subquery().label("copy_of"),
).select_from(pending_files.join(roots).join(contents).outerjoin(fingerprints))


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class ScannedFile:
    """A file in a folder, and what it shows."""

    root: str  # the root's location
    path: str  # below the root
    place: Place | None  # None once another image has taken this place
    stamp: Stamp
    digests: Digests
    content_id: int | None  # None for a purged image, as are `taken` and `fingerprint`
    taken: datetime | None  # by the camera's own record
    fingerprint: bytes | None
    named: bool = False  # the caller named this very file, and not its folder
    copy_of: int | None = None  # for a pending file, the oldest present image that has its bytes

    @property
    def location(self) -> str:
        return locations.join(self.root, self.path)

    @property
    def filename(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class ImageRecord(ScannedFile):
    """An image, and its file as it was last seen."""

    id: int
    root_id: int
    job_id: int | None  # the job that last read the file
    state: str
    gone: bool  # an earlier scan found its place empty
    superseded: bool  # its file is gone, and a copy has inherited its labels
    horizon: int  # images up to this id existed beside its file, so none of them is that file after a move
    revision: int

    @property
    def is_removed(self) -> bool:
        return self.state in ("deleted", "purged")


def pending(connection: Connection, job_id: int) -> list[ScannedFile]:
    """List the files that a job has read and has yet to give to an image."""
    query = PENDING.where(pending_files.c.job_id == job_id).order_by(*pending_files.primary_key)
    return [
        ScannedFile(
            **_shared(row),
            path=row.folder + row.filename,
            digests=Digests.of(row),
            named=row.named,
            copy_of=row.copy_of,
        )
        for row in connection.execute(query)
    ]


def records(connection: Connection, ids: Collection[int]) -> list[ImageRecord]:
    return [record for some in batched(ids, IN_LIST_SIZE) for record in _records(connection, images.c.id.in_(some))]


def without_file(connection: Connection) -> list[ImageRecord]:
    """List the images whose file earlier scans did not find."""
    return _records(
        connection, images.c.state.in_(("missing", "deleted", "purged")), images.c.gone | (images.c.state == "missing")
    )


def newer_than(connection: Connection, image_id: int) -> list[ImageRecord]:
    """List the present images that have a higher id."""
    return _records(connection, images.c.id > image_id, unindexed(images.c.state) == "present")


def offline_in(connection: Connection, root_id: int) -> list[ImageRecord]:
    """List an offline root's present images, other than those that have been found elsewhere as edits."""
    return _records(connection, images.c.root_id == root_id, images.c.state == "present", ~images.c.superseded)


def twins(connection: Connection, content_id: int | None, filename: str) -> list[ImageRecord]:
    """List some of the images that have a content. Those with the same file name come first."""
    likeliest = images.c.filename.is_distinct_from(filename), images.c.gone, images.c.revision
    query = RECORDS.where(images.c.content_id == content_id).order_by(*likeliest).limit(MAX_TWINS)
    return list(map(_record, connection.execute(query)))


def purged(connection: Connection) -> list[ImageRecord]:
    return _records(connection, images.c.state == "purged")


def taken_at(connection: Connection, taken: datetime | None) -> set[str]:
    """Return up to three hashes of images that have exactly this capture time."""
    query = select(contents.c.sha256).join(images).where(contents.c.taken == taken).distinct()
    return set(connection.scalars(query.limit(3)))


def _records(connection: Connection, *conditions: ColumnElement[bool]) -> list[ImageRecord]:
    return list(map(_record, connection.execute(RECORDS.where(*conditions))))


def _record(row: Row[*tuple[Any, ...]]) -> ImageRecord:
    return ImageRecord(
        **_shared(row),
        path=row.name if row.folder is None else row.folder + row.filename,
        digests=Digests.of(row) if row.content_id else Digests(row.purged_sha256, row.purged_pixels, row.purged_taken),
        id=row.id,
        root_id=row.root_id,
        job_id=row.job_id,
        state=row.state,
        gone=row.gone,
        superseded=row.gone and row.superseded,
        horizon=max(row.id, row.root_horizon, row.horizon or 0),
        revision=row.revision,
    )


def _shared(row: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    return {
        "root": row.location,
        "place": None if row.folder is None else Place.of(row),
        "stamp": Stamp(row.size, row.mtime),
        "content_id": row.content_id,
        "taken": row.taken,
        "fingerprint": row.fingerprint,
    }
