"""From files to contents. The same function runs on local threads and on a cluster's workers."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from sceneseek import locations
from sceneseek.encoder import Encoder
from sceneseek.errors import MissingExtraError, SceneseekError, TooLargeError, UnknownFormatError
from sceneseek.imaging import formats
from sceneseek.imaging.canvas import Photo, read_photo
from sceneseek.imaging.decoders import Decoders
from sceneseek.imaging.folders import suffix
from sceneseek.limits import MAX_FILE_BYTES
from sceneseek.locations import Stamp
from sceneseek.metrics import stage

TASK_BYTES = 2**20  # for each file that a task may have

Item = TypeVar("Item")
Known = Callable[[Collection[str]], Collection[str]]  # which of some hashes have a code already


@dataclass(frozen=True)
class File:
    location: str
    name: str
    stamp: Stamp | None = None  # as it was listed; None for a stored file, which cannot change
    sha256: str | None = None


@dataclass(frozen=True)
class Content:
    """Everything that is kept of a file's bytes."""

    sha256: str
    size: tuple[int, int]
    blank: bool
    taken: datetime | None
    thumbnail: bytes
    code: bytes
    sketch: bytes


@dataclass(frozen=True)
class Outcome:
    """With a hash the file is an image, with a reason it failed, and with neither it was never meant to be one."""

    sha256: str | None = None
    content: Content | None = None  # None if the hash has a code already
    reason: str | None = None
    retry: bool = False  # the cause may pass while the file stays the same
    unreachable: bool = False  # the cause lies with the drive or the store


def tasks(files: Iterable[Item], size: Callable[[Item], int], most: int) -> Iterator[list[Item]]:
    """Split a stream into tasks of up to `most` files. Large files go fewer at a time, so that all cores have work."""
    task, total = [], 0
    for file in files:
        task.append(file)
        total += size(file)
        if len(task) == most or total >= most * TASK_BYTES:
            yield task
            task, total = [], 0
    if task:
        yield task


def extract(files: Sequence[File], encoder: Encoder, decoders: Decoders, known: Known) -> list[Outcome]:
    """Hash each file, and decode and encode those whose bytes are new."""
    outcomes = [_attempt(file, _hash) for file in files]
    done = set(known([outcome.sha256 for outcome in outcomes if outcome.sha256]))
    photos: dict[str, Photo] = {}

    def decode(file: File) -> Outcome:
        assert file.sha256
        with stage("decode"):
            photo = decoders.run(read_photo, locations.source(file.location), thumbnail=True)
        _check_unchanged(file)
        photos[file.sha256] = photo
        return Outcome(file.sha256)

    for n, (file, outcome) in enumerate(zip(files, outcomes, strict=True)):
        if outcome.sha256 and outcome.sha256 not in done and outcome.sha256 not in photos:
            outcomes[n] = _attempt(replace(file, sha256=outcome.sha256), decode)
    if not photos:
        return outcomes
    with stage("encode"):
        stored = encoder.store(encoder.encode([photo.canvas for photo in photos.values()]))
    contents = {
        sha256: Content(sha256, photo.size, photo.blank, photo.taken, photo.thumbnail or b"", *row)
        for (sha256, photo), row in zip(photos.items(), stored, strict=True)
    }
    return [replace(outcome, content=contents.get(outcome.sha256 or "")) for outcome in outcomes]


def _attempt(file: File, step: Callable[[File], Outcome]) -> Outcome:
    try:
        return step(file)
    except UnknownFormatError as error:
        # Other files are expected in a folder, but whoever uploads a loose file means it to be read.
        loose = file.stamp is None and "/" not in file.name and suffix(file.name) not in formats.SIDECAR_SUFFIXES
        return Outcome(reason=str(error) if loose or suffix(file.name) in formats.IMAGE_SUFFIXES else None)
    except SceneseekError as error:
        return Outcome(reason=str(error), retry=isinstance(error, MissingExtraError))
    except OSError as error:
        return Outcome(reason=f"cannot be read: {error.strerror or error}", retry=True, unreachable=True)


def _hash(file: File) -> Outcome:
    if file.sha256:
        return Outcome(file.sha256)
    with locations.open_file(file.location) as stream, locations.as_os_errors():
        header = stream.read(formats.HEADER)
        formats.require_image(header)
        if file.stamp and file.stamp.size > MAX_FILE_BYTES:
            raise TooLargeError(f"the file is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB")
        digest = hashlib.sha256(header)
        while block := stream.read(2**18):
            digest.update(block)
    _check_unchanged(file)
    return Outcome(digest.hexdigest())


def _check_unchanged(file: File) -> None:
    if file.stamp and locations.stamp(file.location) != file.stamp:
        raise OSError("it changed while it was read, and will be tried again on the next scan")
