import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML
from sqlalchemy import Engine, event

from tests.support.client import ASYNC, STREAM, at, eventually, problem
from tests.support.configs import write_config
from tests.support.databases import sql
from tests.support.files import PDF, data_url, document, image, photo, text
from tests.support.judge import attachments_in
from tests.support.marks import on_one_database
from tests.support.model import Hold, calls, error, says, user
from tests.support.processes import ninefold
from tests.support.shop import read

pytestmark = pytest.mark.slow

BOTH = {"attachments": ["image", "document"]}


@pytest.fixture
def api(serve):
    return serve(agent=BOTH)


@pytest.fixture
def files_read():
    """Each statement that reads a file from the database."""
    found = []

    def note(connection, cursor, statement, *_):
        found.extend([statement] * (statement.startswith("SELECT") and "attachments.url" in statement))

    event.listen(Engine, "before_cursor_execute", note)
    yield found
    event.remove(Engine, "before_cursor_execute", note)


def test_a_photo_is_sent_stored_once_shown_exported_and_erased(api, model, database):
    alice, parts = api.as_user("alice"), [text("It is broken."), image(3_000_000), document()]
    model.will(calls(read()))
    run = alice.ask(parts)
    alice.say(run, [parts[1]]).raise_for_status()

    assert [each["messages"][1] for each in model.requests] == [user(parts)] * 3
    assert json.dumps(api.transcript(run)[0]) == json.dumps(user(parts))
    assert api.read(at(run, "/transcript"), view="request")["messages"][1] == user(parts)
    assert sql(database, "SELECT count(*) FROM attachments")[0][0] == 2
    assert sql(database, "SELECT max(length(body)) FROM entries")[0][0] < 1000

    first, _, second, _ = alice.read(at(run))["messages"]
    shown, receipt = first["attachments"]
    assert (first["content"], second["content"], second["attachments"]) == ("It is broken.", "", [shown])
    assert receipt | {"id": ""} == {
        **{"id": "", "kind": "document", "media_type": "application/pdf"},
        **{"size": len(PDF), "name": "receipt.pdf"},
    }
    assert api.detail(run)["input_attachments"] == [[shown, receipt]]
    file = alice.get(path := at(run, f"/attachments/{shown['id']}"))
    assert (file.content, file.headers["content-type"]) == (photo(3_000_000), "image/png")
    problem(api.get(at(alice.ask(), f"/attachments/{shown['id']}")), 404, "not_found")

    assert api.replay(run)["ok"] and api.replay(run, mode="rerun")["steps"]
    assert model.sent[0] == user(parts)
    exported = api.read("/users/alice/export")["conversations"][0]["attachments"]
    assert {each["url"] for each in exported} == {parts[1]["image_url"], parts[2]["document_url"]}
    api.delete("/users/alice").raise_for_status()
    problem(api.get(path), 404, "not_found")
    assert sql(database, "SELECT count(*) FROM attachments")[0][0] == 0


@on_one_database
def test_requests_fit_mistrals_api_description(serve, model, data, tmp_path):
    (tmp_path / "ticket.json").write_text('{"type": "object"}')
    api = serve(agent=BOTH | {"output_schema": "ticket.json"})
    detailed = {"type": "image_url", "image_url": {"url": image()["image_url"], "detail": "low", "x": 1}}
    model.will(says("Prose."), says("{}"))
    api.ask([image() | {"cache_control": {}}, detailed, document(), document(7), text("Look")])
    description = YAML(typ="safe").load(data / "mistral.openapi.yaml")
    check = Draft202012Validator(description | {"$ref": "#/components/schemas/ChatCompletionRequest"})
    assert [check.is_valid(each) for each in model.requests] == [True, True]
    assert ("response_format" in model.requests[1], len(attachments_in(model.requests[1]))) == (True, 4)
    assert not check.is_valid(model.requests[1] | {"messages": [user([detailed])]})


