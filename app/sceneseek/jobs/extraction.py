"""Turns files into contents: hashed, described, decoded and encoded. It runs on local threads or on a cluster."""

import functools
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import torch

from sceneseek.errors import MissingExtraError, OutOfMemoryError, UnknownFormatError
from sceneseek.imaging import formats
from sceneseek.imaging.canvas import Photo
from sceneseek.imaging.files import hash_file, read_file
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.locations import Stamp
from sceneseek.imaging.metadata.description import Description, describe, describe_by_sidecars
from sceneseek.imaging.metadata.sidecars import Sidecar
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.devices import cores
from sceneseek.runtime.metrics import stage
from sceneseek.signals.content import Content
from sceneseek.signals.encoder import Encoder

log = logging.getLogger(__name__)

TASK_BYTES = 24 * 2**20  # a task takes no more files once it has this many bytes

Known = Callable[[Collection[str]], Collection[str]]  # returns the given hashes that have codes already


@dataclass(frozen=True)
class File:
    """A file to read, and what is known of it already."""

    location: str
    name: str
    size: int
    stamp: Stamp | None = None  # as it was listed; None for a stored file, which cannot change
    sha256: str | None = None
    sidecars: tuple[Sidecar, ...] = ()
    encode: Literal["if new", "never", "again"] = "if new"


@dataclass(frozen=True)
class Outcome:
    """The result of reading one file. An image has a `sha256`, a failure a `reason`, and any other file neither."""

    sha256: str | None = None
    content: Content | None = None  # None if the hash has a code already
    description: Description = field(default_factory=Description)
    reason: str | None = None
    retry: bool = False  # the failure may be temporary, though the file is unchanged
    unreachable: bool = False  # the cause lies with the drive or the store
    out_of_memory: bool = False

    @property
    def is_other_file(self) -> bool:
        return not (self.sha256 or self.reason)


def threads(device: torch.device) -> int:
    """Choose the number of indexing threads.

    Spare threads encode while others wait for a decoder, which matters more on a GPU.
    """
    return cores() + (1 if device.type == "cpu" else 4)


def tasks[Item](items: Iterable[Item], file_of: Callable[[Item], File], most: int) -> Iterator[list[Item]]:
    """Split a stream into tasks of up to `most` files. Large files go fewer at a time, so that all cores have work."""
    task, total = [], 0
    for item in items:
        task.append(item)
        total += file_of(item).size
        if len(task) == most or total >= TASK_BYTES:
            yield task
            task, total = [], 0
    if task:
        yield task


def extract(files: Sequence[File], encoder: Encoder, decoders: Decoders, known: Known) -> list[Outcome]:
    """Hash and describe each file, and decode and encode those whose bytes are new."""
    outcomes = _describe(files, _hash(files, decoders), decoders)
    encoded = set(known([outcome.sha256 for outcome in outcomes if outcome.sha256]))
    encoded |= {file.sha256 for file in files if file.sha256 and file.encode == "never"}
    encoded -= {file.sha256 for file in files if file.encode == "again"}
    photos = _decode(files, outcomes, encoded, encoder, decoders)
    if not photos:
        return outcomes
    with stage("encode"):
        stored = encoder.store(encoder.encode([photo.canvases for photo in photos.values()]))
    times = {outcome.sha256: outcome.description.shutter for outcome in outcomes}
    contents = {
        sha256: Content(
            sha256, photo.size, photo.blank, times[sha256], photo.thumbnail, photo.fingerprint, photo.appearance, codes
        )
        for (sha256, photo), codes in zip(photos.items(), stored, strict=True)
    }
    return [replace(outcome, content=contents.get(outcome.sha256 or "")) for outcome in outcomes]


def _decode(
    files: Sequence[File], outcomes: list[Outcome], encoded: set[str], encoder: Encoder, decoders: Decoders
) -> dict[str, Photo]:
    """Decode one file for each hash that is not `encoded`, and return the photos by hash.

    A file that fails has its entry in `outcomes` replaced. The fault may lie with that one file, so another file with
    the same hash is then tried.
    """
    photos: dict[str, Photo] = {}
    while True:
        positions = {
            outcome.sha256: n
            for n, outcome in enumerate(outcomes)
            if outcome.sha256 and outcome.sha256 not in encoded and outcome.sha256 not in photos
        }
        if not positions:
            return photos
        chosen = [files[n] for n in positions.values()]
        with stage("decode"):
            results = decoders.run_each(
                [functools.partial(read_file, file.location, file.stamp, encoder.canvases) for file in chosen]
            )
        for (sha256, n), result in zip(positions.items(), results, strict=True):
            if isinstance(result, Exception):
                outcomes[n] = _refusal(files[n], result)
            else:
                photos[sha256] = result


def _refusal(file: File, error: Exception) -> Outcome:
    """Turn the error from reading a file into its outcome."""
    if isinstance(error, UnknownFormatError):
        # Other files are expected in a folder, but whoever uploads a loose file means it to be read.
        loose = file.stamp is None and "/" not in file.name and suffix(file.name) not in formats.SIDECAR_SUFFIXES
        return Outcome(reason=str(error) if loose or suffix(file.name) in formats.IMAGE_SUFFIXES else None)
    if isinstance(error, OSError):
        return Outcome(reason=f"cannot be read: {error.strerror or error}", retry=True, unreachable=True)
    if isinstance(error, OutOfMemoryError):
        return Outcome(reason=str(error), retry=True, out_of_memory=True)
    return Outcome(reason=str(error) or repr(error), retry=isinstance(error, MissingExtraError))


def _hash(files: Sequence[File], decoders: Decoders) -> list[Outcome]:
    """Hash the files in a decoder process, since every system call made here would be another wait for the GIL."""
    calls = [functools.partial(hash_file, file.location, file.size, file.stamp) for file in files if not file.sha256]
    hashed = iter(decoders.run_each(calls, timed=False))  # a large file on a slow drive has not hung
    results = (file.sha256 or next(hashed) for file in files)
    return [
        _refusal(file, result) if isinstance(result, Exception) else Outcome(result)
        for file, result in zip(files, results, strict=True)
    ]


def _describe(files: Sequence[File], outcomes: list[Outcome], decoders: Decoders) -> list[Outcome]:
    """Add each hashed file's metadata to its outcome."""
    images = [n for n, outcome in enumerate(outcomes) if outcome.sha256]
    results = decoders.run_each(
        [functools.partial(describe, files[n].location, files[n].sidecars, files[n].name) for n in images]
    )
    for n, result in zip(images, results, strict=True):
        if isinstance(result, OSError | OutOfMemoryError):
            outcomes[n] = _refusal(files[n], result)
        elif isinstance(result, Exception):
            log.warning("The metadata of %s cannot be read: %s", files[n].name, result)
            outcomes[n] = Outcome(outcomes[n].sha256, None, _after_crash(files[n], decoders))
        else:
            outcomes[n] = Outcome(outcomes[n].sha256, None, result)
    return outcomes


def _after_crash(file: File, decoders: Decoders) -> Description:
    """Describe a file by its sidecars alone, after its own metadata has crashed or hung the reader."""
    [result] = decoders.run_each([functools.partial(describe_by_sidecars, file.name, file.sidecars)])
    if isinstance(result, Exception):
        problems = {sidecar.name: f"the sidecar cannot be read: {result}" for sidecar in file.sidecars}
        return Description(problems=problems, is_partial=True)
    return result
