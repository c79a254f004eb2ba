"""The tables. Times are seconds since 1970. JSON is kept as text: JSONB reorders keys and refuses NUL."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
)

from ninefold.domain.jsontext import dump, load


def escape_name(value: str | None) -> str | None:
    return value and value.encode("unicode_escape").decode()


class Name(TypeDecorator[str]):
    """A string that a caller may have chosen. Escaped, since PostgreSQL takes neither NUL nor surrogates."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return escape_name(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode().decode("unicode_escape")


class JsonText(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return dump(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and load(value)


def _required(name: str, kind: Any, *more: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False)


def _number() -> Column[int]:
    return Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _only_where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": text(condition), "sqlite_where": text(condition)}


metadata = MetaData()

tenants = Table(
    "tenants",
    metadata,
    Column("id", Name, primary_key=True),
    _required("profile", JsonText),  # agents, tools, context, limits, caps, locale and timezone
    # Every request reads this row, so a run learns these without a query of its own.
    Column("instruction_versions", JsonText),  # the newest, by agent
    Column("provider_keys", JsonText),  # encrypted, by provider
    Column("connections", JsonText),  # encrypted, by toolset
    Column("channels", JsonText),  # encrypted, by name
    Column("deleted_at", Double),  # It has no keys any more, and its rows are being erased.
    Index("tenants_to_erase", "deleted_at", **_only_where("deleted_at IS NOT NULL")),
)

# Every version of a tenant's own instructions. Runs point to them, so none is ever changed or deleted.
instructions = Table(
    "instructions",
    metadata,
    Column("tenant", Name, ForeignKey("tenants.id"), primary_key=True),
    Column("agent", Name, primary_key=True),
    Column("version", Integer, primary_key=True),
    _required("text", Name),
    Column("note", Name),
    _required("key_id", Name),
    Column("key_name", Name),
    _required("created_at", Double),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Name, primary_key=True),
    _required("tenant", Name, ForeignKey("tenants.id")),
    Column("hash", Text, nullable=False, unique=True),
    _required("created_at", Double),
    Column("name", Name),
    Column("role", Text, nullable=False, server_default="owner"),
    Column("expires_at", Double),
    Index("keys_by_tenant", "tenant"),
)

# A person is stored only for as long as they are signed in.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("id", Text, primary_key=True),  # the hash of its cookie
    _required("person", Name),  # made from the issuer and the subject
    _required("issuer", Name),
    _required("name", Name),
    _required("groups", JsonText),
    _required("expires_at", Double),
)

# A copy of what the configuration grants, so that SQL can find colleagues. No request is let in by it.
staff_grants = Table(
    "staff_grants",
    metadata,
    Column("sign_in", Text, ForeignKey("sign_ins.id", ondelete="CASCADE"), primary_key=True),
    Column("granted", Name, primary_key=True),  # a tenant's id, which need not exist, or `*`
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Text, primary_key=True),
    _required("body", Text),
)

# A conversation has one run at a time, so that run's lease lives on its row.
conversations = Table(
    "conversations",
    metadata,
    # Entries point here by number, which is a quarter the size of the id, in their table and in its index.
    _number(),
    Column("id", Name, nullable=False, unique=True),
    _required("tenant", Name),
    _required("agent", Name),
    Column("user_id", Name),
    _required("context", JsonText),
    _required("status", Text),
    _required("head", Integer),  # how many entries there are
    Column("owner", Text),
    _required("epoch", Integer),  # grows with each new owner; every append checks it
    _required("expires_at", Double),  # of the lease, by the database's clock
    Column("wake_at", Double),  # when a run that waits for approval must be taken up regardless
    _required("crashes", Integer),
    _required("cancel", Boolean),
    _required("created_at", Double),
    _required("updated_at", Double),
    Column("handler", Text, nullable=False, server_default="agent"),
    Column("queued", Integer, nullable=False, server_default="0"),  # its rows in `queued_entries`
    # Nothing here uses this. Replicas of format 2 read it, and they go on running during an upgrade.
    Column("interrupted", Boolean, nullable=False, server_default=false()),
    Column("stored_bytes", BigInteger, nullable=False, server_default="0"),  # towards its user's limit
    Column("channel", Name),  # its name, among its tenant's channels
    Column("external_id", Name),
    # Triggers clear it with each change to `updated_at`, and with each feedback and closing. A migration that
    # rebuilds one of those three tables on SQLite must make them again.
    Column("is_reported", Boolean, nullable=False, server_default=false()),
    Index("conversations_to_report", "tenant", "created_at", **_only_where("NOT is_reported")),
    Index(
        "conversations_by_external_id",
        "tenant",
        "external_id",
        unique=True,
        **_only_where("external_id IS NOT NULL"),
    ),
    Index("conversations_at_the_desk", "tenant", "handler", "created_at", **_only_where("handler = 'staff'")),
    Index("conversations_by_tenant", "tenant", "created_at"),
    Index("conversations_by_user", "tenant", "user_id", "created_at"),
    Index("conversations_by_status", "status", "tenant", "created_at"),
    Index("conversations_by_wake", "wake_at", **_only_where("wake_at IS NOT NULL")),
    sqlite_autoincrement=True,  # Otherwise an erased conversation's number would go to the next one.
)

