"""Adds what files say of their photos, and the lists of skipped files. A chore then reads the files."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("images", sa.Column("taken", sa.DateTime()))
    op.add_column("images", sa.Column("rating", sa.Integer()))
    op.add_column("images", sa.Column("caption", sa.Text()))
    op.add_column("images", sa.Column("described", sa.JSON()))
    op.add_column("images", sa.Column("sidecars", sa.String(32)))
    op.execute("UPDATE images SET taken = (SELECT taken FROM contents WHERE contents.id = images.content_id)")
    op.create_index(op.f("ix_images_taken"), "images", ["taken"])
    op.add_column("tags", sa.Column("from_file", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "uploaded_sidecars",
        sa.Column("image_id", ID, sa.ForeignKey("images.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "skips",
        sa.Column("id", ID, primary_key=True),
        sa.Column("job_id", ID, sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
    )
    op.execute("DELETE FROM rejects")  # more formats can be read now
    op.execute("INSERT INTO chores SELECT 'descriptions' WHERE EXISTS (SELECT 1 FROM images)")
