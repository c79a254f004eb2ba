"""What each conversation has stored, for its user's limit; and lanes, by which the outbox is shared."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "conversations", sa.Column("stored_bytes", sa.BigInteger(), server_default="0", nullable=False)
    )
    # Earlier text is not counted, since adding it up would read every log while the table is locked.
    op.execute(
        "UPDATE conversations SET stored_bytes ="
        " (SELECT sum(size) * 4 / 3 FROM attachments WHERE conversation_id = conversations.id)"
        " WHERE id IN (SELECT conversation_id FROM attachments)"
    )
    op.add_column("deliveries", sa.Column("lane", sa.Text(), server_default="", nullable=False))
    is_to_be_tried = sa.text("due_at IS NOT NULL")
    op.create_index(
        "deliveries_by_lane",
        "deliveries",
        ["webhook", "tenant", "lane", "due_at"],
        postgresql_where=is_to_be_tried,
        sqlite_where=is_to_be_tried,
    )
