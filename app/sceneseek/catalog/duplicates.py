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
    """List the images of one collection, or of all, as `comparable` does."""
    return comparable(connection, matching(connection, Filters(collection=collection)))


def comparable(connection: Connection, chosen: Select[int]) -> Iterator[tuple[int, ...]]:
    """Yield the id, content id and pixel count of each chosen image, by id. Blank frames are never duplicates."""
    query = chosen.add_columns(images.c.content_id, contents.c.width * contents.c.height)
    return map(tuple, connection.execute(query.where(PRESENT, ~contents.c.blank).order_by(images.c.id)))


def replace(write: Write, grouped: Iterable[Sequence[int]]) -> None:
    """Replace the stored groups. Each row is an image's id, its content id, and the id of its group's first image."""
    write.connection.execute(delete(duplicates))
    for some in batched(grouped, 5000):
        rows = [{"image_id": image, "content_id": content, "group_id": group} for image, content, group in some]
        write.connection.execute(insert(duplicates), rows)


def page(connection: Connection, limit: int, after: int) -> DuplicatePage:
    """List the groups that still have two images or more. An image that has been edited since is in none."""
    group, unchanged = duplicates.c.group_id, PRESENT & (duplicates.c.content_id == images.c.content_id)
    live = select(group).join(images).where(unchanged, group > after).group_by(group).having(func.count() > 1)
    chosen = connection.scalars(live.order_by(group).limit(limit + 1)).all()
    rows = ROWS.add_columns(group).join(duplicates, duplicates.c.image_id == images.c.id)
    found = connection.execute(rows.where(unchanged, group.in_(chosen[:limit])).order_by(group, images.c.id)).all()
    groups = collections.defaultdict(list)
    for member, record in zip(found, records(connection, found), strict=True):
        groups[member.group_id].append(record)
    return DuplicatePage(groups=list(groups.values()), next=chosen[limit - 1] if len(chosen) > limit else None)