entries = Table(
    "entries",
    metadata,
    Column(
        "conversation", BigInteger, ForeignKey("conversations.number", ondelete="CASCADE"), primary_key=True
    ),
    _required("at", Double),
    Column("seq", Integer, primary_key=True),
    _required("kind", Text),
    _required("facts", Text),
    Column("body", Text),
    # Copied out of `facts`, for filters and statistics.
    Column("tool", Name),
    Column("code", Name),
    Column("steps", Integer),
    Column("variant", Name),  # on a run's start and on what the run adds, if a canary serves it
)

# What a log amounts to before `seq`, once its older turns have been summarised.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column(
        "conversation", BigInteger, ForeignKey("conversations.number", ondelete="CASCADE"), primary_key=True
    ),
    _required("seq", Integer),
    _required("state", JsonText),
)

# Entries that wait for a run to end. They are stored like those of the log, but `seq` counts from 0.
queued_entries = Table(
    "queued_entries",
    metadata,
    Column(
        "conversation", BigInteger, ForeignKey("conversations.number", ondelete="CASCADE"), primary_key=True
    ),
    Column("seq", Integer, primary_key=True),
    _required("kind", Text),
    _required("at", Double),
    _required("facts", Text),
    Column("body", Text),
)

# The approvals that are still open although their runs have ended. `pending_approvals.py` explains it.
pending_approvals = Table(
    "pending_approvals",
    metadata,
    Column(
        "conversation", BigInteger, ForeignKey("conversations.number", ondelete="CASCADE"), primary_key=True
    ),
    Column("seq", Integer, primary_key=True),  # of its request
    _required("approver", Text),
    _required("due_at", Double),  # when it expires, or 0 once it is withdrawn
    Column("is_withdrawn", Boolean, nullable=False, server_default=false()),
    Column("key_id", Text),  # of whoever withdrew it, until the log says so
    Column("key_name", Text),
    Index("pending_approvals_by_due", "due_at"),
)

# The `data:` URLs of users' messages, whose entries hold only references to them.
attachments = Table(
    "attachments",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    Column("id", Name, primary_key=True),
    _required("media_type", Text),
    _required("size", Integer),
    _required("url", LargeBinary),  # It comes last, or SQLite would read through it to reach the others.
)

FROM_USER = "user"

feedback = Table(
    "feedback",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    Column("run_id", Name, primary_key=True),
    Column("given_by", Name, primary_key=True),  # FROM_USER, or a key's id
    _required("good", Boolean),
    Column("comment", Name),
    _required("created_at", Double),
)

# A row counts only until it expires, and while its assignee may act as staff.
assignments = Table(
    "assignments",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    _required("tenant", Name),
    _required("assignee", Name),  # an actor's id
    _required("is_taken", Boolean),  # false if it came only from writing to the customer
    _required("expires_at", Double),  # by the database's clock
    Index("assignments_by_expiry", "tenant", "expires_at"),
)

notes = Table(
    "notes",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    Column("seq", Integer, primary_key=True),
    _required("content", Name),
    Column("written_by", Name),  # the request's `by`
    _required("key_id", Name),
    Column("key_name", Name),
    _required("created_at", Double),
)

# A conversation's last closing. A user's message or a handoff from the entry `seq` on has opened it again.
closings = Table(
    "closings",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    _required("seq", Integer),
    Column("outcome", Text),
    Column("topic", Name),
    _required("key_id", Name),
    Column("key_name", Name),
    _required("closed_at", Double),
)

