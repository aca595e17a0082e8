"""Decides which file is which image's photo, after files have been moved, copied, edited or replaced.

A "record" here is an image whose file is no longer as it was. This is the whole rule:

1. Equal bytes decide first, and then equal pixels.
2. Otherwise the pictures must agree. Places, names, times, fingerprints and colours say which are worth comparing.
   A retouched photo cannot be told from the next frame of a series, so it also needs its place, name or time.
3. The one exception is a file in a record's place with its exact capture time, if no other photo has that time.

In doubt, nothing is matched.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import PurePath

from sceneseek.catalog import scanned_files
from sceneseek.catalog.scanned_files import ImageRecord, ScannedFile
from sceneseek.imaging import edits, fingerprint, sameness
from sceneseek.imaging.pairs import shot_name
from sceneseek.ingest.candidates import Key, Pair, alike_in_colour, fingerprint_vectors, groups, shot_place, with_clues
from sceneseek.jobs.context import JobContext
from sceneseek.runtime.workers import parallel_map

PATH_PARTS = 8  # this many parts at the end of their paths are compared, to tell files with equal bytes apart
IN_PLACE_BONUS = 0.01  # added to the score of a file in the record's own place, to settle ties between versions


def match(
    job: JobContext, records: Iterable[ImageRecord], files: Iterable[ScannedFile]
) -> dict[ImageRecord, ScannedFile]:
    """Give each record that has lost its file the one of `files` that is its photo, if there is one."""
    matching = Matching(job, records, files)
    matching.by_equal(lambda each: each.digests.sha256)
    matching.by_equal(_name_and_stamp, only_if=lambda record: record.digests.sha256 is None)  # purged without a hash
    matching.prefer_edits_to_backups()
    matching.by_equal(lambda each: each.digests.pixels)
    # Superseded records go last, since the copy that inherited a record's labels has the newer labels.
    for superseded in (False, True):
        matching.by_picture(with_clues(matching.records_where(superseded), matching.files))
        matching.by_picture(alike_in_colour(job, matching.records_where(superseded), matching.files))
    matching.prefer_records_in_place()
    matching.by_place_and_time()
    matching.keep_deleted_photos_out()
    return matching.matched


def replaced(
    job: JobContext, records: Iterable[ImageRecord], matched: Mapping[ImageRecord, ScannedFile]
) -> dict[ImageRecord, ImageRecord]:
    """Find the records whose file was overwritten by another image's file of the same photo.

    Returns that other image for each such record. This happens when an edit is saved under another name, is seen by a
    scan, and is then moved over the original. Two files that were indexed together do not count, since they may be
    frames of a burst that has been culled and renumbered.
    """
    # The record whose file has moved to each place.
    movers = {file.place: record for record, file in matched.items() if not record.is_removed}
    found = {}
    for record in records:
        mover = movers.get(record.place)
        if mover is None or record in matched or record.is_removed or record.superseded:
            continue
        if mover.job_id != record.job_id and _is_surely_an_edit(job, record, mover):
            found[record] = mover
    return found


def is_one_picture(job: JobContext, first: str, second: str, share: float = edits.EDIT_SHARE) -> bool:
    """Whether two contents, given by their hashes, have at least some `share` of their detail in common."""
    thumbnails = [job.catalog.store.thumbnail(sha256) for sha256 in (first, second)]
    return all(thumbnails) and edits.agreement(*map(edits.Trimmed, thumbnails)) >= share


def shared_path_length(a: ScannedFile, b: ScannedFile) -> int:
    """Count the parts at the end of two files' paths that are the same, as they are after a folder is copied."""
    same = map(operator.eq, reversed(PurePath(a.location).parts), reversed(PurePath(b.location).parts))
    return sum(itertools.takewhile(bool, same))


