"""Search by meaning, with a stand-in for the provider."""

import pytest

from tests.support.articles import RETURNS, SHIPPING, found, put, searches
from tests.support.client import eventually
from tests.support.loopback import Raw
from tests.support.model import Hold, error


def embedded(api, count, outcome="ok"):
    eventually(lambda: api.metric("agent_embedded_passages_total", outcome=outcome) >= count)


def test_articles_are_embedded_once_in_the_background_and_billed(serve, embeddings, model):
    hold = Hold()
    embeddings.interfere = lambda body: hold(body) and None
    api = serve(**embeddings.config(prices={"embed-1": {"input": 2, "output": 0}}))
    put(api, "returns", **RETURNS)
    hold.reached()
    put(api, "shipping", **SHIPPING)  # It does not wait for the provider.
    hold.release()
    embedded(api, 3)
    put(api, "returns", **RETURNS)
    model.will(searches("Where is my package?"))

    run = api.ask()

    assert "Leeds" in model.sent[-1]["content"] and not run["degraded"]
    assert (found(api, "send back"), found(api.tenant("globex"), "send back")) == (["returns"], [])
    assert len(embeddings.texts()) == 5
    [used] = (each for each in api.read("/usage", by="model")["items"] if each["model"] == "embed-1")
    assert (used["prompt_tokens"], used["cost"], used["runs"]) == (50, "0.0001", 0)
    api.delete("/articles/returns")
    assert found(api, "send back") == []


def test_a_new_model_embeds_all_again_and_never_meets_the_old_vectors(serve, embeddings):
    old = serve(**embeddings.config())
    put(old, "returns", **RETURNS)
    put(old, "bills", "Your invoice is in your account.")
    embedded(old, 3)
    embeddings.interfere = lambda body: len(body["input"]) > 1 and error(503)

    new = serve(**embeddings.config("embed-2"))

    assert (found(new, "send back"), found(new, "unused")) == ([], ["returns"])
    embeddings.interfere = lambda body: None
    embedded(new, 3)
    assert found(new, "send back") == found(old, "send back") == ["returns"]
    assert sum("invoice" in each for each in embeddings.texts() + embeddings.texts("embed-2")) == 2


@pytest.mark.on_one_database
def test_when_the_provider_fails_search_goes_on_by_words_and_says_so(serve, embeddings, model):
    api = serve(**embeddings.config())
    put(api, "returns", **RETURNS)
    embedded(api, 2)
    faults = [error(500), error(401), Raw(200, "<html>"), Raw(200, {"data": []})]
    faults += [
        Raw(200, '{"data": [{"embedding": [NaN, 1, 1]}]}'),
        Raw(200, {"data": [{"embedding": [1, 0]}]}),
    ]

    for fault in faults:
        embeddings.interfere = lambda body, fault=fault: fault
        model.will(searches("unused"))
        run = api.ask()
        assert (run["status"], run["degraded"]) == ("completed", True) and "30 days" in model.sent[-1][
            "content"
        ]
        assert api.read("/articles", q="unused")["degraded"]

    assert api.metric("agent_tool_recoveries_total", tool="search_articles", strategy="fallback") == len(
        faults
    )
    assert len(api.server.logs("embedding_failed")) == 2 * len(faults)


@pytest.mark.on_one_database
def test_a_refused_batch_is_halved_and_one_refused_passage_holds_up_no_other(serve, embeddings):
    # At first it refuses everything, which is no passage's fault.
    embeddings.interfere = lambda body: error(400)
    api = serve(**embeddings.config())
    put(api, "bills", "# One\ninvoice\n# Two\npoison\n# Three\nlamp\n# Four\nparcel")
    embedded(api, 4, "put_off")

    embeddings.interfere = lambda body: (len(body["input"]) > 2 or "poison" in str(body)) and error(400)
    embedded(api, 3)

    assert api.metric("agent_embedded_passages_total", outcome="refused") == 1
    assert found(api, "bill") == found(api, "package") == found(api, "poison") == ["bills"]


@pytest.mark.on_one_database
def test_a_tenants_own_key_is_used_and_reaches_no_log(serve, embeddings):
    own = "the-own-key-of-this-tenant"
    api = serve(**embeddings.config(), settings={"encryption_keys": ["s" * 32], "log_content": True})
    api.admin.put("/tenants/acme/providers/vectors", json={"api_key": own}).raise_for_status()
    embeddings.interfere = lambda body: error(401, f"Bad key {own}")
    put(api, "returns", **RETURNS)
    embedded(api, 2, "put_off")

    assert found(api, "unused") == ["returns"]
    assert set(embeddings.keys) == {f"Bearer {own}"}
    assert api.server.logs("embedding_failed") and own not in str(api.server.logs())


@pytest.mark.on_one_database
def test_embeddings_stop_at_the_daily_limit_and_leave_that_of_runs_alone(serve, embeddings):
    api = serve(**embeddings.config()).tenant("small", limits={"tokens_per_day": 20})
    put(api, "returns", **RETURNS)
    embedded(api, 2)
    put(api, "shipping", **SHIPPING)
    embedded(api, 1, "put_off")

    assert found(api, "Leeds") == ["shipping"] and len(embeddings.texts()) == 2
    assert api.ask()["status"] == "completed"


@pytest.mark.on_one_database
def test_an_article_that_is_not_embedded_yet_is_not_buried_under_those_that_are(serve, embeddings):
    api = serve(**embeddings.config())
    for number in range(8):
        put(api, str(number), "A parcel.")
    embedded(api, 8)
    embeddings.interfere = lambda body: "Help" in str(body) and error(503)

    put(api, "new", "A parcel by drone.")

    assert "new" in found(api, "parcel by drone")


@pytest.mark.on_one_database
def test_an_article_that_is_replaced_during_a_search_is_found_as_it_now_is(serve, embeddings):
    api = serve(**embeddings.config())
    put(api, "lamps", "A red lamp.")
    embeddings.interfere = lambda body: (
        body["input"] == ["lamp"] and put(api.using(api.key), "lamps", "A blue lamp.") and None
    )

    assert [each["passage"] for each in api.read("/articles", q="lamp")["items"]] == ["Help\nA blue lamp."]


def test_vectors_of_another_size_are_not_stored(serve, embeddings):
    api = serve(**embeddings.config())
    put(api, "shipping", **SHIPPING)
    embedded(api, 1)
    embeddings.interfere = lambda body: Raw(200, {"data": [{"embedding": [1, 0]}]})
    put(api, "bills", "Your invoice.")
    embedded(api, 1, "put_off")

    embeddings.interfere = lambda body: None
    embedded(api, 2)

    assert found(api, "bill") == ["bills"]
