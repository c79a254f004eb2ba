import json
import re

from tests.support.client import Client, outcomes, problem
from tests.support.configs import write_config
from tests.support.model import call, calls
from tests.support.processes import ninefold


def test_chat_shows_calls_and_asks_for_approvals(demo, tmp_path):
    typed = "Is T1001 paid?\nRefund 150 of T1003\nn\nRefund 150 of T1003\ny\nShow me the ceiling\n"
    typed += "Show me a recovery\nShow me a false claim\n"
    done = ninefold("chat", "--url", demo.url, "--key", demo.acme.key, cwd=tmp_path, stdin=typed, fresh=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r'→ retrieve_payment_status \{"transaction_id": "T1001"\}  \[\w{9}\]', done.stdout)
    for text in (
        "agent> Payment T1001 is paid",
        "needs staff",
        "Refund 150.00 of T1003 · The tool asks for approval. It would exceed the cap refunds",
        "← denied",
        "refunded 150.00",
        "(step_limit)",
        "← ok [retry]",
        "agent> I could not refund T1002.",
    ):
        assert text in done.stdout
    assert "refunded 18.50" not in done.stdout
    assert re.findall("receipt: (.*)", done.stdout) == [
        "Refund 150.00 of T1003 [not_run]",
        "Refund 150.00 of T1003 [done]",
        "Refund 18.50 of T1002 [no_effect]",
    ]
    refused = ninefold("chat", "--url", demo.url, "--key", "nfk_wrong", cwd=tmp_path)
    assert (refused.returncode, "unknown or has been revoked" in refused.stderr) == (1, True)


def test_migrate_then_create_a_tenant_then_serve(spawn, model, database, tmp_path):
    write_config(tmp_path, model.url)

    def run(*arguments, fresh=False):
        return ninefold(*arguments, fresh=fresh, cwd=tmp_path, NINEFOLD_DATABASE_URL=database)

    early = run("serve", "--no-migrate", "--port", 0)
    assert (early.returncode, "Run `ninefold migrate`" in early.stderr) == (1, True)
    assert run("migrate", fresh=True).returncode == 0
    key = run("tenant", "create", "acme").stdout.splitlines()[-1]
    assert "exists" in run("tenant", "create", "acme").stderr

    server = spawn("serve", "--no-migrate", NINEFOLD_DATABASE_URL=database, NINEFOLD_ADMIN_KEY="").ready()

    api = Client(server.url, key)
    assert api.ask()["reply"] == "Done."
    problem(api.admin.get("/tenants"), 404, "admin_off")
    problem(api.post("/tokens", json={"user": "alice"}), 404, "tokens_off")
    server.process.terminate()
    assert server.process.wait(30) == 0
    assert all(json.loads(line)["event"] for line in server.output.splitlines())


def test_a_bad_start_is_one_message_and_stores_nothing(tmp_path):
    write_config(tmp_path, "http://127.0.0.1:1", agent="max_step = 3")
    done = ninefold("serve", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (
        1,
        "error: ninefold.toml: agents.support.max_step: unknown key\n",
    )
    done = ninefold("serve", cwd=tmp_path, NINEFOLD_TOKEN_SECRET="hunter2")
    assert "NINEFOLD_TOKEN_SECRET" in done.stderr
    assert "hunter2" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["ninefold.toml"]


def test_a_tool_that_hangs_in_its_thread_does_not_keep_the_process_alive(spawn, model, tmp_path):
    tools = (
        'import time, ninefold\n@ninefold.tool(timeout=0.1)\ndef hang():\n    "Hangs."\n    time.sleep(600)'
    )
    write_config(tmp_path, model.url, tools)
    server = spawn(fresh=True).ready()
    model.will(calls(call("hang")))
    assert outcomes(Client(server.url).tenant("acme").ask()) == ["outcome_unknown"]
    server.process.terminate()
    assert server.process.wait(30) == 0


def test_chat_goes_on_while_an_approval_waits_for_staff(demo, tmp_path):
    for key, answer in (demo.acme.key, "later\n"), (demo.acme.as_user("alice").key, ""):
        typed = f"Refund 120 of T1003\n{answer}Is T1001 paid?\n"
        done = ninefold("chat", "--url", demo.url, "--key", key, cwd=tmp_path, stdin=typed)
        assert (done.returncode, "agent> Payment T1001 is paid" in done.stdout) == (0, True), done.stderr
        its_id = re.search(r"waits for staff as (\S+)\.", done.stdout)[1]
        assert demo.acme.post(f"/approvals/{its_id}/withdraw").json()["state"] == "withdrawn"


def test_chat_says_when_staff_have_the_conversation(demo, tmp_path):
    typed = "Let me speak to a person\nHello?\n"
    done = ninefold("chat", "--url", demo.url, "--key", demo.acme.key, cwd=tmp_path, stdin=typed)
    assert (done.returncode, done.stdout.count("Staff have this conversation")) == (0, 2)
    assert "agent> I am passing you" in done.stdout
