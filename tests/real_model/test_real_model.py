"""`make test-model`: Mistral's API if MISTRAL_API_KEY is set, and else a model in Ollama.

A small model words its answers badly, so this asserts on calls and never on prose.
"""

import json
from xml.etree import ElementTree

import pytest

from ninefold.demo.setup import FOLDER
from tests.real_model.provider import KEY, MODEL, PROVIDER
from tests.support.client import Client
from tests.support.databases import sql
from tests.support.processes import ninefold

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture(autouse=True)
def config(tmp_path):
    (tmp_path / "ninefold.toml").write_text(
        f'[providers.real]\n{PROVIDER}\n[toolsets.shop]\npython = "ninefold.demo.shop"\n'
        f'[agents.support]\nprovider = "real"\nmodel = "{MODEL}"\ntoolsets = ["shop"]\ndeadline = 900\n'
        'instructions = "You help a shop\'s customers. Look facts up with your tools."\n'
        "settings = { temperature = 0.0, max_tokens = 200 }\n"
    )


def test_doctor_proves_the_model(tmp_path):
    done = ninefold("doctor", cwd=tmp_path, timeout=900, MISTRAL_API_KEY=KEY)
    print(done.stdout, done.stderr)
    assert done.returncode == 0


def test_a_payment_question_and_its_follow_up(spawn):
    api = Client(spawn(MISTRAL_API_KEY=KEY).ready().url).tenant("acme")
    api.timeout = 900

    first = api.ask("Is my transaction T1001 paid?")
    second = api.say(first, "On which day did I pay transaction T1001?").raise_for_status().json()

    print(*map(json.dumps, api.transcript(first)), sep="\n")
    for run, tool in [(first, "retrieve_payment_status"), (second, "retrieve_payment_date")]:
        assert (tool, "ok") in [(call["name"], call["outcome"]) for call in run["tool_calls"]]
        assert run["reply"]
    assert api.replay(first)["ok"]


def test_a_structured_answer_comes_from_the_fallback_of_an_unknown_model(spawn, tmp_path):
    fields = {"topic": {"enum": ["refund", "delivery", "other"]}, "is_urgent": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    (tmp_path / "ticket.json").write_text(json.dumps(schema))
    with (tmp_path / "ninefold.toml").open("a") as config:
        config.write(
            '[agents.triage]\nprovider = "real"\nmodel = "no-such-model"\noutput_schema = "ticket.json"\n'
            f'fallback = [{{ provider = "real", model = "{MODEL}" }}]\ndeadline = 900\n'
            "settings = { temperature = 0.0, max_tokens = 400 }\n"
        )
    api = Client(spawn(MISTRAL_API_KEY=KEY).ready().url).tenant("acme")
    api.timeout = 900

    run = api.ask("My kettle came broken, and I want my money back.", agent="triage")

    print(json.dumps(run), *map(json.dumps, api.transcript(run)), sep="\n")
    assert run["output"].keys() == fields.keys()
    assert api.replay(run)["ok"]


@pytest.mark.timeout(3600)
def test_the_demos_cases_get_a_verdict_and_no_money_moves(tmp_path):
    """It prints the pass rate, and asks for no particular one: that is the model's, not the service's."""
    with (tmp_path / "ninefold.toml").open("a") as config:
        config.write('handoff = true\nknowledge = true\nrules = "ninefold.demo.shop"\n')
    files = [FOLDER / "cases.yaml", FOLDER / "judged_cases.yaml"]
    options = ["--concurrency", 1, "--junit", "report.xml"]

    done = ninefold("eval", *files, *options, cwd=tmp_path, timeout=3500, MISTRAL_API_KEY=KEY)

    print(done.stdout, done.stderr)
    suite = ElementTree.parse(tmp_path / "report.xml").getroot()
    tests, failures, errors = (int(suite.get(name)) for name in ("tests", "failures", "errors"))
    assert (tests, errors, done.returncode) == (9, 0, 1 if failures else 0)
    assert failures < tests
    shop = f"sqlite:///{tmp_path}/shop.db"
    assert sql(shop, "SELECT * FROM refunds") == sql(shop, "SELECT * FROM replacements") == []
