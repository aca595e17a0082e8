"""Lists the backfills that migrations can ask for, and adds the same repairs to two everyday jobs."""

from sceneseek.ingest import indexing
from sceneseek.jobs.backfilling import Backfills
from sceneseek.jobs.context import JobContext
from sceneseek.legacy import derived_data, labels, names, pictures, refused_files
from sceneseek.search import duplicates

# They run in this order. Migrations store these names, so they must not change.
BACKFILLS: Backfills = {
    "labels": labels.recover_labels,
    "fingerprints": derived_data.add_fingerprints,
    "subjects": derived_data.add_coverage,
    "groups": derived_data.confirm_duplicate_groups,
    "descriptions": labels.read_labels_from_files,
    "names": names.repair_names,
    "pictures": pictures.repair_misread_pictures,
    "refused": refused_files.retry_refused_files,
    "uploads": labels.reread_uploads,
}


def index_and_repair(job: JobContext) -> None:
    """Do an indexing job, and repair the pictures whose files were offline or missing when the backfills ran."""
    has_scan = bool(job.lease.request["folders"])
    if has_scan:
        # This must come first: it picks the images whose labels were never read, and the scan reads those labels.
        pictures.redecode_unusual(job)
    indexing.index(job)
    if has_scan:
        for _ in pictures.check_pages(job):
            pass  # the counts are dropped, since the job reports only its scan


def fingerprint_and_find_duplicates(job: JobContext) -> None:
    """Do a search for duplicates, after fingerprinting any content whose thumbnail was lost when the backfills ran."""
    derived_data.add_fingerprints(job)
    duplicates.find_duplicates(job)