class Matching:
    """Matches records with files in steps. Each step takes what it matches out of `records` and `files`."""

    def __init__(self, job: JobContext, records: Iterable[ImageRecord], files: Iterable[ScannedFile]) -> None:
        self._job = job
        # Where two records have an equal claim, a kept photo goes before a removed one, and then the latest written.
        self.records = sorted(records, key=lambda record: (record.is_removed, -record.revision, record.id))
        self.files = list(files)
        self.matched: dict[ImageRecord, ScannedFile] = {}
        self._agreements: dict[Pair, float] = {}
        self._thumbnail = functools.lru_cache(128)(job.catalog.store.thumbnail)
        self._picture = functools.lru_cache(128)(edits.Trimmed)

    def records_where(self, superseded: bool) -> list[ImageRecord]:
        return [record for record in self.records if record.superseded == superseded]

    def by_equal(self, key: Key, only_if: Callable[[ImageRecord], bool] = lambda _: True) -> None:
        """Match the records and files that have the same key."""
        alike = groups(list(filter(only_if, self.records)), self.files, key)
        self._claim(pair for records, files in alike for pair in _pair_off(records, files))

    def prefer_edits_to_backups(self) -> None:
        """Keep a record in its place if an edit is there, and its old bytes were only saved elsewhere.

        Old bytes that still have their modification time may be the file itself, renamed. Then only the very same
        picture keeps the record, as when a tool that sets keywords leaves `a.jpg.bak`.
        """
        unmatched = {file.place: file for file in self.files}
        for record, backup in list(self.matched.items()):
            edit = unmatched.get(record.place)
            if edit is None or not _may_claim(record, edit):
                continue
            if self._agreement(record, edit, strictly=backup.stamp == record.stamp):
                self.matched[record], unmatched[record.place] = edit, backup
        self.files = list(unmatched.values())

    def by_picture(self, candidates: Iterable[Pair]) -> None:
        """Match the pairs whose pictures agree.

        It works in rounds. Each file picks its best record. A record that several files pick takes the file in its own
        place, or else the best of them. The files that are left pick again in the next round.
        """
        pairs = [pair for pair in dict.fromkeys(candidates) if _may_claim(*pair)]
        for some in itertools.batched((pair for pair in pairs if pair not in self._agreements), 64):
            self._job.check_stopping()
            self._agreements.update(zip(some, parallel_map(lambda pair: self._agreement(*pair), some), strict=True))
        ranked = sorted((pair for pair in pairs if self._agreements[pair]), key=self._rank, reverse=True)
        while ranked:
            picks = _first_of_each(ranked, lambda record, file: file)
            picks.sort(key=lambda pair: not _in_place(*pair))
            self._claim(_first_of_each(picks, lambda record, file: record))
            claimed = set(self.matched.values())
            ranked = [(record, file) for record, file in ranked if record not in self.matched and file not in claimed]

    def prefer_records_in_place(self) -> None:
        """Give a file back to the record in its place, if a lost copy of the same photo has been matched to it."""
        by_place = {shot_place(record): record for record in reversed(self.records_where(superseded=False))}
        for copy, file in list(self.matched.items()):
            local_record = by_place.get(shot_place(file))
            if local_record is None or local_record in self.matched or not _may_claim(local_record, file):
                continue
            is_reverted = copy.superseded and self._agreement(local_record, file) > 0
            won_by_picture = (copy, file) in self._agreements and not _in_place(copy, file)
            if is_reverted or (won_by_picture and self._agreement(local_record, copy, strictly=True)):
                self.matched[local_record] = self.matched.pop(copy)
        self.records = [record for record in self.records if record not in self.matched]

    def by_place_and_time(self) -> None:
        """Match edits too heavy to recognise, by place and capture time. A time that others share does not count."""
        pairs = []
        with self._job.read() as connection:
            for records, files in groups(self.records, self.files, _place_and_time):
                record, file = records[0], files[0]
                others = scanned_files.taken_at(connection, file.taken) - {record.digests.sha256, file.digests.sha256}
                if _may_claim(record, file) and not others:
                    pairs.append((record, file))
        self._claim(pairs)

    def keep_deleted_photos_out(self) -> None:
        """Follow a deleted photo that was both moved and edited, if it has kept its name and agrees throughout.

        This comes last, so that a deleted export never hides an edit of the original that was kept.
        """
        deleted = [record for record in self.records if record.state == "deleted"]
        pairs = []
        for records, files in groups(deleted, self.files, lambda each: each.filename):
            for record, file in dict.fromkeys(with_clues(records, files)):
                if _may_claim(record, file) and _is_surely_an_edit(self._job, record, file):
                    pairs.append((record, file))
        self._claim(_first_of_each(pairs, lambda record, file: file))

    def _claim(self, pairs: Iterable[Pair]) -> None:
        new = dict(pairs)
        claimed = set(new.values())
        self.matched |= new
        self.records = [record for record in self.records if record not in new]
        self.files = [file for file in self.files if file not in claimed]

    def _rank(self, pair: Pair) -> tuple[float, bool, int]:
        """Return a sort key that is highest for the best pair. In a burst all may agree, and fingerprints decide."""
        record, file = pair
        score = self._agreements[pair] + _likeness(record, file) + (IN_PLACE_BONUS if _in_place(*pair) else 0)
        return score, not record.gone, shared_path_length(record, file)

    def _agreement(self, record: ImageRecord, file: ScannedFile, strictly: bool = False) -> float:
        """Return how well two pictures agree, or 0 if they are not one photo.

        `strictly` accepts only a plain copy, and no edit. That rule also applies if the capture times differ, as in a
        burst, and if the match would hide a file in another place because its record was deleted.
        """
        in_place, alike = _in_place(record, file), _likeness(record, file) > fingerprint.ALIKE
        strictly = strictly or _taken_apart(record, file) or (record.is_removed and not in_place)
        if record.content_id is None or (strictly and not (alike or in_place)):
            return 0
        first, second = self._thumbnail(record.digests.sha256), self._thumbnail(file.digests.sha256)
        if not (first and second):  # a thumbnail is lost, so only the fingerprints can be compared
            return edits.EDIT_SHARE if in_place and alike else 0
        if not strictly:
            share = edits.agreement(self._picture(first), self._picture(second))
            if share >= (edits.EDIT_SHARE if _are_linked(record, file) else edits.WHOLE_SHARE):
                return share
            if not in_place:
                return 0
        # Accept a plain copy. This also matches a picture without any detail, such as fog, if it stays in its place.
        return 1 if first == second or (alike and sameness.mismatch(first, second) < 1) else 0