# What a model has labelled a conversation as. It was paid for, so rebuilding the reports keeps it.
topics = Table(
    "topics",
    metadata,
    Column("id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    _required("seq", Integer),  # of the last entry that had opened it when a label was last asked for
    Column("topic", Name),
    Column("cost", Text),  # of all its labels, if that is known
    Column("due_at", Double),  # of the next try, if there is to be one
    _required("tries", Integer),
    Index("topics_by_due", "due_at", **_only_where("due_at IS NOT NULL")),
)

# What came by a channel. What was new in it is in the log, unless it was a code or a yes.
incoming_messages = Table(
    "incoming_messages",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    Column("provider_id", Name, primary_key=True),  # a Message-ID, or Twilio's MessageSid
    Column("subject", Name),
    Column("text", Name),  # a mail's, with its quotes
    Column("wrong_code_for", Integer),  # the seq of a request for consent
    _required("created_at", Double),
)

# What goes out by a channel, in the order of its key. `features/channels/sending.py` explains the states.
outgoing_messages = Table(
    "outgoing_messages",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    Column("seq", Integer, primary_key=True),  # of the last entry that it speaks for
    Column("part", Integer, primary_key=True),
    _required("id", Name),
    _required("text", Name),  # with dots in place of a code, which is never stored
    _required("asks_consent", Boolean),
    _required("state", Text),
    _required("tries", Integer),
    Column("provider_id", Name),
    Column("error", Text),
    _required("created_at", Double),
    Column("tried_at", Double),
    Index("outgoing_messages_by_id", "id", unique=True),
    Index("outgoing_messages_by_provider_id", "provider_id"),
)

# A run's searches that found nothing, or nothing that its reply used.
knowledge_gaps = Table(
    "knowledge_gaps",
    metadata,
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    Column("seq", Integer, primary_key=True),  # of the search's result
    _required("tenant", Name),
    _required("query", Name),
    _required("wording", Name),  # a hash that is the same for queries that differ only in how they are typed
    _required("created_at", Double),
    Index("knowledge_gaps_by_wording", "tenant", "wording", "created_at"),
)

# One row for each tenant that has had an article. Whatever changes the three tables below locks it first, so
# a tenant's rows are committed in the order of their numbers, and a replica need only read the newer ones.
help_centres = Table(
    "help_centres",
    metadata,
    Column("id", Name, ForeignKey("tenants.id"), primary_key=True),
    _required("revision", Text),  # new with each change
    _required("size", BigInteger),  # the sums over its articles
    _required("passages", Integer),
    Column("embedded_with", Name),  # a model that has embedded all of its passages
    _required("due_at", Double),  # of the next try to embed some
    _required("tries", Integer),
)

# An article that changes gets a new row.
articles = Table(
    "articles",
    metadata,
    _number(),
    _required("tenant", Name, ForeignKey("help_centres.id", ondelete="CASCADE")),
    _required("id", Name),
    _required("title", Name),
    Column("url", Name),
    Column("language", Text),
    _required("size", Integer),
    _required("passages", Integer),
    _required("updated_at", Double),
    _required("text", Name),
    Index("articles_by_id", "tenant", "id", unique=True),
    sqlite_autoincrement=True,
)

passages = Table(
    "passages",
    metadata,
    _number(),
    _required("tenant", Name),
    _required("article", BigInteger, ForeignKey("articles.number", ondelete="CASCADE")),
    _required("language", Text),  # the article's own, or else a guess
    _required("headings", Text),
    _required("text", Text),
    Index("passages_by_tenant", "tenant", "number"),
    Index("passages_by_article", "article"),
    sqlite_autoincrement=True,
)

embeddings = Table(
    "embeddings",
    metadata,
    _number(),
    _required("tenant", Name),
    _required("model", Name),
    _required("passage", BigInteger, ForeignKey("passages.number", ondelete="CASCADE")),
    _required("vector", LargeBinary),  # a signed byte for each dimension, or empty if the model refused it
    Index("embeddings_by_model", "tenant", "model", "number"),
    Index("embeddings_by_passage", "passage", "model", unique=True),
    sqlite_autoincrement=True,
)

# The outbox: one row for each event and each reader that wants it.
deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Name, primary_key=True),  # the `webhook-id`
    _required("webhook", Name),  # the reader's name
    _required("tenant", Name),
    _required("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE")),
    _required("type", Text),
    _required("body", Text),
    _required("state", Text),
    _required("created_at", Double),
    Column("due_at", Double),  # of the next try, if there is to be one
    _required("tries", Integer),
    Column("error", Text),  # of the last try
    Column("lane", Name, nullable=False, server_default=""),  # its user, or else its conversation's id
    Index("deliveries_by_lane", "webhook", "tenant", "lane", "due_at", **_only_where("due_at IS NOT NULL")),
    Index("deliveries_by_due", "webhook", "due_at", **_only_where("due_at IS NOT NULL")),
    Index("deliveries_by_state", "state", "created_at"),
    Index("deliveries_by_tenant", "tenant", "state", "created_at"),
    Index("deliveries_by_webhook", "webhook", "state", "created_at"),
    Index("deliveries_by_conversation", "conversation_id"),
)

