"""What a conversation costs with a cap, a rule, a template and a webhook, beside one with none of them."""

from collections import Counter

from benchmarks import shop
from benchmarks.load import drive, turns
from benchmarks.report import Report
from benchmarks.stage import Server, Stage
from tests.support.checkout import ROOT
from tests.support.client import eventually
from tests.support.postgres import query
from tests.support.receiver import secret

ROUNDS = 5
COUNT = 480
CLIENTS = 32
TEMPLATE = shop.INSTRUCTIONS + " You serve {{ user }} for {{ tenant }}. Today is {{ today }}."
CONFIG = """
rules = "{rules}"
[caps.refunds]
amounts = {{ refund = "cents" }}
per = ["user"]
window = 86400
max = 10000
[webhooks.backend]
url = "{receiver}/events"
secret_env = "HOOK_SECRET"
"""


def features(stage: Stage, report: Report) -> None:
    receiver, plain = stage.start_module("benchmarks.receiver"), stage.ninefold()
    (stage.folder / "template.md").write_text(TEMPLATE)
    equipped = stage.ninefold(
        CONFIG.format(rules=ROOT / "benchmarks/ninefold_rules.py", receiver=receiver.url),
        instructions='instructions_file = "template.md"',
        HOOK_SECRET=secret("benchmark"),
    )

    def cpu(server: Server) -> float:
        """It lasts until every event has been delivered."""
        before = server.cpu
        drive(server, turns(has_user=True), COUNT, CLIENTS)
        eventually(
            lambda: not query(server.database, "SELECT FROM deliveries WHERE state <> 'delivered'"), 60
        )
        server.until_reported()
        return server.cpu - before

    ratios = [cpu(equipped) / cpu(plain) for _ in range(1 + ROUNDS)][1:]  # The first round warms them up.
    _require_all_in_force(stage, equipped, receiver, (1 + ROUNDS) * COUNT)
    report.target("other", "Server CPU with a cap, a rule, a template and a webhook on, to none", ratios, 1.5)


def _require_all_in_force(stage: Stage, server: Server, receiver: Server, conversations: int) -> None:
    capped = "SELECT count(*) FROM cap_charges JOIN cap_totals USING (subject) WHERE name = 'caps.refunds'"
    assert query(server.database, capped) == [(conversations,)]
    with server.client() as client:
        verdicts = client.metric("agent_rule_verdicts_total")
    assert verdicts >= conversations, verdicts
    assert stage.model.take_counts()["filled_templates"] == 3 * conversations
    events = Counter({"message.created": 2 * conversations, "run.finished": conversations})
    assert receiver.take_counts() == events
