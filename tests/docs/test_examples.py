"""The examples in the README and the manual, run against the product."""

import csv
import re
import subprocess
import sys
import tomllib
from itertools import dropwhile

import pytest

from ninefold import testing
from ninefold.agents.config import Config
from ninefold.tools.call_labels import fill_label
from tests.docs.pages import PAGES, blocks, printed, rows, text
from tests.docs.terminal import Terminal
from tests.support.client import ADMIN_KEY, Client, eventually, outcomes
from tests.support.loopback import Loopback, Raw
from tests.support.marks import needs, on_one_database
from tests.support.model import call, calls, says
from tests.support.ports import free_port
from tests.support.processes import clean_environment, ninefold
from tests.support.receiver import secret
from tests.tenants.backends import Backend

WITH_OWN_TESTS = ("deploying.md", "email.md", "knowledge.md", "tenants.md", "tutorial.md", "whatsapp.md")


@pytest.fixture
def readmes_files(model, tmp_path):
    (tmp_path / "orders.py").write_text(blocks("README.md", "python")[0])
    local = f'[providers.mistral]\nbase_url = "{model.url}/v1"'
    (tmp_path / "ninefold.toml").write_text(
        blocks("README.md", "toml")[0].replace("[providers.mistral]", local)
    )


def assert_tests_pass(folder, count):
    command = [sys.executable, "-m", "pytest", "-p", "no:schemathesis"]
    done = subprocess.run(command, cwd=folder, env=clean_environment(), capture_output=True, text=True)
    assert (done.returncode, f"{count} passed" in done.stdout) == (0, True), done.stdout


def test_the_readmes_own_agent_works(readmes_files, spawn, model, tmp_path):
    key = ninefold("tenant", "create", "acme", cwd=tmp_path, fresh=True).stdout.splitlines()[-1]
    model.will(calls(call("order_status", {"order_id": "A1"}), call("order_status", {"order_id": "A2"})))
    run = Client(spawn(MISTRAL_API_KEY="not-a-real-key").ready().url, key).ask()
    assert outcomes(run) == ["ok", "order_not_found"]
    assert model.sent[2]["content"] == "shipped"


@pytest.mark.parametrize(("app", "prefix"), [("main:app", "/agent"), ("main:service.app", "")])
def test_the_embedded_service_works(readmes_files, spawn, tmp_path, app, prefix):
    (tmp_path / "main.py").write_text(blocks("docs/operating.md", "python")[0])
    server = spawn(app, module="uvicorn", prefix=prefix, MISTRAL_API_KEY="not-a-real-key").ready()
    assert Client(server.url).tenant("acme").ask()["reply"] == "Done."


def test_the_tests_in_the_guide_to_testing_pass(readmes_files, tmp_path):
    (tmp_path / "refunds.py").write_text(blocks("docs/tools.md", "python")[0])
    first, *_, with_articles = blocks("docs/testing.md", "python")
    (tmp_path / "test_refunds.py").write_text(first + with_articles)
    config = blocks("README.md", "toml")[0].replace('["orders"]', '["orders", "refunds"]\nknowledge = true')
    (tmp_path / "ninefold.toml").write_text(f'{config}[toolsets.refunds]\npython = "refunds.py"')
    assert_tests_pass(tmp_path, 2)


def test_the_cases_in_the_guide_to_testing_pass(readmes_files, model, tmp_path):
    def plays_each_part(request):
        if "tools" not in request:
            return says('{"verdict": "pass"}' if "response_format" in request else "It was late. [END]")
        is_asked = request["messages"][-1]["content"].startswith("Refund")
        made = call("refund_payment", {"transaction_id": "T1001", "amount": 5})
        return calls(made) if is_asked else says("I am sorry.")

    model.otherwise = plays_each_part
    (tmp_path / "cases.yaml").write_text(blocks("docs/testing.md", "yaml")[0])
    (tmp_path / "refunds.py").write_text(blocks("docs/tools.md", "python")[0])
    config = (tmp_path / "ninefold.toml").read_text().replace('["orders"]', '["refunds"]')
    (tmp_path / "ninefold.toml").write_text(f'{config}[toolsets.refunds]\npython = "refunds.py"')
    command = blocks("docs/testing.md", "sh")[0].splitlines()[-1].split()[1:]
    done = ninefold(*command, cwd=tmp_path, MISTRAL_API_KEY="not-a-real-key")
    assert (done.returncode, "pass^5: 2/2" in done.stdout) == (0, True), done.stdout + done.stderr