unknown_outcomes = Table(
    "effects",
    metadata,
    Column("id", Name, primary_key=True),  # the call's idempotency key
    _required("conversation_id", Name, ForeignKey("conversations.id", ondelete="CASCADE")),
    _required("tenant", Name),
    Column("user_id", Name),
    _required("tool", Name),
    _required("arguments", JsonText),
    _required("state", Text),
    _required("created_at", Double),
    Column("resolved_at", Double),
    Column("resolved_by", Name),
    Column("due_at", Double),  # of the next try of the tool's `reconcile`, once there has been one
    Column("tries", Integer, nullable=False, server_default="0"),
    Column("variant", Name),  # the canary whose tool it was
    Column("key_id", Name),  # of the key that resolved it
    Column("key_name", Name),
    Column("is_logged", Boolean, nullable=False, server_default=false()),  # its resolution is in the log
    Column("needs_follow_up", Boolean, nullable=False, server_default=false()),
    Index("effects_to_log", "is_logged", "state"),
    Index("effects_to_follow_up", "tenant", "needs_follow_up"),
    Index("effects_by_age", "created_at"),
    Index("effects_by_state", "tenant", "state", "created_at"),
    Index("effects_by_conversation", "conversation_id"),
)

# One row for each write that has started. When its conversation is deleted, the trigger `ledger_forgets`
# clears `user_id` and `consented_by`. A migration that rebuilds this table on SQLite must make it again.
ledger = Table(
    "ledger",
    metadata,
    Column("id", Text, primary_key=True),  # the call's idempotency key
    _required("tenant", Name),
    _required("created_at", Double),
    _required("tool", Name),
    Column("sent_key", Text),  # if the backend was sent the key in another spelling
    Column("outcome", Name),
    Column("state", Text),
    _required("fate", Text),
    _required("amounts", JsonText),  # decimal strings, by cap
    Column("currency", Text),
    Column("approved_by", Name),  # a member of staff, or else "user"
    Column("consented_by", Name),  # who that "user" was
    Column("user_id", Name),
    # It holds the number, because the id of a client's thread can be worked out from its user.
    Column("conversation", BigInteger, ForeignKey("conversations.number", ondelete="SET NULL")),
    _required("seq", Integer),  # of its start
    Index("ledger_by_time", "tenant", "created_at", "id"),
    Index("ledger_by_tool", "tenant", "tool", "created_at", "id"),
    Index("ledger_by_user", "tenant", "user_id", "created_at", "id"),
    Index("ledger_by_conversation", "conversation", "tenant", "created_at", "id"),
)

# What has been counted against caps and repeat windows. Nothing here points to a conversation or holds a
# user's text, so erasure leaves it alone. Amounts are decimal strings: SQLite has no exact numbers.
cap_totals = Table(
    "cap_totals",
    metadata,
    Column("subject", Text, primary_key=True),  # a hash of the tenant, the cap and whom it counts for
    _required("used", Text),  # the sum of the subject's charges
    _required("name", Text),  # of the cap or the tool, as the configuration has it
    _required("updated_at", Double),
    Column("expires_at", Double),  # when the last charge leaves the window of that day
    Column("tenant", Name),
    Index("cap_totals_by_expiry", "expires_at"),
    Index("cap_totals_by_tenant", "tenant"),
)

cap_charges = Table(
    "cap_charges",
    metadata,
    Column("call", Text, primary_key=True),  # the write's idempotency key
    Column("subject", Text, primary_key=True),
    _required("amount", Text),
    _required("at", Double),  # by the database's clock, or 0 once it has been given back
    Index("cap_charges_by_subject", "subject", "at"),
)

# Each cap and write that a replica has started with. A name that is not here may be an old one's new name.
guard_names = Table("guard_names", metadata, Column("name", Text, primary_key=True))

idempotency_records = Table(
    "receipts",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of the tenant, the user and the Idempotency-Key
    _required("request", Text),  # a hash of the path and the body
    # It outlives an erased conversation, or a late duplicate would run again.
    Column("conversation_id", Name, ForeignKey("conversations.id", ondelete="SET NULL")),
    _required("seq", Integer),  # the first entry that the request added
    _required("created_at", Double),
    Column("answer", Text),  # JSON without any text, for a request that started no run
    Column("tenant", Name),
    Index("receipts_by_conversation", "conversation_id"),
    Index("receipts_by_age", "created_at"),
    Index("receipts_by_tenant", "tenant"),
)

