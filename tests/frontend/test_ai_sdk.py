"""The Vercel AI SDK's own client, in Node, in its two current versions."""

import json

import pytest

from tests.docs.pages import blocks
from tests.frontend.help_centre import FEES, KNOWING, RETURNS, add_articles, will_answer
from tests.frontend.node import outline
from tests.support.files import document, image, text
from tests.support.loopback import Loopback, Raw
from tests.support.model import Hold, call, calls, chunk, error, says, stream, user
from tests.support.shop import Shop, read, refund, refunding

RECIPE = json.dumps(blocks("docs/frontend.md", "js")[2])


def test_a_conversation_has_a_call_an_approval_and_a_resumed_stream(serve, model, in_node, stack):
    shop, may_go_on = Shop(approval="user", summary="Refund {order_id}"), Hold()
    stack.callback((signal := Loopback(lambda _: may_go_on.release() or Raw())).close)

    def slowly():
        yield chunk({"content": "I see. "})
        may_go_on()
        yield chunk({"content": "It is on its way."}, "stop")

    step = calls(read(id="aB3dE5fG7"), refund(id="aB3dE5fG7"), content="One moment.")
    model.will(step, says("Refunded."), stream(slowly()))

    asked, approved, resumed, reloaded, idle = in_node(
        serve(shop.tools).as_user("alice"),
        f"""
        await chat.sendMessage({{ text: "Refund A1" }});
        show(chat.lastMessage);
        await decide(chat, true);
        show(chat.messages);

        chat.sendMessage({{ text: "Where is it?" }});
        await until(() => textOf(chat) === "I see. ");
        await chat.stop();
        const again = useChat({{ messages: await stored() }});
        const resuming = again.resumeStream();
        await until(() => textOf(again) === "I see. ");
        const both = Promise.all([resuming, chat.resumeStream()]);
        await until(() => chat.status === "streaming");
        await fetch("{signal.url}");
        await both;
        show([chat.messages, again.messages]);
        show(await stored());
        await again.resumeStream();
        show([again.status, again.messages.length]);""",
    )

    assert outline([asked]) == [["One moment.", "output-available", "approval-requested"]]
    looked_up, receipt, card = asked["parts"][2:]
    assert (receipt["type"], receipt["data"]["fate"]) == ("data-receipt", "waiting")
    assert (looked_up["input"], looked_up["output"]) == ({}, {"outcome": "ok"})
    assert (card["type"], card["title"], card["input"]["cents"]) == ("tool-refund", "Refund A1", 100)
    first_turn = [["Refund A1"], ["One moment.", "output-available", "output-available", "Refunded."]]
    assert (outline(approved), approved[1]["metadata"]["status"]) == (first_turn, "completed")
    for messages in (*resumed, reloaded):
        assert outline(messages) == [*first_turn, ["Where is it?"], ["I see. It is on its way."]]
    assert [each["id"] for each in reloaded] == [each["id"] for each in resumed[0]]
    assert (idle, shop.refunds, len(model.requests)) == (["ready", 4], ["A1"], 3)


@pytest.mark.parametrize(("on_busy", "approves"), [("reject", True), ("reject", False), ("queue", True)])
def test_the_manuals_page_posts_an_answer_that_follows_a_question(serve, model, in_node, on_busy, approves):
    shop = Shop(approval="user")
    model.will(refunding(), says("Decided."))
    [messages] = in_node(
        serve(shop.tools, agent={"on_busy": on_busy}).as_user("alice"),
        f"""
        const page = await fromManual({RECIPE});
        await page.sendMessage({{ text: "Refund A1" }});
        await page.sendMessage({{ text: "How long does it take?" }});
        await press(page, {json.dumps(approves)});
        await until(() => page.status === "ready" && JSON.stringify(page.messages).includes("Decided."));
        await page.sendMessage({{ text: "Thanks" }});
        show(page.error?.message ?? page.messages);""",
    )
    answer = ["output-available" if approves else "output-denied", "Decided."]
    assert outline(messages) == [["Refund A1"], answer, ["How long does it take?"], ["Thanks"], ["Done."]]
    assert shop.refunds == ["A1"] * approves


