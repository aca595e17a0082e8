"""Reading images: records, listings and filters."""

import collections
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, func, select

from sceneseek import locations
from sceneseek.catalog.database import batched
from sceneseek.catalog.labels import digests
from sceneseek.catalog.tables import PRESENT, contents, duplicates, facts, images, roots, tags
from sceneseek.errors import NotFoundError
from sceneseek.records import Facets, Image, ImagePage
from sceneseek.values import LARGEST_ID, Filters, Listing

ImageRow = Row[*tuple[Any, ...]]  # the columns of ROWS

ROWS = (
    select(images, *contents.c["sha256", "width", "height", "blank", "taken"], roots.c.location, roots.c.offline)
    .join(contents)
    .outerjoin(roots)
)
BY_ID = ROWS.where(images.c.id.in_(bindparam("ids", expanding=True)))
TAGS = select(tags).where(tags.c.image_id.in_(bindparam("ids", expanding=True)))


def rows(connection: Connection, ids: Sequence[int]) -> dict[int, ImageRow]:
    possible = (int(id) for id in ids if 0 <= id <= LARGEST_ID)
    return {row.id: row for some in batched(possible) for row in connection.execute(BY_ID, {"ids": some}).all()}


def row(connection: Connection, image_id: int, state: str | None = "present") -> ImageRow:
    """An image in `state`, or with None in any."""
    found = rows(connection, [image_id]).get(image_id)
    if found is None:
        raise NotFoundError(f"there is no image {image_id}")
    if state and found.state != state:
        raise NotFoundError(f"image {image_id} is {found.state}")
    return found


def location(image: ImageRow) -> str | None:
    """Where its file is or was; None for an upload."""
    return None if image.folder is None else locations.join(image.location, image.folder + image.filename)


def fields(connection: Connection, found: Sequence[ImageRow]) -> list[dict[str, Any]]:
    """The fields of `Image` for each row."""
    tagged = collections.defaultdict(list)
    for some in batched(image.id for image in found):
        for image_id, tag in connection.execute(TAGS, {"ids": some}).all():
            tagged[image_id].append(tag)
    return [
        image._asdict()
        | {
            "bytes": image.size,
            "root": image.location and locations.display(image.location),
            "path": (path := location(image)) and locations.display(path),
            "offline": bool(image.offline),
            "tags": sorted(tagged[image.id]),
        }
        for image in found
    ]


def records(connection: Connection, found: Sequence[ImageRow]) -> list[Image]:
    return [Image(**values) for values in fields(connection, found)]


def record(connection: Connection, image_id: int, state: str | None = "present") -> Image:
    return records(connection, [row(connection, image_id, state)])[0]


def page(connection: Connection, listing: Listing) -> ImagePage:
    newest = listing.order == "newest"
    # The concatenation keeps SQLite from sorting all that an index on the state finds, when it can read in id order.
    state = images.c.state.concat("") if listing.state == "present" else images.c.state
    query = ROWS.where(state == listing.state, *conditions(listing))
    if listing.cursor is not None:
        query = query.where(images.c.id < listing.cursor if newest else images.c.id > listing.cursor)
    found = connection.execute(
        query.order_by(images.c.id.desc() if newest else images.c.id).limit(listing.limit + 1)
    ).all()
    items = records(connection, found[: listing.limit])
    return ImagePage(items=items, next=items[-1].id if len(found) > listing.limit else None)


def matching(filters: Filters) -> Select[int]:
    """The ids of the images that pass, in any state."""
    return select(images.c.id).join(contents).where(*conditions(filters))


def conditions(filters: Filters) -> list[ColumnElement[bool]]:
    width, height = contents.c.width, contents.c.height
    shapes = {"landscape": width > height, "portrait": width < height, "square": width == height}
    rules: dict[str, Any] = {
        "collection": lambda name: [images.c.collection == name],
        "root": lambda id: [images.c.root_id == id],
        "folder": _in_folder,
        "tags": lambda names: [images.c.id.in_(select(tags.c.image_id).where(tags.c.tag == name)) for name in names],
        "metadata": lambda pairs: [
            images.c.id.in_(select(facts.c.image_id).where(facts.c.digest == fact)) for fact in digests(pairs)
        ],
        "orientation": lambda shape: [shapes[shape]],
        "min_width": lambda pixels: [width >= pixels],
        "min_height": lambda pixels: [height >= pixels],
        "taken_from": lambda day: [contents.c.taken >= datetime.combine(day, time.min)],
        "taken_to": lambda day: [contents.c.taken <= datetime.combine(day, time.max)],
    }
    return [condition for name, value in filters.conditions().items() for condition in rules[name](value)]


def _in_folder(folder: str) -> list[ColumnElement[bool]]:
    """Not by LIKE, which ignores case in SQLite only."""
    prefix = locations.display(folder).strip("/") + "/"
    return [] if prefix == "/" else [func.substr(images.c.name, 1, len(prefix)) == prefix]


def facets(connection: Connection) -> Facets:
    def counts(label: ColumnElement[str], source: Any) -> dict[str, int]:
        query = (
            select(label, func.count())
            .select_from(source)
            .where(images.c.state.concat("") == "present", label.is_not(None))
        )
        return dict(sorted((name, count) for name, count in connection.execute(query.group_by(label))))

    return Facets(collections=counts(images.c.collection, images), tags=counts(tags.c.tag, tags.join(images)))


def duplicate_groups(connection: Connection, limit: int, after: int) -> list[tuple[int, list[Image]]]:
    """The groups that still have two images or more, each with its id."""
    members = select(duplicates.c.group_id).join(images).where(PRESENT, duplicates.c.group_id > after)
    chosen = (
        members.group_by(duplicates.c.group_id).having(func.count() > 1).order_by(duplicates.c.group_id).limit(limit)
    )
    query = ROWS.add_columns(duplicates.c.group_id).join(duplicates, duplicates.c.image_id == images.c.id)
    found = connection.execute(
        query.where(PRESENT, duplicates.c.group_id.in_(connection.scalars(chosen).all())).order_by(images.c.id)
    ).all()
    groups = collections.defaultdict(list)
    for member, record in zip(found, records(connection, found), strict=True):
        groups[member.group_id].append(record)
    return sorted(groups.items())
