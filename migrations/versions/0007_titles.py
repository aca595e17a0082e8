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
    for chore, rows in (("descriptions", "images"), ("uploads", "images WHERE root_id IS NULL AND sidecars = 'stale'")):
        op.execute(f"INSERT INTO chores SELECT '{chore}' WHERE EXISTS (SELECT 1 FROM {rows})")
