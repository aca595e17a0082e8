"""Finds the files that belong to each uploaded photo among the others of its job: its RAW file and its sidecars."""

import collections
from collections.abc import Iterable, Mapping
from itertools import batched

from sceneseek.catalog.store import Store
from sceneseek.catalog.uploads import UploadedFile
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.metadata.description import declared_in
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames, is_sidecar
from sceneseek.imaging.pairs import RENDERED, pairs, shot_name
from sceneseek.ingest import pairing
from sceneseek.jobs.context import JobContext

CANDIDATES = 4  # rendered files that one RAW file is compared with

Listing = Mapping[int, UploadedFile]  # a job's uploads, by id


def find_pairs(job: JobContext, listing: Listing) -> dict[int, int]:
    """Map the id of each RAW upload to the rendered upload of the same shot. One in the same archive is preferred."""
    rendered_ids = collections.defaultdict(list)
    for id, upload in listing.items():
        if suffix(upload.name) in RENDERED:
            rendered_ids[shot_name(upload.name)].append(id)
    named_alike = pairs(upload.name for upload in listing.values())
    candidates = {}
    for raw_id, raw in listing.items():
        if raw.name in named_alike:
            ids = sorted(rendered_ids[shot_name(raw.name)], key=lambda id: listing[id].archive_id != raw.archive_id)
            for id in ids[:CANDIDATES]:
                candidates[raw_id, id] = pairing.Candidate(
                    raw=job.catalog.store.locate("originals", raw.sha256),
                    rendered=job.catalog.store.locate("originals", listing[id].sha256),
                    side_by_side=listing[id].archive_id == raw.archive_id,
                )
    found: dict[int, int] = {}
    for some in batched(candidates, 64):
        job.check_stopping()
        answers = pairing.judge(job.decoders, [candidates[ids] for ids in some])
        for (raw_id, id), one_shot in zip(some, answers, strict=True):
            if one_shot:
                found.setdefault(raw_id, id)
    return found


def as_sidecar(store: Store, upload: UploadedFile) -> Sidecar:
    return Sidecar(upload.name, store.locate("originals", upload.sha256))


def upload_names(store: Store, sent: Iterable[UploadedFile], earlier: Iterable[str] = ()) -> SidecarNames:
    """Index some uploads' names for finding sidecars. The sidecars may also describe photos with `earlier` names."""
    by_name = {upload.name: upload for upload in sent}

    def declared(name: str) -> str | None:
        return declared_in(as_sidecar(store, by_name[name])) if name in by_name else None

    return SidecarNames([*by_name, *earlier], declared)


def find_companions(store: Store, listing: Listing, paired: Mapping[int, int]) -> dict[int, list[int]]:
    """List the uploads that describe each photo, by id: its sidecars in order of priority, and then its RAW files.

    Takeout may put a photo's JSON in its next archive. So a sidecar in another archive counts too, unless a photo in
    that archive has a claim to it.
    """
    names, by_name = upload_names(store, listing.values()), collections.defaultdict(list)
    for id, upload in listing.items():
        by_name[upload.name].append(id)
    photos = {id: upload for id, upload in listing.items() if not is_sidecar(upload.name)}
    # The name and archive of each file that a photo in that archive has a claim to.
    claimed = {(name, photo.archive_id) for photo in photos.values() for name in names.of(photo.name)}
    raws = collections.defaultdict(list)
    for raw_id, id in paired.items():
        raws[id].append(raw_id)

    companions = {}
    for id, photo in photos.items():
        archives = [listing[each].archive_id for each in (id, *raws[id])]
        # Files beside the photo that share its name, but are not its RAW file
        other_shots = [
            name
            for name in names.of(photo.name)
            if not is_sidecar(name)
            and any(listing[other].archive_id == photo.archive_id and other not in raws[id] for other in by_name[name])
        ]
        sidecars = []
        for name in filter(is_sidecar, names.of(photo.name, other_shots)):
            in_own_archive = [other for other in by_name[name] if listing[other].archive_id in archives]
            unclaimed = [other for other in by_name[name] if (name, listing[other].archive_id) not in claimed]
            usable = in_own_archive or unclaimed
            if usable:
                sidecars.append(usable[-1])  # the one sent last
        companions[id] = sidecars + raws[id]
    return companions
