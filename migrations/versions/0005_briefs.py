"""Adds what a search without an example goes by. Chores fill it in, from thumbnails and from stored codes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def content_id() -> sa.Column[int]:
    return sa.Column("content_id", ID, sa.ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.drop_table("fingerprints")
    op.create_table(
        "fingerprints",
        content_id(),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
        sa.Column("look", sa.LargeBinary(), nullable=False),
    )
    op.add_column("signal_sketches", sa.Column("subject", sa.LargeBinary()))
    op.create_table(
        "word_models",
        sa.Column("id", ID, primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sample", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "word_vectors",
        content_id(),
        sa.Column("model_id", ID, sa.ForeignKey("word_models.id", ondelete="CASCADE"), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
    )
    op.execute("DELETE FROM snapshots")
    op.execute("DELETE FROM chores WHERE name = 'fingerprints'")
    for chore in ("fingerprints", "subjects"):
        op.execute(f"INSERT INTO chores SELECT '{chore}' WHERE EXISTS (SELECT 1 FROM contents)")
