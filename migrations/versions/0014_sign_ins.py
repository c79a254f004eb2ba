"""People who have signed in, and the tenants in which each may act as staff."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("groups", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "staff_grants",
        sa.Column("sign_in", sa.Text, sa.ForeignKey("sign_ins.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("granted", sa.Text, primary_key=True),
    )
