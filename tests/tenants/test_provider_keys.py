import json

import pytest

from ninefold.errors import SetupError
from ninefold.settings import read_settings
from tests.support.client import ASYNC, STREAM, Client, at, events_of, problem
from tests.support.configs import write_config
from tests.support.databases import sql
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import Hold, chunk, error, says, stream
from tests.support.processes import ninefold
from tests.support.service import PROVIDER_KEY

pytestmark = pytest.mark.slow

OLD, NEW = "the-first-secret-of-32-characters-or-more", "the-second-secret-of-32-characters-or-more"
KEY = "sk-Zq7Xw9/Vb3Kp5Lm2Nr8Ts4Hd6Jf1Gc0"
ON = {"encryption_keys": [OLD]}


def give(api, key=KEY, tenant="acme", provider="mistral"):
    return api.admin.put(f"/tenants/{tenant}/providers/{provider}", json={"api_key": key})


def keys_sent(model):
    return [each["authorization"].removeprefix("Bearer ") for each in model.headers]


def has_a_part_of_the_key(text):
    return any(KEY[start : start + 8] in text for start in range(len(KEY) - 7))


def test_a_tenants_key_is_used_for_its_runs_and_reruns_alone(serve, model, kept):
    api, other = serve(settings=ON), serve(settings=ON)
    globex = api.tenant("globex")
    assert give(api, f" {KEY}\n").status_code == 204
    api.tenant("acme")  # Replacing the profile leaves it alone.
    other.replay(other.ask(), mode="rerun")
    globex.ask()
    assert api.admin.read("/tenants/acme")["providers"] == ["mistral"]
    assert not has_a_part_of_the_key(kept(api, other) + api.admin.get("/tenants").text)
    assert api.admin.delete("/tenants/acme/providers/mistral").status_code == 204
    other.ask()
    assert keys_sent(model) == [KEY, KEY, PROVIDER_KEY, PROVIDER_KEY]


@pytest.mark.parametrize(
    "refusal",
    [
        error(401, f"Invalid key: {KEY}", x_request_id=KEY),
        error(403, f"Invalid key: {KEY[:20]}***"),
        error(429, "x" * 1985 + KEY),  # Its text is cut off in the middle of the key.
        Raw(401, f"<html>Bearer {KEY.replace('/', '%2F')}</html>"),
        Raw(200, {"error": {"key": KEY}}),
    ],
)
def test_a_refused_key_is_kept_nowhere_and_troubles_nobody_else(serve, model, kept, refusal):
    fallback = [{"provider": "mistral", "model": "medium-2608"}]
    api = serve(agent={"fallback": fallback}, settings=ON | {"log_content": True})
    give(api)
    model.otherwise = lambda _: refusal if keys_sent(model)[-1] == KEY else says("Done.")
    failed = api.start()
    assert failed.status_code >= 500 and "the tenant's own key" in failed.json()["detail"]
    run = failed.json()
    answers = [failed, api.get(at(run, f"/runs/{run['run_id']}")), api.say(run, headers=STREAM)]
    assert set(keys_sent(model)) == {KEY}
    assert not has_a_part_of_the_key(kept(api) + "".join(each.text for each in answers))
    assert "[redacted]" in kept(api)
    counts = [api.metric(f"agent_{name}_errors_total") for name in ("tenant_key", "provider")]
    assert counts == ([0, len(model.requests)] if refusal.status == 200 else [len(model.requests), 0])
    api.tenant("globex").ask()


@on_one_database
def test_a_key_in_a_reply_or_split_over_a_stream_is_taken_out(serve, model, kept):
    api = serve(settings=ON | {"log_content": True})
    give(api)
    pieces = [chunk({"content": each}) for each in ("Bad key ", KEY[:12], KEY[12:-3], ". Ask us")]
    model.will(stream([*pieces, chunk({}, "stop")]), says(f"Bad key {KEY[:-4]}"))
    events = events_of(api.start(headers=STREAM))
    assert (
        "".join(data["text"] for name, data, _ in events if name == "text.delta")
        == "Bad key [redacted]. Ask us"
    )
    assert api.ask()["reply"] == "Bad key [redacted]"
    assert not has_a_part_of_the_key(kept(api) + json.dumps(events))


