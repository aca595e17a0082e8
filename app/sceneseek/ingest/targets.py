"""From the paths that a caller names to the folders and archives of a job."""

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
    """Makes roots of new folders; unless `confined`, when every path must lie inside an existing one."""
    with catalog.database.read() as connection:
        known = {root.location for root in roots.read(connection) if root.whole}
    targets = Targets()
    for path in paths:
        location = locations.resolve(os.fspath(path))
        private = (
            locations.below(location, str(catalog.settings.home)),
            locations.below(location, catalog.store.location),
        )
        if confined and not any(locations.below(location, root) is not None for root in known):
            raise ForbiddenError(
                "the path is not inside a folder that the operator named with `sceneseek serve` or `sceneseek index`"
            )
        if confined and any(inner is not None for inner in private) and location not in known:
            raise ForbiddenError("the path is inside the library's own home")
        try:
            if location in known or locations.is_folder(location):  # a root that is gone is for the job to report
                targets.folders[location] = None
                continue
            if not locations.is_remote(location) and not os.path.isfile(location):
                raise OSError("it is not a regular file")
            locations.stamp(location)  # which refuses a cloud placeholder
            with locations.open_file(location) as file:
                is_archive = archives.is_archive(file, location)
        except OSError as error:
            cause = (
                "there is no such file or folder" if isinstance(error, FileNotFoundError) else error.strerror or error
            )
            raise NotFoundError(f"cannot index {locations.display(os.fspath(path))}: {cause}") from None
        folder, name = os.path.split(location)
        if is_archive:
            targets.archives.append(location)
        elif (names := targets.folders.setdefault(folder, [])) is not None:
            names.append(name)
    if targets.folders:
        with catalog.database.write() as write:
            for folder, names in sorted(targets.folders.items()):
                roots.register(write, folder, names is None, collection)
    return targets
