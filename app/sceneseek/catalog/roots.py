"""Roots: the folders that the operator has named for indexing."""

import os
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select, update

from sceneseek.catalog import backfills, jobs, labels
from sceneseek.catalog.database import Write
from sceneseek.catalog.images import highest_id
from sceneseek.catalog.tables import PRESENT, images, roots
from sceneseek.errors import InvalidRequestError, NotFoundError
from sceneseek.imaging import locations
from sceneseek.schemas import records


@dataclass(frozen=True)
class RootRow:
    id: int
    location: str
    whole: bool  # false if only single files in it were named
    offline: bool
    collection: str | None
    horizon: int  # the highest image id when all its files were last seen: see `tables.roots`


def read(connection: Connection) -> list[RootRow]:
    return [RootRow(*row) for row in connection.execute(select(roots).order_by(roots.c.id))]


def containing(known: list[RootRow], folder: str) -> RootRow | None:
    """Return the innermost of the `known` roots that holds a folder's files."""
    holders = (
        root
        for root in known
        if root.location == folder or (root.whole and locations.below(folder, root.location) is not None)
    )
    return max(holders, key=lambda root: len(root.location), default=None)


def register(write: Write, folder: str, whole: bool, collection: str | None) -> None:
    """Make sure that some root holds `folder`. A folder inside another root does not become a second one."""
    known = read(write.connection)
    root = containing(known, folder)
    for inner in known:
        if whole and not inner.whole and locations.below(inner.location, folder):
            set_columns(write, inner.id, whole=True)
    if root is None:
        values = {"collection": collection if whole else None, "horizon": highest_id(write.connection)}
        write.connection.execute(insert(roots).values(location=folder, whole=whole, offline=False, **values))
    elif whole and root.location == folder:
        set_columns(write, root.id, whole=True, collection=collection or root.collection)


def set_columns(write: Write, root_id: int, **values: object) -> None:
    write.connection.execute(update(roots).where(roots.c.id == root_id).values(**values))


def advance_horizon(write: Write, root_id: int, highest_id: int) -> None:
    """Note that all the files of a root have been seen, at a time when no image had an id above `highest_id`."""
    write.connection.execute(
        update(roots).where(roots.c.id == root_id, roots.c.horizon < highest_id).values(horizon=highest_id)
    )


def find(connection: Connection, folder: str | os.PathLike[str]) -> RootRow:
    spellings = locations.resolve(os.fspath(folder)), os.path.abspath(folder)  # the old place may be a link by now
    root = next((root for root in read(connection) if root.location in spellings), None)
    if root is None:
        raise NotFoundError(
            f"{locations.display(os.fspath(folder))} is not an indexed folder: `sceneseek roots` lists them"
        )
    return root


def relocate(write: Write, root: RootRow, target: str) -> None:
    """Move a root, and the roots inside it."""
    known = read(write.connection)
    below = {other.id: locations.below(other.location, root.location) for other in known}
    moving = {id: inner for id, inner in below.items() if inner is not None}
    holder = containing([other for other in known if other.id not in moving], target)
    if holder:
        raise InvalidRequestError(
            f"{locations.display(target)} is already indexed, as part of {locations.display(holder.location)}"
        )
    for root_id, inner in moving.items():
        set_columns(write, root_id, location=locations.join(target, inner), offline=False)


def forget(write: Write, root: RootRow) -> None:
    query = select(images.c.id, images.c.name).where(images.c.root_id == root.id)
    names = dict(write.connection.execute(query).all())
    jobs.forget_names(write, names.values())
    labels.forget(write, names)
    backfills.add(write, "sweep")
    write.connection.execute(delete(roots).where(roots.c.id == root.id))


def latest_scans(connection: Connection) -> dict[int, str]:
    """Return the state of the latest job that was to scan the whole of each root, by the root's id."""
    known = {root.location: root.id for root in read(connection)}
    return {known[folder]: state for folder, state in reversed(jobs.latest_scans(connection)) if folder in known}


def describe(connection: Connection) -> list[records.Root]:
    counts = dict(
        connection.execute(select(images.c.root_id, func.count()).where(PRESENT).group_by(images.c.root_id)).all()
    )
    scans = latest_scans(connection)
    return [
        records.Root(
            id=root.id,
            path=locations.as_text(root.location),
            offline=root.offline,
            paused=scans.get(root.id) == "cancelled",
            images=counts.get(root.id, 0),
        )
        for root in read(connection)
    ]
