"""The one facade, which the HTTP API, the command line and Python programs all call.

A method checks its arguments and hands the work on. The options that several methods share are described once, in
`schemas.requests`.
"""

import contextlib
import functools
import io
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from types import EllipsisType
from typing import IO, Any, BinaryIO, Literal, Self

import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import (
    checks,
    duplicates,
    images,
    jobs,
    labels,
    models,
    originals,
    removal,
    roots,
    scratch,
    words,
)
from sceneseek.catalog.catalog import Catalog, require_library
from sceneseek.catalog.database import Connection
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.jobs import Lease
from sceneseek.catalog.sessions import Sessions
from sceneseek.errors import (
    ExampleShapeError,
    InvalidRequestError,
    MissingExtraError,
    NotFoundError,
    SceneseekError,
    TooLargeError,
    UnreadableImageError,
)
from sceneseek.imaging import locations
from sceneseek.imaging.canvas import PREVIEW, THUMBNAIL, Box, render
from sceneseek.imaging.cutting import Credit, Cutout, Original, cut
from sceneseek.ingest import indexing, mending, reindexing
from sceneseek.ingest.missing_files import recover_labels
from sceneseek.ingest.receiving import Upload
from sceneseek.ingest.relabelling import describe_all
from sceneseek.ingest.rereading_uploads import reread_uploads
from sceneseek.ingest.survey import check_roots
from sceneseek.ingest.targets import resolve_targets
from sceneseek.ingest.watching import Watcher
from sceneseek.jobs import backfilling, text_embedding
from sceneseek.jobs.background import POLL_SECONDS, Background
from sceneseek.jobs.fingerprinting import add_fingerprints, add_subjects
from sceneseek.jobs.pipeline import Extractor, LocalExtractor
from sceneseek.jobs.runner import Kinds, Runner
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.devices import choose_device
from sceneseek.runtime.pools import RequestPools
from sceneseek.schemas.ids import AnyId, as_id
from sceneseek.schemas.limits import MAX_BATCH, MAX_DEPTH
from sceneseek.schemas.matches import Matches
from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, ModeName
from sceneseek.schemas.records import (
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
    Root,
    Skip,
    Tally,
)
from sceneseek.schemas.requests import (
    Changes,
    Compared,
    Filters,
    ImageState,
    Labels,
    Listing,
    Orientation,
    Pick,
    SearchOptions,
    checked,
    from_arguments,
)
from sceneseek.search import listing as listings
from sceneseek.search.checks import check_device, check_index
from sceneseek.search.duplicates import confirm_groups, find_duplicates
from sceneseek.search.examples import AnyExample, Example, as_example, is_several
from sceneseek.search.searcher import Searcher
from sceneseek.settings import Settings
from sceneseek.signals import words as word_models
from sceneseek.signals.everyday import load_everyday
from sceneseek.signals.weights import Weights
from sceneseek.transfer import backup, code_export, csv_export, csv_import, picks, xmp_export, zip_export
from sceneseek.transfer.picks import AnyBox, AnyPick

log = logging.getLogger(__name__)

AnyPath = str | os.PathLike[str]
Progress = Callable[[Job], object]
Files = Mapping[str, bytes | IO[bytes]] | Iterable[tuple[str, bytes | IO[bytes]]]
Json = Mapping[str, Any] | str  # an object, or its JSON text

BACKFILLS: backfilling.Backfills = {
    "sweep": lambda job: job.catalog.sweep(),
    "labels": recover_labels,
    "fingerprints": add_fingerprints,
    "subjects": add_subjects,
    "groups": confirm_groups,
    "descriptions": describe_all,
    "names": mending.mend_names,
    "pictures": mending.mend_pictures,
    "refused": mending.retry_refused,
}
JOBS: Kinds = {
    "reindex": reindexing.reindex,
    "duplicates": find_duplicates,
    "words": text_embedding.embed_photos,
}
BACKFILL_SECONDS = 3  # that a starting server waits for its backfills, before it answers beside them


