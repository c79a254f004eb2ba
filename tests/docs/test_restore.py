"""The manual's backup and restore, run on both databases, and what it says that a restore forgets."""

from types import SimpleNamespace

import pytest

from tests.docs.pages import blocks
from tests.docs.terminal import Terminal
from tests.support import postgres
from tests.support.client import ASYNC, Client, at, eventually, outcomes, problem
from tests.support.configs import config_for
from tests.support.loopback import Raw
from tests.support.marks import needs
from tests.support.model import Hold, calls, says
from tests.support.ports import free_port
from tests.support.receiver import Receiver
from tests.support.service import InThread
from tests.support.shop import Shop, raising, refund

PAGE = "docs/deploying.md"
ONCE = {"Idempotency-Key": "7f3a"}
CAPS = {"refunds": {"amounts": {"refund": "cents"}, "per": ["user"], "window": 86400, "max": 250}}


def refunds_what_is_named(request):
    last = request["messages"][-1]
    is_order = last["role"] == "user" and last["content"].isupper()
    return calls(refund(last["content"])) if is_order else says("Done.")


def tokens_billed(api):
    return sum(each["prompt_tokens"] for each in api.read("/usage")["items"])


class Business:
    """A shop whose payments outlive its database, and one replica at a time that serves it."""

    def __init__(self, model, stack):
        self.shop = Shop(repeat_window=86400, approval=self._staff_for_large_orders)
        self.receiver, self._stack, self._model = Receiver(), stack, model
        stack.callback(self.receiver.close)

    @staticmethod
    def _staff_for_large_orders(order_id: str):
        return "staff" if order_id == "LARGE" else None

    def serve(self, url):
        webhooks = {"backend": self.receiver.config | {"events": ["approval.requested"]}}
        config = config_for(self._model.url, self.shop.tools, caps=CAPS, webhooks=webhooks)
        self.replica = InThread(config, url, {"lease_seconds": 5}, {"HOOK_SECRET": self.receiver.secret})
        self._stack.callback(self.replica.stop)
        return Client(self.replica.url)

    def keys_of(self, order):
        """The idempotency key of each time that the order was refunded."""
        paid = zip(self.shop.refunds, self.shop.contexts, strict=True)
        return [ctx.idempotency_key for each, ctx in paid if each == order]


@pytest.fixture(params=["sqlite", "postgresql"])
def restored(request, model, stack, tmp_path):
    """Takes a backup with conversations in each state, lets all of them go on, and then restores it."""
    dump, vacuum, pg_restore, copy, *_ = blocks(PAGE, "sh")
    if request.param == "sqlite":
        url, new_url = (f"sqlite:///{tmp_path}/{name}.db" for name in ("ninefold", "restored"))
        back_up, restore = vacuum, copy
    else:
        needs("pg_dump", "pg_restore")
        server = request.getfixturevalue("postgres_server")
        url, new_url = (stack.enter_context(postgres.new_database(server)) for _ in range(2))
        back_up, restore = dump, pg_restore
    model.otherwise, business = refunds_what_is_named, Business(model, stack)
    api, shop = business.serve(url).tenant("acme"), business.shop
    variables = {"NINEFOLD_DATABASE_URL": url, "RESTORED_URL": new_url, "KEY": api.key}
    terminal = stack.enter_context(Terminal(tmp_path, **variables))
    then = SimpleNamespace(business=business, url=new_url, terminal=terminal, key=api.key)

    then.paid, then.erased = api.ask("EARLY", user="alice"), api.ask(user="erin")
    then.revoked = api.with_new_key("acme")
    business.receiver.answer = lambda request: Raw(500)
    then.waiting = api.ask("LARGE", user="bob")
    eventually(lambda: business.receiver.requests)
    shop.during_refund = raising(TimeoutError())
    api.ask("LOST", user="uma")
    shop.during_refund = paying = Hold({"refunded": 100})
    then.writing = api.start("SLOW", ASYNC, user="will").json()
    paying.reached()
    shop.during_refund = lambda: None
    model.will(thinking := Hold(calls(refund("RUNNING"))))
    then.running = api.start("RUNNING", ASYNC, user="rita").json()
    thinking.reached()

    terminal.run(back_up)

    business.receiver.answer = lambda request: Raw(200)
    for hold, run in ((paying, then.writing), (thinking, then.running)):
        hold.release()
        assert outcomes(api.settled(run)) == ["ok"]
    assert outcomes(api.decide(then.waiting).json()) == ["ok"]
    assert outcomes(api.say(then.paid, "LATE").json()) == ["ok"]
    assert outcomes(api.ask("THIRD", user="alice")) == ["over_cap"]
    then.late = api.ask("KEYED", headers=ONCE, user="kim")
    [effect] = api.read("/effects")["items"]
    api.post(f"/effects/{effect['id']}", json={"happened": True}).raise_for_status()
    api.admin.delete(f"/tenants/acme/keys/{then.revoked.key_id}").raise_for_status()
    api.delete("/users/erin").raise_for_status()
    then.new_key = api.with_new_key("acme").key
    [delivery] = api.admin.read("/deliveries")["items"]
    api.admin.post(f"/deliveries/{delivery['id']}/retry").raise_for_status()
    eventually(lambda: business.receiver.taken)
    then.tokens_billed = tokens_billed(api)
    business.replica.stop()
    then.delivered = set(business.receiver.taken)
    business.receiver.taken.clear()

    terminal.run(restore)
    return then


