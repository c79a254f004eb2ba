"""A change of a tenant's profile lifts only the caps and limits that it names."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.bank import cap, fate, pays
from tests.support.client import problem
from tests.support.marks import on_one_database
from tests.support.shop import REFUND

ALL = {"agents": ["*"], "tools": ["*"]}
CAPS = {"refunds": "50", "daily": "70"}
LIMITS = {"runs_per_minute": 90, "concurrent_runs": 9}
PROFILE = ALL | {"context": {"shop": "Acme", "plan": "gold"}, "caps": CAPS, "limits": LIMITS}


@pytest.fixture
def api(bank):
    api = bank(caps={"refunds": cap(), "daily": cap()})
    api.tenant("acme", **PROFILE)
    return api


def changed(api, method, body):
    answer = api.admin.request(method, "/tenants/acme", json=body).raise_for_status().json()
    assert answer == api.admin.read("/tenants/acme")
    return {name: answer[name] for name in PROFILE}


def test_a_put_keeps_the_caps_and_limits_that_it_does_not_mention(api):
    assert changed(api, "PUT", ALL) == PROFILE | {"context": {}}
    assert fate(pays(api, 60)) == "over_cap"


@on_one_database
@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_only_null_or_an_empty_object_lifts(api, method):
    for change, result in [
        ({"caps": {"daily": 5}}, {"caps": CAPS | {"daily": "5"}}),
        ({"caps": {"daily": None}}, {"caps": {"refunds": "50"}}),
        ({"caps": {}}, {"caps": {}}),
        ({"caps": None}, {"caps": {}}),
        ({"limits": {"tokens_per_day": 0}}, {"limits": LIMITS | {"tokens_per_day": 0}}),
        ({"limits": {"concurrent_runs": None}}, {"limits": {"runs_per_minute": 90}}),
        ({"limits": {"tokens_per_day": None}}, {}),
        ({"limits": {}}, {"limits": {}}),
        ({"limits": None}, {"limits": {}}),
    ]:
        assert changed(api, "PUT", PROFILE) | {"limits": LIMITS} == PROFILE
        changed(api, "PATCH", {"limits": {"tokens_per_day": None}})
        rest = ALL | {"context": PROFILE["context"]} if method == "PUT" else {}
        assert changed(api, method, rest | change) == PROFILE | result, change


def test_a_patch_merges_and_a_refused_one_changes_nothing(api):
    for body in (
        {"agents": None},
        {"tools": ["nothing"]},
        {"caps": {"refunds": 1, "refund": None}},
        {"limits": {"runs": 1}},
        {"cap": {}},
    ):
        problem(api.admin.patch("/tenants/acme", json=body), 422, "invalid_request")
    problem(api.admin.patch("/tenants/nobody", json=ALL), 404, "not_found")
    problem(api.admin.put("/tenants/nobody", json=ALL | {"caps": {"refund": 1}}), 422, "invalid_request")
    problem(api.admin.get("/tenants/nobody"), 404, "not_found")
    assert changed(api, "PATCH", {}) == PROFILE

    merged = changed(api, "PATCH", {"tools": [], "context": {"plan": None, "currency": "EUR"}})
    assert merged == PROFILE | {"tools": [], "context": {"shop": "Acme", "currency": "EUR"}}


@on_one_database
def test_the_maximum_of_a_cap_that_has_left_the_configuration_blocks_no_change(api, bank):
    later = bank(caps={"refunds": cap()})
    assert changed(later, "PUT", ALL | {"caps": {"refunds": 1}})["caps"] == {"refunds": "1", "daily": "70"}
    assert changed(later, "PATCH", {"caps": {"daily": None}})["caps"] == {"refunds": "1"}


def test_changes_at_once_do_not_undo_each_other(bank):
    caps = {f"cap{number}": str(number) for number in range(12)}
    replicas = [bank(caps=dict.fromkeys(caps, cap())) for _ in range(2)]

    def change(number, method, tenant):
        body = ALL | {"caps": {f"cap{number}": number}}
        replicas[number % 2].admin.request(method, f"/tenants/{tenant}", json=body).raise_for_status()

    for method, tenant in (("PUT", "new"), ("PATCH", "acme")):
        with ThreadPoolExecutor(12) as pool:
            list(pool.map(change, range(12), [method] * 12, [tenant] * 12))
        assert replicas[0].admin.read(f"/tenants/{tenant}")["caps"] == caps


def test_the_sandbox_keeps_a_tenants_caps_too(sandbox):
    capped = '[caps.refunds]\namounts = { refund = "cents" }\nper = []\nmax = 500\n'
    box = sandbox(REFUND, "Sorry.", toolsets=capped)
    box.tenant("acme", caps={"refunds": 50})
    box.tenant("acme", context={"shop": "Acme"})
    assert box.chat("acme").send("Refund A1").tool_calls[0].outcome == "over_cap"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (" de_at ", "de-AT"),
        ("de_DE.UTF-8", "de-DE"),
        ("zh-hant-tw", "zh-Hant-TW"),
        ("root", None),
        ("jp", None),
        ("", None),
    ],
)
def test_a_locale_is_brought_to_one_spelling_or_refused(api, given, stored):
    answer = api.admin.patch("/tenants/acme", json={"locale": given})
    assert (answer.status_code, answer.json().get("locale")) == (200 if stored else 422, stored)
    assert api.admin.put("/tenants/acme", json={"agents": [], "tools": []}).json()["locale"] == stored
