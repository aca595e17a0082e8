"""Reads an uploaded photo's metadata again, from the files that the store and the database have kept."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sceneseek.catalog import file_labels, originals, uploads
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.file_labels import LabelSet, Reading
from sceneseek.catalog.images import ImageRow
from sceneseek.imaging.metadata import fields
from sceneseek.imaging.metadata.description import FileMetadata, read_metadata
from sceneseek.imaging.metadata.keywords import tags_of
from sceneseek.imaging.metadata.sidecars import Sidecar, may_describe
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.runtime.decoders import Decoders


@dataclass(frozen=True)
class UploadFiles:
    names: list[str]  # the photo's name, and then the names of any RAW files that came with it
    reader: Callable[[], FileMetadata]  # reads those files' metadata; a decoder process calls it
    # The name and contents of the XMP sidecar that had the highest priority. No other sidecar is kept.
    kept: tuple[str, bytes] | None

    @functools.cached_property
    def sidecar(self) -> tuple[str, bytes] | None:
        """The kept sidecar, unless it says that it is for another kind of file."""
        if self.kept is None:
            return None
        name, data = self.kept
        return self.kept if may_describe(name, Packet(data), self.names) else None

    def with_sidecar(self, metadata: FileMetadata) -> FileMetadata:
        """Add what the sidecar says to the metadata that `reader` has found."""
        if self.sidecar is None:
            return metadata
        _, data = self.sidecar
        return replace(metadata, beside=[fields.from_xmp(Packet(data)), *metadata.beside])


def find(catalog: Catalog, images: Sequence[ImageRow]) -> dict[int, UploadFiles]:
    """Gather the files of up to `IN_LIST_SIZE` uploaded images, by id."""
    ids, found = [image.id for image in images], {}
    with catalog.database.read() as connection:
        raws, kept = uploads.raws(connection, ids), file_labels.kept_sidecars(connection, ids)
    for image in images:
        beside = [Sidecar(raw.name, catalog.store.locate("originals", raw.sha256)) for raw in raws[image.id]]
        reader = functools.partial(read_metadata, originals.locate(catalog, image), beside, image.name)
        found[image.id] = UploadFiles([image.name, *(raw.name for raw in beside)], reader, kept.get(image.id))
    return found


def read(catalog: Catalog, decoders: Decoders, image: ImageRow) -> FileMetadata:
    """Read all that an upload's files say."""
    files = find(catalog, [image])[image.id]
    return files.with_sidecar(decoders.run(files.reader))


def renewed(image: ImageRow, metadata: FileMetadata) -> Reading:
    """Combine an upload's new metadata with its old reading, which stands in for sidecars that were not kept.

    Takeout's JSON is such a sidecar.
    """
    old = Reading.stored(image)
    from_iptc = set(tags_of(metadata.gathered("iptc_keywords") + metadata.gathered("overridden_keywords")))
    stand_in = {
        "keywords": [(tag,) for tag in old.labels.tags if tag not in from_iptc],
        "rating": None if metadata.first("rating") == fields.REJECTED else old.labels.rating,
        "caption": old.labels.caption,
        "title": old.labels.title,
    }
    new = replace(metadata, beside=[*metadata.beside, old.labels.metadata | stand_in]).description()
    on_another_day = old.taken is not None and (new.taken is None or new.taken.date() != old.taken.date())
    labels = replace(LabelSet.of(new), xmp_files=old.labels.xmp_files)
    return Reading(labels, old.taken if on_another_day else new.taken, sidecars="")
