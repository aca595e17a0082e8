"""The one facade, which the HTTP API, the command line and Python programs all call."""

import contextlib
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, BinaryIO, Self

from sceneseek import downloads, locations
from sceneseek.catalog import contents, images, jobs, labels, removal, roots
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.jobs import Lease
from sceneseek.encoder import cores
from sceneseek.engine import Engine
from sceneseek.errors import (
    InvalidRequestError,
    MissingExtraError,
    NotFoundError,
    SceneseekError,
    TooLargeError,
    UnreadableImageError,
)
from sceneseek.imaging.canvas import PREVIEW, THUMBNAIL, Box, render
from sceneseek.ingest import annotations
from sceneseek.ingest.background import Background
from sceneseek.ingest.pipeline import Extractor, LocalExtractor
from sceneseek.ingest.receiving import Upload
from sceneseek.ingest.requests import resolve_targets
from sceneseek.ingest.runner import Runner, index_request
from sceneseek.limits import MAX_BATCH
from sceneseek.records import (
    DuplicatePage,
    Encoding,
    Explanation,
    Facets,
    Failure,
    Finding,
    Health,
    Image,
    ImagePage,
    Imported,
    Job,
    Match,
    Root,
)
from sceneseek.search.examples import Example, as_example
from sceneseek.search.searcher import Searcher
from sceneseek.settings import Settings
from sceneseek.upkeep import backup, doctor, export
from sceneseek.values import Changes, Filters, Labels, Listing, SearchOptions, checked
from sceneseek.weights import Weights
from sceneseek.workers import Workers

AnyPath = str | os.PathLike[str]
Progress = Callable[[Job], object]
Files = Mapping[str, bytes | IO[bytes]] | Iterable[tuple[str, bytes | IO[bytes]]]