def test_a_restore_forgets_what_the_manual_says(restored, clock):
    business = restored.business
    clock.advance(120)  # The backup's leases have run out, and its failed delivery is due again.
    api = business.serve(restored.url).using(restored.key)

    assert outcomes(api.settled(restored.running)) == ["ok"]
    first, second = business.keys_of("RUNNING")
    assert first != second
    assert outcomes(api.settled(restored.writing)) == ["outcome_unknown"]
    assert len(business.keys_of("SLOW")) == 1
    assert {each["arguments"]["order_id"] for each in api.read("/effects")["items"]} == {"LOST", "SLOW"}
    assert outcomes(api.decide(restored.waiting).json()) == ["ok"]
    first, second = business.keys_of("LARGE")
    assert first == second

    assert [each["arguments"]["order_id"] for each in api.read("/writes", user="alice")["items"]] == ["EARLY"]
    # A third refund would pass the cap, so this one shows that the cap has forgotten too.
    assert outcomes(api.say(restored.paid, "LATE").json()) == ["ok"]
    assert len(business.keys_of("LATE")) == 2
    problem(api.get(at(restored.late)), 404, "not_found")
    assert outcomes(api.ask("KEYED", headers=ONCE, user="kim")) == ["ok"]
    assert len(business.keys_of("KEYED")) == 2

    assert api.using(restored.revoked.key).read(at(restored.erased))["user"] == "erin"
    problem(api.using(restored.new_key).get("/me"), 401, "unauthorized")
    assert eventually(lambda: set(business.receiver.taken)) == restored.delivered


def test_the_manuals_steps_make_no_write_again_and_keep_what_the_backup_knew(restored, model, tmp_path):
    needs("curl", "jq")
    business, port = restored.business, str(free_port())
    paid, asked = list(business.shop.refunds), len(model.requests)
    (tmp_path / "restoring.toml").write_text(blocks(PAGE, "toml")[0])
    for commands in blocks(PAGE, "sh")[4:]:
        restored.terminal.run(commands.replace("8000", port))
    restored.terminal.run("wait")

    api = business.serve(restored.url).using(restored.key)
    assert api.settled(restored.running)["code"] == "agent_removed"
    assert outcomes(api.settled(restored.writing)) == ["outcome_unknown"]
    problem(api.decide(restored.waiting), 409, "approval_withdrawn")
    assert (business.shop.refunds, len(model.requests)) == (paid, asked)
    assert tokens_billed(api) < restored.tokens_billed

    assert outcomes(api.ask("EARLY", user="alice")) == ["repeated_call"]
    assert [outcomes(api.ask(order, user="alice")) for order in ("NEW", "MORE")] == [["ok"], ["over_cap"]]
    for run in (restored.paid, restored.waiting, restored.writing, restored.running):
        api.goes_on(run)
