"""The tables behind reports, outcomes and search. They begin empty, and replicas fill them from the logs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

MARK = "UPDATE conversations SET is_reported = false WHERE id = NEW.{}"
BESIDE_THE_LOG = [("feedback", "INSERT"), ("feedback", "UPDATE"), ("closings", "INSERT")]
EACH_WORD = """json_each('["' || replace(trim({}.words), ' ', '","') || '"]')"""

ONLY_ON = {
    "postgresql": [
        """CREATE FUNCTION mark_changed_log() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN NEW.is_reported = false; RETURN NEW; END $$""",
        """CREATE TRIGGER mark_changed_log BEFORE UPDATE OF updated_at ON conversations
        FOR EACH ROW WHEN (OLD.is_reported) EXECUTE FUNCTION mark_changed_log()""",
        f"""CREATE FUNCTION mark_its_conversation() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN {MARK.format("conversation_id")}; RETURN NULL; END $$""",
        *(
            f"CREATE TRIGGER mark_on_{table}_{change} AFTER {change} ON {table}"
            " FOR EACH ROW EXECUTE FUNCTION mark_its_conversation()"
            for table, change in BESIDE_THE_LOG
        ),
        # Every search reads the whole list of pending rows, so it is kept short.
        """CREATE INDEX word_index ON message_words
        USING gin (array_to_tsvector(string_to_array(btrim(words), ' ')))
        WITH (gin_pending_list_limit = 512)""",
    ],
    "sqlite": [
        f"""CREATE TRIGGER mark_changed_log AFTER UPDATE OF updated_at ON conversations
        WHEN OLD.is_reported BEGIN {MARK.format("id")}; END""",
        *(
            f"CREATE TRIGGER mark_on_{table}_{change} AFTER {change} ON {table}"
            f" BEGIN {MARK.format('conversation_id')}; END"
            for table, change in BESIDE_THE_LOG
        ),
        """CREATE TABLE word_index (word TEXT, conversation INTEGER, PRIMARY KEY (word, conversation))
        WITHOUT ROWID""",
        f"""CREATE TRIGGER index_words AFTER INSERT ON message_words BEGIN
        INSERT OR IGNORE INTO word_index SELECT value, NEW.conversation FROM {EACH_WORD.format("NEW")};
        END""",
        f"""CREATE TRIGGER forget_words AFTER DELETE ON message_words BEGIN
        DELETE FROM word_index
        WHERE conversation = OLD.conversation AND word IN (SELECT value FROM {EACH_WORD.format("OLD")});
        END""",
    ],
}


def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def key(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def period() -> list[sa.Column[Any]]:
    return [*key(sa.Text, "tenant"), *key(sa.Integer, "span"), *key(sa.BigInteger, "start")]


def partial_index(name: str, table: str, columns: list[str], condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, columns, postgresql_where=where, sqlite_where=where)


def upgrade() -> None:
    op.add_column(
        "conversations", sa.Column("is_reported", sa.Boolean, nullable=False, server_default=sa.false())
    )
    partial_index("conversations_to_report", "conversations", ["tenant", "created_at"], "NOT is_reported")
    op.drop_index("entries_by_code", "entries")
    op.create_index("deliveries_by_tenant", "deliveries", ["tenant", "state", "created_at"])
    op.create_index("deliveries_by_webhook", "deliveries", ["webhook", "state", "created_at"])

    op.create_table(
        "reported_logs",
        *key(sa.BigInteger, "number"),
        sa.Column("conversation", sa.BigInteger, sa.ForeignKey("conversations.number", ondelete="SET NULL")),
        *required(sa.Text, "tenant"),
        *required(sa.Integer, "head"),
        *required(sa.Double, "created_at"),
        sa.Column("late_change_at", sa.Double),
    )
    op.create_index("reported_logs_by_conversation", "reported_logs", ["conversation", "tenant"])
    partial_index(
        "reported_logs_by_late_change",
        "reported_logs",
        ["tenant", "late_change_at", "created_at"],
        "late_change_at IS NOT NULL",
    )

    op.create_table(
        "labels",
        *key(sa.BigInteger, "number"),
        *key(sa.Text, "label"),
        *required(sa.Text, "tenant"),
        *required(sa.Double, "created_at"),
        sqlite_with_rowid=False,
    )
    op.create_index("labels_by_name", "labels", ["tenant", "label", "created_at"])

    names = ("agent", "variant", "tool", "code", "cause")
    op.create_table(
        "tallies",
        *key(sa.BigInteger, "number"),
        *key(sa.Integer, "seq"),
        *required(sa.Text, "tenant"),
        *required(sa.Double, "at"),
        *required(sa.Text, *names),
        *required(sa.Integer, "steps"),
        sqlite_with_rowid=False,
    )
    op.create_index("tallies_by_time", "tallies", ["tenant", "at"])
    op.create_table(
        "tally_totals",
        *period(),
        *key(sa.Text, *names),
        *key(sa.Integer, "steps"),
        *required(sa.BigInteger, "amount"),
        sqlite_with_rowid=False,
    )

    names = ("agent", "variant", "channel", "topic", "outcome")
    sums = ("runs", "cost", "unpriced", "wait_ms", "stopped", "gaps")
    op.create_table(
        "outcomes",
        *key(sa.BigInteger, "number"),
        *required(sa.Text, "tenant"),
        *required(sa.Double, "at"),
        *required(sa.Text, *names),
        *required(sa.Integer, "wait_class"),
        *required(sa.BigInteger, *sums),
        sa.Column("quiet_since", sa.Double),
        *required(sa.Text, "course"),
    )
    op.create_index("outcomes_by_time", "outcomes", ["tenant", "at"])
    partial_index("outcomes_to_settle", "outcomes", ["quiet_since"], "quiet_since IS NOT NULL")
    op.create_table(
        "outcome_totals",
        *period(),
        *key(sa.Text, *names),
        *key(sa.Integer, "wait_class"),
        *required(sa.BigInteger, "amount", *sums),
        sqlite_with_rowid=False,
    )

    op.create_table(
        "topics",
        sa.Column("id", sa.Text, sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        *required(sa.Integer, "seq"),
        sa.Column("topic", sa.Text),
        sa.Column("cost", sa.Text),
        sa.Column("due_at", sa.Double),
        *required(sa.Integer, "tries"),
    )
    partial_index("topics_by_due", "topics", ["due_at"], "due_at IS NOT NULL")

    link = sa.ForeignKey("conversations.number", ondelete="CASCADE")
    op.create_table(
        "message_words",
        sa.Column("conversation", sa.BigInteger, link, primary_key=True),
        *key(sa.Integer, "seq"),
        *required(sa.Text, "words"),
    )

    connection = op.get_bind()
    for statement in ONLY_ON[connection.dialect.name]:
        connection.exec_driver_sql(statement)
