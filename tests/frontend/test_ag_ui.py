"""AG-UI's own client, in Node."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.docs.pages import blocks
from tests.support.marks import needs
from tests.support.model import calls, chunk, says, stream
from tests.support.shop import Shop, read, refund

HERE = Path(__file__).parent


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
