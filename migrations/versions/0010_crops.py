"""Has the stored data that crops need filled in: each picture's borders, and its maps at their full size."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("UPDATE signal_sketches SET coverage = NULL WHERE length(coverage) = 108")  # three maps of 6×6
    op.execute("DELETE FROM snapshots")
    for name in ("fingerprints", "subjects"):
        op.execute(f"DELETE FROM chores WHERE name = '{name}'")
        op.execute(f"INSERT INTO chores SELECT '{name}' WHERE EXISTS (SELECT 1 FROM contents)")