def _is_surely_an_edit(job: JobContext, record: ImageRecord, file: ScannedFile) -> bool:
    """Whether two pictures agree throughout, and were not taken at different times."""
    job.check_stopping()
    first, second = record.digests.sha256 or "", file.digests.sha256 or ""
    return not _taken_apart(record, file) and is_one_picture(job, first, second, edits.WHOLE_SHARE)


def _may_claim(record: ImageRecord, file: ScannedFile) -> bool:
    """Whether a file can be a record's at all, whatever its picture shows."""
    if isinstance(file, ImageRecord):
        # The file has become an image already. It is free only if no scan has seen it beside the record's own file.
        return file.id > record.horizon and file.content_id != record.content_id
    if record.superseded and file.copy_of:
        # It may be a copy of the image that took on the record's labels, which may have been edited since.
        return file.content_id == record.content_id
    if _is_copy_of_another(record, file) and not _in_place(record, file):
        return False
    return not (file.named and record.state == "purged")  # naming a purged file brings it back as a new image


def _is_copy_of_another(record: ImageRecord, file: ScannedFile) -> bool:
    """Whether a file has the bytes of another image that existed beside the record, such as a burst's next frame.

    Two copies of one photo look like that too, if their metadata is edited one scan apart. So a file with the record's
    own pixels does not count, unless the record is deleted and would hide it.
    """
    if file.copy_of is None or file.copy_of > record.horizon or record.digests.sha256 in (None, file.digests.sha256):
        return False
    return record.is_removed or record.digests.pixels != file.digests.pixels


def _pair_off(records: list[ImageRecord], files: list[ScannedFile]) -> Iterator[Pair]:
    """Pair records with files of the same content, preferring those whose paths end alike.

    Records that have just lost their file choose first, and superseded ones last.
    """
    if len(records) == len(files) == 1:
        if _may_claim(records[0], files[0]):
            yield records[0], files[0]
        return
    # The keys go from strict to loose: the same place, then ever shorter endings of the path, and at last any file.
    path_ends = [functools.partial(_path_end, parts=parts) for parts in range(PATH_PARTS, -1, -1)]
    keys: list[Key] = [lambda each: each.place, *path_ends]
    paired: set[ScannedFile] = set()
    for standing in sorted({(record.gone, record.superseded) for record in records}):
        for key in keys:
            choosing = [each for each in records if (each.gone, each.superseded) == standing and each not in paired]
            for alike, free in groups(choosing, [file for file in files if file not in paired], key):
                for record in alike:
                    file = next((file for file in free if _may_claim(record, file)), None)
                    if file:
                        free.remove(file)
                        paired.update([record, file])
                        yield record, file


def _first_of_each(pairs: list[Pair], side: Callable[[ImageRecord, ScannedFile], ScannedFile]) -> list[Pair]:
    """Keep the first pair for each record, or for each file, whichever `side` picks."""
    first: dict[ScannedFile, Pair] = {}
    for pair in pairs:
        first.setdefault(side(*pair), pair)
    return list(first.values())


def _name_and_stamp(each: ScannedFile) -> Hashable:
    return each.filename, each.stamp


def _path_end(each: ScannedFile, parts: int) -> Hashable:
    return PurePath(each.location).parts[-parts:] if parts else ()


def _place_and_time(each: ScannedFile) -> Hashable:
    return (shot_place(each), each.digests.taken) if each.digests.taken else None


def _in_place(record: ImageRecord, file: ScannedFile) -> bool:
    return shot_place(record) == shot_place(file)


def _are_linked(record: ImageRecord, file: ScannedFile) -> bool:
    """Whether a record and a file share a capture time or a name.

    One name may extend the other, as `a-edit.jpg` does `a.jpg`, unless it continues with a digit.
    """
    shorter, longer = sorted((shot_name(each.filename) for each in (record, file)), key=len)
    named_alike = longer.startswith(shorter) and not longer.removeprefix(shorter)[:1].isdigit()
    return named_alike or (record.digests.taken is not None and record.digests.taken == file.digests.taken)


def _taken_apart(record: ImageRecord, file: ScannedFile) -> bool:
    return None not in (record.taken, file.taken) and record.taken != file.taken


def _likeness(record: ImageRecord, file: ScannedFile) -> float:
    first, second = fingerprint_vectors([record, file])
    return float(first @ second)
