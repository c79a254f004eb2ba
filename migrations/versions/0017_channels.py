"""Channels: those of each tenant, the messages that came and went on them, and a bridge's own ids."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def its_conversation() -> sa.Column[Any]:
    link = sa.ForeignKey("conversations.id", ondelete="CASCADE")
    return sa.Column("conversation_id", sa.Text, link, primary_key=True)


def only_where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(condition)}


def upgrade() -> None:
    op.add_column("tenants", sa.Column("channels", sa.Text))
    op.add_column("conversations", sa.Column("channel", sa.Text))
    op.add_column("conversations", sa.Column("external_id", sa.Text))
    op.create_index(
        "conversations_by_external_id",
        "conversations",
        ["tenant", "external_id"],
        unique=True,
        **only_where("external_id IS NOT NULL"),
    )
    op.create_table(
        "incoming_messages",
        its_conversation(),
        sa.Column("provider_id", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text),
        sa.Column("text", sa.Text),
        sa.Column("wrong_code_for", sa.Integer),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "outgoing_messages",
        its_conversation(),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("asks_consent", sa.Boolean, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("provider_id", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("tried_at", sa.Double),
    )
    op.create_index("outgoing_messages_by_id", "outgoing_messages", ["id"], unique=True)
    op.create_index("outgoing_messages_by_provider_id", "outgoing_messages", ["provider_id"])