def test_the_guide_to_money_works_when_it_is_followed(tmp_path):
    tools, rules, reconcile, test = blocks("docs/money.md", "python")
    base, summary, repeats, caps, naming_rules, naming_reconcile = blocks("docs/money.md", "toml")
    (tmp_path / "ninefold.toml").write_text(base + naming_rules + summary + repeats + naming_reconcile + caps)
    for name, source in {"payments": tools + reconcile, "rules": rules, "test_money": test}.items():
        (tmp_path / f"{name}.py").write_text(source)
    assert ninefold("check", "--strict", cwd=tmp_path).stdout.splitlines()[-1] == "Nothing found."
    assert_tests_pass(tmp_path, 1)


def test_the_guide_to_languages_works_when_it_is_followed(tmp_path):
    page = "docs/languages.md"
    files = ("refunds.py", "test_german.py", "ninefold.toml")
    for name, source in zip(files, (*blocks(page, "python"), *blocks(page, "toml")), strict=True):
        (tmp_path / name).write_text(source)
    assert_tests_pass(tmp_path, 1)
    for row in rows(page, "3. Show amounts", "Value"):
        for locale in ("en", "de"):
            template, schema = f"{{a:{row['Style'].strip('`')}}}", {"properties": {"a": {}}}
            shown = fill_label(template, schema, {"a": row["Value"]}, locale, row["Currency"])
            assert shown.split() == row[f"`{locale}`"].split()


def test_the_sign_in_of_the_manual_works(sandbox, monkeypatch, stack, tmp_path):
    accounts = Loopback(lambda request: Raw(200, {"id": "C7"}) if b"1234" in request.body else Raw(401))
    stack.callback(accounts.close)
    monkeypatch.setenv("ACCOUNTS_URL", accounts.url)
    (tmp_path / "accounts.py").write_text(blocks("docs/tools.md", "python")[1])
    tries = [testing.call("sign_in", email="a@example.com", code=code) for code in ("0000", "1234")]
    run = sandbox(*tries, "Done.", toolsets='[toolsets.accounts]\npython = "accounts.py"').chat().send("Hi")
    assert (outcomes(run), run.context) == (["wrong_code", "ok"], {"customer_id": "C7"})


@on_one_database
def test_the_receiver_of_the_manual_verifies_a_delivery(serve, spawn, tmp_path):
    (tmp_path / "receiver.py").write_text(blocks("docs/webhooks.md", "python")[0])
    receiver = spawn("receiver:app", module="uvicorn", HOOK_SECRET=secret("shared"))
    eventually(lambda: Client(receiver.url).is_up("/docs"), 60)
    [webhook] = tomllib.loads(blocks("docs/webhooks.md", "toml")[0])["webhooks"].values()
    webhook["url"] = webhook["url"].replace("https://example.com", receiver.url)
    api = serve(webhooks={"backend": webhook}, environment={"HOOK_SECRET": secret("shared")})
    api.staff(run := api.ask())
    eventually(lambda: f"handoff.started {run['conversation_id']}" in receiver.output)


@on_one_database
def test_the_tool_in_the_manual_works(serve, model, tmp_path):
    (tmp_path / "refunds.py").write_text(blocks("docs/tools.md", "python")[0])
    api = serve([], toolsets={"refunds": {"python": "refunds.py"}})
    model.will(calls(*(call("refund_payment", {"transaction_id": "T1001", "amount": n}) for n in (60, 101))))
    waiting = api.ask(user="alice")
    assert waiting["approvals"][0]["approver"] == "staff"
    assert outcomes(api.decide(waiting).json()) == ["ok", "not_refundable"]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "curl -s" in "".join(blocks(page, "sh")) and page.name not in WITH_OWN_TESTS],
    ids=lambda page: page.name,
)
def test_the_curl_examples_print_what_their_comments_say(page, demo):
    follow_commands(page, demo.url, KEY=demo.acme.key)


