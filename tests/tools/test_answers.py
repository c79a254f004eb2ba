"""What the model is given of a remote answer: each kind of MCP content, and each kind of body."""

import base64
import gzip
import json

import pytest

from tests.support.client import outcomes
from tests.support.files import text
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says
from tests.tools import bare_mcp
from tests.tools.described import read_and_write

pytestmark = on_one_database

PDF = b"%PDF-1.4\n1 0 obj << /Type /Catalog >> endobj\n%%EOF"
PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(200))
CARD = {"cards": [{"last4": "4242", "holder": "Zoë"}]}


def note(kind, size):
    return f"({kind} of {size} bytes, which cannot be shown as text)"


def test_a_body_is_passed_on_if_it_is_readable_and_else_described(serve, model, upstream, tmp_path):
    api = serve([], toolsets={"api": read_and_write(tmp_path) | {"base_url": upstream.url}})
    large = PDF + bytes(300_000)
    table = [
        ("application/pdf", PDF, note("application/pdf", len(PDF))),
        ("Application/PDF; charset=utf-8", large, note("application/pdf", len(large))),
        ("application/pdf", iter([large]), note("application/pdf", len(large))),
        ("application/json", PDF, note("application/pdf", len(PDF))),
        ("image/png", PNG, note("image/png", len(PNG))),
        ("text/plain; charset=latin-1", PNG, note("text/plain", len(PNG))),
        ("application/zip", b"PK", note("application/zip", 2)),
        ("", b"\xff\xd8\xff\xe0\x00\x10JFIF", note("application/octet-stream", 10)),
        ("application/octet-stream", "Zoë,5\n".encode(), "Zoë,5\n"),
        (
            "application/xml",
            (dot_net := '<?xml version="1.0" encoding="utf-16"?><a>Paid</a>').encode(),
            dot_net,
        ),
        ("application/vnd.ms-excel", "Zoë;5".encode("cp1252"), "Zo\ufffd;5"),
        ("application/pdf", b'{"status":"not ready"}', '{"status":"not ready"}'),
        ("image/svg+xml", b"<svg/>", "<svg/>"),
        ("application/x-ndjson", b"{}\n{}\n", "{}\n{}\n"),
        ('text/csv; charset="Windows-1252"', "Zoë,5 €".encode("cp1252"), "Zoë,5 €"),
        ("text/plain; charset=koi8-r", "возврат".encode("koi8-r"), "возврат"),
        ("text/plain; charset=base64", "Zoë".encode(), "Zoë"),
        ("text/plain; charset=utf8mb4", "Zoë".encode(), "Zoë"),
        ("text/plain; charset=idna", "Zoë".encode(), "Zoë"),
        ("application/json", '{"a":"ë"}'.encode("cp1252"), '{"a":"\ufffd"}'),
        ("text/plain", "Zoë paid ".encode() + b"\xff", "Zoë paid \ufffd"),
        ("text/plain", "Zo\ufffd".encode(), "Zo\ufffd"),
        ("text/csv; charset=utf-16", "Zoë,5".encode("utf-16"), "Zoë,5"),
        ("application/json", '{"a":"ë"}'.encode("utf-8-sig"), '{"a":"ë"}'),
        ("application/json; charset=latin-1", '{"a":1}'.encode("utf-8-sig"), '{"a":1}'),
    ]
    for kind, body, told in table:
        upstream.script = [Raw(200, body, {"content-type": kind})]
        model.will(calls(call("pay")), says("Done."))
        run = api.ask()
        assert (outcomes(run), model.sent[-1]["content"]) == (["ok"], told), kind
    api.goes_on(run)

    packed = {"content-type": "application/pdf", "content-encoding": "gzip"}
    upstream.script = [Raw(200, gzip.compress(large), packed), Raw(404, PNG, {"content-type": "image/png"})]
    model.will(calls(call("look"), call("pay")))
    assert outcomes(api.ask()) == ["ok", "http_404"]
    assert model.sent[-2]["content"] == note("application/pdf", len(large))
    assert note("image/png", len(PNG)) in model.sent[-1]["content"]

    refusal = Raw(200, '{"success":false}'.encode("utf-16"), {"content-type": "application/json"})
    upstream.script = [refusal]
    model.will(calls(call("pay")))
    assert outcomes(api.ask()) == ["malformed_response"]
    assert [each["tool"] for each in api.read("/effects")["items"]] == ["pay"]