# The last minute's starts, for tenants with runs_per_minute.
starts = Table(
    "starts",
    metadata,
    _required("tenant", Name),
    _required("at", Double),
    Index("starts_by_tenant", "tenant", "at"),
)

# Open transactions add to different shards of a tenant's day, so that none waits for another's row.
# SQLite has no exact numbers, so a row holds no cost. It holds whole tokens, and the prices that they had.
usage_by_model = Table(
    "usage_by_model",
    metadata,
    Column("tenant", Name, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("agent", Name, primary_key=True),
    Column("provider", Name, primary_key=True),  # this and the model are empty for runs without a step
    Column("model", Name, primary_key=True),
    Column("prices", Text, primary_key=True),  # empty if they are unknown
    Column("own_key", Boolean, primary_key=True),
    Column("shard", Integer, primary_key=True),
    _required("runs", BigInteger),
    _required("prompt_tokens", BigInteger),
    _required("completion_tokens", BigInteger),
    _required("cached_tokens", BigInteger),
)

# The remaining tables are made from the others, and can be rebuilt. `store/reports/reader.py` explains how.
# Their `number` is a conversation's. It is no foreign key, since an erased one must still be subtracted.


def _key(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def _totals(name: str, kinds: list[Column[Any]], *sums: str) -> Table:
    period = [*_key(Name, "tenant"), *_key(Integer, "span"), *_key(BigInteger, "start")]
    amounts = (_required(each, BigInteger) for each in ("amount", *sums))
    return Table(name, metadata, *period, *kinds, *amounts, sqlite_with_rowid=False)


reported_logs = Table(
    "reported_logs",
    metadata,
    *_key(BigInteger, "number"),
    Column("conversation", BigInteger, ForeignKey("conversations.number", ondelete="SET NULL")),
    _required("tenant", Name),
    _required("head", Integer),  # how many of its entries have been read
    _required("created_at", Double),
    Column("late_change_at", Double),  # its `updated_at`, if that is long after it began
    Index("reported_logs_by_conversation", "conversation", "tenant"),
    Index(
        "reported_logs_by_late_change",
        "tenant",
        "late_change_at",
        "created_at",
        **_only_where("late_change_at IS NOT NULL"),
    ),
)

# The filters that may find a conversation, such as "code step_limit".
labels = Table(
    "labels",
    metadata,
    *_key(BigInteger, "number"),
    *_key(Name, "label"),
    _required("tenant", Name),
    _required("created_at", Double),
    Index("labels_by_name", "tenant", "label", "created_at"),
    sqlite_with_rowid=False,
)

# One row for each result of a call, and for each ending of a run. A name that does not apply is empty.
_OF_A_TALLY = ("agent", "variant", "tool", "code", "cause")
tallies = Table(
    "tallies",
    metadata,
    *_key(BigInteger, "number"),
    *_key(Integer, "seq"),
    _required("tenant", Name),
    _required("at", Double),
    *(_required(name, Name) for name in _OF_A_TALLY),
    _required("steps", Integer),  # -1 for a result
    Index("tallies_by_time", "tenant", "at"),
    sqlite_with_rowid=False,
)
tally_totals = _totals("tally_totals", [*_key(Name, *_OF_A_TALLY), *_key(Integer, "steps")])

# One row for each conversation. `features/outcomes/counting.py` explains the columns.
_OF_AN_OUTCOME = ("agent", "variant", "channel", "topic", "outcome")
_SUMS_OF_OUTCOMES = ("runs", "cost", "unpriced", "wait_ms", "stopped", "gaps")
outcomes = Table(
    "outcomes",
    metadata,
    *_key(BigInteger, "number"),
    _required("tenant", Name),
    _required("at", Double),
    *(_required(name, Name) for name in _OF_AN_OUTCOME),
    _required("wait_class", Integer),
    *(_required(name, BigInteger) for name in _SUMS_OF_OUTCOMES),
    Column("quiet_since", Double),
    _required("course", JsonText),
    Index("outcomes_by_time", "tenant", "at"),
    Index("outcomes_to_settle", "quiet_since", **_only_where("quiet_since IS NOT NULL")),
)
outcome_totals = _totals(
    "outcome_totals", [*_key(Name, *_OF_AN_OUTCOME), *_key(Integer, "wait_class")], *_SUMS_OF_OUTCOMES
)

# The words of each visible message. `store/reports/search.py` explains them, and their index.
message_words = Table(
    "message_words",
    metadata,
    Column(
        "conversation", BigInteger, ForeignKey("conversations.number", ondelete="CASCADE"), primary_key=True
    ),
    *_key(Integer, "seq"),
    _required("words", Text),
)
