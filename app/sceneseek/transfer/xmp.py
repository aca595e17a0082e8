"""Gives tags, ratings and captions back as XMP sidecars, to be copied beside the photos."""

import functools
import os
from collections.abc import Iterable, Iterator

from sceneseek.catalog import descriptions, images, originals
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.descriptions import Labelling
from sceneseek.catalog.images import ImageRow
from sceneseek.errors import SceneseekError
from sceneseek.imaging import locations
from sceneseek.imaging.folders import Folder, Walk, suffix
from sceneseek.imaging.formats import RAW_SUFFIXES
from sceneseek.imaging.metadata import fields
from sceneseek.imaging.metadata.description import describe
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames
from sceneseek.imaging.metadata.xmp import EMPTY, HIERARCHIES, Packet
from sceneseek.runtime.decoders import Decoders
from sceneseek.schemas.records import Image
from sceneseek.transfer.downloads import ZipStream


def as_sidecars(catalog: Catalog, decoders: Decoders, chosen: Iterable[Image]) -> Iterator[bytes]:
    """A zip. A photo is left out if its own sidecar cannot be read, since a new one would overwrite that."""
    archive, sources = ZipStream(), Sources(catalog, decoders)
    for image in chosen:
        try:
            name, packet, labels = sources.of(image)
        except (SceneseekError, OSError, ValueError) as error:
            archive.leave_out(image, error)
            continue
        yield from archive.add([name, f"{image.name}.xmp"], image, [bytes(updated(packet, labels))])
    yield from archive.close()


def updated(packet: Packet, labels: Labelling) -> Packet:
    """Change only what differs, so that hierarchies, translations and a developer's edits all stay."""
    before, wanted = fields.from_xmp(packet), [tag for tag in map(fields.as_text, labels.tags) if tag]
    removed, added = {*before["tags"]} - {*wanted}, [tag for tag in wanted if tag not in before["tags"]]
    for name, separator in ({"dc:subject": "|"} | HIERARCHIES).items():
        there = packet.values(name)
        kept = [item for item in there if removed.isdisjoint(fields.keywords([item.split(separator)]))]
        if name == "dc:subject":
            kept += (tag for tag in wanted if tag not in kept)
        elif there:  # programs that keep a hierarchy read that instead
            kept += (tag for tag in added if separator not in tag)
        if kept != there:
            packet.set_items(name, kept)
    if labels.rating != before["rating"]:
        packet.set("xmp:Rating", None if labels.rating is None else str(labels.rating))
    if labels.caption != before["caption"]:
        packet.set_text("dc:description", labels.caption and fields.as_text(labels.caption))
    return packet


class Sources:
    """Finds what each image's sidecar starts from."""

    def __init__(self, catalog: Catalog, decoders: Decoders) -> None:
        self._catalog, self._decoders, self._listing = catalog, decoders, functools.lru_cache(64)(self._list)

    def of(self, image: Image) -> tuple[str, Packet, Labelling]:
        """The sidecar's name and packet, and the image's labels with any changes to its files since the last scan."""
        with self._catalog.database.read() as connection:
            row, kept = images.row(connection, image.id), descriptions.kept_sidecar(connection, image.id)
        if row.root_id is None:
            name, data = kept or (_usual_name(image.name), EMPTY)
            return name, Packet(data), Labelling(image.tags, image.rating, image.caption)
        location, sidecars = originals.locate(self._catalog, row), self._sidecars(row)
        own = next((sidecar for sidecar in sidecars if suffix(sidecar.name) == ".xmp"), None)
        description = self._decoders.run(describe, location, sidecars)
        if description.problems:
            raise ValueError("; ".join(description.problems.values()))
        with self._catalog.database.read() as connection:
            _, labels = descriptions.followed(connection, {image.id: Labelling.of(description)})[image.id]
        if not own:
            raw = next((sidecar.name for sidecar in sidecars if suffix(sidecar.name) in RAW_SUFFIXES), image.name)
            return _usual_name(raw), Packet(), labels
        with locations.open_file(own.location) as file:
            return own.name, Packet(file.read()), labels

    def _sidecars(self, row: ImageRow) -> list[Sidecar]:
        folder, names = self._listing(row.location, row.folder)
        for problem in [folder.error, *map(folder.problems.get, names.of(row.filename))]:
            if problem:
                raise problem
        paths = (row.folder + name for name in names.of(row.filename))
        return [Sidecar(locations.display(path), locations.join(row.location, path)) for path in paths]

    def _list(self, root: str, path: str) -> tuple[Folder, SidecarNames]:
        folder = next(Walk(root, follow_links=self._catalog.settings.follow_links).folders(path))
        return folder, SidecarNames([*folder.files, *folder.problems])


def _usual_name(photo: str) -> str:
    """Lightroom reads sidecars only for RAW files, and only as `a.xmp`. darktable and digiKam write `a.jpg.xmp`."""
    return (os.path.splitext(photo)[0] if suffix(photo) in RAW_SUFFIXES else photo) + ".xmp"
