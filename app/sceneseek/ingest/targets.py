"""Classifies the paths that a caller names as whole folders, single files or archives."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from sceneseek.catalog import roots
from sceneseek.catalog.catalog import Catalog
from sceneseek.errors import ForbiddenError, NotFoundError
from sceneseek.imaging import locations
from sceneseek.ingest import archives


@dataclass
class Targets:
    folders: dict[str, list[str] | None] = field(default_factory=dict)  # the files to index in each, or None for all
    archives: list[str] = field(default_factory=list)


def resolve_targets(
    catalog: Catalog, paths: Sequence[str | os.PathLike[str]], collection: str | None, confined: bool
) -> Targets:
    """Check each path, and make roots of the new folders. With `confined`, every path must lie in a whole root."""
    with catalog.database.read() as connection:
        whole_roots = {root.location for root in roots.read(connection) if root.whole}
    targets = Targets()
    for path in paths:
        location = locations.resolve(os.fspath(path))
        if confined:
            _require_in_a_root(catalog, location, whole_roots)
        try:
            # A known root is accepted even if it is missing, and the job then reports that.
            if location in whole_roots or locations.is_folder(location):
                targets.folders[location] = None
            elif _is_archive(location):
                targets.archives.append(location)
            else:
                folder, name = os.path.split(location)
                names = targets.folders.setdefault(folder, [])
                if names is not None:  # None means that the whole folder is included already
                    names.append(name)
        except OSError as error:
            cause = "there is no such file or folder" if isinstance(error, FileNotFoundError) else error.strerror
            raise NotFoundError(f"cannot index {locations.display(os.fspath(path))}: {cause or error}") from None
    if targets.folders:
        with catalog.database.write() as write:
            for folder, names in sorted(targets.folders.items()):
                roots.register(write, folder, whole=names is None, collection=collection)
    return targets


def _require_in_a_root(catalog: Catalog, location: str, root_locations: set[str]) -> None:
    def is_inside(folder: str) -> bool:
        return locations.below(location, folder) is not None

    if not any(map(is_inside, root_locations)):
        raise ForbiddenError(
            "the path is not inside a folder that the operator named with `sceneseek serve` or `sceneseek index`"
        )
    is_private = is_inside(str(catalog.settings.home)) or is_inside(catalog.store.location)
    if is_private and location not in root_locations:
        raise ForbiddenError("the path is inside the library's own home")


def _is_archive(location: str) -> bool:
    """Open a file to see whether it is an archive. Anything that cannot be read as a file raises `OSError`."""
    if not locations.is_remote(location) and not os.path.isfile(location):
        raise OSError("it is not a regular file")
    locations.stamp(location)  # raises for an online-only file, which opening would download
    with locations.open_file(location) as file:
        return archives.is_archive(file, location)
