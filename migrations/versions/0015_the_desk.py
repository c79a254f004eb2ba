"""Staff share the desk: who has each conversation, their notes on it, and how they closed it."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def its_conversation() -> sa.Column[Any]:
    link = sa.ForeignKey("conversations.id", ondelete="CASCADE")
    return sa.Column("conversation_id", sa.Text, link, primary_key=True)


def upgrade() -> None:
    op.create_table(
        "assignments",
        its_conversation(),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("assignee", sa.Text, nullable=False),
        sa.Column("is_taken", sa.Boolean, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_index("assignments_by_expiry", "assignments", ["tenant", "expires_at"])
    op.create_table(
        "notes",
        its_conversation(),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("written_by", sa.Text),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("key_name", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "closings",
        its_conversation(),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("outcome", sa.Text),
        sa.Column("topic", sa.Text),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("key_name", sa.Text),
        sa.Column("closed_at", sa.Double, nullable=False),
    )
    op.create_index("effects_to_follow_up", "effects", ["tenant", "needs_follow_up"])
    # With the same columns as `conversations_by_tenant`, SQLite could prefer that, and read all of a tenant.
    with_staff = sa.text("handler = 'staff'")
    op.create_index(
        "conversations_at_the_desk",
        "conversations",
        ["tenant", "handler", "created_at"],
        postgresql_where=with_staff,
        sqlite_where=with_staff,
    )
    op.drop_index("conversations_with_staff")
    op.create_index("keys_by_tenant", "keys", ["tenant"])
