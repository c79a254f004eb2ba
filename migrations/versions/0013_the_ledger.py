"""The ledger: a row for each write, which outlasts its conversation. It is filled from the logs.

One statement does that, inside the database. On PostgreSQL, replicas of format 2 go on running and know no
ledger, so triggers run the same statement in their commits. A later migration can drop those triggers.
"""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

# `ledger_fact` gives one fact of an entry, as text that is escaped like a name. A read has no fingerprint.
# A write that was started again after a crash counts at its first start.
FILL = """
WITH starts AS MATERIALIZED (
    SELECT s.conversation, s.seq, s.at,
        ledger_fact(s.facts, 'tool') AS tool, ledger_fact(s.facts, 'call') AS place,
        (SELECT e.seq FROM entries e WHERE e.conversation = s.conversation AND e.seq < s.seq
            AND e.kind = 'assistant' ORDER BY e.seq DESC LIMIT 1) AS step,
        (SELECT ledger_fact(e.facts, 'run') FROM entries e WHERE e.conversation = s.conversation
            AND e.seq < s.seq AND e.kind = 'run_started' ORDER BY e.seq DESC LIMIT 1) AS run
    FROM entries s WHERE s.kind = 'call_started' AND s.facts LIKE '%"fingerprint":%' AND {which}
), writes AS MATERIALIZED (
    SELECT s.*, c.tenant, c.user_id,
        (SELECT ledger_key(c.id, s.run, s.step, CAST(s.place AS integer), e.body) FROM entries e
            WHERE e.conversation = s.conversation AND e.seq = s.step) AS id,
        (SELECT e.facts FROM entries e WHERE e.conversation = s.conversation AND e.seq > s.seq
            AND e.kind = 'tool' ORDER BY e.seq LIMIT 1) AS result,
        ({staff}) AS staff, ({consent}) AS consent
    FROM starts s JOIN conversations c ON c.number = s.conversation
    WHERE NOT EXISTS (
        SELECT 1 FROM entries e WHERE e.conversation = s.conversation AND e.seq > s.step AND e.seq < s.seq
            AND e.kind = 'call_started' AND ledger_fact(e.facts, 'call') = s.place
    )
), ended AS MATERIALIZED (
    SELECT w.*, ledger_fact(w.result, 'outcome') AS outcome, ledger_fact(w.result, 'ran') AS ran,
        CASE WHEN ledger_fact(w.result, 'ran') = 'unknown'
            THEN coalesce((SELECT state FROM effects WHERE effects.id = w.id), 'unknown') END AS state
    FROM writes w
)
INSERT INTO ledger (id, tenant, created_at, tool, outcome, state, fate, amounts, approved_by, consented_by,
    user_id, conversation, seq)
SELECT id, tenant, at, tool, outcome, state,
    CASE WHEN outcome IS NULL THEN 'under_way'
        WHEN state = 'happened' THEN 'done'
        WHEN state = 'not_happened' THEN 'no_effect'
        WHEN state = 'unknown' THEN 'may_have_run'
        WHEN outcome = 'ok' AND ledger_fact(result, 'recoveries') LIKE '%"fallback"%' THEN 'fell_back'
        WHEN outcome = 'ok' THEN 'done'
        WHEN ran = 'yes' THEN 'may_have_run'
        ELSE 'no_effect' END,
    (SELECT coalesce(CAST({as_object}(substr(t.name, 6), h.amount) AS text), '{{}}') FROM cap_charges h
        JOIN cap_totals t ON t.subject = h.subject WHERE h.call = ended.id AND t.name LIKE 'caps.%'),
    coalesce(staff, CASE WHEN consent IS NOT NULL THEN 'user' END), CASE WHEN staff IS NULL THEN consent END,
    user_id, conversation, seq
FROM ended WHERE true
ON CONFLICT (id) DO UPDATE SET outcome = excluded.outcome, state = excluded.state, fate = excluded.fate
"""
APPROVER = """
SELECT coalesce(nullif(ledger_fact(d.facts, 'by'), ''), ledger_fact(d.facts, 'key_id')) FROM entries d
WHERE d.conversation = s.conversation AND d.seq > s.step AND d.seq < s.seq AND d.kind = 'approval_decided'
    AND (SELECT ledger_fact(r.facts, 'call') = s.place AND ledger_fact(r.facts, 'approver') = '{}'
        FROM entries r WHERE r.conversation = d.conversation
            AND r.seq = CAST(ledger_fact(d.facts, 'approval') AS integer))
ORDER BY d.seq DESC LIMIT 1
"""

