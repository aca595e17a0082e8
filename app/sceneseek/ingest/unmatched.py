"""Gathers what `ingest.identity` matches: the records that have lost their file, and the files that may be theirs."""

import collections
import functools
from collections.abc import Collection, Iterable, Mapping

from sceneseek.catalog import folders, images, originals, scanned_files
from sceneseek.catalog.database import Connection
from sceneseek.catalog.folders import Place
from sceneseek.catalog.roots import RootRow
from sceneseek.catalog.scanned_files import ImageRecord, ScannedFile
from sceneseek.imaging.folders import has_files
from sceneseek.ingest.identity import shared_path_length
from sceneseek.jobs.context import JobContext


class Unmatched:
    """Gathers the records and files that a scan has left open. `vacated` has the images whose place it found empty."""

    def __init__(self, job: JobContext, scanned: Collection[RootRow], vacated: Mapping[int, Place]) -> None:
        self._job, self._is_online = job, functools.cache(has_files)
        self._purged: dict[str | None, list[ImageRecord]] = collections.defaultdict(list)  # by hash
        self.records: dict[int, ImageRecord] = {}  # by id
        self.offline: set[int] = set()  # ids of the roots that turned out to be offline
        with job.read() as connection:
            self.pending_files = scanned_files.pending(connection, job.lease.job_id)
            if self.pending_files:
                for record in scanned_files.purged(connection):
                    self._purged[record.digests.sha256].append(record)
            highest_id = images.highest_id(connection)
            horizon = min((root.horizon for root in scanned), default=highest_id)
            self._add(each for each in scanned_files.records(connection, vacated) if each.place == vacated[each.id])
            if self.pending_files or horizon < highest_id:
                self._add_gone_before(connection)
            if self.pending_files:
                self._add_overwritten(connection)
                self._add_moved_twins(connection)
            # A file with a new place and new bytes has become an image at once. It may still be a renamed edit, so the
            # images above the horizon are matched too.
            horizon = max(horizon, min((each.horizon for each in self.records.values()), default=highest_id))
            newcomers = [each for each in scanned_files.newer_than(connection, horizon) if each.id not in self.records]
        self.files: list[ScannedFile] = [*self.pending_files, *newcomers]

    def source(self, connection: Connection, copy: ScannedFile) -> ImageRecord | None:
        """Return the image, in any state, that a pending file is most likely a copy of."""
        twins = scanned_files.twins(connection, copy.content_id, copy.filename) + self._purged.get(
            copy.digests.sha256, []
        )

        def likelihood(twin: ImageRecord) -> tuple[bool, int, bool]:
            return twin.stamp == copy.stamp, shared_path_length(twin, copy), twin.state == "present"

        return max(twins, key=likelihood, default=None)

    def _add(self, records: Iterable[ImageRecord]) -> None:
        self.records.update((record.id, record) for record in records)

    def _add_gone_before(self, connection: Connection) -> None:
        """Add the records that earlier scans left without a file.

        If a present image has a record's content, a new copy of that content probably comes from the present image. So
        a superseded record is then left out while such a copy is pending, and a deleted or purged record always. The
        exception is a record that is the likeliest source of a pending copy.
        """
        gone = scanned_files.without_file(connection)
        removed_or_superseded = [record for record in gone if record.is_removed or record.superseded]
        present_hashes = folders.present_hashes(connection, (record.digests.sha256 for record in removed_or_superseded))
        copies = [file for file in self.pending_files if file.digests.sha256 in present_hashes]
        copied_hashes = {file.digests.sha256 for file in copies}
        left_out = {
            record.id
            for record in removed_or_superseded
            if record.digests.sha256 in (present_hashes if record.is_removed else copied_hashes)
        }
        for file in copies:
            source = self.source(connection, file)
            if source:
                left_out.discard(source.id)
        self._add(record for record in gone if record.id not in left_out)

    def _add_overwritten(self, connection: Connection) -> None:
        """Add the records whose place a pending file has taken."""
        holders = folders.image_ids_at(connection, [file.place for file in self.pending_files if file.place])
        self._add(scanned_files.records(connection, holders.values()))

    def _add_moved_twins(self, connection: Connection) -> None:
        """Add the images that have a pending file's content and have lost their own file, in any folder."""
        ids = folders.ids_with_contents(connection, {file.content_id for file in self.pending_files})
        twins = scanned_files.records(connection, [id for id in ids if id not in self.records])
        for sha256 in {file.digests.sha256 for file in self.pending_files}:
            twins += self._purged.get(sha256, [])
        names = {file.filename for file in self.pending_files}
        twins += (record for record in self._purged.get(None, []) if record.filename in names)
        self._add([twin for twin in twins if not (twin.gone or twin.id in self.records) and self._has_left(twin)])

    def _has_left(self, record: ImageRecord) -> bool:
        """Check on disk whether a record's file has gone or changed. A file on an offline drive counts as unchanged."""
        self._job.check_stopping()
        try:
            return not originals.is_unchanged(record.location, record.stamp, record.digests.sha256)
        except (FileNotFoundError, NotADirectoryError):
            if not self._is_online(record.root):
                self.offline.add(record.root_id)
            return record.root_id not in self.offline
        except OSError:
            return False
