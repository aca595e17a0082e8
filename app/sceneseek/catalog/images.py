"""Reading images: records, listings and filters."""

import collections
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, and_, bindparam, exists, false, func, or_, select

from sceneseek.catalog.database import IN_LIST_SIZE
from sceneseek.catalog.labels import digest_metadata
from sceneseek.catalog.tables import PRESENT, contents, images, metadata_digests, roots, tags, unindexed
from sceneseek.errors import NotFoundError
from sceneseek.imaging import locations
from sceneseek.schemas.records import Facets, Image, ImagePage
from sceneseek.schemas.requests import LARGEST_ID, Filters, Listing

ImageRow = Row[*tuple[Any, ...]]  # the columns of ROWS

SCANNED = {"keyword", "colour", "monochrome"}  # the filters that the index applies, and the database does not
ROWS = (
    select(images, *contents.c["sha256", "width", "height", "blank"], roots.c.location, roots.c.offline)
    .join(contents)
    .outerjoin(roots)
)
BY_ID = ROWS.where(images.c.id.in_(bindparam("ids", expanding=True)))
TAGS = select(*tags.c["image_id", "tag"]).where(tags.c.image_id.in_(bindparam("ids", expanding=True)))


def rows(connection: Connection, ids: Sequence[int]) -> dict[int, ImageRow]:
    """Read some images, by id. An id that is unknown or purged is left out."""
    possible = (int(id) for id in ids if 0 <= id <= LARGEST_ID)
    return {
        row.id: row
        for some in itertools.batched(possible, IN_LIST_SIZE)
        for row in connection.execute(BY_ID, {"ids": some}).all()
    }


def row(connection: Connection, image_id: int, state: str | None = "present") -> ImageRow:
    """Read one image, which must be in `state` unless that is None."""
    return required(rows(connection, [image_id]), image_id, state)


def required(among: Mapping[int, ImageRow], image_id: int, state: str | None = "present") -> ImageRow:
    """Pick one image from rows that have been read, and raise unless it is there and in `state`."""
    found = among.get(image_id)
    if found is None:
        raise NotFoundError(f"there is no image {image_id}")
    if state and found.state != state:
        raise NotFoundError(f"image {image_id} is {found.state}")
    return found


def with_contents(connection: Connection, content_ids: Collection[int]) -> Sequence[ImageRow]:
    """List the images that have any of some contents, in any state, ordered by content."""
    return connection.execute(ROWS.where(images.c.content_id.in_(content_ids)).order_by(images.c.content_id)).all()


def highest_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(images.c.id))) or 0


def find_upload(connection: Connection, content_id: int, name: str, collection: str | None) -> int | None:
    """Return the id of an upload with this content and name, in any state, unless it is in another collection."""
    query = select(images.c.id).filter_by(content_id=content_id, root_id=None, name=name)
    if collection:
        query = query.where((images.c.collection == collection) | images.c.collection.is_(None))
    image_id: int | None = connection.scalar(query.order_by(images.c.collection.is_distinct_from(collection)).limit(1))
    return image_id


def latest_change(connection: Connection) -> int:
    return connection.scalar(select(func.max(images.c.revision))) or 0


def offline(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(images.c.id).join(roots).where(roots.c.offline, PRESENT)).all()


def folders(connection: Connection, containing: str, limit: int) -> list[str]:
    """List the folders in images' names that contain some text, in any case. An exact match is first."""
    present = unindexed(images.c.state) == "present"
    indexed = select(images.c.folder).where(present, images.c.root_id.is_not(None)).distinct()
    uploaded = select(images.c.name).where(present, images.c.root_id.is_(None), images.c.name.contains("/"))
    known: set[str] = set()
    for path in (*connection.scalars(indexed), *connection.scalars(uploaded)):
        folder = locations.display(path).rpartition("/")[0]
        while folder and folder not in known:  # add the folder, and each folder above it
            known.add(folder)
            folder = folder.rpartition("/")[0]
    wanted = locations.display(containing).replace("\\", "/").strip("/")

    def rank(folder: str) -> tuple[bool, int, int, str]:
        length = len(folder) if wanted else 0  # without any text, each level is in alphabetical order
        return folder != wanted, folder.count("/"), length, folder

    return sorted((folder for folder in known if wanted.casefold() in folder.casefold()), key=rank)[:limit]


def names(connection: Connection) -> Iterable[ImageRow]:
    """Yield the id, name and root location of every image that has not been purged."""
    query = select(images.c.id, images.c.name, roots.c.location).outerjoin(roots).where(images.c.state != "purged")
    return connection.execute(query)


def count(connection: Connection) -> int:
    """Count the present images."""
    return connection.execute(select(func.count()).where(PRESENT)).scalar_one()


def location(image: ImageRow) -> str | None:
    """Return where an image's file is or was, or None for an upload."""
    return None if image.folder is None else locations.join(image.location, image.folder + image.filename)


def fields(connection: Connection, found: Sequence[ImageRow]) -> list[dict[str, Any]]:
    """Return the fields of `Image` for each row."""
    tagged = collections.defaultdict(list)
    for some in itertools.batched([image.id for image in found], IN_LIST_SIZE):
        for image_id, tag in connection.execute(TAGS, {"ids": some}).all():
            tagged[image_id].append(tag)
    return [
        image._asdict()
        | {
            "bytes": image.size,
            "root": image.location and locations.as_text(image.location),
            "path": _path_as_text(image),
            "offline": bool(image.offline),
            "tags": sorted(tagged[image.id]),
        }
        for image in found
    ]


def _path_as_text(image: ImageRow) -> str | None:
    path = location(image)
    return path and locations.as_text(path)


