"""Adds what tells which record a file belongs to, and which labels were set here. Scans fill it in."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def owner(name: str, table: str, primary_key: bool = True) -> sa.Column[int]:
    return sa.Column(
        name, ID, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=primary_key, nullable=False
    )


def upgrade() -> None:
    op.add_column("roots", sa.Column("horizon", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE roots SET horizon = (SELECT coalesce(max(id), 0) FROM images)")
    op.add_column("images", sa.Column("horizon", sa.BigInteger()))
    op.add_column("images", sa.Column("superseded", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("images", sa.Column("overrides", sa.JSON()))
    op.add_column("images", sa.Column("purged_pixels", sa.String(32)))
    op.add_column("images", sa.Column("purged_taken", sa.String(32)))
    op.create_table(
        "arrivals",
        owner("job_id", "jobs"),
        owner("root_id", "roots"),
        sa.Column("folder", sa.LargeBinary(), primary_key=True),
        sa.Column("filename", sa.LargeBinary(), primary_key=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("mtime", sa.BigInteger(), nullable=False),
        owner("content_id", "contents", primary_key=False),
        sa.Column("named", sa.Boolean(), nullable=False),
        sa.Column("described", sa.JSON(), nullable=False),
        sa.Column("taken", sa.DateTime()),
        sa.Column("sidecars", sa.String(32), nullable=False),
        sa.Column("damaged", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_arrivals_content_id", "arrivals", ["content_id"])
    op.create_table(
        "pairs",
        owner("root_id", "roots"),
        sa.Column("folder", sa.LargeBinary(), primary_key=True),
        sa.Column("raw", sa.LargeBinary(), primary_key=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("mtime", sa.BigInteger(), nullable=False),
        sa.Column("rendered", sa.LargeBinary(), nullable=False),
        sa.Column("stamps", sa.String(32), nullable=False),
        sa.Column("one_shot", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_pairs_raw", "pairs", ["raw"])
    op.create_index("ix_pairs_mtime", "pairs", ["mtime"])
    op.create_table(
        "uploaded_raws",
        owner("image_id", "images"),
        sa.Column("sha256", sa.String(64), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
    )
    op.create_index("ix_uploaded_raws_sha256", "uploaded_raws", ["sha256"])