class Library:
    """A searchable set of photos. Threads may share one, and processes may open the same one.

    Keyword arguments override the `SCENESEEK_*` settings of the same name.
    """

    def __init__(self, home: AnyPath | None = None, **settings: Any) -> None:
        self.settings = _settings(home, settings)
        self._engine = Engine(self.settings)
        self._database, self._store = self._engine.database, self._engine.store
        self._searcher = Searcher(self._engine)
        self._extractor = _extractor(self._engine)
        self._runner = Runner(self._engine, self._extractor)
        self._background: Background | None = None
        self._quick = Workers(cores() + 1, "search", backlog=64)  # more only queue for the GIL
        self._slow = Workers(max(1, cores() // 4), "exhaustive or batch", backlog=16)  # so that these starve nobody

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._searcher.count()

    def start(self) -> None:
        """Get ready to serve: load the index and kernels, then run jobs and watch folders in the background."""
        self._quick.run(self._searcher.warm_up)
        self._background = self._background or Background(
            self._engine, self._runner, self.__len__, lambda: self._searcher.save(0.1)
        )

    def close(self) -> None:
        """Unfinished jobs go back to the queue."""
        if self._background:
            self._background.stop()
        self._extractor.close()
        self._quick.shutdown()
        self._slow.shutdown()
        self._searcher.save()
        self._engine.close()

    def health(self) -> Health:
        return Health(images=len(self), device=str(self._engine.device), model=self._engine.coder().encoder.identity)

    # Searching

    def search(
        self, like: Example | Sequence[Example], unlike: Example | Sequence[Example] = (), **options: Any
    ) -> list[Match]:
        """The images composed most like some examples: paths, bytes, PIL images or ids. See `SearchOptions`."""
        given = checked(SearchOptions, options)
        return (self._slow if given.exact else self._quick).run(
            self._searcher.search, _several(like), _several(unlike), given
        )

    def search_each(self, examples: Sequence[Example], **options: Any) -> list[list[Match] | SceneseekError]:
        """One search an example. One that cannot be read has its error in place of its results."""
        given = checked(SearchOptions, options)
        return self._each(lambda example: self._searcher.search([example], [], given), examples, given.exact)

    def encode(self, example: Example) -> Encoding:
        return self._quick.run(self._searcher.encode, as_example(example))

    def encode_each(self, examples: Sequence[Example]) -> list[Encoding | SceneseekError]:
        return self._each(self._searcher.encode, examples, False)

    def explain(
        self,
        query: Example,
        match: int | None = None,
        crop: Sequence[float] | str | None = None,
        mirrored: bool = False,
    ) -> Explanation:
        box = checked(SearchOptions, {"crop": crop}).crop
        return self._quick.run(
            self._searcher.explain,
            as_example(query),
            None if match is None else int(match),
            Box(*box) if box else None,
            mirrored,
        )

    def _each(self, function: Callable[[Example], Any], examples: Sequence[Example], slow: bool) -> list[Any]:
        def attempt(example: Example) -> Any:
            try:
                return function(example) if slow else self._quick.submit(function, example).result()
            except (UnreadableImageError, MissingExtraError, TooLargeError, NotFoundError) as error:
                return error

        def run() -> list[Any]:
            with ThreadPoolExecutor(self._quick.count) as pool:  # which leaves gaps in the queue for single searches
                return list((map if slow else pool.map)(attempt, _several(list(examples))))

        if len(examples) > MAX_BATCH:
            raise InvalidRequestError(f"a batch is limited to {MAX_BATCH} images")
        return self._slow.run(run)

    # Jobs

    def index(self, *paths: AnyPath, files: Files = (), progress: Progress | None = None, **given: Any) -> Job:
        """Index folders, image files and archives, and `files` by name; wait for the job. See `Labels`."""
        return self._complete(
            self._submit_index(paths, files, checked(Labels, given), confined=False, keep=True), progress
        )

    def submit(self, *paths: AnyPath, files: Files = (), confined: bool = False, **given: Any) -> Job:
        """Queue what `index` does, for any started library. With `confined`, paths must lie in indexed folders."""
        return self._queued(self._submit_index(paths, files, checked(Labels, given), confined, keep=False))

    def reindex(self, model: AnyPath, progress: Progress | None = None) -> Job:
        """Convert the library to other weights. Ids and metadata stay, and the old codes serve until the end."""
        weights = Weights.find(os.fspath(model))
        weights.load()
        with self._database.write() as write:
            model_id = contents.add_model(write, weights)
            jobs.cancel_all(write, "reindex")  # an interrupted one, whose codes are kept
        return self._complete(self._runner.submit("reindex", {"model_id": model_id}, keep=True), progress)

    def find_duplicates(
        self, collection: str | None = None, progress: Progress | None = None, background: bool = False
    ) -> Job:
        """Group near-duplicates, for `duplicates` to list."""
        request = {"collection": checked(Labels, {"collection": collection}).collection}
        lease = self._runner.submit("duplicates", request, keep=not background)
        return self._queued(lease) if background else self._complete(lease, progress)

    def job(self, job_id: int) -> Job:
        with self._database.read() as connection:
            return jobs.read(connection, job_id)

    def jobs(self, limit: int = 20) -> list[Job]:
        """The latest first."""
        with self._database.read() as connection:
            return jobs.latest(connection, limit)

    def failures(self, job_id: int, limit: int | None = None, offset: int = 0) -> list[Failure]:
        with self._database.read() as connection:
            return jobs.read_failures(connection, job_id, limit, offset)

    def cancel(self, job_id: int) -> Job:
        """What it has indexed stays."""
        self._runner.cancel(self.job(job_id).id)
        return self.job(job_id)

    def retry(self, job_id: int) -> Job:
        """Queue a job that failed as a whole, as on a full disk. Its uploads have been kept."""
        self.job(job_id)
        with self._database.write() as write:
            jobs.retry(write, job_id)
        return self.job(job_id)

    def _submit_index(self, paths: Sequence[AnyPath], files: Files, given: Labels, confined: bool, keep: bool) -> Lease:
        named = files.items() if isinstance(files, Mapping) else files
        uploads = [Upload(name, io.BytesIO(file) if isinstance(file, bytes) else file) for name, file in named]
        if not paths and not uploads:
            raise InvalidRequestError("nothing to index: give files or a path")
        targets = resolve_targets(self._engine, paths, given.collection, confined)
        with contextlib.ExitStack() as stack:
            uploads += (
                Upload(os.path.basename(path), stack.enter_context(locations.open_file(path)))
                for path in targets.archives
            )
            return self._runner.submit("index", index_request(targets.folders, given), uploads, keep)

    def _queued(self, lease: Lease) -> Job:
        job = self.job(lease.job_id)
        if self._background:
            self._background.wake()
        return job

    def _complete(self, lease: Lease, progress: Progress | None) -> Job:
        job = self._runner.complete(lease, progress or (lambda _: None))
        self._searcher.count()  # so that the index is saved with these images in it
        return job

    # Images

    def image(self, image_id: int) -> Image:
        with self._database.read() as connection:
            return images.record(connection, image_id)

    def page(self, **listing: Any) -> ImagePage:
        """See `Listing`."""
        with self._database.read() as connection:
            return images.page(connection, checked(Listing, listing))

    def images(self, **filters: Any) -> Iterator[Image]:
        """All that pass `Filters`, by id."""
        page = self.page(**filters, limit=1000)
        yield from page.items
        while page.next:
            page = self.page(**filters, limit=1000, cursor=page.next)
            yield from page.items

    def facets(self) -> Facets:
        with self._database.read() as connection:
            return images.facets(connection)

    def duplicates(self, limit: int = 100, cursor: int = 0) -> DuplicatePage:
        with self._database.read() as connection:
            groups = images.duplicate_groups(connection, limit + 1, cursor)
        return DuplicatePage(
            groups=[group for _, group in groups[:limit]], next=groups[limit - 1][0] if len(groups) > limit else None
        )

    def update(self, image_id: int, **changes: Any) -> Image:
        """See `Changes`."""
        with self._database.write() as write:
            labels.change(write, [images.row(write.connection, image_id).id], checked(Changes, changes))
        return self.image(image_id)

    def import_csv(self, csv: AnyPath | bytes) -> Imported:
        """Tags, collections and metadata, one row an image."""
        return annotations.import_csv(self._database, csv if isinstance(csv, bytes) else Path(csv).read_bytes())

    def delete(self, image_id: int) -> Image:
        """Keep an image out of results and later scans. Its file is not touched, and `restore` undoes this."""
        with self._database.write() as write:
            return removal.delete(write, image_id)

    def restore(self, image_id: int) -> Image:
        with self._database.write() as write:
            return removal.restore(write, image_id)

    def purge(self, missing: bool = False) -> int:
        """Forget deleted images for good, with their uploads; and with `missing`, those whose file is gone."""
        with self._database.write() as write:
            hashes = removal.purge(write, missing)
        self._engine.collect_garbage(hashes)
        return len(hashes)

    def export_csv(self, chosen: Iterable[Image]) -> Iterator[bytes]:
        return downloads.as_csv(list(chosen))

    def export_zip(self, chosen: Iterable[Image]) -> Iterator[bytes]:
        return downloads.as_zip(chosen, self.original)

    # Files

    def thumbnail(self, image_id: int) -> bytes:
        """A JPEG of up to 512 pixels, also of a missing or deleted image."""
        image = self._row(image_id, None)
        with contextlib.suppress(NotFoundError):
            if stored := self._store.read("thumbnails", image.sha256):
                return stored
        made = self._quick.run(
            self._engine.decoders.run, render, locations.source(self._engine.original(image)), THUMBNAIL
        )
        self._store.put("thumbnails", image.sha256, made)
        return made

    def preview(self, image: int | bytes) -> bytes:
        """A JPEG of up to 1,600 pixels, of a file or an image; of its thumbnail, while its file is out of reach."""
        source = self._engine.best_source(self._row(image)) if isinstance(image, int) else image
        return self._quick.run(self._engine.decoders.run, render, source, PREVIEW)

    def original(self, image_id: int) -> BinaryIO:
        """The file, open for reading."""
        try:
            return locations.open_file(self._engine.original(self._row(image_id)))
        except OSError as error:
            raise NotFoundError(f"the file of image {image_id} cannot be read: {error.strerror or error}") from None

    def _row(self, image_id: int, state: str | None = "present") -> ImageRow:
        with self._database.read() as connection:
            return images.row(connection, image_id, state)

    # Indexed folders

    def roots(self) -> list[Root]:
        with self._database.read() as connection:
            return roots.describe(connection)

    def relocate(self, old: AnyPath, new: AnyPath) -> None:
        """Say that an indexed folder is now somewhere else. Ids and metadata stay."""
        target = locations.resolve(os.fspath(new))
        if not locations.file_system(target).isdir(target):
            raise NotFoundError(f"{locations.display(target)} is not a folder")
        with self._database.write() as write:
            roots.relocate(write, roots.find(write.connection, old), target)

    def forget(self, folder: AnyPath) -> None:
        """Purge an indexed folder's images from the library, and stop watching it. Its files are not touched."""
        with self._database.write() as write:
            roots.forget(write, roots.find(write.connection, folder))
        self._engine.collect_garbage([])

    # Getting data out

    def export(self, folder: AnyPath, **filters: Any) -> int:
        """Write records, y and β for pandas and NumPy. Returns how many images."""
        return export.export(self._engine, Path(folder), checked(Filters, filters))

    def backup(self, file: AnyPath) -> list[str]:
        """Write everything but the files of indexed folders to one zip. Returns the names of any lost uploads."""
        return backup.backup(self._engine, Path(file))

    @staticmethod
    def restore_backup(file: AnyPath, home: AnyPath | None = None, overwrite: bool = False, **settings: Any) -> int:
        """Make a library from a backup. Returns how many images."""
        return backup.restore(_settings(home, settings), Path(file), overwrite)

    def examine(self) -> list[Finding]:
        """Check the database, files, index and device."""
        return list(doctor.examine(self._engine, self._searcher))


def _settings(home: AnyPath | None, others: dict[str, Any]) -> Settings:
    return checked(Settings, others | ({"home": home} if home else {}))


def _several(examples: Example | Sequence[Example]) -> list[Example]:
    return list(map(as_example, examples if isinstance(examples, list | tuple) else [examples]))


def _extractor(engine: Engine) -> Extractor:
    if not engine.settings.dask_scheduler:
        return LocalExtractor(engine)
    if not find_spec("distributed"):
        raise MissingExtraError("SCENESEEK_DASK_SCHEDULER", "dask")
    from sceneseek.ingest.cluster import ClusterExtractor

    return ClusterExtractor(engine, engine.settings.dask_scheduler)