# PostgreSQL's JSON functions refuse NUL and lone surrogates, so they are given each escape as plain text.
POSTGRESQL_FUNCTIONS = [
    r"""CREATE FUNCTION ledger_json(stored text) RETURNS json LANGUAGE sql STABLE AS $$
        SELECT replace(replace(stored, E'\\\\', E'\\u005c'), E'\\u', E'\\\\u')::json $$""",
    """CREATE FUNCTION ledger_fact(facts text, name text) RETURNS text LANGUAGE sql STABLE AS $$
        SELECT ledger_json(facts) ->> name $$""",
    r"""CREATE FUNCTION ledger_key(conversation text, run text, step integer, place integer, body text)
    RETURNS text LANGUAGE plpgsql STABLE AS $$
    DECLARE id text := ledger_json(body) -> 'tool_calls' -> place -> 'id';
    BEGIN
        id := replace(replace(id, E'\\\\u', E'\\u'), E'\\u005c', E'\\\\');
        id := CASE WHEN left(id, 1) = '"' THEN id ELSE 'null' END;
        id := '["' || conversation || '", "' || run || '", ' || step || ', ' || place || ', ' || id || ']';
        RETURN left(encode(sha256(convert_to(id, 'UTF8')), 'hex'), 32);
    END $$""",
]
ON_ERASURE = {
    "sqlite": [
        """CREATE TRIGGER ledger_forgets AFTER UPDATE OF conversation ON ledger WHEN NEW.conversation IS NULL
        BEGIN UPDATE ledger SET user_id = NULL, consented_by = NULL WHERE id = NEW.id; END"""
    ],
    "postgresql": [
        """CREATE FUNCTION ledger_forgets() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN NEW.user_id := NULL; NEW.consented_by := NULL; RETURN NEW; END $$""",
        """CREATE TRIGGER ledger_forgets BEFORE UPDATE OF conversation ON ledger
        FOR EACH ROW WHEN (NEW.conversation IS NULL) EXECUTE FUNCTION ledger_forgets()""",
    ],
}


def fill(as_object: str, which: str = "true") -> str:
    staff, consent = APPROVER.format("staff"), APPROVER.format("user")
    return FILL.format(as_object=as_object, which=which, staff=staff, consent=consent)


def for_old_replicas() -> list[str]:
    """Newer replicas keep the ledger themselves, and say so with a setting that lasts for one commit."""
    this_call = """s.conversation = NEW.conversation
        AND ledger_fact(s.facts, 'call') = ledger_fact(NEW.facts, 'call')
        AND s.seq > (SELECT e.seq FROM entries e WHERE e.conversation = NEW.conversation AND e.seq < NEW.seq
            AND e.kind = 'assistant' ORDER BY e.seq DESC LIMIT 1)"""
    return [
        f"""CREATE FUNCTION ledger_follows_entries() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN {fill("json_object_agg", this_call)}; RETURN NULL; END $$""",
        """CREATE TRIGGER ledger_follows_entries AFTER INSERT ON entries FOR EACH ROW
        WHEN ((NEW.kind = 'call_started' OR NEW.tool IS NOT NULL)
            AND current_setting('ninefold.keeps_ledger', true) IS DISTINCT FROM 'on'
            AND split_part(NEW.facts, '"effect":', 2) NOT LIKE '"read"%')
        EXECUTE FUNCTION ledger_follows_entries()""",
        """CREATE FUNCTION ledger_follows_effects() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            UPDATE ledger SET state = NEW.state,
                fate = CASE NEW.state WHEN 'happened' THEN 'done' ELSE 'no_effect' END WHERE id = NEW.id;
            RETURN NULL;
        END $$""",
        """CREATE TRIGGER ledger_follows_effects AFTER UPDATE OF state ON effects FOR EACH ROW
        WHEN (NEW.state <> 'unknown') EXECUTE FUNCTION ledger_follows_effects()""",
    ]


def ledger_fact(facts: str | None, name: str) -> str | None:
    if (value := json.loads(facts or "{}").get(name)) is None:
        return None
    return value.encode("unicode_escape").decode() if isinstance(value, str) else json.dumps(value)


def ledger_key(conversation: str, run: str, step: int, place: int, body: str) -> str:
    call_id = json.loads(body)["tool_calls"][place].get("id")
    parts = [conversation, run, step, place, call_id if isinstance(call_id, str) else None]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def upgrade() -> None:
    op.create_table(
        "ledger",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("sent_key", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("state", sa.Text),
        sa.Column("fate", sa.Text, nullable=False),
        sa.Column("amounts", sa.Text, nullable=False),
        sa.Column("currency", sa.Text),
        sa.Column("approved_by", sa.Text),
        sa.Column("consented_by", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("conversation", sa.BigInteger, sa.ForeignKey("conversations.number", ondelete="SET NULL")),
        sa.Column("seq", sa.Integer, nullable=False),
    )
    for name, columns in {
        "time": ["tenant"],
        "tool": ["tenant", "tool"],
        "user": ["tenant", "user_id"],
        "conversation": ["conversation", "tenant"],
    }.items():
        op.create_index(f"ledger_by_{name}", "ledger", [*columns, "created_at", "id"])

    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        driver: Any = connection.connection
        driver.create_function("ledger_fact", 2, ledger_fact)
        driver.create_function("ledger_key", 5, ledger_key)
        statements = [fill("json_group_object")]
    else:
        # The triggers come first. Making them waits for the commits under way, and holds back the next ones.
        statements = [*POSTGRESQL_FUNCTIONS, *for_old_replicas(), fill("json_object_agg"), "ANALYZE ledger"]
    for statement in statements + ON_ERASURE[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    # Only now can a cap's total be traced to its tenant, with whom it is to be erased.
    op.execute(
        "UPDATE cap_totals SET tenant = (SELECT l.tenant FROM cap_charges h JOIN ledger l ON l.id = h.call"
        " WHERE h.subject = cap_totals.subject LIMIT 1)"
    )
