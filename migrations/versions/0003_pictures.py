"""Adds what ties labels and duplicates to a picture, and sessions. Anything slow is left to chores."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
CHORES = {  # each with the rows that call for it
    "fingerprints": "contents",
    "groups": "duplicates",
    "labels": "images WHERE state = 'missing'",
}


def upgrade() -> None:
    op.create_table(
        "fingerprints",
        sa.Column("content_id", ID, sa.ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("expires", sa.Double(), nullable=False),
    )
    op.create_table("chores", sa.Column("name", sa.String(32), primary_key=True))
    for name, rows in CHORES.items():
        op.execute(f"INSERT INTO chores SELECT '{name}' WHERE EXISTS (SELECT 1 FROM {rows})")

    op.create_index(op.f("ix_contents_taken"), "contents", ["taken"])
    op.add_column("duplicates", sa.Column("content_id", sa.BigInteger()))
    op.add_column("images", sa.Column("purged_sha256", sa.String(64)))
    op.add_column("images", sa.Column("gone", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE images SET gone = TRUE WHERE root_id IS NOT NULL AND (state = 'missing' OR folder IS NULL)")
    op.execute("UPDATE rejects SET retry = TRUE WHERE reason IS NOT NULL")  # the cause may have been a lack of memory
    op.execute("DELETE FROM snapshots")  # saved indexes have no fingerprints

    jobs = sa.table("jobs", sa.column("id"), sa.column("kind"), sa.column("state"), sa.column("request", sa.JSON()))
    ended = sa.select(jobs.c.id, jobs.c.request).where(jobs.c.kind == "index", jobs.c.state.in_(["done", "cancelled"]))
    for job_id, request in op.get_bind().execute(ended).all():
        if any(request["labels"].values()):  # which would outlive the purging of its images
            op.execute(jobs.update().where(jobs.c.id == job_id).values(request=request | {"labels": {}}))