def records(connection: Connection, found: Sequence[ImageRow]) -> list[Image]:
    return [Image(**values) for values in fields(connection, found)]


def record(connection: Connection, image_id: int, state: str | None = "present") -> Image:
    return records(connection, [row(connection, image_id, state)])[0]


def page(connection: Connection, listing: Listing) -> ImagePage:
    """List one page of the images that pass the filters that the database applies."""
    # Nearly all images are present, so the index on `state` helps only for the other states.
    state = unindexed(images.c.state) if listing.state == "present" else images.c.state
    query = ROWS.where(state == listing.state, *conditions(connection, listing))
    newest_first = listing.order == "newest"
    if listing.cursor is not None:
        query = query.where(images.c.id < listing.cursor if newest_first else images.c.id > listing.cursor)
    query = query.order_by(images.c.id.desc() if newest_first else images.c.id)
    found = connection.execute(query.limit(listing.limit + 1)).all()
    items = records(connection, found[: listing.limit])
    return ImagePage(items=items, next=items[-1].id if len(found) > listing.limit else None)


def passing(connection: Connection, filters: Filters) -> Sequence[int] | None:
    """List the images in any state that pass the database's filters, or return None if no such filter is set.

    It ignores `not_tags`. Nearly all images pass that filter, so it is quicker to subtract the result of `tagged`.
    """
    filters = filters.model_copy(update={"not_tags": []})
    if filters.conditions().keys() <= SCANNED:
        return None
    return connection.scalars(matching(connection, filters)).all()


def tagged(connection: Connection, names: Sequence[str]) -> Sequence[int]:
    """List the images that have any of some tags. An id may come more than once."""
    return connection.scalars(select(tags.c.image_id).where(tags.c.tag.in_(names))).all() if names else []


def in_state(connection: Connection, filters: Filters, state: str) -> Sequence[int]:
    """List the ids of the images in one state that pass the database's filters, ascending."""
    return connection.scalars(matching(connection, filters).where(images.c.state == state).order_by(images.c.id)).all()


def matching(connection: Connection, filters: Filters) -> Select[int]:
    return select(images.c.id).join(contents).where(*conditions(connection, filters))


def conditions(connection: Connection, filters: Filters) -> list[ColumnElement[bool]]:
    """Translate each filter that the database applies into SQL. A new filter gets its rule here."""
    width, height = contents.c.width, contents.c.height
    shapes = {"landscape": width > height, "portrait": width < height, "square": width == height}
    rules: dict[str, Any] = {
        "collection": lambda name: [images.c.collection == name],
        "root": lambda root: [_in_root(connection, root)],
        "path": lambda path: [_at_path(connection, path)],
        "sha256": lambda digest: [contents.c.sha256 == digest],
        "folder": _in_folder,
        "tags": lambda names: [images.c.id.in_(select(tags.c.image_id).where(tags.c.tag == name)) for name in names],
        "not_tags": lambda names: [~exists().where(tags.c.image_id == images.c.id, tags.c.tag.in_(names))],
        "metadata": lambda pairs: [
            images.c.id.in_(select(metadata_digests.c.image_id).where(metadata_digests.c.digest == digest))
            for digest in digest_metadata(pairs)
        ],
        "orientation": lambda shape: [shapes[shape]],
        "min_width": lambda pixels: [width >= pixels],
        "min_height": lambda pixels: [height >= pixels],
        "min_rating": lambda stars: [images.c.rating >= stars],
        "taken_from": lambda day: [images.c.taken >= datetime.combine(day, time.min)],
        "taken_to": lambda day: [images.c.taken <= datetime.combine(day, time.max)],
    }
    for_database = {name: value for name, value in filters.conditions().items() if name not in SCANNED}
    return [condition for name, value in for_database.items() for condition in rules[name](value)]


def _in_root(connection: Connection, root: int | str) -> ColumnElement[bool]:
    if isinstance(root, int):
        return images.c.root_id == root
    return images.c.root_id.in_([id for id, shown in _shown_roots(connection) if shown == locations.display(root)])


def _at_path(connection: Connection, path: str) -> ColumnElement[bool]:
    """Match one file. Paths are compared as displayed, since a name may have its accents in another form."""
    places = []
    for root_id, shown in _shown_roots(connection):
        name = locations.below(locations.display(path), shown)
        if not name:
            continue
        place = [images.c.root_id == root_id, images.c.folder.is_not(None), images.c.name == name]
        if name.isascii():  # an ASCII name has only one form, so the index on folder and filename can find it
            folder, slash, filename = name.rpartition("/")
            place += [images.c.folder == folder + slash, images.c.filename == filename]
        places.append(and_(*place))
    return or_(false(), *places)


def _shown_roots(connection: Connection) -> list[tuple[int, str]]:
    return [
        (id, locations.display(location)) for id, location in connection.execute(select(*roots.c["id", "location"]))
    ]


def _in_folder(folder: str) -> list[ColumnElement[bool]]:
    """Match the start of a name. It does not use LIKE, which ignores case in SQLite but not in Postgres."""
    prefix = locations.display(folder).strip("/") + "/"
    return [] if prefix == "/" else [func.substr(images.c.name, 1, len(prefix)) == prefix]


def facets(connection: Connection) -> Facets:
    def counts(label: ColumnElement[str], source: Any) -> dict[str, int]:
        query = (
            select(label, func.count())
            .select_from(source)
            .where(unindexed(images.c.state) == "present", label.is_not(None))
        )
        return dict(sorted((name, count) for name, count in connection.execute(query.group_by(label))))

    return Facets(collections=counts(images.c.collection, images), tags=counts(tags.c.tag, tags.join(images)))