@on_one_database
def test_old_photos_are_left_out_and_only_those_that_are_sent_are_loaded(api, model, files_read):
    turns = [[image(seed=4 * turn + each) for each in range(4)] for turn in range(3)]
    run = api.ask(turns[0])
    for parts in turns[1:]:
        api.say(run, parts).raise_for_status()
    files_read.clear()
    for path in ("", "/events", f"/runs/{run['run_id']}"):
        assert "base64" not in api.get(at(run, path), headers={"Last-Event-ID": "0"}).raise_for_status().text
    api.read("/conversations")
    assert files_read == []

    api.say(run, headers=STREAM).raise_for_status()
    assert (attachments_in(model.requests[-1]), len(files_read)) == (turns[1] + turns[2], 8)
    assert "image is not shown" in model.sent[0]["content"][0]["text"]
    assert api.metric("agent_transcript_repairs_total", kind="attachment") == 8

    for seed in (1, 2):
        api.say(run, [large := image(6_000_000, seed)]).raise_for_status()
    assert attachments_in(model.requests[-1]) == [large]
    api.goes_on(run)


@on_one_database
def test_a_photo_as_people_encode_it_is_sent_clean_and_stored_as_given(api, model):
    jpeg = photo(5000, kind="JPEG")
    clean, encoded = data_url(jpeg, "image/jpeg"), base64.b64encode(jpeg).decode()
    for url in [
        f"data:image/jpeg;base64,{base64.encodebytes(jpeg).decode()}",
        f"data:image/jpg;base64,{base64.urlsafe_b64encode(jpeg).decode().rstrip('=')}",
        f'DATA:IMAGE/JPEG;name="kéttle \\ 1.jpg";base64,{encoded}',
        f"data:image/png;base64,{encoded}",
    ]:
        run = api.ask([part := {"type": "image_url", "image_url": {"url": url}}])
        assert (model.sent[0]["content"][0]["image_url"], api.transcript(run)[0]) == (
            {"url": clean},
            user([part]),
        )
    for kind in ("WEBP", "GIF"):
        api.ask([{"type": "image_url", "image_url": data_url(photo(kind=kind), f"image/{kind.lower()}")}])


@on_one_database
@pytest.mark.parametrize("label", ["application/octet-stream", "", "image/png", "application/pdf"])
def test_a_file_is_taken_by_its_bytes_in_every_protocol(api, model, label):
    urls = [data_url(PDF, label), data_url(photo(), label)]
    files = [{"type": "file", "mediaType": label, "url": url} for url in urls]
    sources = [{"type": "data", "mimeType": label, "value": url.partition(",")[2]} for url in urls]
    parts = [{"type": "document", "source": source} for source in sources]
    api.goes_on(api.ask([{"type": "image_url", "image_url": {"url": url}} for url in urls]))
    for protocol, body in {
        "ai-sdk": {"id": "one", "messages": [{"id": "m", "role": "user", "parts": files}]},
        "ag-ui": {
            "threadId": "two",
            "runId": "r",
            "messages": [{"id": "m", "role": "user", "content": parts}],
        },
    }.items():
        api.post(f"/agents/support/{protocol}", json=body).raise_for_status()
    for request in (model.requests[0], *model.requests[-2:]):
        pdf, picture = attachments_in(request)
        assert pdf == {"type": "document_url", "document_url": document()["document_url"]}
        assert picture["image_url"] in (image()["image_url"], {"url": image()["image_url"]})
    assert len(api.read("/conversations", status="completed")["items"]) == 3


