"""OpenAPI's table of styles, for each place that a value can go."""

from urllib.parse import unquote

import pytest

from tests.support.client import outcomes
from tests.support.marks import on_one_database
from tests.support.model import call, calls
from tests.tools.described import STRINGS, describe

pytestmark = [on_one_database, pytest.mark.slow]

VALUES = ["blue", ["blue", "black", "brown"], {"R": 100, "G": 200}]
SCHEMAS = [{"type": "string"}, STRINGS, {"type": "object"}]
FORM = "application/x-www-form-urlencoded"
IN_A_QUERY = [
    ("form", None, "color=blue", "color=blue&color=black&color=brown", "R=100&G=200"),
    ("form", False, "color=blue", "color=blue,black,brown", "color=R,100,G,200"),
    ("spaceDelimited", None, "color=blue", "color=blue%20black%20brown", "color=R%20100%20G%20200"),
    ("pipeDelimited", False, "color=blue", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200"),
    ("pipeDelimited", True, "color=blue", "color=blue&color=black&color=brown", "R=100&G=200"),
    (
        "deepObject",
        True,
        "color=blue",
        "color%5B0%5D=blue&color%5B1%5D=black&color%5B2%5D=brown",
        "color%5BR%5D=100&color%5BG%5D=200",
    ),
]
TABLES = {
    "path": [
        (None, None, "blue", "blue,black,brown", "R,100,G,200"),
        ("simple", True, "blue", "blue,black,brown", "R=100,G=200"),
        ("label", False, ".blue", ".blue,black,brown", ".R,100,G,200"),
        ("label", True, ".blue", ".blue.black.brown", ".R=100.G=200"),
        ("matrix", False, ";color=blue", ";color=blue,black,brown", ";color=R,100,G,200"),
        ("matrix", True, ";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200"),
    ],
    "query": [(None, None, *IN_A_QUERY[0][2:]), *IN_A_QUERY],
    "form": IN_A_QUERY,
    "header": [
        (None, None, "blue", "blue,black,brown", "R,100,G,200"),
        ("simple", True, "blue", "blue,black,brown", "R=100,G=200"),
    ],
    "cookie": [
        (None, None, "color=blue", "color=blue; color=black; color=brown", "R=100; G=200"),
        ("form", False, "color=blue", "color=blue,black,brown", "color=R,100,G,200"),
    ],
}


@pytest.fixture
def run(serve, model, upstream, tmp_path):
    def start(paths, *made, environment=None, **changes):
        toolset = describe(tmp_path, paths) | {"base_url": upstream.url} | changes
        model.will(calls(*made))
        return outcomes(serve([], toolsets={"api": toolset}, environment=environment).ask(user="alice"))

    return start


def posting(*parameters, fields=None, encoding=None, path="/x", name="send"):
    operation = {"operationId": name, "parameters": list(parameters)}
    if fields:
        media = {"schema": {"type": "object", "properties": fields}, "encoding": encoding or {}}
        operation["requestBody"] = {"content": {FORM: media}}
    return {path: {"post": operation}}


def parameter(name, place, schema=None, **more):
    return {"name": name, "in": place, "schema": schema or {}} | more


@pytest.mark.parametrize("place", TABLES)
def test_each_style_is_written_as_the_specification_shows(run, upstream, place):
    paths, made, expected = {}, [], []
    for style, explode, *written in TABLES[place]:
        declared = {key: each for key, each in [("style", style), ("explode", explode)] if each is not None}
        for schema, value in zip(SCHEMAS, VALUES, strict=True):
            name = f"op{len(made)}"
            if place == "form":
                paths |= posting(
                    fields={"color": schema}, encoding={"color": declared}, path=f"/{name}", name=name
                )
            else:
                path = f"/{name}/{{color}}" if place == "path" else f"/{name}"
                paths |= posting(parameter("color", place, schema, **declared), path=path, name=name)
            made.append(call(name, {"body": {"color": value}} if place == "form" else {"color": value}))
        expected += written
    assert set(run(paths, *made)) == {"ok"}
    sent = [
        {
            "path": path.rpartition("/")[2],
            "query": path.partition("?")[2],
            "form": body,
            "header": headers["color"],
            "cookie": headers["cookie"],
        }[place]
        for _, path, headers, body in upstream.seen
    ]
    assert sent == expected


def test_lists_in_a_deep_object_are_numbered_at_every_depth_and_others_repeat(run, upstream):
    deep = {"style": "deepObject", "explode": True}
    emptiable = {"anyOf": [STRINGS, {"enum": [""]}]}
    paths = posting(
        parameter("expand", "query", STRINGS, **deep),
        parameter("status", "query", STRINGS),
        fields={"items": {}, "images": emptiable, "MediaUrl": STRINGS, "meta": {}},
        encoding={"items": deep, "images": deep},
    )
    body = {
        "items": [{"price": "p", "tax_rates": ["a", "b"], "live": True, "note": None}, [["x"]]],
        "images": "",
        "MediaUrl": ["m", "n"],
        "meta": {"k": "v"},
    }
    assert run(paths, call("send", {"expand": ["charge"], "status": ["a", "b"], "body": body})) == ["ok"]
    [(_, path, _, sent)] = upstream.seen
    assert unquote(path) == "/x?expand[0]=charge&status=a&status=b"
    assert unquote(sent).split("&") == [
        *("items[0][price]=p", "items[0][tax_rates][0]=a", "items[0][tax_rates][1]=b", "items[0][live]=true"),
        *("items[1][0][0]=x", "images=", "MediaUrl=m", "MediaUrl=n", "meta[k]=v"),
    ]


def test_a_media_type_decides_between_json_and_text(run, upstream):
    paths = posting(
        {"name": "filter", "in": "query", "content": {"application/json": {"schema": {"type": "object"}}}},
        {"name": "words", "in": "query", "content": {"text/plain": {"schema": {"type": "string"}}}},
        {"name": "X-Arg", "in": "header", "content": {"application/json": {}}},
        fields={"address": {}},
        encoding={"address": {"contentType": "application/json"}},
    )
    given = {"filter": {"a": [1]}, "words": "a b", "X-Arg": ["é"], "body": {"address": {"zip": "1"}}}
    assert run(paths, call("send", given)) == ["ok"]
    [(_, path, headers, body)] = upstream.seen
    assert (unquote(path), headers["x-arg"]) == ('/x?filter={"a":[1]}&words=a b', '["\\u00e9"]')
    assert unquote(body) == 'address={"zip":"1"}'


def test_text_stays_text_in_every_style(run, upstream):
    paths = posting(
        parameter("m", "path", style="matrix", explode=True),
        parameter("list", "query", explode=False),
        parameter("raw", "query", allowReserved=True),
        parameter("crumb", "cookie"),
        parameter("session", "cookie", required=True),
        parameter("owner", "cookie"),
        path="/x/{m}",
    )
    given = {"m": ["a;b=c/d"], "list": ["a,b", "c&d"], "raw": "a/b:c&d=e#f+%41", "crumb": "a; session=b\r\n"}
    changes = {"headers_env": {"Cookie": "JAR"}, "bind": {"owner": "user"}}
    made = [call("send", given), call("send", {"m": "a", "session": "mine"})]
    assert run(paths, *made, environment={"JAR": "session=ours"}, **changes) == ["ok", "invalid_params"]
    [(_, path, headers, _)] = upstream.seen
    assert path == "/x/;m=a%3Bb%3Dc%2Fd?list=a%2Cb,c%26d&raw=a/b:c%26d%3De%23f%2B%2541"
    assert headers.get_all("cookie") == ["session=ours; crumb=a%3B%20session%3Db%0D%0A; owner=alice"]


def test_no_value_poses_as_another_or_splits_in_two(run, upstream):
    paths = posting(
        parameter("label", "path", style="label"),
        parameter("spread", "query", {"type": "object"}),
        parameter("filter", "query", style="deepObject"),
        parameter("filter[owner]", "query"),
        parameter("customer", "query"),
        parameter("limit", "query", {"type": "integer", "maximum": 5}),
        parameter("pipes", "query", style="pipeDelimited"),
        parameter("Tags", "header"),
        parameter("jar", "cookie"),
        fields={"extra": {}, "cents": {"type": "integer", "maximum": 5}},
        encoding={"extra": {"style": "form"}},
        path="/x/{label}",
    )
    bad = [
        *({"label": each} for each in (".", "", [], [""])),
        *({"spread": {each: "x"}} for each in ("customer", "Customer[]", "limit", "key", "_method")),
        {"filter": {"owner": "bob"}},
        {"pipes": ["a|b"]},
        {"Tags": ["a,b"]},
        {"jar": {"customer": "bob"}},
        *({"body": {"extra": {each: 9}}} for each in ("cents", "customer")),
    ]
    good = {"spread": {"page": 2}, "filter": {"state": "open"}}
    made = [call("send", {"label": "a"} | each) for each in [*bad, good]]
    changes = {"bind": {"customer": "user", "filter[owner]": "user"}, "base_url": f"{upstream.url}?key=1"}
    assert run(paths, *made, **changes) == ["invalid_params"] * len(bad) + ["ok"]
    assert [unquote(path) for _, path, *_ in upstream.seen] == [
        "/x/.a?key=1&page=2&filter[state]=open&filter[owner]=alice&customer=alice"
    ]
