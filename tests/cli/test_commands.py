import json
import re
import sqlite3
import subprocess

import pytest

from ninefold import Context, ToolError
from ninefold.demo import shop
from tests.support.client import ADMIN_KEY, Client, outcomes, problem
from tests.support.configs import write_config
from tests.support.model import call, calls
from tests.support.processes import ninefold


def test_the_demo_answers_its_own_curl_line_from_its_data(start_demo, tmp_path):
    demo = start_demo(fresh=True)
    assert "scripted" in demo.output
    line = re.search(r"^curl .*", demo.output, re.MULTILINE)[0]
    run = json.loads(subprocess.run(line, shell=True, capture_output=True, check=True).stdout)
    assert run["reply"] == "Payment T1001 is paid (49.90)."
    assert re.fullmatch(r"[a-zA-Z0-9]{9}", run["tool_calls"][0]["id"])
    assert demo.acme.say(run, "When was it paid?").json()["reply"] == "Payment T1001 was made on 2026-10-05."
    assert (
        demo.acme.ask("Show my paid orders since 2026-11-01")["reply"] == "Espresso machine (T1003) is paid."
    )

    for client, name, user in [
        (demo.acme, "T9999", None),
        (demo.globex, "T1001", None),
        (demo.acme, "T1001", "bob"),
    ]:
        run = client.ask(f"Is {name} paid?", user=user)
        assert outcomes(run) == ["transaction_not_found"]
        assert f"no transaction {name}" in run["reply"]

    def balances():
        return dict(sqlite3.connect(tmp_path / "shop.db").execute("SELECT * FROM balances"))

    run = demo.acme.ask("Refund 60.00 of T1003.")
    assert outcomes(demo.acme.say(run, "Refund 60 of T1003").json()) == ["repeated_call"]
    assert balances() == {"acme": 40990, "globex": 7500}
    assert outcomes(demo.acme.ask("Refund 50 of T1001")) == ["not_refundable"]
    waiting = demo.acme.ask("Refund 50 of T1003")  # 110.00 in all
    assert (waiting["approvals"][0]["approver"], balances()["acme"]) == ("staff", 40990)
    assert demo.acme.decide(waiting).json()["reply"] == "I have refunded 50.00 of T1003."
    assert balances()["acme"] == 35990


def test_the_demo_shows_each_failure_on_request(demo):
    assert outcomes(demo.acme.ask("Show me a repeat")) == ["ok", "repeated_call"]
    problem(demo.acme.start("Show me the ceiling"), 500, "step_limit")
    assert demo.acme.detail(demo.acme.ask("Show me a recovery"))["step_details"][0]["calls"][0][
        "recoveries"
    ] == ["retry"]
    assert outcomes(demo.acme.decide(demo.acme.ask("Show me an unknown outcome")).json()) == [
        "outcome_unknown"
    ]


def test_the_demo_replaces_a_paid_item_once_however_it_is_asked(demo):
    wishes = ["Replace T1001, it came broken", "Please replace t1001", "Replace T1002"]
    runs = [demo.acme.ask(each, user="alice") for each in wishes]
    assert [outcomes(run)[1] for run in runs] == ["ok", "repeated_call", "not_paid"]
    assert runs[0]["tool_calls"][1]["summary"] == "Send a replacement for T1001"


def test_once_the_shop_has_said_that_a_replacement_was_not_sent_it_cannot_be(monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP_DATABASE", str(tmp_path / "shop.db"))
    sent, late = (Context("acme", "alice", idempotency_key=key) for key in ("sent", "late"))
    shop.send_replacement(sent, "T1001", "Broken")
    assert [shop._was_replacement_sent(ctx) for ctx in (sent, late, late)] == [True, False, False]
    with pytest.raises(ToolError, match="called_off"):
        shop.send_replacement(late, "T1003", "Broken")


def test_chat_shows_calls_and_asks_for_approvals(demo, tmp_path):
    typed = "Is T1001 paid?\nRefund 150 of T1003\nn\nRefund 150 of T1003\ny\nShow me the ceiling\n"
    typed += "Show me a recovery\n"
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
    ):
        assert text in done.stdout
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
    problem(api.using(ADMIN_KEY).get("/tenants"), 404, "admin_off")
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


def test_chat_says_when_staff_have_the_conversation(demo, tmp_path):
    typed = "Let me speak to a person\nHello?\n"
    done = ninefold("chat", "--url", demo.url, "--key", demo.acme.key, cwd=tmp_path, stdin=typed)
    assert (done.returncode, done.stdout.count("Staff have this conversation")) == (0, 2)
    assert "agent> I am passing you" in done.stdout


def test_the_demos_script_answers_questions_that_come_together_unless_told_to_wait(demo):
    def reply(*texts):
        return demo.acme.ask(messages=[{"role": "user", "content": text} for text in texts])["reply"]

    assert re.fullmatch(r"Payment T1001 .* Payment T1002 .*", reply("Is T1001 paid?", "And T1002?"))
    assert reply("Refund 5 of T1001", "Wait! Is T1001 paid?") == "Payment T1001 is paid (49.90)."
