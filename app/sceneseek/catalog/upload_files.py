"""Reads again what the store and the database have kept of an uploaded photo's files."""

from dataclasses import dataclass, replace

from sceneseek.catalog import descriptions, originals, uploads
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.descriptions import Labelling, Reading
from sceneseek.catalog.images import ImageRow
from sceneseek.imaging.metadata import fields
from sceneseek.imaging.metadata.description import Statements, read_statements
from sceneseek.imaging.metadata.keywords import tags_of
from sceneseek.imaging.metadata.sidecars import Sidecar, may_describe
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.runtime.decoders import Decoders


@dataclass(frozen=True)
class UploadFiles:
    names: list[str]  # of the photo, and then of any RAW files that came with it
    said: Statements
    sidecar_name: str | None = None  # of the XMP that won. No other sidecar is kept
    sidecar: bytes | None = None


def read(catalog: Catalog, decoders: Decoders, image: ImageRow) -> UploadFiles:
    with catalog.database.read() as connection:
        raws, kept = uploads.raws(connection, image.id), descriptions.kept_sidecar(connection, image.id)
    names = [image.name, *(raw.name for raw in raws)]
    beside = [Sidecar(raw.name, catalog.store.locate("originals", raw.sha256)) for raw in raws]
    said = decoders.run(read_statements, originals.locate(catalog, image), beside, image.name)
    if kept:
        name, data = kept
        packet = Packet(data)
        if may_describe(name, packet, names):
            said.beside.insert(0, fields.from_xmp(packet))
            return UploadFiles(names, said, name, data)
    return UploadFiles(names, said)


def renewed(image: ImageRow, said: Statements) -> Reading:
    """What an upload's files say now. Its old reading stands in for the sidecars that are not kept, as Takeout's."""
    old = Reading.stored(image)
    from_iptc = set(tags_of(said.gathered("iptc_keywords") + said.gathered("overridden_keywords")))
    stand_in = {
        "keywords": [(tag,) for tag in old.labels.tags if tag not in from_iptc],
        "rating": None if said.first("rating") == fields.REJECTED else old.labels.rating,
        "caption": old.labels.caption,
        "title": old.labels.title,
    }
    new = replace(said, beside=[*said.beside, old.labels.metadata | stand_in]).description()
    on_another_day = old.taken is not None and (new.taken is None or new.taken.date() != old.taken.date())
    labels = replace(Labelling.of(new), xmp_files=old.labels.xmp_files)
    return Reading(labels, old.taken if on_another_day else new.taken, sidecars="")