class Library:
    """A searchable set of photos. Threads may share one, and processes may open the same one.

    Each argument that is given overrides the `SCENESEEK_*` setting of the same name. A library that does not exist
    yet is made, unless `create` is false.
    """

    def __init__(
        self,
        home: AnyPath | None = None,
        *,
        database_url: str | EllipsisType | None = ...,
        store_url: str | EllipsisType | None = ...,
        model: str | EllipsisType | None = ...,
        device: str | EllipsisType = ...,
        api_key: str | EllipsisType | None = ...,
        read_key: str | EllipsisType | None = ...,
        allow_origins: Sequence[str] | EllipsisType = ...,
        exclude: Sequence[str] | EllipsisType = ...,
        follow_links: bool | EllipsisType = ...,
        watch_seconds: float | EllipsisType = ...,
        dask_scheduler: str | EllipsisType | None = ...,
        create: bool = True,
    ) -> None:
        self.settings = from_arguments(Settings, locals() | {"home": home or ...})
        if not create:
            require_library(self.settings)
        self._device = choose_device(self.settings.device)
        wanted = Weights.find(self.settings.model) if self.settings.model else None
        self._catalog = Catalog(self.settings)
        self._database, self._decoders = self._catalog.database, Decoders()
        try:
            self._database.migrate()
            self._catalog.claim_store()
            models.adopt(self._database, wanted)
        except BaseException:
            self._catalog.close()
            raise
        scratch.sweep(self.settings.home)
        self.sessions = Sessions(self._database)
        self._model = models.CurrentModel(self._database, self.settings.device)
        self._searcher = Searcher(self._catalog, self._model, self._decoders, self._device)
        self._extractor = self._choose_extractor()
        backfills: backfilling.Backfills = {**BACKFILLS, "uploads": functools.partial(reread_uploads, self._decoders)}
        kinds: Kinds = {
            **JOBS,
            "index": functools.partial(mending.index_and_mend, self._decoders),
            "upkeep": functools.partial(backfilling.run_backfills, backfills),
        }
        self._runner = Runner(self._catalog, self._model, self._extractor, kinds)
        self._background: Background | None = None
        self._pools = RequestPools()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """How many images can be found."""
        return self._searcher.count()

    def start(self) -> None:
        """Get ready to serve: load the index and kernels, then run jobs and watch folders in the background."""
        self._pools.run(self._searcher.warm_up)
        steps = [
            self._catch_up,
            text_embedding.Scheduler(self._runner, self._catalog, self._searcher.words, self._device).poll,
        ]
        if self.settings.watch_seconds:
            steps.append(Watcher(self._catalog, self._runner.stopping, self._rescan).poll)
        job_id = backfilling.queue(self._runner, self._catalog)
        self._background = self._background or Background(self._runner, steps, lambda: self._searcher.save(0.1))
        if job_id:
            backfilling.wait(self._catalog, job_id, BACKFILL_SECONDS)

    def close(self) -> None:
        """Stop all threads and save the index. Unfinished jobs go back to the queue."""
        if self._background:
            self._background.stop()
        self._extractor.close()
        self._pools.close()
        self._searcher.save()
        self._decoders.close()
        self._catalog.close()

    def health(self) -> Health:
        """Count the images, and name the device and the model. It raises if the database is away."""
        model = self._model.get()
        choice, unseen = self._searcher.words()
        with self._database.read() as connection:
            revision = images.latest_change(connection)
        return Health(
            images=len(self),
            revision=revision,
            device=str(self._device),
            model=model.weights.identity,
            words=choice.name if choice else None,
            unseen=unseen if choice else None,
            advice=model.advice,
        )

    def _choose_extractor(self) -> Extractor:
        local = LocalExtractor(self._database, self._decoders, self._device, lambda: self._searcher.last_search)
        if not self.settings.dask_scheduler:
            return local
        if not find_spec("distributed"):
            raise MissingExtraError("SCENESEEK_DASK_SCHEDULER", "dask")
        from sceneseek.jobs.cluster import ClusterExtractor

        return ClusterExtractor(self.settings.dask_scheduler, self._catalog.store.location, local)

    def _run_backfills(self) -> None:
        """Do any pending backfills now, unless this library or another process does them in the background."""
        job_id = None if self._background else backfilling.queue(self._runner, self._catalog)
        if job_id and (lease := self._runner.take(id=job_id)):
            log.warning("Bringing the library up to date. This happens once, and is safe to interrupt.")
            self._complete(lease, None)

    def _catch_up(self) -> None:
        """Apply other processes' writes to the index, so that no search has many to wait for."""
        self._searcher.count()
        self._runner.stopping.wait(POLL_SECONDS)

    def _rescan(self, folders: list[str]) -> None:
        self._queued(indexing.submit(self._runner, self._catalog, dict.fromkeys(folders), [], Labels()))

    # Searching

    def search(
        self,
        like: AnyExample | Sequence[AnyExample] = (),
        unlike: AnyExample | Sequence[AnyExample] = (),
        *,
        k: int = 10,
        offset: int = 0,
        mode: ModeName = DEFAULT_MODE,
        weight: float = DEFAULT_WEIGHT,
        exact: bool = False,
        crop: Sequence[float] | str | None = None,
        mask: Iterable[int] | str | None = None,
        paint: str | None = None,
        text: str | None = None,
        aspect: float | str | None = None,
        different_subject: bool = False,
        mirror: bool = False,
        collapse: bool = False,
        max_distance: float | None = None,
        collection: str | None = None,
        root: int | AnyPath | None = None,
        path: AnyPath | None = None,
        sha256: str | None = None,
        folder: str | None = None,
        tags: Sequence[str] = (),
        not_tags: Sequence[str] = (),
        keyword: str | None = None,
        colour: str | None = None,
        monochrome: bool | None = None,
        metadata: Json | None = None,
        orientation: Orientation | None = None,
        min_width: int | None = None,
        min_height: int | None = None,
        min_rating: int | None = None,
        taken_from: date | str | None = None,
        taken_to: date | str | None = None,
    ) -> Matches:
        """Find the `k` images that are composed most like some examples, and least like others. The best comes first.

        An example is a path, bytes, an open file, a PIL image, an array or a tensor; or a stored image or its id, which
        is then left out. `paint` and `text` need none. `mode` and `weight` choose the distance; `crop`, `mask` and
        `mirror` change what is matched; `collapse` folds near-duplicates; `exact` skips the shortlist; and the
        arguments from `max_distance` on are filters.

        With `aspect`, each image is ranked by its best crop of that shape, which the result has as its `box`:

            library.search(paint="eee..." + "eee.ss" * 4 + "eee...", aspect="3:1", min_width=1500)
        """
        options = self._prepared(from_arguments(SearchOptions, locals()))
        run = self._pools.slow.run if exact else self._pools.run
        return run(self._search, _several(like), _several(unlike), options)

    def search_each(
        self,
        examples: AnyExample | Iterable[AnyExample],
        *,
        k: int = 10,
        offset: int = 0,
        mode: ModeName = DEFAULT_MODE,
        weight: float = DEFAULT_WEIGHT,
        exact: bool = False,
        crop: Sequence[float] | str | None = None,
        mask: Iterable[int] | str | None = None,
        paint: str | None = None,
        text: str | None = None,
        aspect: float | str | None = None,
        different_subject: bool = False,
        mirror: bool = False,
        collapse: bool = False,
        max_distance: float | None = None,
        collection: str | None = None,
        root: int | AnyPath | None = None,
        path: AnyPath | None = None,
        sha256: str | None = None,
        folder: str | None = None,
        tags: Sequence[str] = (),
        not_tags: Sequence[str] = (),
        keyword: str | None = None,
        colour: str | None = None,
        monochrome: bool | None = None,
        metadata: Json | None = None,
        orientation: Orientation | None = None,
        min_width: int | None = None,
        min_height: int | None = None,
        min_rating: int | None = None,
        taken_from: date | str | None = None,
        taken_to: date | str | None = None,
    ) -> list[Matches | SceneseekError]:
        """Run one `search` for each example. One that cannot be used has its error in place of its results."""
        options = self._prepared(from_arguments(SearchOptions, locals()))
        return self._each(lambda example: self._search([example], [], options), examples, options.exact)

    def encode(self, example: AnyExample) -> Encoding:
        """Give a picture's y and β. Nothing is stored."""
        return self._pools.run(self._searcher.encode, as_example(example))

    def encode_each(self, examples: AnyExample | Iterable[AnyExample]) -> list[Encoding | SceneseekError]:
        """Run `encode` on each example. One that cannot be read has its error in place of its encoding."""
        return self._each(self._searcher.encode, examples, False)

    def embed(self, examples: AnyExample | Iterable[AnyExample]) -> NDArray[np.float32]:
        """Give a unit row for each of any number of pictures, whose inner products follow the default ranking."""
        return self._pools.slow.run(self._searcher.embed, _each_of(examples))

    def embed_each(self, examples: AnyExample | Iterable[AnyExample]) -> list[NDArray[np.float32] | SceneseekError]:
        """Run `embed` on each example. One that cannot be read has its error in place of its row."""
        return self._each(lambda example: self._searcher.embed([example])[0], examples, False)

    def explain(
        self,
        query: AnyExample,
        match: AnyId | None = None,
        crop: Sequence[float] | str | None = None,
        mirrored: bool = False,
        box: Sequence[float] | str | None = None,
    ) -> Explanation:
        """Say what the model sees in a query and in the stored image `match`, and where the two differ.

        `crop` is the part of the query to compare, and `box` the part of the match, as a result has it.
        """
        parts = checked(Compared, {"crop": crop, "box": box})
        match_id = None if match is None else as_id(match)
        return self._pools.run(self._searcher.explain, as_example(query), match_id, parts, mirrored)

    def _search(self, liked: list[Example], disliked: list[Example], options: SearchOptions) -> Matches:
        matches = self._searcher.search(liked, disliked, options)
        del matches[MAX_DEPTH - options.offset :]  # only now, since a page continues earlier ones of the same `k`
        if len(matches) == options.k and options.offset + options.k < MAX_DEPTH:
            matches.next_offset = options.offset + options.k
        matches.thumbnail = self.thumbnail
        return matches

    def _prepared[Filtered: Filters](self, options: Filtered) -> Filtered:
        """Filters, paint, crops and stacks need what the backfills make."""
        needs_appearances = isinstance(options, SearchOptions) and (options.collapse or options.paint or options.aspect)
        if options.conditions() or needs_appearances:
            self._run_backfills()
        return options

    def _each[Result](
        self, function: Callable[[Example], Result], examples: AnyExample | Iterable[AnyExample], slow: bool
    ) -> list[Result | SceneseekError]:
        def attempt(example: Example) -> Result | SceneseekError:
            try:
                return function(example) if slow else self._pools.wait(function, example)
            except (UnreadableImageError, MissingExtraError, TooLargeError, NotFoundError, ExampleShapeError) as error:
                return error

        def run() -> list[Result | SceneseekError]:
            with ThreadPoolExecutor(
                self._pools.quick.count
            ) as pool:  # which leaves gaps in the queue for single searches
                return list((map if slow else pool.map)(attempt, given))

        given = list(itertools.islice(_each_of(examples), MAX_BATCH + 1))
        if len(given) > MAX_BATCH:
            raise InvalidRequestError(f"a batch is limited to {MAX_BATCH} images")
        return self._pools.slow.run(run)

    # Jobs

    def index(
        self,
        *paths: AnyPath,
        files: Files = (),
        progress: Progress | None = None,
        collection: str | None = None,
        tags: Sequence[str] = (),
        metadata: Json | None = None,
    ) -> Job:
        """Index folders, image files and archives, and `files` by name. Returns the job once it has ended.

        Every image that it finds gets `collection`, `tags` and `metadata`. `progress` is shown the job as it goes.
        """
        given = from_arguments(Labels, locals())
        return self._complete(self._submit_index(paths, files, given, confined=False, keep=True), progress)

    def submit(
        self,
        *paths: AnyPath,
        files: Files = (),
        confined: bool = False,
        part_of: int | None = None,
        collection: str | None = None,
        tags: Sequence[str] = (),
        metadata: Json | None = None,
    ) -> Job:
        """Queue what `index` does, for any started library. With `confined`, paths must lie in indexed folders.

        `part_of` is the id of an earlier job that this one continues.
        """
        given = from_arguments(Labels, locals())
        first = None if part_of is None else self.job(part_of).id
        return self._queued(self._submit_index(paths, files, given, confined, keep=False, part_of=first))

    def reindex(self, model: AnyPath | None = None, progress: Progress | None = None) -> Job:
        """Convert the library to other weights. Ids and metadata stay, and the old codes serve until the end.

        Without `model` it resumes an interrupted conversion, or else makes any codes that its own model lacks.
        """
        weights = None if model is None else Weights.find(os.fspath(model))
        if weights:
            weights.load()
        return self._complete(reindexing.submit(self._runner, self._catalog, weights), progress)

    def enable_words(self, model: AnyPath | None = None, progress: Progress | None = None) -> Job:
        """Turn on `text` and `different_subject`, and show the image-text model every photo that it has not seen.

        `model` is a name on the Hugging Face hub, which is downloaded, or a folder. Without it, the library keeps the
        one that it has, or gets the default. If the model cannot be loaded, nothing changes.
        """
        name = word_models.spelling(os.fspath(model or self.health().words or word_models.DEFAULT))
        sample = word_models.load(name, str(self._device)).sample
        with self._database.write() as write:
            words.choose(write, name, sample)
            jobs.cancel_all(write, "words")  # an interrupted one, whose vectors are kept
            choice = words.chosen(write.connection)
        assert choice
        load_everyday(choice, str(self._device), self.settings.home)  # so that no search waits for it
        return self._complete(self._runner.submit("words", {}, keep=True), progress)

    def disable_words(self) -> None:
        """Turn words off, and drop what the image-text model has seen."""
        with self._database.write() as write:
            words.turn_off(write)

    def find_duplicates(
        self, collection: str | None = None, progress: Progress | None = None, background: bool = False
    ) -> Job:
        """Group near-duplicates, for `duplicates` to list. With `background`, the job is only queued."""
        request = {"collection": checked(Labels, {"collection": collection}).collection}
        self._run_backfills()
        lease = self._runner.submit("duplicates", request, keep=not background)
        return self._queued(lease) if background else self._complete(lease, progress)

    def job(self, job_id: AnyId) -> Job:
        """Read a job's state and counts as they are now."""
        with self._database.read() as connection:
            return jobs.read(connection, as_id(job_id))

    def jobs(self, limit: int = 20, failed: bool = False) -> list[Job]:
        """List the latest jobs, newest first. With `failed`, only those that failed, or in which a file did."""
        with self._database.read() as connection:
            return jobs.latest(connection, limit, failed)

    def failures(self, job_id: AnyId, limit: int | None = None, offset: int = 0) -> list[Failure]:
        """List the files that a job could not read, each with its reason."""
        with self._database.read() as connection:
            return jobs.read_failures(connection, as_id(job_id), limit, offset)

    def skipped(self, job_id: AnyId, limit: int | None = None, offset: int = 0) -> list[Skip]:
        """List the files that a job passed over, each with its reason. Sidecars and unchanged photos are left out."""
        with self._database.read() as connection:
            return jobs.read_skips(connection, as_id(job_id), limit, offset)

    def cancel(self, job_id: AnyId) -> Job:
        """Stop a job. What it has indexed stays, and its other uploads are discarded."""
        self._runner.cancel(self.job(job_id).id)
        return self.job(job_id)

    def retry(self, job_id: AnyId) -> Job:
        """Queue a job that failed as a whole, as on a full disk. Its uploads have been kept."""
        job = self.job(job_id)
        with self._database.write() as write:
            jobs.retry(write, job.id)
        return self.job(job.id)

    def _submit_index(
        self,
        paths: Sequence[AnyPath],
        files: Files,
        given: Labels,
        confined: bool,
        keep: bool,
        part_of: int | None = None,
    ) -> Lease:
        named = files.items() if isinstance(files, Mapping) else files
        uploads = [Upload(name, io.BytesIO(file) if isinstance(file, bytes) else file) for name, file in named]
        if not paths and not uploads:
            raise InvalidRequestError("nothing to index: give files or a path")
        if keep:
            self._run_backfills()
        targets = resolve_targets(self._catalog, paths, given.collection, confined)
        with contextlib.ExitStack() as stack:
            uploads += (
                Upload(os.path.basename(path), stack.enter_context(locations.open_file(path)))
                for path in targets.archives
            )
            return indexing.submit(self._runner, self._catalog, targets.folders, uploads, given, keep, part_of)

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

    def image(self, image_id: AnyId) -> Image:
        """Read the record of a present image."""
        with self._database.read() as connection:
            return images.record(connection, as_id(image_id))

    def page(
        self,
        *,
        limit: int = 100,
        cursor: int | None = None,
        order: Literal["oldest", "newest"] = "oldest",
        state: ImageState = "present",
        collection: str | None = None,
        root: int | AnyPath | None = None,
        path: AnyPath | None = None,
        sha256: str | None = None,
        folder: str | None = None,
        tags: Sequence[str] = (),
        not_tags: Sequence[str] = (),
        keyword: str | None = None,
        colour: str | None = None,
        monochrome: bool | None = None,
        metadata: Json | None = None,
        orientation: Orientation | None = None,
        min_width: int | None = None,
        min_height: int | None = None,
        min_rating: int | None = None,
        taken_from: date | str | None = None,
        taken_to: date | str | None = None,
    ) -> ImagePage:
        """List up to `limit` images in one `state` that pass the filters. `cursor` is `next` from the page before."""
        listing = self._prepared(from_arguments(Listing, locals()))
        with self._database.read() as connection:
            return listings.page(connection, self._searcher, listing)

    def images(
        self,
        *,
        order: Literal["oldest", "newest"] = "oldest",
        state: ImageState = "present",
        collection: str | None = None,
        root: int | AnyPath | None = None,
        path: AnyPath | None = None,
        sha256: str | None = None,
        folder: str | None = None,
        tags: Sequence[str] = (),
        not_tags: Sequence[str] = (),
        keyword: str | None = None,
        colour: str | None = None,
        monochrome: bool | None = None,
        metadata: Json | None = None,
        orientation: Orientation | None = None,
        min_width: int | None = None,
        min_height: int | None = None,
        min_rating: int | None = None,
        taken_from: date | str | None = None,
        taken_to: date | str | None = None,
    ) -> Iterator[Image]:
        """Go through all the images that `page` would list, however many there are."""
        listing = self._prepared(from_arguments(Listing, locals() | {"limit": 1000}))
        while True:
            with self._database.read() as connection:
                page = listings.page(connection, self._searcher, listing)
            yield from page.items
            if page.next is None:
                return
            listing = listing.model_copy(update={"cursor": page.next})

    def facets(self) -> Facets:
        """List the collections and tags in use, with how many images have each."""
        with self._database.read() as connection:
            return images.facets(connection)

    def folders(self, containing: str = "", limit: int = 100) -> list[str]:
        """List the values for the filter `folder` that contain some text, in any case."""
        with self._database.read() as connection:
            return images.folders(connection, containing, limit)

    def tally(self, ids: Iterable[AnyId] | None = None, filters: Mapping[str, Any] | None = None) -> Tally:
        """Count what an export would hold: these images, or if `ids` is None, all that pass `filters`."""
        wanted = self._prepared(checked(Filters, dict(filters or {})))
        named = None if ids is None else [as_id(id) for id in ids]
        with self._database.read() as connection:
            return listings.tally(connection, self._searcher, named, wanted)

    def duplicates(self, limit: int = 100, cursor: int = 0) -> DuplicatePage:
        """List the groups that the latest `find_duplicates` found."""
        self._run_backfills()
        with self._database.read() as connection:
            return duplicates.page(connection, limit, cursor)

    def update(
        self,
        image_id: AnyId,
        *,
        collection: str | EllipsisType | None = ...,
        tags: Sequence[str] | None = None,
        add_tags: Sequence[str] = (),
        remove_tags: Sequence[str] = (),
        rating: int | EllipsisType | None = ...,
        title: str | EllipsisType | None = ...,
        caption: str | EllipsisType | None = ...,
        metadata: Json | None = None,
    ) -> Image:
        """Change an image's labels, and return its new record. What is left out stays as it is.

        A `collection`, `rating`, `title` or `caption` of None removes it. `tags` replaces its tags. `metadata` is
        merged key by key, and a value of None removes its key.
        """
        changes = from_arguments(Changes, locals())
        with self._database.write() as write:
            labels.edit(write, [images.row(write.connection, as_id(image_id)).id], changes)
        return self.image(image_id)

    def import_csv(self, csv: AnyPath | bytes, encoding: str | None = None) -> Imported:
        """Set labels from a CSV with one row an image, in Unicode or else in `encoding`. All rows apply, or none."""
        data = csv if isinstance(csv, bytes) else Path(csv).read_bytes()
        return csv_import.import_csv(self._database, data, encoding)

    def delete(self, image_id: AnyId) -> Image:
        """Keep an image out of results and later scans. Its file is not touched, and `restore` undoes this."""
        with self._database.write() as write:
            return removal.delete(write, as_id(image_id))

    def restore(self, image_id: AnyId) -> Image:
        """Bring back a deleted image, with its labels. It is refused if its file has gone."""
        with self._database.write() as write:
            return removal.restore(write, self._model.head(write.connection)[1], as_id(image_id))

    def purge(self, missing: bool = False) -> int:
        """Forget deleted images for good, with their uploads; and with `missing`, those whose file is gone."""
        with self._database.write() as write:
            hashes = removal.purge(write, missing)
        self._catalog.sweep(hashes)
        return len(hashes)

    def export_csv(self, chosen: Iterable[AnyPick]) -> Iterator[bytes]:
        """Stream a CSV of what `export_zip` takes, with any boxes. `import_csv` can read it back."""
        return csv_export.as_csv(list(picks.resolve(chosen, self.image)))

    def export_zip(self, chosen: Iterable[AnyPick]) -> Iterator[bytes]:
        """Stream a zip of some images' files, or of crops of them.

        Each of `chosen` is an image or its id, or a pair of that and a box. A result that has a `box` gives that crop:

            file.writelines(library.export_zip(library.search(text="a lighthouse", aspect="3:1")))
        """
        return zip_export.as_zip(picks.resolve(chosen, self.image), self.original, self.raw_name, self.crop)

    def export_xmp(self, chosen: Iterable[Image]) -> Iterator[bytes]:
        """Stream a zip of XMP sidecars with some images' labels. Each starts from the image's own.

        Unless all the images are in one root, each root, and the uploads, gets a folder. The zip's comment says which.
        """
        return xmp_export.as_sidecars(self._catalog, self._decoders, chosen)

    # Files

    def thumbnail(self, image_id: AnyId, removed: bool = True) -> bytes:
        """Give a JPEG of up to 512 pixels; with `removed`, also of a missing or deleted image."""
        image = self._row(image_id, None if removed else "present")
        if stored := self._catalog.store.thumbnail(image.sha256):
            return stored
        source = locations.source(originals.locate(self._catalog, image))
        made = self._pools.run(self._decoders.run, render, source, THUMBNAIL)
        self._catalog.store.put("thumbnails", image.sha256, made)
        return made

    def preview(self, image: AnyId | bytes) -> bytes:
        """Give a JPEG of up to 1,600 pixels, of a file or an image; of its thumbnail, if its file is out of reach."""
        source = image if isinstance(image, bytes) else originals.best_source(self._catalog, self._row(image))
        return self._pools.run(self._decoders.run, render, source, PREVIEW)

    def original(self, image_id: AnyId, raw: bool = False) -> BinaryIO:
        """Open an image's own file for reading; or with `raw`, the RAW file that was uploaded with it."""
        image = self._row(image_id)
        location = originals.locate_raw(self._catalog, image) if raw else originals.locate(self._catalog, image)
        try:
            return locations.open_file(location)
        except OSError as error:
            raise NotFoundError(f"the file of image {image_id} cannot be read: {error.strerror or error}") from None

    def raw_name(self, image_id: AnyId) -> str | None:
        """Give the name of the RAW file that was uploaded with an image, if one was."""
        raw = originals.uploaded_raw(self._catalog, self._row(image_id))
        return raw.name if raw else None

    def crop(self, image_id: AnyId, box: AnyBox) -> Cutout:
        """Cut a part out of an image's original: at full size, upright, and with its colour profile and its credit.

        `box` is x0, y0, x1, y1 in shares of the image as displayed. The result is a JPEG, a PNG or a TIFF:

            banner = library.crop(42, [0, 0.25, 1, 0.75])
            Path(banner.name).write_bytes(banner.data)
        """
        pick = checked(Pick, {"id": as_id(image_id), "box": () if box is None else box})
        assert pick.box
        image = self.image(pick.id)
        location = originals.locate(self._catalog, self._row(image.id))
        original = Original(image.name, (image.width, image.height), Credit.of(image.metadata))
        try:
            return self._pools.run(self._decoders.run, cut, locations.source(location), original, Box(*pick.box))
        except OSError as error:
            raise NotFoundError(f"the file of image {image_id} cannot be read: {error.strerror or error}") from None

    def _row(self, image_id: AnyId, state: str | None = "present") -> ImageRow:
        with self._database.read() as connection:
            return images.row(connection, as_id(image_id), state)

    # Indexed folders

    def roots(self) -> list[Root]:
        """List the indexed folders."""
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
        self._catalog.sweep()

    # Getting data out

    def export(
        self,
        output: AnyPath,
        /,
        *,
        collection: str | None = None,
        root: int | AnyPath | None = None,
        path: AnyPath | None = None,
        sha256: str | None = None,
        folder: str | None = None,
        tags: Sequence[str] = (),
        not_tags: Sequence[str] = (),
        keyword: str | None = None,
        colour: str | None = None,
        monochrome: bool | None = None,
        metadata: Json | None = None,
        orientation: Orientation | None = None,
        min_width: int | None = None,
        min_height: int | None = None,
        min_rating: int | None = None,
        taken_from: date | str | None = None,
        taken_to: date | str | None = None,
    ) -> int:
        """Write the records, y and β of the images that pass the filters to a new folder. Returns how many."""
        filters = self._prepared(from_arguments(Filters, locals()))

        def chosen(connection: Connection) -> list[int]:
            return list(listings.passing(connection, self._searcher, filters).tolist())

        return code_export.export(self._catalog, self._model, Path(output), chosen)

    def backup(self, file: AnyPath) -> list[str]:
        """Write everything but the files of indexed folders to one zip. Returns the names of any lost uploads."""
        return backup.backup(self._catalog, Path(file))

    @staticmethod
    def restore_backup(
        file: AnyPath,
        home: AnyPath | None = None,
        overwrite: bool = False,
        *,
        database_url: str | EllipsisType | None = ...,
        store_url: str | EllipsisType | None = ...,
    ) -> int:
        """Make a library from a backup, or with `overwrite` replace one. Returns how many images it has."""
        return backup.restore(from_arguments(Settings, locals() | {"home": home or ...}), Path(file), overwrite)

    def examine(self) -> list[Finding]:
        """Check the database, files, folders, index and device. A finding has a remedy if something is wrong."""
        model = self._model.get()
        return [
            *checks.check_database(self._catalog, model),
            *checks.check_files(self._catalog),
            *check_roots(self._catalog),
            check_index(self._catalog, self._searcher),
            check_device(model.encoder),
        ]


def _several(examples: AnyExample | Sequence[AnyExample]) -> list[Example]:
    return list(_each_of(examples))


def _each_of(examples: Any) -> Iterator[Example]:
    return map(as_example, examples if is_several(examples) else [examples])
