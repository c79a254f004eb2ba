"""The tables for caps and repeat windows, and when an unknown outcome is next reconciled."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "cap_totals",
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("used", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("subject"),
    )
    op.create_index("cap_totals_by_expiry", "cap_totals", ["expires_at"])
    op.create_table(
        "cap_charges",
        sa.Column("call", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("amount", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("call", "subject"),
    )
    op.create_index("cap_charges_by_subject", "cap_charges", ["subject", "at"])
    op.add_column("effects", sa.Column("due_at", sa.Double(), nullable=True))
    op.add_column("effects", sa.Column("tries", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("effects_by_age", "effects", ["created_at"])
