"""A resolved outcome joins its conversation's log, and one that did not happen is followed up by staff."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for name in ("is_logged", "needs_follow_up"):
        op.add_column("effects", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("effects_to_log", "effects", ["is_logged", "state"])
