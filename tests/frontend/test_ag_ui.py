"""AG-UI's own client, in Node."""

from tests.docs.pages import blocks
from tests.frontend.help_centre import FEES, KNOWING, RETURNS, add_articles, will_answer
from tests.frontend.node import with_ag_ui
from tests.support.model import calls, chunk, says, stream
from tests.support.shop import Shop, read, refund


def test_ag_uis_own_client_completes_a_conversation_with_a_call_and_an_approval(serve, model):
    shop = Shop(approval="user")
    alice = serve(shop.tools).as_user("alice")
    broken_off = stream([chunk({"content": "Half a sen"})])
    step = calls(read(id="aB3dE5fG7"), refund(id="aB3dE5fG7"), content="One moment.")
    model.will(broken_off, step, says("Refunded."))
    script = blocks("docs/frontend.md", "js")[1]
    script += """
        const reloaded = new HttpAgent({ url: agent.url, headers: agent.headers, threadId: agent.threadId });
        await reloaded.runAgent();
        console.log(JSON.stringify([agent.messages, reloaded.messages]));"""

    messages, reloaded = with_ag_ui(alice, script)

    ok = '{"outcome":"ok"}'
    texts = ["Send me a voucher for T1001", "One moment.", ok, ok, "Refunded."]
    assert [each["content"] for each in messages] == texts
    made = messages[1]["toolCalls"]
    assert [each["function"]["arguments"] for each in made] == ["{}", '{"order_id":"A1","cents":100}']
    assert [each["id"] for each in made] == [each["toolCallId"] for each in messages[2:4]]
    assert (reloaded, shop.refunds) == (messages, ["A1"])


def test_sources_come_as_an_event_and_in_their_message_also_after_a_reload(serve, model):
    api = add_articles(serve(agent=KNOWING))
    will_answer(model)
    script = """
        import { HttpAgent } from "@ag-ui/client";
        const place = { url: `${url}/agents/support/ag-ui`, headers: { Authorization: `Bearer ${token}` } };
        const [agent, events] = [new HttpAgent(place), []];
        agent.addMessage({ id: "first", role: "user", content: "Can I return it?" });
        const onCustomEvent = ({ event }) => void events.push([event.name, event.value]);
        await agent.runAgent({}, { onCustomEvent });
        const reloaded = new HttpAgent({ ...place, threadId: agent.threadId });
        await reloaded.runAgent();
        console.log(JSON.stringify([events, agent.messages.at(-1), reloaded.messages.at(-1)]));"""

    events, answer, reloaded = with_ag_ui(api.as_user("alice"), script)

    assert events == [["sources", {"message_id": answer["id"], "sources": [RETURNS, FEES]}]]
    assert (answer["metadata"], reloaded) == ({"sources": [RETURNS, FEES]}, answer)
