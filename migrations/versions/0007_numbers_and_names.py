"""The names that guards have had, and conversations' numbers that SQLite never uses twice."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table("guard_names", sa.Column("name", sa.Text(), primary_key=True))
    connection = op.get_bind()
    if connection.dialect.name != "sqlite":
        # 0009 drops this table. Running replicas lock it before `conversations`, which 0008 locks. So it is
        # locked now, or a rolling upgrade could deadlock.
        op.execute("LOCK TABLE usage")
        return
    if connection.exec_driver_sql("PRAGMA foreign_keys").scalar():
        raise RuntimeError("With foreign keys on, rebuilding the table would delete every log.")
    with op.batch_alter_table(
        "conversations", recreate="always", table_kwargs={"sqlite_autoincrement": True}
    ):
        pass
