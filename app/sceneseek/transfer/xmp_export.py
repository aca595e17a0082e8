"""Exports labels as XMP sidecars, named so that copying them beside the photos replaces only the photos' own."""

import collections
import functools
import itertools
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sceneseek.catalog import file_labels, images, originals, pairs, upload_metadata, uploads
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.file_labels import ImageLabels, LabelSet
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.upload_metadata import UploadFiles
from sceneseek.errors import SceneseekError
from sceneseek.imaging import locations
from sceneseek.imaging.edits import is_same_shot
from sceneseek.imaging.folders import Folder, Walk, suffix
from sceneseek.imaging.formats import RAW_SUFFIXES
from sceneseek.imaging.metadata.description import FileMetadata, read_metadata, read_sidecar, sidecar_names
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames, declared_kind, is_sidecar, kind_of
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.runtime.decoders import Decoders
from sceneseek.schemas.records import Image
from sceneseek.transfer.xmp_edits import edited_sidecar
from sceneseek.transfer.zip_export import ZipStream

# The zip's folder for uploads. Like the roots' folders, it has a name that users' photo folders will not have.
UPLOADS = "sceneseek-uploads/"
# The characters of a path that a zip, or a program that unpacks it, would alter.
ALTERED = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
LONGEST_NAME = 255  # bytes, in the usual file systems
BATCH = 100  # photos for each database query, and for each call of a decoder
PROBLEMS = (SceneseekError, OSError, ValueError)  # these errors leave one photo out, and the export goes on


def as_sidecars(catalog: Catalog, decoders: Decoders, chosen: Iterable[Image]) -> Iterator[bytes]:
    """Stream a zip of sidecars. A photo is left out if its sidecar might lose something, or replace another file."""
    names, roots = dict[int, str](), dict[int, str | None]()
    by_folder = collections.defaultdict(list)  # image ids, grouped so that each folder is listed once
    for image in chosen:
        if image.id not in names:
            names[image.id], roots[image.id] = image.name, image.root
            by_folder[image.root, posixpath.dirname(image.name)].append(image.id)
    places = set(roots.values())
    in_one_root = len(places) == 1 and None not in places
    archive = ZipStream()
    planner = Planner(catalog, decoders)
    folders: dict[str, str | None] = {}  # the root of each top folder in the zip; None for the uploads
    for ids in itertools.batched(itertools.chain.from_iterable(by_folder.values()), BATCH):
        plans, problems = planner.plan(ids)
        readings = decoders.run_each([plan.reader for plan in plans])
        parts = list[bytes]()
        for plan, found in zip(plans, readings, strict=True):
            folder = "" if in_one_root else _folder_for(plan.row)
            try:
                if isinstance(found, Exception):
                    raise found
                path, data = plan.writer(found)
                _require_exact(folder + path, archive)
            except PROBLEMS as error:
                problems[plan.row.id] = error
                continue
            folders[folder] = roots[plan.row.id]
            parts += archive.add(folder + path, [data], len(data))
        for id, problem in problems.items():
            archive.leave_out(names[id], problem)
        yield b"".join(parts)  # one block a batch, since each block costs the server a switch of threads
    yield from archive.close(_where_to_unzip(folders))


def _folder_for(row: ImageRow) -> str:
    if row.root_id is None:
        return UPLOADS
    words = re.findall(r"\w+", os.path.basename(locations.display(row.location))[:40])
    return "-".join(["root", str(row.root_id), *words]) + "/"


def _where_to_unzip(folders: Mapping[str, str | None]) -> str:
    if "" in folders:
        return f"Unzip into {folders['']}"
    return "\n".join(
        f"Copy the contents of the folder {folder} " + (f"into {root}" if root else "beside the uploads' own files")
        for folder, root in sorted(folders.items())
    )


def _require_exact(member: str, archive: ZipStream) -> None:
    """Refuse a name that the zip cannot hold exactly. Under an altered name, a sidecar might describe another photo."""
    if ALTERED.search(member):
        raise ValueError("its path has a backslash, a control character or bytes that are not UTF-8: rename it")
    if len(member.rpartition("/")[2].encode()) > LONGEST_NAME:
        raise ValueError("its name is too long for a sidecar's: rename it")
    if member in archive:
        raise ValueError("another of these photos has a sidecar of the same name: export it on its own")


@dataclass(frozen=True)
class Neighbourhood:
    """An image's files, and the names of the files around them, which together decide who owns a sidecar."""

    files: list[str]  # the photo, and then its RAW file if it is a pair
    names: SidecarNames

    def owns(self, sidecar: str, data: bytes | None = None) -> bool:
        """Whether a sidecar is this image's, and no other's. A new one has no `data` yet."""
        owners = {owner for file in self.files for owner in self.names.owners(sidecar, file)}
        declared = data and declared_kind(sidecar, Packet(data))
        if declared:
            owners = {owner for owner in [*owners, *self.files] if kind_of(owner) == declared}
        return bool(owners) and owners.issubset(self.files)

    def new_names(self) -> Iterator[str]:
        """Yield the names that a new sidecar may take, the best first.

        Lightroom reads sidecars only for RAW files, and only as `a.xmp`. darktable and digiKam write `a.jpg.xmp`.
        """
        main = self.files[-1]
        short = [os.path.splitext(main)[0] + ".xmp"] if suffix(main) in RAW_SUFFIXES else []
        return (name for name in [*short, f"{main}.xmp"] if self.owns(name))