def test_the_guide_to_tenants_works_when_it_is_followed(spawn, model, stack, tmp_path):
    page, variables = "docs/tenants.md", {"MISTRAL_API_KEY": "ours", "NINEFOLD_ENCRYPTION_KEYS": "s" * 32}
    config, rollout = blocks(page, "toml")
    config = config.replace("[providers.mistral]", f'[providers.mistral]\nbase_url = "{model.url}/v1"')
    (tmp_path / "ninefold.toml").write_text(config)
    for name in ("support.md", "support_next.md"):
        (tmp_path / name).write_text(blocks(page, "markdown")[0])
    (tmp_path / "billing.yaml").write_text(blocks(page, "yaml")[0])
    stack.callback((acmes := Backend()).close)
    model.will(calls(call("refund", {"order": "O1", "cents": 4990})))
    given = {"ACME_MISTRAL_KEY": "theirs", "ACME_URL": acmes.url, "ACME_BILLING_KEY": "acmes"}
    follow_commands(page, spawn(**variables).ready().url, tmp_path, NINEFOLD_ADMIN_KEY=ADMIN_KEY, **given)
    [sent], [kept] = acmes.called, csv.DictReader((tmp_path / "acme-writes.csv").read_text().splitlines())
    assert (sent["authorization"], sent["x-customer"]) == ("Bearer acmes", "bob")
    assert (kept["idempotency_key"].lstrip("'"), kept["fate"]) == (sent["idempotency-key"], "done")
    assert (kept["amounts.refunds"], kept["currency"]) == ("4990", "EUR")
    assert "The shop is Acme Kettles. These are its own rules:\nReturns are free" in model.instructions
    assert [each["authorization"] for each in model.headers] == ["Bearer ours"] * 4 + ["Bearer theirs"]
    (tmp_path / "ninefold.toml").write_text(config.partition("[agents.support]")[0] + rollout)
    assert ninefold("check", "--strict", cwd=tmp_path).stdout.splitlines()[-1] == "Nothing found."


def test_the_guide_to_the_help_centre_works_when_it_is_followed(demo, tmp_path):
    needs("curl", "jq")
    page = "docs/knowledge.md"
    (path := tmp_path / re.search("Save this as `(.*)`", text(page))[1]).parent.mkdir()
    path.write_text(blocks(page, "markdown")[0])
    with Terminal(tmp_path, KEY=demo.acme.key) as terminal:
        said = [terminal.run(each.replace("http://127.0.0.1:8000", demo.url)) for each in blocks(page, "sh")]
    assert len(said) == 4 and "gift-cards.md" in said[2]


@pytest.mark.parametrize(("page", "language"), [("docs/email.md", "bash"), ("docs/whatsapp.md", "python")])
def test_the_guide_to_a_channel_works_when_it_is_followed(tmp_path, page, language):
    needs("curl", "openssl")
    ports = {each: str(free_port()) for each in ("8000", "8025", "8026")}

    def with_free_ports(block):
        return re.sub("|".join(ports), lambda found: ports[found[0]], block)

    path = tmp_path / re.search("ave this as `(.*?)`", text(page))[1]
    path.write_text(with_free_ports(blocks(page, language)[0]))
    with Terminal(tmp_path) as terminal:
        said = [terminal.run(with_free_ports(each)) for each in blocks(page, "sh")]
    assert said[-1].endswith("Done.\n") and not any(said[:-1])


def follow_commands(page, url, folder=None, **variables):
    needs("curl", "jq")
    script = "".join(dropwhile(lambda block: "curl -s" not in block, blocks(page, "sh")))
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script.replace("http://127.0.0.1:8000", url)],
        cwd=folder,
        env=clean_environment(**variables),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    if said := printed(script):
        assert done.stdout.splitlines() == said
    else:
        assert re.search(r'`"reply": ("[^"]+")`', text(page))[1] in done.stdout


def test_every_toml_example_is_valid():
    """The guides to money and to tenants build one file up from fragments, and have tests of their own."""
    base = tomllib.loads(blocks("README.md", "toml")[0])
    pages = [page for page in PAGES if page.name not in ("money.md", "tenants.md")]
    for block in (block for page in pages for block in blocks(page, "toml")):
        given = tomllib.loads(block)
        if (agent := given.get("agents", {}).get("support")) and "model" not in agent:
            agent |= base["agents"]["support"] | agent  # It shows only the keys to add.
        Config.model_validate({key: base.get(key, {}) | given.get(key, {}) for key in base | given})
