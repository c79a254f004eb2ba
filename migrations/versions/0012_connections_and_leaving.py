"""A tenant has connections, and can be deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("tenants", sa.Column("connections", sa.Text))
    op.add_column("tenants", sa.Column("deleted_at", sa.Double))
    is_deleted = sa.text("deleted_at IS NOT NULL")
    op.create_index(
        "tenants_to_erase", "tenants", ["deleted_at"], postgresql_where=is_deleted, sqlite_where=is_deleted
    )
    for table in ("cap_totals", "receipts"):
        op.add_column(table, sa.Column("tenant", sa.Text))
        op.create_index(f"{table}_by_tenant", table, ["tenant"])
    op.execute("UPDATE receipts SET tenant = (SELECT tenant FROM conversations WHERE id = conversation_id)")
