"""Puts uploads, and the members of uploaded archives, into the file store."""

import contextlib
import functools
import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import IO

from sceneseek.catalog import jobs, uploads
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.jobs import Lease
from sceneseek.catalog.store import STORED_FILE
from sceneseek.catalog.uploads import NewUpload
from sceneseek.errors import TooLargeError
from sceneseek.imaging import formats
from sceneseek.imaging.folders import exclusion, is_excluded, suffix
from sceneseek.imaging.metadata.sidecars import is_sidecar
from sceneseek.ingest import archives, skips
from sceneseek.jobs.context import JobContext
from sceneseek.schemas.limits import MAX_FILE_BYTES, MAX_SIDECAR_BYTES
from sceneseek.schemas.records import Failure, Skip

MEMBERS_AT_ONCE = 32


@dataclass(frozen=True)
class Upload:
    name: str
    file: IO[bytes]

    @functools.cached_property
    def is_archive(self) -> bool:
        return archives.is_archive(self.file, self.name)


def receive(catalog: Catalog, lease: Lease, files: Sequence[Upload], archive_id: int | None = None) -> None:
    """Store files for a job. Their rows are written first, so that no clean-up mistakes a new file for a stray."""
    rows = []
    excluded = exclusion(catalog.settings.exclude)
    files = [upload for upload in files if not is_excluded(excluded, archives.tidy_name(upload.name))]
    for upload in files:
        archive = archive_id is None and upload.is_archive
        upload.file.seek(0)
        sha256 = hashlib.file_digest(upload.file, "sha256").hexdigest()  # type: ignore[call-overload]
        size = upload.file.seek(0, 2)
        upload.file.seek(0)
        rows.append(NewUpload(archives.tidy_name(upload.name), sha256, size, archive))
    if not rows:
        return
    catalog.store.check_room()
    with catalog.database.write() as write:
        jobs.advance(write, lease, total=0 if archive_id else sum(not row.archive for row in rows))
        uploads.add(write, lease.job_id, rows, archive_id)
    sizes = catalog.store.each(lambda row: catalog.store.size("originals", row.sha256), rows)
    # Sizes are compared, so that a stored file that was cut short is written again.
    lacking = {row.sha256: each.file for each, row, size in zip(files, rows, sizes, strict=True) if size != row.size}
    catalog.store.put_all("originals", lacking)


def unpack_archives(job: JobContext) -> None:
    """Replace each of a job's archives by the images in it. The job's counts change after each whole archive."""
    with job.read() as connection:
        waiting = uploads.archives(connection, job.lease.job_id)
    for archive_id, archive in waiting.items():
        with job.write() as write:  # drop the members that an interrupted attempt left
            uploads.drop(write, job.lease.job_id, archive_id=archive_id)
        unpacking, stored = Unpacking(archive.name, archive.size, job.catalog.settings.exclude), 0
        with job.catalog.store.open("originals", archive.sha256) as file:
            for batch in batched(unpacking.images(file), MEMBERS_AT_ONCE):
                with contextlib.ExitStack() as stack:
                    for upload in batch:
                        stack.enter_context(upload.file)
                    job.check_stopping()
                    receive(job.catalog, job.lease, batch, archive_id)
                stored += len(batch)
        with job.write() as write:
            uploads.drop(write, job.lease.job_id, ids=[archive_id])
            job.advance(
                write,
                unpacking.failed,
                unpacking.skipped_files,
                skipped=len(unpacking.skipped_files),
                total=stored + len(unpacking.skipped_files) + len(unpacking.failed),
            )
        job.catalog.remove_originals([archive.sha256])


class Unpacking:
    """Reads one archive, and counts the members that it skips or fails on."""

    def __init__(self, name: str, size: int, exclude: Sequence[str]) -> None:
        self._name, self._size, self._excluded = name, size, exclusion(exclude)
        self.skipped_files: list[Skip] = []
        self.failed: list[Failure] = []

    def images(self, file: IO[bytes]) -> Iterator[Upload]:
        """Yield the members that are images, named like images, or sidecars, as far as the archive can be read."""
        try:
            for member in archives.members(file, self._size):
                if is_excluded(self._excluded, member.name) or STORED_FILE.search(member.name):
                    continue
                if member.is_link:
                    self.skipped_files.append(skips.link(member.name))
                    continue
                upload = self._read(member)
                if upload:
                    yield upload
        except TooLargeError as error:
            self.failed.append(Failure(name=self._name, reason=str(error)))
        except archives.DAMAGE as error:
            archives.reraise_unless_damage(error)
            self.failed.append(
                Failure(name=self._name, reason=f"not a zip or tar archive, or a truncated or damaged one: {error}")
            )

    def _read(self, member: archives.Member) -> Upload | None:
        """Copy a member to a temporary file; or note why it is skipped or has failed, and return None."""
        copy = tempfile.SpooledTemporaryFile(2**22)  # noqa: SIM115 (the caller closes it)
        try:
            with member.open() as stream:
                header = stream.read(formats.HEADER)
                copy.write(header)
                sidecar = is_sidecar(member.name) and member.size <= MAX_SIDECAR_BYTES
                if not (sidecar or formats.identify(header) or suffix(member.name) in formats.IMAGE_SUFFIXES):
                    self.skipped_files.append(skips.not_an_image(member.name))
                elif member.size > MAX_FILE_BYTES:
                    raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB")
                else:
                    shutil.copyfileobj(stream, copy)
                    return Upload(member.name, copy)
        except archives.DAMAGE as error:
            with contextlib.suppress(OSError):  # closing flushes the buffer, which may not fit on the disk
                copy.close()
            archives.reraise_unless_damage(error)
            cause = "it needs a password" if "password" in str(error) else error
            self.failed.append(Failure(name=member.name, reason=f"cannot be read from {self._name}: {cause}"))
        copy.close()
        return None
