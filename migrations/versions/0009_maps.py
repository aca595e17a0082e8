"""Makes room for the sky and the ground beside the subject, and has a backfill measure detail in its new way."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.execute("ALTER TABLE signal_sketches RENAME COLUMN subject TO coverage")
    # A look began with 36 bytes of detail. Its colours are kept, so that they filter while the backfill runs.
    op.execute("UPDATE fingerprints SET look = substr(look, 37)")
    op.execute("DELETE FROM snapshots")
    op.execute("DELETE FROM chores WHERE name = 'fingerprints'")
    op.execute("INSERT INTO chores SELECT 'fingerprints' WHERE EXISTS (SELECT 1 FROM contents)")