@on_one_database
def test_what_is_not_accepted_is_refused_with_its_cause_and_not_stored(serve, model, database):
    api = serve(agent={"attachments": ["image"]}, agents={"plain": {}})
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"/>'

    def images(*urls):
        return [{"type": "image_url", "image_url": url} for url in urls]

    for parts, agent, status, told in [
        (images(f"{model.url}/kettle.png"), "support", 422, "fetches nothing"),
        (images("attachment:image/png;1;abc"), "support", 422, "fetches nothing"),
        (images(None), "support", 422, "fetches nothing"),
        (images(data_url(svg, "image/svg+xml")), "support", 422, "image/png, image/jpeg"),
        (images(data_url(svg)), "support", 422, "by its bytes"),
        (images(data_url(PDF, "application/pdf")), "support", 422, "takes no documents"),
        (images("data:image/png;base64,%%%é"), "support", 422, "not valid base64"),
        (images(data_url(photo()) + "\n" * 5000), "support", 422, "white space"),
        ([{"type": "input_audio", "input_audio": "AAAA"}], "support", 422, "needs text"),
        ([document()], "support", 422, "takes no documents"),
        ([image()] * 5, "support", 422, "limit of 4"),
        ([image(5_100_000)] * 2, "support", 413, "10 MB"),
        ([image(6_000_000)] * 3, "support", 413, "10 MB"),
        ([text("x" * 3_000_000)], "support", 413, "2 MiB"),
        ([text("{}," * 1_000_000)], "support", 413, "2 MiB"),
        ([image()], "plain", 422, "takes no images"),
        ([image(3_000_000)], "plain", 413, "2 MiB"),
    ]:
        response = api.start(parts, agent=agent)
        assert (response.status_code, told in response.json()["detail"]) == (status, True), response.text
    problem(api.start(agent="support", context={"photo": image(3_000_000)}), 413, "body_too_large")
    problem(api.post("/tokens", json={"user": "x" * 3_000_000}), 413, "body_too_large")
    assert (model.requests, sql(database, "SELECT count(*) FROM conversations")[0][0]) == ([], 0)
    limits = [api.read("/attachment-limits", agent=each)["media_types"] for each in ("support", "plain")]
    assert limits == [["image/png", "image/jpeg", "image/webp", "image/gif"], []]


def test_a_conversations_attachments_have_a_limit(serve, model):
    api, hold = serve(agent=BOTH, settings={"max_attachment_bytes": 25_000}), Hold()
    run = api.ask([image(20_000)])
    problem(api.say(run, [image(20_000, seed=1)]), 413, "conversation_too_large")
    model.will(hold)
    api.say(run, [image(20_000)], ASYNC).raise_for_status()  # The same file takes no more room.
    problem(api.say(run, [image(20_000, seed=1)], on_busy="queue"), 413, "conversation_too_large")
    assert len(api.read(at(run))["messages"]) == 3


def test_a_photo_waits_in_the_queue_and_for_staff_and_outlives_its_replica(serve, model):
    first, hold = serve(agent=BOTH), Hold()
    model.will(hold)
    run = first.start([image(seed=1)], ASYNC).json()
    hold.reached()
    key = {"Idempotency-Key": "once"}
    for _ in range(2):
        assert first.say(run, [image(seed=2)], key, on_busy="queue").status_code == 202
    problem(first.say(run, [image(seed=3)], key, on_busy="queue"), 422, "idempotency_key_reused")
    first.server.stop()
    api = serve(agent=BOTH)
    eventually(lambda: len(api.at_rest(run)["runs"]) == 2)
    api.staff(run)
    assert api.say(run, [image(seed=3)]).json()["status"] == "with_staff"
    api.post(at(run, "/release")).raise_for_status()
    api.at_rest(run)
    assert attachments_in(model.requests[-1]) == [image(seed=each) for each in (1, 2, 3)]
    api.goes_on(run)


@on_one_database
@pytest.mark.parametrize(
    ("refusal", "size"),
    [
        *((error(status), size) for status in (400, 413) for size in (200, 3_000_000)),
        *((error(status), 200) for status in (403, 404, 415, 500, 502)),
        (error(400, "Unsupported model for image input"), 200),
    ],
)
def test_a_photo_that_the_provider_refuses_does_not_spoil_later_turns(api, model, size, refusal):
    run = api.ask("My kettle")
    model.otherwise = lambda request: refusal if attachments_in(request) else says("Done.")
    assert api.say(run, [image(size)]).status_code >= 422
    api.goes_on(run)
    assert (model.sent[0], len(api.read(at(run))["messages"][2]["attachments"])) == (user("My kettle"), 1)


