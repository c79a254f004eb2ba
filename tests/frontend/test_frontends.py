"""The guide's page and the demo's in Chromium, and AG-UI's own client in Node."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.docs.pages import blocks
from tests.support.checkout import ROOT
from tests.support.client import Client, eventually
from tests.support.marks import needs
from tests.support.model import calls, chunk, says, stream
from tests.support.ports import free_port
from tests.support.processes import clean_environment
from tests.support.shop import Shop, read, refund

HERE = Path(__file__).parent


def test_the_guides_page_works_from_another_origin(start_demo, page, stack):
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    demo = start_demo(NINEFOLD_CORS_ORIGINS=origin)
    environment = clean_environment(NINEFOLD_URL=demo.url, NINEFOLD_KEY=demo.acme.key, PORT=port)
    backend = stack.enter_context(
        subprocess.Popen([sys.executable, ROOT / "docs/frontend/backend.py"], env=environment)
    )
    stack.callback(backend.kill)

    eventually(lambda: Client(origin).is_up("/"), 60)
    page.goto(origin)
    page.get_by_label("Message").fill("Is T1001 paid? 😀")
    page.keyboard.press("Enter")
    expect(page.locator(".bubble")).to_have_text(["Is T1001 paid? 😀", "Payment T1001 is paid (49.90)."])
    page.get_by_label("Message").fill("Send me a voucher")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="No").click()
    expect(page.get_by_role("log")).to_contain_text("That was not approved.")
    assert [each["user"] for each in demo.acme.read("/conversations")["items"]] == ["alice"]


def test_the_demos_shop_page_sends_a_voucher_and_finds_a_person(demo, page):
    page.goto(demo.url)
    page.get_by_label("Message").fill("Send me a voucher")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Yes").click()
    expect(page.get_by_role("log")).to_contain_text("I have sent you the voucher")
    assert demo.acme.read("/effects")["items"] == []
    page.get_by_label("Message").fill("Let me speak to a person")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("You are now with our staff")
    assert [each["user"] for each in demo.acme.read("/conversations", handler="staff")["items"]] == ["alice"]


def test_ag_uis_own_client_completes_a_conversation_with_a_call_and_an_approval(serve, model):
    needs("node")
    if not (HERE / "node_modules").exists():
        pytest.skip("@ag-ui/client is not installed")
    shop = Shop(approval="user")
    alice = serve(shop.tools).as_user("alice")
    broken_off = stream([chunk({"content": "Half a sen"})])
    step = calls(read(id="aB3dE5fG7"), refund(id="aB3dE5fG7"), content="One moment.")
    model.will(broken_off, step, says("Refunded."))
    script = (
        f"const [url, token] = {json.dumps([alice.url, alice.key])};\n{blocks('docs/frontend.md', 'js')[0]}"
    )
    script += """
        const reloaded = new HttpAgent({ url: agent.url, headers: agent.headers, threadId: agent.threadId });
        await reloaded.runAgent();
        console.log(JSON.stringify([agent.messages, reloaded.messages]));"""

    done = subprocess.run(
        ["node", "--input-type=module"], input=script, cwd=HERE, capture_output=True, text=True
    )

    assert (done.returncode, done.stderr) == (0, "")
    messages, reloaded = json.loads(done.stdout)
    ok = '{"outcome":"ok"}'
    texts = ["Send me a voucher for T1001", "One moment.", ok, ok, "Refunded."]
    assert [each["content"] for each in messages] == texts
    made = messages[1]["toolCalls"]
    assert [each["function"]["arguments"] for each in made] == ["{}", '{"order_id":"A1","cents":100}']
    assert [each["id"] for each in made] == [each["toolCallId"] for each in messages[2:4]]
    assert (reloaded, shop.refunds) == (messages, ["A1"])
