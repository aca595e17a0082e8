"""The one facade, which the HTTP API, the command line and Python programs all call.

A method checks its arguments and hands the work on. The tests run each example here on a new library of this folder:

    photos/2019/forum.jpg      image 1, of 320 by 240 pixels
    photos/2019/harbour.jpg    image 2
    photos/2020/dunes.jpg      image 3
    photos/clip.mov            which job 1 skipped
    photos/half.jpg            which job 1 could not read

Beside the folder is `query.jpg`, a smaller copy of the forum.
"""

import io
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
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
    words,
)
from sceneseek.catalog.database import Connection
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.jobs import Lease
from sceneseek.catalog.opening import open_catalog, require_library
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
from sceneseek.ingest import indexing, reindexing
from sceneseek.ingest.receiving import Upload
from sceneseek.ingest.survey import check_roots
from sceneseek.ingest.targets import resolve_targets
from sceneseek.jobs import text_embedding
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.devices import choose_device
from sceneseek.runtime.pools import RequestPools
from sceneseek.scheduling import Progress, Scheduler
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
    Match,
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
from sceneseek.search.examples import AnyExample, Example, as_example, is_several
from sceneseek.search.searcher import Searcher
from sceneseek.settings import Settings
from sceneseek.signals import words as word_models
from sceneseek.signals.weights import Weights
from sceneseek.transfer import backup, code_export, csv_export, csv_import, picks, xmp_export, zip_export
from sceneseek.transfer.picks import AnyBox, AnyPick

AnyPath = str | os.PathLike[str]
Files = Mapping[str, bytes | IO[bytes]] | Iterable[tuple[str, bytes | IO[bytes]]]
Json = Mapping[str, Any] | str  # an object, or its JSON text


