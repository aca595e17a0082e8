"""The schema. `migrations/` builds it.

An image's `state` is one of four. It is `present` if searches can find it, and `missing` while its file is gone.
A user can make it `deleted`, which can be undone, and then `purged`, which erases all but what keeps it out of scans.
"""

import os
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    false,
)

Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows only in a column of exactly this type


class FileName(TypeDecorator[str]):
    """A path as the file system's own bytes, which need not be text."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def process_result_value(self, value: bytes | None, dialect: Any) -> str | None:
        return None if value is None else os.fsdecode(bytes(value))


def required(name: str, *args: Any, **options: Any) -> Column[Any]:
    return Column(name, *args, nullable=False, **options)


def serial() -> Column[int]:
    return Column("id", Id, primary_key=True)


def owner(name: str, table: str, **options: Any) -> Column[int]:
    """Return a column that points at the row which owns this one, and with which it is deleted."""
    return required(name, Id, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def unindexed(column: ColumnElement[str]) -> ColumnElement[str]:
    """Wrap a column so that the query planner cannot use an index on it.

    SQLite takes `state = 'present'` for a narrow condition, though nearly every image passes it. It would then walk the
    index on `state`, and ignore the index that the query's other conditions or its order need.
    """
    return column.concat("")


schema = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)

# A copy of the weights that made the codes.
models = Table(
    "models", schema, serial(),
    required("identity", Text, unique=True),
    required("weights", LargeBinary),
    sqlite_autoincrement=True,
)  # fmt: skip

# The signals of those models. Two models that have the same signal share its row, and so its codes.
signals = Table(
    "signals", schema, serial(),
    required("identity", Text, unique=True),
    sqlite_autoincrement=True,
)  # fmt: skip

# One row. Every write locks it and takes the next revision, so revisions follow commit order.
library = Table(
    "library", schema, serial(),
    required("revision", BigInteger),
    required("token", String(32)),  # names this library in its file store
    required("history", String(32)),  # changes with a restore, which tells running processes to drop their caches
    Column("model_id", Id, ForeignKey("models.id")),
)  # fmt: skip

# Saved shortlist indexes that belong to this database's history.
snapshots = Table(
    "snapshots", schema, serial(),
    required("token", String(32), unique=True),
)  # fmt: skip

# Distinct files, by their bytes.
contents = Table(
    "contents", schema, serial(),
    required("sha256", String(64), unique=True),
    required("width", Integer),
    required("height", Integer),
    required("blank", Boolean),
    Column("taken", DateTime, index=True),  # the camera's own time, whatever a sidecar has said since
    sqlite_autoincrement=True,
)  # fmt: skip

# The contents that `legacy.pictures` has yet to check.
unchecked = Table(
    "unchecked", schema,
    owner("content_id", "contents", primary_key=True),
)  # fmt: skip

codes = Table(
    "signal_codes", schema,
    owner("content_id", "contents", primary_key=True),
    owner("signal_id", "signals", primary_key=True),
    required("code", LargeBinary),
)  # fmt: skip

# Apart from the codes, so that building the index reads few bytes.
sketches = Table(
    "signal_sketches", schema,
    owner("content_id", "contents", primary_key=True),
    owner("signal_id", "signals", primary_key=True),
    required("sketch", LargeBinary),
    Column("coverage", LargeBinary),  # how much of each cell is subject, sky and ground, for a signal that sees them
)  # fmt: skip

# The descriptors that need no weights: the fingerprint, which finds copies, and the appearance (`look`), which searches
# by paint and colour use.
fingerprints = Table(
    "fingerprints", schema,
    owner("content_id", "contents", primary_key=True),
    required("fingerprint", LargeBinary),
    required("look", LargeBinary),
)  # fmt: skip

# The image-text model, while words are on. Its weights are too large to keep here.
word_models = Table(
    "word_models", schema, serial(),
    required("name", Text),  # a name on the Hugging Face hub, or a folder
    required("sample", LargeBinary),  # its vector for a fixed phrase, which identifies the model
    sqlite_autoincrement=True,
)  # fmt: skip

word_vectors = Table(
    "word_vectors", schema,
    owner("content_id", "contents", primary_key=True),
    owner("model_id", "word_models"),
    required("vector", LargeBinary),
)  # fmt: skip

roots = Table(
    "roots", schema, serial(),
    required("location", FileName, unique=True),
    required("whole", Boolean),  # false if only single files in it were named
    required("offline", Boolean),
    Column("collection", Text),  # given to the files that appear in the root later
    # The highest image id when all its files were last seen. Images up to it existed beside those files, so none of
    # them can be one of those files after a move.
    required("horizon", BigInteger, server_default="0"),
    sqlite_autoincrement=True,
)  # fmt: skip

images = Table(
    "images", schema, serial(),
    required("revision", BigInteger),
    Column("content_id", Id, ForeignKey("contents.id"), index=True),  # null once purged
    required("state", String(8)),  # present, missing, deleted or purged
    Column("root_id", Id, ForeignKey("roots.id")),  # null for an upload
    Column("folder", FileName),  # null for an upload, and once another image has taken the place
    Column("filename", FileName),
    required("name", Text),
    required("size", BigInteger),
    required("mtime", BigInteger),  # nanoseconds
    Column("job_id", BigInteger),  # the job that last indexed it
    Column("collection", Text, index=True),
    required("metadata", JSON),
    required("gone", Boolean, server_default=false()),  # a scan has seen its place without a file
    Column("purged_sha256", String(64)),  # identifies a purged file wherever it turns up
    Column("taken", DateTime, index=True),
    Column("rating", Integer),
    Column("caption", Text),
    Column("title", Text),
    Column("described", JSON(none_as_null=True)),  # the labels that its files gave when they were last read
    Column("sidecars", String(32)),  # a digest of its sidecars' names and stamps when last read; null if never read
    Column("horizon", BigInteger),  # the highest image id when it was deleted: see the same column of `roots`
    required("superseded", Boolean, server_default=false()),  # its file is gone, and a copy has inherited its labels
    Column("overrides", JSON(none_as_null=True)),  # what had been edited in the library when its files were last read
    Column("purged_pixels", String(32)),  # digests, by which a purged photo is known after a change to its file
    Column("purged_taken", String(32)),
    Index(None, "root_id", "folder", "filename", unique=True),
    Index(None, "state", "root_id"),
    Index(None, "revision", "id"),
    sqlite_autoincrement=True,
)  # fmt: skip

PRESENT = images.c.state == "present"

tags = Table(
    "tags", schema,
    owner("image_id", "images", primary_key=True),
    required("tag", Text, primary_key=True, index=True),
    required("from_file", Boolean, server_default=false()),
)  # fmt: skip

# The XMP that came with an upload, which an export starts from.
uploaded_sidecars = Table(
    "uploaded_sidecars", schema,
    owner("image_id", "images", primary_key=True),
    required("name", Text),
    required("data", LargeBinary),
)  # fmt: skip

# The RAW files that were uploaded with an image's own file. They are in the file store.
uploaded_raws = Table(
    "uploaded_raws", schema,
    owner("image_id", "images", primary_key=True),
    required("sha256", String(64), primary_key=True, index=True),
    required("name", Text),
    required("size", BigInteger),
)  # fmt: skip

# A digest of each key and value in an image's metadata, which both databases can index alike.
metadata_digests = Table(
    "metadata_digests", schema,
    owner("image_id", "images", primary_key=True),
    required("digest", String(32), primary_key=True, index=True),
)  # fmt: skip

# Files that gave no image, so that a rescan need not open them again.
rejects = Table(
    "rejects", schema,
    owner("root_id", "roots", primary_key=True),
    required("folder", FileName, primary_key=True),
    required("filename", FileName, primary_key=True),
    required("size", BigInteger),
    required("mtime", BigInteger),
    Column("reason", Text),  # null for a file that was never meant to be an image
    required("retry", Boolean),  # true if the failure may be temporary, though the file is unchanged
)  # fmt: skip

# Whether a RAW file and the rendered file of its name are the same shot, so that a rescan need not open them again.
pairs = Table(
    "pairs", schema,
    owner("root_id", "roots", primary_key=True),
    required("folder", FileName, primary_key=True),
    required("raw", FileName, primary_key=True, index=True),
    required("size", BigInteger),  # the RAW file's size
    required("mtime", BigInteger, index=True),  # the RAW file's modification time
    required("rendered", FileName),
    required("stamps", String(32)),  # a digest of both names, sizes and times
    required("one_shot", Boolean),
)  # fmt: skip

jobs = Table(
    "jobs", schema, serial(),
    required("kind", String(16)),
    required("state", String(16), index=True),
    required("request", JSON),
    required("quick", Boolean),  # a small upload, which overtakes bulk jobs
    *(required(count, BigInteger, default=0) for count in ("total", "indexed", "skipped", "failed", "missing")),
    required("unchanged", BigInteger, server_default="0"),  # the skipped photos that the library has already
    Column("error", Text),
    Column("owner", String(32)),  # a random token that names the holder of the lease
    required("leased_until", Double),  # in Unix seconds, as are the times below
    required("created", Double),
    Column("started", Double),
    Column("finished", Double),
    sqlite_autoincrement=True,
)  # fmt: skip

# The stored files that a job has yet to index.
uploads = Table(
    "uploads", schema, serial(),
    owner("job_id", "jobs", index=True),
    required("name", Text),
    required("sha256", String(64), index=True),
    required("size", BigInteger),
    required("archive", Boolean),
    Column("archive_id", BigInteger),  # the id of the uploaded archive that this file came out of
    sqlite_autoincrement=True,
)  # fmt: skip

# The files that a scan has read but not yet given to an image, since it first has to see all the others.
# The table's stored name differs, as does that of `backfills`.
pending_files = Table(
    "arrivals", schema,
    owner("job_id", "jobs", primary_key=True),
    owner("root_id", "roots", primary_key=True),
    required("folder", FileName, primary_key=True),
    required("filename", FileName, primary_key=True),
    required("size", BigInteger),
    required("mtime", BigInteger),
    owner("content_id", "contents", index=True),
    required("named", Boolean),  # the caller named this very file, and not its folder
    required("described", JSON),  # `described`, `taken` and `sidecars` are as in `images`
    Column("taken", DateTime),
    required("sidecars", String(32)),
    required("damaged", Boolean),  # its metadata or a sidecar could not be read
)  # fmt: skip

failures = Table(
    "failures", schema, serial(),
    owner("job_id", "jobs", index=True),
    required("name", Text),
    required("reason", Text),
)  # fmt: skip

skips = Table(
    "skips", schema, serial(),
    owner("job_id", "jobs", index=True),
    required("name", Text),
    required("reason", Text),
)  # fmt: skip

# The groups that the latest search for near-duplicates found, each named by its first image.
duplicates = Table(
    "duplicates", schema,
    owner("image_id", "images", primary_key=True),
    required("group_id", BigInteger, index=True),
    Column("content_id", BigInteger),  # the content that was compared; null in a group that has yet to be confirmed
)  # fmt: skip

# The names of the backfills that have yet to run. A migration adds them, and a purge adds `sweep`.
backfills = Table(
    "chores", schema,
    required("name", String(32), primary_key=True),
)  # fmt: skip

# Browsers that have signed in. A row does not hold the cookie, and so cannot be used as one.
sessions = Table(
    "sessions", schema,
    required("digest", String(64), primary_key=True),
    required("expires", Double),
)  # fmt: skip
