"""Adds titles. Backfills then read all files again, since more of their metadata is now understood."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("images", sa.Column("title", sa.Text()))
    op.execute("UPDATE images SET sidecars = 'stale' WHERE sidecars IS NOT NULL AND state <> 'purged'")
    op.execute("DELETE FROM snapshots")  # the text in saved indexes has its accents
    op.execute("DELETE FROM chores WHERE name = 'descriptions'")
    stale_uploads = "images WHERE root_id IS NULL AND sidecars = 'stale'"
    for backfill, rows in (("descriptions", "images"), ("uploads", stale_uploads)):
        op.execute(f"INSERT INTO chores SELECT '{backfill}' WHERE EXISTS (SELECT 1 FROM {rows})")
