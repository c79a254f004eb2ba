"""`ninefold tenant`, beside a running service."""

import csv
import json

import pytest

from tests.support.bank import obeys, order
from tests.support.client import eventually, outcomes, problem
from tests.support.configs import write_config
from tests.support.databases import every_row
from tests.support.marks import on_one_database
from tests.support.processes import ninefold
from tests.tenants.backends import ENCRYPTION_KEY, Backend, bearer, openapi_toolset

TOOLSET = '[toolsets.bank]\nopenapi = "api.json"\noperations = ["pay"]\nper_tenant = true\n'
NEWER = "a-newer-encryption-key-of-32-characters"
PAY = order(("pay", {"amount": 5}))


@pytest.fixture
def tenant(database, model, tmp_path):
    write_config(tmp_path, model.url, toolsets=TOOLSET)
    openapi_toolset(tmp_path)

    def run(*arguments, stdin="", keys=ENCRYPTION_KEY):
        variables = {"NINEFOLD_DATABASE_URL": database, "NINEFOLD_ENCRYPTION_KEYS": keys}
        return ninefold("tenant", *arguments, cwd=tmp_path, stdin=stdin, **variables)

    return run


def test_it_takes_a_tenant_from_new_to_erased(tenant, serve, model, stack, database, tmp_path):
    stack.callback((own := Backend()).close)
    model.otherwise = obeys
    toolsets = {
        "bank": openapi_toolset(tmp_path)
        | {"tools": {"pay": {"description": "Use to pay."}, "look": {"description": "Use to look."}}}
    }
    created = tenant("create", "initech", "--locale", "de_at").stdout
    assert "ninefold tenant connect initech bank" in created
    assert json.loads(tenant("show", "initech").stdout)["missing_connections"] == ["bank"]
    assert (
        "locale de-AT, and the time zone Europe/Vienna"
        in tenant("set", "initech", "--timezone", "europe/vienna").stdout
    )

    connection = json.dumps({"base_url": f"{own.url}?key=in-the-query", "headers": bearer("initech-secret")})
    assert tenant("connect", "initech", "bank", stdin=f"\ufeff{connection}\r\n").returncode == 0
    shown = tenant("show", "initech").stdout
    assert json.loads(shown)["connections"]["bank"]["base_url"] == own.url
    assert "initech-secret" not in shown
    assert (
        "Connections encrypted under the first key: 1."
        in tenant("reencrypt", keys=f"{NEWER},{ENCRYPTION_KEY}").stdout
    )
    assert "initech's connection for bank" in tenant("reencrypt").stderr
    assert "cannot be decrypted" in tenant("show", "initech").stdout
    assert "Give it the service's value" in tenant("connect", "initech", "bank", stdin=connection).stderr

    api = serve([], toolsets=toolsets, settings={"encryption_keys": [NEWER]}).using(created.splitlines()[-1])
    assert (outcomes(api.ask(PAY)), own.credentials) == (["ok"], ["Bearer initech-secret"])
    [row] = csv.DictReader(tenant("writes", "initech", "--since", "2020-01-01").stdout.splitlines())
    assert (row["tool"], row["fate"]) == ("pay", "done")
    assert len(tenant("writes", "initech", "--until", "2020-01-01").stdout.splitlines()) == 1
    assert tenant("disconnect", "initech", "bank").returncode == 0
    assert outcomes(api.ask(PAY)) == ["unknown_tool"]

    assert tenant("delete", "initech", stdin="n\n").returncode == 1
    assert api.read("/me")["tenant"] == "initech"
    assert tenant("delete", "initech", "--yes").returncode == 0
    problem(api.get("/me"), 401, "unauthorized")
    eventually(lambda: "initech" not in every_row(database))


@on_one_database
def test_another_toolsets_outage_holds_up_no_rotation(tenant, model, tmp_path):
    down = '[toolsets.down]\nmcp = "http://127.0.0.1:9"\noperations = ["find"]\nshared = true\n'
    write_config(tmp_path, model.url, toolsets=TOOLSET + down)
    tenant("create", "acme")
    assert tenant("connect", "acme", "bank", stdin='{"base_url": "https://acme.invalid"}').returncode == 0
    shown = tenant("show", "acme")
    assert json.loads(shown.stdout)["connections"].keys() == {"bank"}
    assert "missing_connections is unknown: toolsets.down" in shown.stderr


@on_one_database
def test_a_mistake_is_named_and_no_secret_is_repeated(tenant):
    tenant("create", "acme")
    for arguments, stdin, said in [
        (("connect", "acme", "bank"), "Authorization: the-secret", "as JSON"),
        (("connect", "acme", "bank"), '{"headers": "the-secret"}', "headers: Input should be"),
        (("connect", "acme", "bank"), '{"headers": {"X-Key": "the-secret"}}', "needs a base_url"),
        (("connect", "acme", "banc"), '{"secrets": {"a": "the-secret"}}', "There is: bank"),
        (("connect", "nobody", "bank"), "{}", "No such tenant"),
        (("disconnect", "acme", "bank"), "", "It has: none"),
        (("set", "acme", "--locale", "German"), "", "--locale: must be a language tag"),
        (("create", "globex", "--timezone", "Berlin"), "", "--timezone: must be the name of a time zone"),
        (("writes", "acme", "--since", "last month"), "", "--since:"),
        (
            ("writes", "acme", "--since", "2026-02-01", "--until", "2026-01-01"),
            "",
            "--until: is before since",
        ),
        (("writes", "nobody"), "", "No such tenant"),
        (("delete", "nobody", "--yes"), "", "No such tenant"),
    ]:
        failed = tenant(*arguments, stdin=stdin)
        assert (failed.returncode, failed.stdout) == (1, "")
        assert said in failed.stderr
        assert "the-secret" not in failed.stderr