def encoded(data):
    return base64.b64encode(data).decode()


def resource(**fields):
    return {"type": "resource", "resource": {"uri": "file:///a"} | fields}


@pytest.fixture
def told(serve, model, stack):
    """The outcome, and what the model reads, when an MCP tool gives this result."""
    results = []

    def answer(request):
        if b"tools/call" not in request.body:
            return bare_mcp.over_http(request)
        return Raw(200, {"jsonrpc": "2.0", "id": json.loads(request.body)["id"], "result": results.pop()})

    stack.callback((server := Loopback(answer)).close)
    api = serve([], toolsets={"bare": {"mcp": server.url, "operations": ["pay"], "shared": True}})

    def tell(*content, **more):
        results.append({"content": list(content)} | more)
        model.will(calls(call("pay")), says("Done."))
        [outcome] = outcomes(api.ask())
        return outcome, model.sent[-1]["content"]

    return tell


def test_structured_content_reaches_the_model_once(told):
    data = json.dumps(CARD, separators=(",", ":"), ensure_ascii=False)
    assert told(text("Found 1 card."), structuredContent=CARD) == ("ok", f"Found 1 card.\n{data}")
    assert told(structuredContent=CARD) == told(text(""), structuredContent=CARD) == ("ok", data)
    for texts, structured in [
        ([json.dumps(CARD, indent=2)], CARD),
        (["Found it.", json.dumps(CARD)], CARD),
        (["Paid."], {"result": "Paid."}),
        (["7"], {"result": "7"}),
        (["a", '{"b": 1}'], {"result": ["a", {"b": 1}]}),
        (['{"sum": 99999999999999.99}'], {"sum": 99999999999999.99}),
        (["Paid."], {}),
    ]:
        assert told(*map(text, texts), structuredContent=structured) == ("ok", "\n".join(texts))


def test_text_and_data_that_do_not_fit_together_are_not_both_lost(told):
    large = {"rows": "r" * 60_000}
    assert told(text("t" * 60_000), structuredContent=large)[1].startswith("t" * 60_000 + "\n(Its structured")
    assert told(text("t" * 100_000), structuredContent=large)[1].endswith(
        'r"}\n(Its text was too large to add.)'
    )


def test_an_error_keeps_its_meaning_and_its_data(told):
    for expected, result in [
        ("remote_error", told(text("Declined."), structuredContent=CARD, isError=True)),
        ("declined", told(text("Declined."), structuredContent=CARD | {"error": "declined"})),
        ("declined", told(text('{"error": "declined", "why": "Declined."}'), structuredContent=CARD)),
        ("declined", told(resource(text=json.dumps(CARD | {"error": "declined", "why": "Declined."})))),
    ]:
        assert (result[0], "4242" in result[1], "Declined." in result[1]) == (expected, True, True)


def test_each_kind_of_content_is_passed_on_or_described(told):
    link = {"type": "resource_link", "uri": "https://example.com/r?id=1", "name": "receipt", "size": 5}
    outcome, content = told(
        link | {"mimeType": "application/pdf", "description": "Zoë's"},
        resource(text="Terms."),
        resource(blob=encoded("Zoë,5".encode()), mimeType="text/csv"),
        resource(blob=encoded(PDF), mimeType="application/pdf"),
        resource(blob="A"),
        {"type": "image", "data": encoded(PNG * 900), "mimeType": "image/png"},
        {"type": "audio", "data": encoded(b"RIFF"), "mimeType": "audio/wav"},
    )
    first, *rest = content.splitlines()
    assert (outcome, json.loads(first)) == (
        "ok",
        link | {"mimeType": "application/pdf", "description": "Zoë's"},
    )
    assert rest == [
        *("Resource file:///a:", "Terms.", "Resource file:///a:", "Zoë,5"),
        *("Resource file:///a:", note("application/pdf", len(PDF))),
        *("Resource file:///a:", "(content that is not valid base64)"),
        *(note("image/png", len(PNG) * 900), note("audio/wav", 4)),
    ]
