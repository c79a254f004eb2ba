"""Keys' roles, tenants' own instructions and provider keys, canaries, and usage by agent and model."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("keys", sa.Column("name", sa.Text(), nullable=True))
    op.add_column("keys", sa.Column("role", sa.Text(), nullable=False, server_default="owner"))
    op.add_column("keys", sa.Column("expires_at", sa.Double(), nullable=True))
    op.add_column("tenants", sa.Column("instruction_versions", sa.Text(), nullable=True))
    op.add_column("tenants", sa.Column("provider_keys", sa.Text(), nullable=True))
    op.add_column("entries", sa.Column("variant", sa.Text(), nullable=True))
    op.add_column("effects", sa.Column("variant", sa.Text(), nullable=True))
    op.add_column("effects", sa.Column("key_id", sa.Text(), nullable=True))
    op.add_column("effects", sa.Column("key_name", sa.Text(), nullable=True))
    op.create_table(
        "instructions",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("key_name", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.id"]),
        sa.PrimaryKeyConstraint("tenant", "agent", "version"),
    )
    op.create_table(
        "usage_by_model",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("prices", sa.Text(), nullable=False),
        sa.Column("own_key", sa.Boolean(), nullable=False),
        sa.Column("shard", sa.Integer(), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.Column("prompt_tokens", sa.BigInteger(), nullable=False),
        sa.Column("completion_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cached_tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "day", "agent", "provider", "model", "prices", "own_key", "shard"),
    )
