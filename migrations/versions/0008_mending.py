"""Notes that any content may have been misread. Backfills check each, and repair what else schema 0005 has wrong."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "unchecked", sa.Column("content_id", ID, sa.ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True)
    )
    op.execute("INSERT INTO unchecked SELECT id FROM contents")
    for backfill, table in (("names", "images"), ("pictures", "contents"), ("refused", "rejects")):
        op.execute(f"INSERT INTO chores SELECT '{backfill}' WHERE EXISTS (SELECT 1 FROM {table})")