class Library:
    """A searchable set of photos. Threads may share one, and processes may open the same one.

    `home` is the folder that holds it. Each argument that is given overrides the `SCENESEEK_*` setting of the same
    name: see `sceneseek.settings.Settings`. A library that does not exist yet is made, unless `create` is false.

    Wherever a method takes an id, it also takes the `Image`, `Match` or `Job` itself.

    >>> with Library("another-library") as another:
    ...     job = another.index("photos/2019")
    ...     [match.name for match in another.search("query.jpg")]
    ['forum.jpg', 'harbour.jpg']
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
        self._catalog = open_catalog(self.settings)
        self._database = self._catalog.database
        self._decoders = Decoders()
        self.sessions = Sessions(self._database)
        self._model = models.CurrentModel(self._database, self.settings.device)
        self._searcher = Searcher(self._catalog, self._model, self._decoders, self._device)
        self._jobs = Scheduler(self._catalog, self._model, self._decoders, self._searcher, self._device)
        self._pools = RequestPools()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """Count the images that a search can find."""
        return self._searcher.count()

    def start(self) -> None:
        """Get ready to serve: load the index and kernels, then run jobs and watch folders in the background.

        A program needs this only for `submit` and the other calls that queue a job.

        >>> library.start()
        """
        self._pools.run(self._searcher.warm_up)
        self._jobs.start()

    def close(self) -> None:
        """Stop all threads and save the index, as leaving a `with` block does. Unfinished jobs go back to the queue.

        >>> library.close()
        """
        self._jobs.close()
        self._pools.close()
        self._searcher.save()
        self._decoders.close()
        self._catalog.close()

    def health(self) -> Health:
        """Count the images, and name the device and the model. It raises if the database cannot be reached.

        >>> library.health().images
        3
        """
        model = self._model.get()
        text_model, unseen = self._searcher.words()
        with self._database.read() as connection:
            revision = images.latest_change(connection)
        return Health(
            images=len(self),
            revision=revision,
            device=str(self._device),
            model=model.weights.identity,
            words=text_model.name if text_model else None,
            unseen=unseen if text_model else None,
            advice=model.advice,
        )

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
        """Find the images that are composed most like some examples, and least like others. The best comes first.

        An example is a path, bytes, an open file, a PIL image, an array or a tensor. It may also be a stored image or
        its id, and that image is then left out of the results.

        Args:
            like: One or more examples. `paint`, `text`, `colour` and `aspect` also work without any.
            unlike: One or more examples to steer away from.
            k: How many results to return.
            offset: How many results earlier pages had. The results give the next one as `next_offset`.
            mode: `layout` compares where things are, `structure` what they are made of, and `blend` both.
            weight: In `blend`, from layout alone at 0 to structure alone at 1.
            exact: Score every image, and not only a shortlist.
            crop: Search by this part of the first example: x0, y0, x1, y1 in shares of the image as displayed.
            mask: The cells of a 6×6 grid that count for layout, numbered from 0 in reading order.
            paint: 36 characters for that grid: `s` subject, `e` empty, `k` sky, `g` ground, `.` anything.
            text: What the photo shows. It needs `enable_words`.
            aspect: Rank each image by its best crop of this shape, which its result has as `box`. It is a ratio such as
                `"3:1"`, a number, or `"query"` for the first example's shape.
            different_subject: Leave out photos of the same kind of subject as the examples. It needs `enable_words`.
            mirror: Also match left-right flips.
            collapse: Fold near-duplicates and bursts into one result.
            max_distance: Leave out results that are further away.

        The other arguments are filters, which `page` describes.

        >>> library.search("query.jpg", k=1)[0].name
        '2019/forum.jpg'
        >>> [match.id for match in library.search(1, folder="2019")]
        [2]
        >>> [banner] = library.search(paint="eee.ss" * 6, aspect="3:1", k=1)
        >>> x0, y0, x1, y1 = banner.box
        """
        options = self._prepared(from_arguments(SearchOptions, locals()))
        run = self._pools.slow.run if exact else self._pools.run
        return run(self._search, list(_as_examples(like)), list(_as_examples(unlike)), options)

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
        """Run one `search` for each of up to 256 `examples`, with the same options and filters.

        An example that cannot be used has its error in place of its results.

        >>> found, error = library.search_each(["query.jpg", b"not a picture"], k=1)
        >>> found[0].name, isinstance(error, SceneseekError)
        ('2019/forum.jpg', True)
        """
        options = self._prepared(from_arguments(SearchOptions, locals()))
        return self._each(lambda example: self._search([example], [], options), examples, options.exact)

    def encode(self, example: AnyExample) -> Encoding:
        """Return the codes of one `example`: y for where things are, and β for what they are made of.

        It takes whatever `search` takes as an example, and stores nothing.

        >>> library.encode("query.jpg").beta.size
        86016
        """
        return self._pools.run(self._searcher.encode, as_example(example))

    def encode_each(self, examples: AnyExample | Iterable[AnyExample]) -> list[Encoding | SceneseekError]:
        """Run `encode` on each of up to 256 `examples`. One that cannot be read has its error in its place.

        >>> len(library.encode_each(["query.jpg", 2]))
        2
        """
        return self._each(self._searcher.encode, examples)

    def embed(self, examples: AnyExample | Iterable[AnyExample]) -> NDArray[np.float32]:
        """Return a row of unit length for each of any number of `examples`.

        Their inner products follow the default ranking, so they suit clustering, or a vector database of your own.

        >>> query, forum, dunes = library.embed(["query.jpg", 1, 3])
        >>> bool(query @ forum > query @ dunes)
        True
        """
        return self._pools.slow.run(self._searcher.embed, _as_examples(examples))

    def embed_each(self, examples: AnyExample | Iterable[AnyExample]) -> list[NDArray[np.float32] | SceneseekError]:
        """Run `embed` on each of up to 256 `examples`. One that cannot be read has its error in place of its row.

        >>> row, error = library.embed_each(["query.jpg", b"not a picture"])
        >>> row.ndim, isinstance(error, SceneseekError)
        (1, True)
        """
        return self._each(lambda example: self._searcher.embed([example])[0], examples)

    def explain(
        self,
        query: AnyExample,
        match: AnyId | None = None,
        crop: Sequence[float] | str | None = None,
        mirrored: bool = False,
        box: Sequence[float] | str | None = None,
    ) -> Explanation:
        """Say what the model sees in a picture and in a stored image, and where the two differ.

        Args:
            query: An example, as `search` takes it.
            match: The stored image to compare it with, if any. A search result brings its own `box` and `mirrored`.
            crop: The part of the query to compare: x0, y0, x1, y1 in shares of the image.
            mirrored: Whether the two match when one is flipped, as a result's `mirrored` says.
            box: The part of the match to compare, as a result's `box` gives it.

        >>> explanation = library.explain("query.jpg", match=2)
        >>> len(explanation.cells), len(explanation.query.maps.sky)
        (6, 16)
        """
        if isinstance(match, Match):
            box = match.box if box is None else box
            mirrored = mirrored or match.mirrored
        parts = checked(Compared, {"crop": crop, "box": box})
        match_id = None if match is None else as_id(match)
        return self._pools.run(self._searcher.explain, as_example(query), match_id, parts, mirrored)

    def _search(self, liked: list[Example], disliked: list[Example], options: SearchOptions) -> Matches:
        matches = self._searcher.search(liked, disliked, options)
        # The last page is cut here, and not by lowering `k`, since a page continues earlier pages of the same `k`.
        del matches[MAX_DEPTH - options.offset :]
        if len(matches) == options.k and options.offset + options.k < MAX_DEPTH:
            matches.next_offset = options.offset + options.k
        matches.thumbnail = self.thumbnail
        return matches

    def _prepared[Request: Filters](self, request: Request) -> Request:
        """Run any pending backfills that a request needs, and return the request."""
        self._jobs.run_backfills_for(request)
        return request

    def _each[Result](
        self,
        function: Callable[[Example], Result],
        examples: AnyExample | Iterable[AnyExample],
        exhaustive: bool = False,
    ) -> list[Result | SceneseekError]:
        """Call a function on each example of a batch. An example that cannot be used gives its error as its result."""

        def attempt(example: Example) -> Result | SceneseekError:
            try:
                return function(example)
            except (UnreadableImageError, MissingExtraError, TooLargeError, NotFoundError, ExampleShapeError) as error:
                return error

        given = list(itertools.islice(_as_examples(examples), MAX_BATCH + 1))
        if len(given) > MAX_BATCH:
            raise InvalidRequestError(f"a batch is limited to {MAX_BATCH} images")
        return self._pools.run_batch(attempt, given, exhaustive)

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
        """Add photos to the library, and return the job once it has ended. Only what has changed is read again.

        Args:
            paths: Folders, image files, zip or tar archives, or `s3://` prefixes. Folders are only ever read.
            files: Photos or archives by name, as bytes or open files. The library keeps a copy of each.
            progress: A function that is given the job several times a second.
            collection: The collection to put every image in.
            tags: Tags to add to every image.
            metadata: A JSON object to merge into every image's metadata.

        >>> job = library.index("photos", files={"new.jpg": Path("query.jpg").read_bytes()}, tags=["trip"])
        >>> job.state, job.indexed, job.unchanged
        ('done', 1, 3)
        """
        given = from_arguments(Labels, locals())
        return self._jobs.run(self._submit_index(paths, files, given, confined=False, run_here=True), progress)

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
        """Queue what `index` does, and return the job at once. Any started library may run it.

        Args:
            confined: Refuse any path outside the folders that are indexed already, as the HTTP API does.
            part_of: The id of an earlier job that this one continues, where one upload comes in several parts.

        The other arguments are those of `index`.

        >>> library.submit("photos", collection="holidays").state
        'queued'
        """
        given = from_arguments(Labels, locals())
        first = None if part_of is None else self.job(part_of).id
        return self._jobs.announce(self._submit_index(paths, files, given, confined, run_here=False, part_of=first))

    def reindex(self, model: AnyPath | None = None, progress: Progress | None = None) -> Job:
        """Convert the library to other weights. Ids and labels stay, and the old codes serve until the end.

        Args:
            model: `default`, `classic`, `paper` or a weights file. Without it, an interrupted conversion resumes, or
                else any codes that the library's own model lacks are made.
            progress: As for `index`.

        >>> library.reindex("classic").state
        'done'
        """
        weights = None if model is None else Weights.find(os.fspath(model))
        if weights:
            weights.load()  # to refuse a damaged file before anything is stored
        return self._jobs.run(reindexing.submit(self._jobs.runner, self._catalog, weights), progress)

    def enable_words(self, model: AnyPath | None = None, progress: Progress | None = None) -> Job:
        """Turn on `text` and `different_subject`, and have an image-text model embed every photo that it has not yet.

        Args:
            model: A name on the Hugging Face hub, which is downloaded, or a folder. Without it, the library keeps the
                one that it has, or gets the default. If the model cannot be loaded, nothing changes.
            progress: As for `index`.

        >>> library.enable_words().indexed
        3
        >>> matches = library.search(text="a harbour at dusk")
        """
        name = os.fspath(model or self.health().words or word_models.DEFAULT)
        lease = text_embedding.submit(self._jobs.runner, self._catalog, name, str(self._device))
        return self._jobs.run(lease, progress)

    def disable_words(self) -> None:
        """Turn words off, and drop the image-text model's vectors.

        >>> library.disable_words()
        """
        with self._database.write() as write:
            words.turn_off(write)

    def find_duplicates(
        self, collection: str | None = None, progress: Progress | None = None, background: bool = False
    ) -> Job:
        """Group near-duplicates, for `duplicates` to list, and return the job.

        Args:
            collection: Compare only the images of this collection.
            progress: As for `index`.
            background: Only queue the job, for any started library to run.

        >>> library.find_duplicates().state
        'done'
        """
        request = {"collection": checked(Labels, {"collection": collection}).collection}
        self._jobs.run_backfills()
        lease = self._jobs.runner.submit("duplicates", request, run_here=not background)
        return self._jobs.announce(lease) if background else self._jobs.run(lease, progress)

    def job(self, job_id: AnyId) -> Job:
        """Read the state and counts of the job `job_id`, as they are now.

        >>> job = library.job(1)
        >>> job.indexed, job.skipped, job.failed
        (3, 1, 1)
        """
        with self._database.read() as connection:
            return jobs.read(connection, as_id(job_id))

    def jobs(self, limit: int = 20, failed: bool = False) -> list[Job]:
        """List the latest `limit` jobs, newest first. With `failed`, only those that failed, or in which a file did.

        >>> [job.kind for job in library.jobs(failed=True)]
        ['index']
        """
        with self._database.read() as connection:
            return jobs.latest(connection, limit, failed)

    def failures(self, job_id: AnyId, limit: int | None = None, offset: int = 0) -> list[Failure]:
        """List the files that the job `job_id` could not read, each with its reason.

        It lists up to `limit` of them, after the first `offset`.

        >>> [failure.name for failure in library.failures(1)]
        ['half.jpg']
        """
        with self._database.read() as connection:
            return jobs.read_failures(connection, as_id(job_id), limit, offset)

    def skipped(self, job_id: AnyId, limit: int | None = None, offset: int = 0) -> list[Skip]:
        """List the files that the job `job_id` passed over, each with its reason.

        It lists up to `limit` of them, after the first `offset`. Sidecars and a folder's unchanged photos are left out.

        >>> [(skip.name, skip.reason) for skip in library.skipped(1)]
        [('clip.mov', 'it is a video')]
        """
        with self._database.read() as connection:
            return jobs.read_skips(connection, as_id(job_id), limit, offset)

    def cancel(self, job_id: AnyId) -> Job:
        """Stop the job `job_id`, and return it. What it has indexed stays, and its other uploads are discarded.

        >>> library.cancel(library.submit("photos")).state
        'cancelled'
        """
        self._jobs.runner.cancel(self.job(job_id).id)
        return self.job(job_id)

    def retry(self, job_id: AnyId) -> Job:
        """Queue the job `job_id` again, if it failed as a whole, as on a full disk. Its uploads have been kept.

        It returns the job. One that did not fail is left as it is.

        >>> library.retry(1).state
        'done'
        """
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
        run_here: bool,
        part_of: int | None = None,
    ) -> Lease:
        named = files.items() if isinstance(files, Mapping) else files
        uploads = [Upload(name, io.BytesIO(file) if isinstance(file, bytes) else file) for name, file in named]
        if not paths and not uploads:
            raise InvalidRequestError("nothing to index: give files or a path")
        if run_here:
            self._jobs.run_backfills()
        targets = resolve_targets(self._catalog, paths, given.collection, confined)
        return indexing.submit(self._jobs.runner, self._catalog, targets, uploads, given, run_here, part_of)

    # Images

    def image(self, image_id: AnyId) -> Image:
        """Read the record of the image `image_id`. It raises `NotFoundError` unless that image is present.

        >>> image = library.image(1)
        >>> image.name, image.width, image.height
        ('2019/forum.jpg', 320, 240)
        """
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
        """List one page of the images that pass all the filters given.

        Args:
            limit: The most images on the page, up to 1,000.
            cursor: `next` from the page before.
            order: Whether the `oldest` or the `newest` additions come first.
            state: `present`; `missing`, for images whose file is gone; or `deleted`, for those that can be restored.

        Filters, which `search`, `search_each`, `images` and `export` take too:
            collection: It is in this collection.
            root: It is in this indexed folder, given by its id or its full path.
            path: Its file has exactly this full path.
            sha256: Its file has this hash.
            folder: Its name starts with this folder, such as `2019/rome`.
            tags: It has every one of these tags.
            not_tags: It has none of these tags.
            keyword: Each of these words is in its name, title, caption or tags. Quotes make a phrase.
            colour: This colour, as `#rrggbb`, covers at least an eighth of it.
            monochrome: True for black and white or sepia, and false for colour.
            metadata: Its metadata has each of these keys with that value, or with a list that holds it.
            orientation: It is `landscape`, `portrait` or `square`.
            min_width, min_height: It has at least so many pixels. In a search with `aspect`, its crop has.
            min_rating: It has at least so many stars.
            taken_from, taken_to: It was taken between these days, both included.

        >>> first = library.page(limit=2)
        >>> [image.id for image in library.page(limit=2, cursor=first.next).items]
        [3]
        """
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
        """Go through all the images that `page` would list, however many there are. It takes the same arguments.

        >>> [image.name for image in library.images(folder="2019", order="newest")]
        ['2019/harbour.jpg', '2019/forum.jpg']
        """
        listing = self._prepared(from_arguments(Listing, locals() | {"limit": 1000}))
        while True:
            with self._database.read() as connection:
                page = listings.page(connection, self._searcher, listing)
            yield from page.items
            if page.next is None:
                return
            listing = listing.model_copy(update={"cursor": page.next})

    def facets(self) -> Facets:
        """List the collections and tags in use, with how many images have each.

        >>> image = library.update(1, add_tags=["Rome"])
        >>> library.facets().tags
        {'Rome': 1}
        """
        with self._database.read() as connection:
            return images.facets(connection)

    def folders(self, containing: str = "", limit: int = 100) -> list[str]:
        """List up to `limit` values for the filter `folder`: those `containing` some text, in any case.

        >>> library.folders(containing="19")
        ['2019']
        """
        with self._database.read() as connection:
            return images.folders(connection, containing, limit)

    def tally(self, ids: Iterable[AnyId] | None = None, filters: Mapping[str, Any] | None = None) -> Tally:
        """Count what an export would hold: the images `ids`, or if that is None, all that pass the `filters`.

        >>> tally = library.tally([1, 2, 99])
        >>> tally.images, tally.gone
        (2, [99])
        >>> library.tally(filters={"folder": "2020"}).images
        1
        """
        wanted = self._prepared(checked(Filters, dict(filters or {})))
        named = None if ids is None else [as_id(id) for id in ids]
        with self._database.read() as connection:
            return listings.tally(connection, self._searcher, named, wanted)

    def duplicates(self, limit: int = 100, cursor: int = 0) -> DuplicatePage:
        """List up to `limit` of the groups that the latest `find_duplicates` found.

        `cursor` is `next` from the page before.

        >>> job = library.index("query.jpg")
        >>> job = library.find_duplicates()
        >>> [[image.name for image in group] for group in library.duplicates().groups]
        [['2019/forum.jpg', 'query.jpg']]
        """
        self._jobs.run_backfills()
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
        """Change an image's labels, and return its new record. What is left out stays, and no file is touched.

        Args:
            image_id: The image to change.
            collection, title, caption: The new value, or None to remove it.
            rating: From 0 to 5 stars, -1 for a rejected photo, or None to remove it.
            tags: Replaces all its tags.
            add_tags, remove_tags: Change only these tags.
            metadata: A JSON object that is merged key by key. A value of None removes its key.

        >>> image = library.update(1, add_tags=["Rome"], rating=4, metadata={"client": "Acme"})
        >>> image.tags, image.rating, image.metadata
        (['Rome'], 4, {'client': 'Acme'})
        """
        changes = from_arguments(Changes, locals())
        with self._database.write() as write:
            labels.edit(write, [images.row(write.connection, as_id(image_id)).id], changes)
        return self.image(image_id)

    def import_csv(self, csv: AnyPath | bytes, encoding: str | None = None) -> Imported:
        """Set labels from a CSV that has one row for each image. All rows apply, or none.

        Args:
            csv: Its path or its bytes. A column `name`, `path` or `id` says which image a row is for.
            encoding: Such as `cp1252`, for a file that is not in Unicode.

        >>> library.import_csv(b"name,rating\\n2020/dunes.jpg,5\\n").updated
        1
        """
        data = csv if isinstance(csv, bytes) else Path(csv).read_bytes()
        return csv_import.import_csv(self._database, data, encoding)

    def delete(self, image_id: AnyId) -> Image:
        """Keep the image `image_id` out of results and later scans. Its file stays, and `restore` undoes this.

        >>> library.delete(3).state
        'deleted'
        """
        with self._database.write() as write:
            return removal.delete(write, as_id(image_id))

    def restore(self, image_id: AnyId) -> Image:
        """Bring back the deleted image `image_id`, with its labels. It is refused if the file has gone.

        >>> deleted = library.delete(3)
        >>> library.restore(deleted).state
        'present'
        """
        with self._database.write() as write:
            _, model = self._model.head(write.connection)
            return removal.restore(write, model, as_id(image_id))

    def purge(self, missing: bool = False) -> int:
        """Forget the deleted images for good, with their uploads and thumbnails. Returns how many.

        With `missing`, it also forgets the images whose file is gone.

        >>> deleted = library.delete(3)
        >>> library.purge()
        1
        """
        with self._database.write() as write:
            hashes = removal.purge(write, missing)
        self._catalog.sweep(hashes)
        return len(hashes)

    def export_csv(self, chosen: Iterable[AnyPick]) -> Iterator[bytes]:
        """Stream a CSV of the `chosen` images, as `export_zip` takes them. `import_csv` can read it back.

        >>> with open("picks.csv", "wb") as file:
        ...     file.writelines(library.export_csv([1, 2]))
        """
        return csv_export.as_csv(list(picks.resolve(chosen, self.image)))

    def export_zip(self, chosen: Iterable[AnyPick]) -> Iterator[bytes]:
        """Stream a zip of some images' files, or of crops of them.

        Each of `chosen` is an image, its id, or a pair of either and a box. A result that has a `box` gives that crop.

        >>> with open("banners.zip", "wb") as file:
        ...     file.writelines(library.export_zip(library.search("query.jpg", aspect="3:1")))
        """
        return zip_export.as_zip(picks.resolve(chosen, self.image), self.original, self.raw_name, self.crop)

    def export_xmp(self, chosen: Iterable[Image]) -> Iterator[bytes]:
        """Stream a zip of XMP sidecars with the labels of the `chosen` images. Each starts from the image's own.

        Unless all the images are in one root, each root, and the uploads, gets a folder. The zip's comment says which.

        >>> with open("sidecars.zip", "wb") as file:
        ...     file.writelines(library.export_xmp(library.images(folder="2019")))
        """
        return xmp_export.as_sidecars(self._catalog, self._decoders, chosen)

    # Files

    def thumbnail(self, image_id: AnyId, removed: bool = True) -> bytes:
        """Return a JPEG of the image `image_id`, of up to 512 pixels a side.

        A missing or deleted image has one too, unless `removed` is false.

        >>> size = Path("thumbnail.jpg").write_bytes(library.thumbnail(1))
        """
        image = self._row(image_id, None if removed else "present")
        stored = self._catalog.store.thumbnail(image.sha256)
        if stored:
            return stored
        source = locations.source(originals.locate(self._catalog, image))
        made = self._pools.run(self._decoders.run, render, source, THUMBNAIL)
        self._catalog.store.put("thumbnails", image.sha256, made)
        return made

    def preview(self, image: AnyId | bytes) -> bytes:
        """Return a JPEG of up to 1,600 pixels a side, which a browser can show whatever the file's format.

        `image` is an id, or the bytes of any picture. An image whose file is out of reach gives its thumbnail.

        >>> size = Path("preview.jpg").write_bytes(library.preview(1))
        """
        source = image if isinstance(image, bytes) else originals.best_source(self._catalog, self._row(image))
        return self._pools.run(self._decoders.run, render, source, PREVIEW)

    def original(self, image_id: AnyId, raw: bool = False) -> BinaryIO:
        """Open the file of the image `image_id` for reading; or with `raw`, the RAW file uploaded with it.

        >>> with library.original(1) as file:
        ...     file.read() == Path("photos/2019/forum.jpg").read_bytes()
        True
        """
        image = self._row(image_id)
        location = originals.locate_raw(self._catalog, image) if raw else originals.locate(self._catalog, image)
        try:
            return locations.open_file(location)
        except OSError as error:
            raise NotFoundError(f"the file of image {image_id} cannot be read: {error.strerror or error}") from None

    def raw_name(self, image_id: AnyId) -> str | None:
        """Return the name of the RAW file that was uploaded with the image `image_id`, or None.

        >>> print(library.raw_name(1))
        None
        """
        raw = originals.uploaded_raw(self._catalog, self._row(image_id))
        return raw.name if raw else None

    def crop(self, image_id: AnyId, box: AnyBox) -> Cutout:
        """Cut a part out of an image's original: at full size, upright, and with its colour profile and its credit.

        `box` is x0, y0, x1, y1 in shares of the image `image_id` as displayed. The result is a JPEG, a PNG or a TIFF.

        >>> banner = library.crop(1, [0, 0.25, 1, 0.75])
        >>> size = Path(banner.name).write_bytes(banner.data)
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
        """List the indexed folders.

        >>> [(Path(root.path).name, root.images) for root in library.roots()]
        [('photos', 3)]
        """
        with self._database.read() as connection:
            return roots.describe(connection)

    def relocate(self, old: AnyPath, new: AnyPath) -> None:
        """Say that the indexed folder `old` is now at `new`. Ids and labels stay.

        >>> os.rename("photos", "archive")
        >>> library.relocate("photos", "archive")
        >>> Path(library.image(1).root).name
        'archive'
        """
        target = locations.resolve(os.fspath(new))
        if not locations.file_system(target).isdir(target):
            raise NotFoundError(f"{locations.display(target)} is not a folder")
        with self._database.write() as write:
            roots.relocate(write, roots.find(write.connection, old), target)

    def forget(self, folder: AnyPath) -> None:
        """Purge the images of an indexed `folder`, and stop watching it. Its files are not touched.

        >>> library.forget("photos")
        >>> len(library)
        0
        """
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
        """Write images' records, y and β to the new folder `output`, for pandas and NumPy. Returns how many.

        The other arguments are filters, which `page` describes.

        >>> library.export("exported", folder="2019")
        2
        """
        filters = self._prepared(from_arguments(Filters, locals()))

        def chosen(connection: Connection) -> list[int]:
            return list(listings.passing(connection, self._searcher, filters).tolist())

        return code_export.export(self._catalog, self._model, Path(output), chosen)

    def backup(self, file: AnyPath) -> list[str]:
        """Write everything but the files of indexed folders to the new zip `file`.

        It returns the names of any uploads that were lost from the file store, and so are not in the backup.

        >>> library.backup("backup.zip")
        []
        """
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
        """Make a library from a backup, and return how many images it has.

        Args:
            file: The zip that `backup` wrote.
            home, database_url, store_url: Where to put the library, as for `Library` itself.
            overwrite: Replace a library that is there already.

        >>> lost = library.backup("backup.zip")
        >>> Library.restore_backup("backup.zip", home="restored")
        3
        """
        return backup.restore(from_arguments(Settings, locals() | {"home": home or ...}), Path(file), overwrite)

    def examine(self) -> list[Finding]:
        """Check the database, files, folders, index and device. A finding has a `remedy` if something is wrong.

        >>> remedies = {finding.subject: finding.remedy for finding in library.examine()}
        >>> print(remedies["database"])
        None
        """
        model = self._model.get()
        return [
            *checks.check_database(self._catalog, model),
            *checks.check_files(self._catalog),
            *check_roots(self._catalog),
            check_index(self._catalog, self._searcher),
            check_device(model.encoder),
        ]


def _as_examples(examples: Any) -> Iterator[Example]:
    """Check one example, or each of several."""
    return map(as_example, examples if is_several(examples) else [examples])
