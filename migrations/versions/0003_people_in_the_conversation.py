"""Who has a conversation, what is queued for it, feedback, and the outbox of webhooks."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with_staff, is_due = sa.text("handler = 'staff'"), sa.text("due_at IS NOT NULL")
    op.add_column("conversations", sa.Column("handler", sa.Text(), nullable=False, server_default="agent"))
    op.add_column("conversations", sa.Column("queued", sa.Integer(), nullable=False, server_default="0"))
    op.add_column(
        "conversations", sa.Column("interrupted", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index(
        "conversations_with_staff",
        "conversations",
        ["tenant", "created_at"],
        postgresql_where=with_staff,
        sqlite_where=with_staff,
    )
    op.add_column("receipts", sa.Column("answer", sa.Text(), nullable=True))
    op.create_table(
        "queued_entries",
        sa.Column("conversation", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["conversation"], ["conversations.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("conversation", "seq"),
    )
    op.create_table(
        "feedback",
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("given_by", sa.Text(), nullable=False),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("conversation_id", "run_id", "given_by"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("webhook", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "deliveries_by_due", "deliveries", ["webhook", "due_at"], postgresql_where=is_due, sqlite_where=is_due
    )
    op.create_index("deliveries_by_state", "deliveries", ["state", "created_at"])
    op.create_index("deliveries_by_conversation", "deliveries", ["conversation_id"])