@dataclass(frozen=True)
class Plan:
    """How one image's sidecar is made.

    A decoder process calls `reader`. `writer` turns its result into the sidecar's path and contents.
    """

    row: ImageRow
    reader: Callable[[], FileMetadata]
    writer: Callable[[FileMetadata], tuple[str, bytes]]


class Planner:
    """Finds each image's labels and files."""

    def __init__(self, catalog: Catalog, decoders: Decoders) -> None:
        self._catalog, self._decoders = catalog, decoders
        self._listing = functools.lru_cache(4)(self._list)
        self._verdicts = functools.lru_cache(4)(self._read_verdicts)

    def plan(self, ids: Sequence[int]) -> tuple[list[Plan], dict[int, Exception]]:
        """Plan the sidecars of some images. Returns the plans, and by id the error of each image that has none."""
        with self._catalog.database.read() as connection:
            labels, rows = file_labels.read(connection, ids), images.rows(connection, ids)
        uploaded = upload_metadata.find(self._catalog, [row for row in rows.values() if row.root_id is None])
        plans, problems = list[Plan](), dict[int, Exception]()
        for id in ids:
            try:
                row = images.required(rows, id)
                if id in uploaded:
                    plans.append(self._for_upload(row, labels[id], uploaded[id]))
                else:
                    plans.append(self._in_root(row, labels[id]))
            except PROBLEMS as error:
                problems[id] = error
        return plans, problems

    def _for_upload(self, row: ImageRow, labels: ImageLabels, files: UploadFiles) -> Plan:
        place = Neighbourhood(files.names, self._upload_names)
        name, own = files.sidecar or ("", None)
        if not (own and place.owns(name, own)):
            free = (option for option in place.new_names() if self._sidecar_owners.get(option, set()) <= {*files.names})
            name = next(free, f"{row.name}.xmp")

        def writer(embedded: FileMetadata) -> tuple[str, bytes]:
            found = files.with_sidecar(embedded)
            current = labels.after_rescan(upload_metadata.renewed(row, found).labels)
            return name, edited_sidecar(own, found, found.description(), current)

        return Plan(row, files.reader, writer)

    def _in_root(self, row: ImageRow, labels: ImageLabels) -> Plan:
        location = originals.locate(self._catalog, row)
        folder, names = self._listing(row.location, row.folder)
        beside = names.of(row.filename, [raw for raw in names.raws(row.filename) if not self._is_pair(row, raw)])
        for problem in [folder.error, *map(folder.problems.get, beside)]:
            if problem:
                raise problem
        place = Neighbourhood([row.filename, *(name for name in beside if not is_sidecar(name))], names)

        def writer(found: FileMetadata) -> tuple[str, bytes]:
            if found.problems:
                raise ValueError("; ".join(found.problems.values()))
            name, own = _target(row, place, [name for name in beside if suffix(name) == ".xmp"])
            description = found.description()
            return row.folder + name, edited_sidecar(
                own, found, description, labels.after_rescan(LabelSet.of(description))
            )

        sidecars = [Sidecar(name, _beside(row, name)) for name in beside]
        return Plan(row, functools.partial(read_metadata, location, sidecars), writer)

    def _is_pair(self, row: ImageRow, raw: str) -> bool:
        """Whether the RAW file that is named like an image is the same shot, as a scan has found or will find."""
        verdict = self._verdicts(row.root_id, row.folder).get(raw)
        if verdict and verdict.rendered == row.filename:
            return verdict.one_shot
        try:
            return self._decoders.run(is_same_shot, _beside(row, raw), _beside(row, row.filename), True)
        except SceneseekError:  # a file that cannot be decoded pairs with nothing
            return False

    @functools.cached_property
    def _upload_names(self) -> SidecarNames:
        with self._catalog.database.read() as connection:
            return SidecarNames([*uploads.indexed_names(connection, None).values(), *uploads.raw_names(connection)])

    @functools.cached_property
    def _sidecar_owners(self) -> dict[str, set[str]]:
        with self._catalog.database.read() as connection:
            return file_labels.kept_sidecar_owners(connection)

    def _read_verdicts(self, root_id: int, folder: str) -> dict[str, pairs.Verdict]:
        with self._catalog.database.read() as connection:
            return pairs.verdicts(connection, root_id, folder)

    def _list(self, root: str, path: str) -> tuple[Folder, SidecarNames]:
        folder = next(Walk(root, follow_links=self._catalog.settings.follow_links).folders(path))
        return folder, sidecar_names(folder, root)


def _target(row: ImageRow, place: Neighbourhood, sidecars: list[str]) -> tuple[str, bytes | None]:
    """Return the name and contents of the first sidecar that is the image's alone, or else a free name and None."""
    for name in sidecars:
        with locations.open_file(_beside(row, name)) as file:
            data = read_sidecar(file)
        if place.owns(name, data):
            return name, data
    for name in place.new_names():
        if not locations.exists(_beside(row, name)):
            return name, None
    raise ValueError("its sidecar's name is taken by a link, or by another photo's sidecar")


def _beside(row: ImageRow, name: str) -> str:
    return locations.join(row.location, row.folder + name)