def test_the_manuals_page_posts_a_lost_answer_with_the_next_message(serve, model, in_node):
    shop = Shop(approval="user")
    model.will(refunding(), says("Refunded."), says("You are welcome."))
    [answer] = in_node(
        serve(shop.tools).as_user("alice"),
        f"""
        const [page, online] = [await fromManual({RECIPE}), fetch];
        await page.sendMessage({{ text: "Refund A1" }});
        globalThis.fetch = () => Promise.reject(new Error("Offline."));
        await decide(page, true);
        globalThis.fetch = online;
        await page.sendMessage({{ text: "Thanks" }});
        show(page.error?.message ?? textOf(page));""",
    )
    assert (answer, shop.refunds) == ("You are welcome.", ["A1"])


@pytest.mark.parametrize("on_busy", ["reject", "queue"])
def test_a_page_that_posts_only_its_last_message_is_asked_again(serve, model, in_node, on_busy):
    shop = Shop(approval="user")
    model.will(refunding(), refunding(), says("Refunded."))
    last_only = """
        const prepareSendMessagesRequest = ({ id, messages, trigger, messageId }) => ({
          body: { id, trigger, messageId, messages: messages.slice(-1) },
        });
        const [api, headers] = [`${url}/agents/support/ai-sdk`, { Authorization: `Bearer ${token}` }];
        const transport = new DefaultChatTransport({ api, headers, prepareSendMessagesRequest });
        const chat = useChat({ transport });"""
    asked, answer = in_node(
        serve(shop.tools, agent={"on_busy": on_busy}).as_user("alice"),
        f"""
        const page = await fromManual({json.dumps(last_only)});
        await page.sendMessage({{ text: "Refund A1" }});
        await page.sendMessage({{ text: "How long does it take?" }});
        await press(page, true);
        await page.sendMessage({{ text: "Hello?" }});
        show(page.error?.message ?? page.lastMessage.parts.at(-1).state);
        await decide(page, true);
        show(textOf(page));""",
    )
    assert (asked, answer, shop.refunds) == ("approval-requested", "Refunded.", ["A1"])
    assert "How long does it take?" in str(model.sent)


def test_regenerate_repeats_no_write_and_resumes_a_failure(serve, model, shop, in_node):
    model.will(refunding(), error(401), refunding(), says("Refunded."), says("Bye."))
    failure, *answers = in_node(
        serve().as_user("alice"),
        """
        await chat.sendMessage({ text: "Refund A1" });
        show(chat.error.message);
        for (const _ of [1, 2]) {
          await chat.regenerate();
          show(chat.messages);
        }
        await chat.sendMessage({ text: "Thanks" });
        await chat.regenerate({ messageId: chat.messages[1].id });
        show(chat.messages);""",
    )
    assert failure == "provider_auth: The provider refused the service's credentials."
    assert (
        list(map(outline, answers))
        == [[["Refund A1"], ["output-available", "output-error", "Refunded."]]] * 3
    )
    assert (shop.refunds, len(model.requests)) == (["A1"], 5)


def test_a_page_that_is_loaded_again_knows_of_a_failure_and_can_try_again(api, model, in_node):
    model.will(error(401))
    code, answer = in_node(
        api,
        """
        await chat.sendMessage({ text: "Hello" });
        const again = useChat({ messages: await stored() });
        show(again.lastMessage.metadata.code);
        await again.regenerate();
        show(again.messages);""",
    )
    assert (code, outline(answer)) == ("provider_auth", [["Hello"], ["Done."]])