@on_one_database
def test_a_local_model_gets_the_parts_that_it_knows(serve, local_model):
    local = {"kind": "openai", "base_url": f"{local_model.url}/v1"}
    api = serve(
        providers={"local": local, "blind": local | {"omit": ["image_url"]}},
        agent=BOTH | {"provider": "local"},
        agents={"blind": BOTH | {"provider": "blind"}},
    )
    api.ask([image(), document()], agent="support")
    assert attachments_in(local_model.requests[0]) == [image() | {"image_url": {"url": image()["image_url"]}}]
    api.goes_on(api.ask([image(), document()], agent="blind"))
    assert attachments_in(local_model.requests[1]) == []


@on_one_database
def test_masking_and_a_users_text_leave_a_photo_alone(serve, model):
    api, card = serve(agent=BOTH | {"mask": ["card"]}), "4111111111111111"
    start = base64.b64encode(photo()[:60]).decode()
    part = {"type": "image_url", "image_url": f"data:image/png;base64,{start}AAAA{card}AAAA"}
    run = api.ask([text(card), part, document(f"{card}.pdf")])
    assert model.sent[0]["content"] == [text("*" * 12 + "1111"), part, document("*" * 12 + "1111.pdf")]
    reference = api.detail(run)["input"][0]["content"][1]["image_url"]
    api.say(run, [text(reference), part]).raise_for_status()
    assert model.sent[-1] == api.transcript(run)[2] == user([text(reference), part])


def test_verify_finds_a_changed_or_missing_file(api, database):
    run = api.ask([image(), image(seed=1)])
    for damage in ("UPDATE attachments SET url = substr(url, 1, 100)", "DELETE FROM attachments"):
        sql(database, damage)
        assert [step["verdict"] for step in api.replay(run)["steps"]] == ["mismatch"]


@on_one_database
def test_requests_with_photos_wait_for_their_share_of_memory(serve, model):
    api, hold = serve(agent=BOTH, settings={"max_buffered_bytes": 16 * 2**20}), Hold()
    runs = [api.ask([image(1_500_000)], user="alice") for _ in range(4)]
    model.will(hold, hold, hold, hold)
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(api.say, run) for run in runs]
        eventually(lambda: api.metric("agent_runs_active") == 4 and len(model.script) == 2)
        model.script.clear()
        api.ask([image(1_500_000)], user="bob")
        assert len(model.requests) == 4 + 2 + 1
        hold.release()
    assert [each.result().status_code for each in answers] == [200] * 4


@on_one_database
def test_a_user_who_does_not_read_their_downloads_holds_only_their_share(api, stack):
    alice = api.as_user("alice")
    run = alice.ask([image(9_900_000)])
    path = at(run, f"/attachments/{alice.read(at(run))['messages'][0]['attachments'][0]['id']}")
    unread = [stack.enter_context(alice.stream("GET", path)) for _ in range(12)]
    assert 429 in [each.status_code for each in unread]
    assert api.get(path).content == photo(9_900_000)
    stack.close()
    eventually(lambda: alice.get(path).is_success)


def test_check_warns_of_attachments_that_the_model_is_not_shown(tmp_path):
    for provider, count in [("", 0), ('kind = "openai"', 1), ('kind = "openai"\nomit = ["image_url"]', 2)]:
        write_config(
            tmp_path, "http://127.0.0.1:9", agent='attachments = ["image", "document"]', provider=provider
        )
        assert ninefold("check", cwd=tmp_path).stdout.count("unseen_attachments") == count


def test_the_sandbox_takes_attachments(sandbox):
    chat = sandbox("A kettle.", agent='attachments = ["image"]').chat()
    parts = [text("What is it?"), image()]
    assert (chat.send(parts).reply, chat.transcript[0]) == ("A kettle.", user(parts))
