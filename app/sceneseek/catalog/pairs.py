"""Remembers which RAW files in indexed folders are the same shot as the JPEG or HEIC of their name.

That other file is called the rendered one. The two files of such a pair are one image.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import images, pairs, unindexed

HAS_RENDERED_FILE = (
    images.c.root_id == pairs.c.root_id,
    images.c.folder == pairs.c.folder,
    images.c.filename == pairs.c.rendered,
)


class Verdict(NamedTuple):
    """Whether a RAW file and the rendered file of its name are the same shot, as judged for one version of each."""

    size: int  # the RAW file's size
    mtime: int  # the RAW file's modification time
    rendered: str  # the other file's name
    stamps: str  # a digest of both names, sizes and times
    one_shot: bool  # true if the two files are the same shot


def verdicts(connection: Connection, root_id: int, folder: str) -> dict[str, Verdict]:
    """Return a folder's verdicts, by the name of the RAW file."""
    query = select(pairs).filter_by(root_id=root_id, folder=folder)
    return {
        row.raw: Verdict(row.size, row.mtime, row.rendered, row.stamps, row.one_shot)
        for row in connection.execute(query)
    }


def save(write: Write, root_id: int, folder: str, new: Mapping[str, Verdict]) -> None:
    """Store up to `IN_LIST_SIZE` verdicts, by the name of the RAW file."""
    forget(write, root_id, folder, new)
    if new:
        rows = [{"raw": raw, **verdict._asdict()} for raw, verdict in new.items()]
        write.connection.execute(insert(pairs).values(root_id=root_id, folder=folder), rows)


def forget(write: Write, root_id: int, folder: str, raws: Collection[str]) -> None:
    write.connection.execute(delete(pairs).filter_by(root_id=root_id, folder=folder).where(pairs.c.raw.in_(raws)))


def forget_unused(write: Write) -> None:
    """Drop the verdicts whose rendered file has no image."""
    write.connection.execute(delete(pairs).where(~exists().where(*HAS_RENDERED_FILE)))


def with_two_images(connection: Connection) -> Sequence[tuple[int, int]]:
    """List the RAW files that have an image of their own, but may since have become half of a pair.

    Each row has the id of the image that lost such a file, and the id of the pair's image.
    """
    lost = images.alias()
    query = select(lost.c.id, images.c.id).where(
        lost.c.state.in_(("missing", "deleted")),
        lost.c.gone,
        lost.c.size == pairs.c.size,
        pairs.c.one_shot,
        *HAS_RENDERED_FILE,
        ~images.c.gone,
        unindexed(images.c.state).in_(("present", "deleted")),
    )
    either = query.where(lost.c.filename == pairs.c.raw).union(query.where(lost.c.mtime == pairs.c.mtime))
    return connection.execute(either).all()
