"""Counts the unchanged photos among those that a job skips."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("unchanged", sa.BigInteger, nullable=False, server_default="0"))
