"""The groups that the latest search for near-duplicates found."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from sqlalchemy import Connection, Select, delete, func, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.images import ROWS, matching, records
from sceneseek.catalog.tables import PRESENT, contents, duplicates, images
from sceneseek.schemas.records import DuplicatePage
from sceneseek.schemas.requests import Filters


def candidates(connection: Connection, collection: str | None) -> Iterator[tuple[int, ...]]:
    """The id, content and pixel count of each image to compare, by id. Blank frames are never duplicates."""
    return _candidates(connection, matching(connection, Filters(collection=collection)))


def members(connection: Connection) -> Iterator[tuple[int, ...]]:
    """The same for the images that are in a stored group."""
    return _candidates(
        connection, matching(connection, Filters()).join(duplicates, duplicates.c.image_id == images.c.id)
    )


def _candidates(connection: Connection, chosen: Select[int]) -> Iterator[tuple[int, ...]]:
    query = chosen.add_columns(images.c.content_id, contents.c.width * contents.c.height)
    return map(tuple, connection.execute(query.where(PRESENT, ~contents.c.blank).order_by(images.c.id)))


def replace(write: Write, grouped: Iterable[Sequence[int]]) -> None:
    """Each row is an image's id, its content, and the id of the first image in its group."""
    write.connection.execute(delete(duplicates))
    for some in batched(grouped, 5000):
        rows = [{"image_id": image, "content_id": content, "group_id": group} for image, content, group in some]
        write.connection.execute(insert(duplicates), rows)


def page(connection: Connection, limit: int, after: int) -> DuplicatePage:
    """The groups that still have two images or more. An image that has been edited since is in none."""
    group, unchanged = duplicates.c.group_id, PRESENT & (duplicates.c.content_id == images.c.content_id)
    live = select(group).join(images).where(unchanged, group > after).group_by(group).having(func.count() > 1)
    chosen = connection.scalars(live.order_by(group).limit(limit + 1)).all()
    rows = ROWS.add_columns(group).join(duplicates, duplicates.c.image_id == images.c.id)
    found = connection.execute(rows.where(unchanged, group.in_(chosen[:limit])).order_by(group, images.c.id)).all()
    groups = collections.defaultdict(list)
    for member, record in zip(found, records(connection, found), strict=True):
        groups[member.group_id].append(record)
    return DuplicatePage(groups=list(groups.values()), next=chosen[limit - 1] if len(chosen) > limit else None)