def test_a_refusal_and_a_wait_for_staff_end_the_clients_requests(serve, model, in_node):
    shop = Shop(approval="user")
    caps = {"refunds": {"amounts": {"refund": "cents"}, "per": ["user"], "max": 1000, "over": "staff"}}
    api = serve(shop.tools, caps=caps)
    model.will(refunding(), says("Not refunded."), calls(call("refund", {"order_id": "A2", "cents": 2**60})))
    refused, card, waiting = in_node(
        alice := api.as_user("alice"),
        """
        await chat.sendMessage({ text: "Refund A1" });
        await decide(chat, false);
        show(chat.lastMessage);
        await chat.sendMessage({ text: "Refund A2" });
        show(chat.lastMessage.parts.at(-1).input);
        await decide(chat, true);
        show(chat.lastMessage);""",
    )
    assert (outline([refused, waiting]), shop.refunds) == (
        [["output-denied", "Not refunded."], ["input-available"]],
        [],
    )
    assert (card["cents"], waiting["metadata"]["approvals"][0]["approver"]) == (str(2**60), "staff")
    api.decide(waiting["metadata"])
    api.staff(waiting["metadata"], "I am Kim.")
    [later] = in_node(
        alice,
        """
        const again = useChat({ messages: await stored() });
        await again.sendMessage({ text: "Hello, Kim" });
        show(again.messages);""",
    )
    assert outline(later[3:]) == [["output-available", "Done.", "I am Kim."], ["Hello, Kim"]]
    assert later[3]["parts"][-1]["providerMetadata"] == {"ninefold": {"author": "staff"}}


def test_text_of_a_failed_attempt_is_continued_or_taken_back(serve, model, in_node, version):
    def broken_off():
        return stream([chunk({"content": "I see. "}), chunk({"content": "It was pa"})])

    in_pieces = stream([chunk({"content": "I see. It "}), chunk({"content": "was paid."}, "stop")])
    model.will(broken_off(), in_pieces, broken_off(), says("Yes."))
    continued, changed = in_node(
        serve(),
        """
        for (const text of ["Paid?", "Sure?"]) {
          await chat.sendMessage({ text });
          show(chat.lastMessage.parts.filter((part) => part.type === "text"));
        }""",
    )
    assert [part["text"] for part in continued] == ["I see. It was paid."]
    void = [("I see. ", {"ninefold": {"void": True}})] if version == 6 else []
    assert [(part["text"], part.get("providerMetadata")) for part in changed] == [*void, ("Yes.", None)]


def test_files_arrive_and_a_refused_one_spoils_nothing(serve, model, in_node):
    api, photo, pdf = serve(agent={"attachments": ["image", "document"]}), image(3_000_000), document()
    files = [
        {"type": "file", "mediaType": "image/png", "url": photo["image_url"]},
        {
            "type": "file",
            "mediaType": "application/pdf",
            "url": pdf["document_url"],
            "filename": "receipt.pdf",
        },
    ]
    refusal, messages = in_node(
        api.as_user("alice"),
        f"""
        await chat.sendMessage({{ text: "Look", files: {json.dumps(files)} }});
        const film = {{ type: "file", mediaType: "video/mp4", url: "data:video/mp4;base64,AAAA" }};
        await chat.sendMessage({{ files: [film] }});
        show(JSON.parse(chat.error.message).detail);
        await chat.sendMessage({{ text: "Never mind" }});
        show(await stored());""",
    )
    assert "by its bytes, none of these" in refusal
    assert [model.sent[0], model.sent[2]] == [user([photo, pdf, text("Look")]), user("Never mind")]
    assert [each["kind"] for each in messages[0]["metadata"]["attachments"]] == ["image", "document"]


def test_sources_are_parts_of_the_answer_and_of_its_history(serve, model, in_node):
    api = add_articles(serve(agent=KNOWING))
    will_answer(model)

    [both] = in_node(
        api.as_user("alice"),
        'await chat.sendMessage({ text: "Can I return it?" }); show([chat.messages, await stored()]);',
    )

    linked = {"type": "source-url", "sourceId": RETURNS["id"], "url": RETURNS["url"]}
    unlinked = {"type": "source-document", "sourceId": FEES["id"], "mediaType": "text/markdown"}
    for _, answer in both:
        assert answer["parts"][-3]["type"] == "text"
        assert answer["parts"][-2:] == [
            linked | {"title": RETURNS["title"]},
            unlinked | {"title": FEES["title"]},
        ]