@on_one_database
def test_a_tenant_that_waits_out_its_rate_limit_holds_up_no_other(serve, model):
    api = serve(settings=ON)
    give(api)
    model.will(limited := Hold(error(429, retry_after=20)))
    run = api.start(headers=ASYNC).json()
    limited.reached()
    limited.release()
    api.tenant("globex").ask()
    assert api.read(at(run))["status"] == "running"
    api.post(at(run, "/cancel"))


@pytest.mark.parametrize("fault", ["another secret", "no secret", "another tenant's"])
@on_one_database
def test_a_key_that_cannot_be_decrypted_stops_the_run(serve, model, database, fault):
    api = serve(settings=ON)
    globex = api.tenant("globex")
    give(api)
    if fault == "another tenant's":
        sql(database, "UPDATE tenants SET provider_keys = (SELECT max(provider_keys) FROM tenants)")
    client = {"another secret": lambda: serve(settings={"encryption_keys": [NEW]}), "no secret": serve}
    refused = client.get(fault, lambda: globex)().start()
    assert "cannot be decrypted" in problem(refused, 502, "provider_auth")["detail"]
    assert model.requests == []


def test_after_reencrypting_the_old_secret_can_go(serve, model, database, tmp_path):
    api = serve(settings=ON)
    api.tenant("globex")
    give(api)
    give(serve(settings={"encryption_keys": ["a-lost-secret-of-32-characters-or-more"]}), tenant="globex")

    def reencrypt(secrets):
        variables = {"NINEFOLD_DATABASE_URL": database, "NINEFOLD_ENCRYPTION_KEYS": secrets}
        return ninefold("tenant", "reencrypt", cwd=tmp_path, **variables)

    assert "Set NINEFOLD_ENCRYPTION_KEYS" in reencrypt("").stderr
    done = reencrypt(f"{NEW}, {OLD}")
    assert (done.returncode, done.stdout) == (1, "Provider keys encrypted under the first key: 1.\n")
    assert "globex's key for mistral" in done.stderr
    api.admin.delete("/tenants/globex/providers/mistral")
    assert reencrypt(NEW).returncode == 0
    serve(settings={"encryption_keys": [NEW]}).ask()
    assert keys_sent(model) == [KEY]


@on_one_database
def test_wrong_requests_are_refused_without_quoting_the_key(serve):
    api = serve(settings=ON)
    for response, status, code in [
        (give(serve()), 404, "encryption_off"),
        (give(api, tenant="nobody"), 404, "not_found"),
        (give(api, provider="mistrall"), 404, "not_found"),
        *(
            (give(api, key), 422, "invalid_request")
            for key in ("", f"Bearer {KEY}", f"{KEY}\nX: y", f"{KEY}é")
        ),
    ]:
        assert not has_a_part_of_the_key(str(problem(response, status, code)))
    with pytest.raises(SetupError, match="key 2 has 7") as raised:
        read_settings(encryption_keys=f"{OLD},hunter2")
    assert "hunter2" not in str(raised.value)


def test_a_refused_key_is_in_no_trace_and_no_line_of_a_real_server(spawn, model, tmp_path, stack):
    received = []
    sink = Loopback(lambda request: received.append(request.body) or Raw(200))
    stack.callback(sink.close)
    write_config(tmp_path, model.url)
    server = spawn(OTEL_EXPORTER_OTLP_ENDPOINT=sink.url, NINEFOLD_ENCRYPTION_KEYS=OLD).ready()
    api = Client(server.url).tenant("acme")
    give(api)
    model.will(error(401, f"Invalid key: {KEY}"))
    problem(api.start(), 502, "provider_auth")
    server.process.terminate()
    server.process.wait(30)
    assert "provider_auth" in str(received) and "provider_auth" in server.output
    assert not has_a_part_of_the_key(str(received) + server.output)
