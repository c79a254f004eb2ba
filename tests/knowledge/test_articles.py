"""Articles through the API: what is stored, what is refused, and who finds it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ninefold.features.knowledge.word_index import WordIndex
from tests.support.articles import RETURNS, SHIPPING, found, path_of, put
from tests.support.client import eventually, problem
from tests.support.model import Hold


def test_an_article_is_stored_replaced_and_deleted_on_every_replica(serve):
    one, other = serve(), serve()
    assert found(other, "unused") == []

    stored = put(one, "returns", **RETURNS, language="en-GB")
    put(one, "shipping", **SHIPPING)

    assert other.read("/articles/returns") == stored
    assert RETURNS.items() <= stored.items() and stored["language"] == "en-GB"
    assert found(other, "unused") == ["returns"]
    put(one, "returns", "Sale goods are final.")
    assert (found(other, "unused"), found(other, "sale")) == ([], ["returns"])
    assert one.delete("/articles/returns").status_code == 204
    assert (found(other, "sale"), found(other, "parcel")) == ([], ["shipping"])
    problem(other.get("/articles/returns"), 404, "not_found")
    problem(other.delete("/articles/returns"), 404, "not_found")


def test_another_tenant_can_neither_read_nor_change_nor_find_it(api):
    globex = api.tenant("globex")
    put(api, "returns", **RETURNS)
    put(globex, "own", "Nothing unusual.")

    assert found(globex, "unused item") == []
    assert [each["id"] for each in globex.read("/articles")["items"]] == ["own"]
    problem(globex.get("/articles/returns"), 404, "not_found")
    problem(globex.delete("/articles/returns"), 404, "not_found")
    put(globex, "returns", "Never.")
    assert api.read("/articles/returns")["text"] == RETURNS["text"]


@pytest.mark.on_one_database
def test_another_tenants_words_do_not_change_the_ranking(api):
    put(api, "a", "lamp")
    put(api, "b", "desk")
    put(api, "c", "desk")
    globex = api.tenant("globex")
    for number in range(10):
        put(globex, str(number), "lamp")

    assert found(globex, "lamp") and found(api, "desk lamp") == ["a", "b", "c"]


def test_any_id_and_text_come_back_as_they_were_and_the_list_has_pages(api):
    ids = ["a/b.md", "Größe & Maß?#%20", "返品", "x'; --", "a\\b"]
    text = "\ufeffNul \0 half \ud83d emoji 😀 lamp\r\n"
    for each in ids:
        assert put(api, each, text)["text"] == api.read(path_of(each))["text"] == text

    first = api.read("/articles", limit=3)
    second = api.read("/articles", limit=3, cursor=first["next"])

    assert sorted(each["id"] for each in first["items"] + second["items"]) == sorted(ids)
    assert second["next"] is None and sorted(found(api, "lamp")) == sorted(ids)


@pytest.mark.on_one_database
def test_what_cannot_be_an_article_is_refused_with_its_cause(api):
    for body, cause in [
        ({}, "either `text` or `html`"),
        ({"text": "a", "html": "b"}, "either `text` or `html`"),
        ({"text": " \n<!-- a note -->"}, "no text"),
        ({"html": "<script>a</script>"}, "no text"),
        ({"text": "a", "title": " "}, "title: is empty"),
        ({"text": "a", "url": "javascript:alert(1)"}, "url: must be an address"),
        ({"text": "a", "url": "https://a.example/\nb"}, "url: must be an address"),
        ({"text": "a", "language": "German"}, "language: must be a code"),
    ]:
        refusal = problem(api.put("/articles/a", json={"title": "A"} | body), 422, "invalid_request")
        assert cause in refusal["detail"], body
    for bad in ("", "a%0Ab", "a%2F..%2Fb", "x" * 301):
        assert "id: " in problem(api.put(f"/articles/{bad}", json=RETURNS), 422, "invalid_request")["detail"]
    assert api.read("/articles")["items"] == []


def test_an_article_past_a_limit_is_refused_and_the_old_one_stays(serve):
    api = serve(settings={"max_article_bytes": 50_000, "max_knowledge_bytes": 60_000})
    put(api, "a", "lamp " * 8000)
    put(api, "b", "desk")

    for text, code, limit in [
        ("é" * 25_001, "article_too_large", "50,000 bytes"),
        ("a\n" * 20_001, "article_too_large", "20,000 lines"),
        ("# a\nb\n" * 2001, "article_too_large", "2,000 passages"),
        ("sofa " * 4001, "knowledge_full", "60,000 bytes"),
    ]:
        assert (
            limit in problem(api.put("/articles/b", json={"title": "B", "text": text}), 413, code)["detail"]
        )

    assert found(api, "desk sofa") == ["b"] and api.read("/articles/b")["text"] == "desk"
    put(api, "a", "lamp " * 10_000)  # Its old text does not count beside the new one.
    api.delete("/articles/a")
    put(api, "b", "sofa " * 4001)


def test_writers_on_two_replicas_share_one_limit_and_leave_one_version(serve):
    replicas = [serve(settings={"max_knowledge_bytes": 1000}) for _ in range(2)]

    def write(article_id, number):
        api = replicas[number % 2]
        status = api.put(f"/articles/{article_id}", json={"title": "A", "text": f"lamp v{number}".ljust(100)})
        found(api, "lamp")
        return status.status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(write, ["same"] * 12, range(12))) == {200}
        assert sorted(pool.map(write, range(12), range(12))) == [200] * 9 + [413] * 3

    for api in replicas:
        items = api.read("/articles", q="lamp", limit=20)["items"]
        assert len(items) == 10
        assert all(each["passage"].endswith(api.read(path_of(each["id"]))["text"].strip()) for each in items)


@pytest.mark.on_one_database
def test_an_index_is_built_once_and_is_dropped_only_for_want_of_room(serve):
    api = serve(settings={"max_index_bytes": 250_000})
    tenants = [api.tenant(name) for name in "abc"]
    for each in tenants:
        for number in range(8):
            put(each, str(number), "lamp")

    def builds_after(*searching):
        assert all(found(each, "lamp") for each in searching)
        return api.metric("agent_article_index_builds_total")

    a, b, c = tenants
    assert builds_after(a, b, a) == 2
    put(a, "0", "desk")
    assert (found(a, "desk"), builds_after(b, a)) == (["0"], 2)
    assert builds_after(c, a) == 3  # That of b has made room.
    assert builds_after(b) == 4


@pytest.mark.on_one_database
def test_a_small_index_does_not_wait_for_large_ones(api, monkeypatch):
    large, hold, change = [api.tenant(name) for name in "abcd"], Hold(), WordIndex.change
    for each in large:
        put(each, "manual", "".join(f"# {number}\nlamp\n" for number in range(501)))
    put(api, "small", "lamp")
    begun = []

    def slowly(index, passages, gone):
        if len(passages) > 1:
            begun.append(index)
        elif index in begun:
            hold()
        return change(index, passages, gone)

    monkeypatch.setattr(WordIndex, "change", slowly)
    with ThreadPoolExecutor(4) as pool:
        searches = [pool.submit(found, each, "lamp") for each in large]
        eventually(lambda: len(begun) == 4)
        assert found(api, "lamp") == ["small"] and not any(each.done() for each in searches)
        hold.release()
    assert [each.result() for each in searches] == [["manual"]] * 4


def test_of_two_owners_who_change_the_same_version_only_one_succeeds(api):
    def both_put(replaces):
        def write(text):
            body = {"title": "A", "text": f"{text} {replaces}"}
            return api.put("/articles/a", json=body, params={"replaces": replaces})

        with ThreadPoolExecutor(2) as pool:
            won, lost = sorted(pool.map(write, "xy"), key=lambda each: each.status_code)
        problem(lost, 409, "article_changed")
        assert api.read("/articles/a") == won.json()
        return won.json()["updated_at"]

    second = both_put(first := both_put("nothing"))

    problem(api.delete("/articles/a", params={"replaces": first}), 409, "article_changed")
    assert api.delete("/articles/a", params={"replaces": second}).status_code == 204
