"""The manual's tables, compared with the code in both directions."""

import ast
import re
from typing import get_args

import pytest
from typer.main import get_command

from ninefold.agents.caps import Cap
from ninefold.agents.config import AgentConfig, Config, KnowledgeConfig, PriceConfig, ProviderConfig
from ninefold.agents.sign_in import SignInConfig
from ninefold.agents.webhooks import WebhookConfig
from ninefold.api.statuses import STATUS_OF
from ninefold.cli import app
from ninefold.domain.entries import Status
from ninefold.errors import ErrorCode
from ninefold.evals.cases import Case, Turn
from ninefold.features.channels.inputs import MailChannel, TwilioChannel
from ninefold.loop.endings import FAILURES
from ninefold.settings import Settings
from ninefold.store.outbox.events import EventType
from ninefold.telemetry.metrics import Metrics
from ninefold.tools.definition import Options
from ninefold.tools.results import CODES, failure
from ninefold.tools.toolsets import OAuth, ToolsetConfig
from ninefold.tools.waivers import ABOUT_A_TOOL, ABOUT_AN_AGENT
from tests.docs.pages import PAGES, blocks, quoted, rows, text
from tests.support.checkout import ROOT
from tests.support.client import problem
from tests.support.marks import on_one_database

SOURCE = ROOT / "app/ninefold"
MANUAL = "".join(map(text, PAGES))
AGENT_KEYS = ("configuration", "`[agents.NAME]`", "Key")
SECTIONS = {
    ProviderConfig: [("configuration", "`[providers.NAME]`", "Key")],
    PriceConfig: [("configuration", "`[providers.NAME]`", "Key of a model's prices")],
    ToolsetConfig: [("configuration", "`[toolsets.NAME]`", "Key"), ("remote-tools", "Remote tools", "Key")],
    OAuth: [("remote-tools", "OAuth", "Key")],
    Options: [("tools", "Options", "Option")],
    AgentConfig: [AGENT_KEYS],
    KnowledgeConfig: [("configuration", "`[knowledge]`", "Key")],
    Cap: [("guards", "Caps", "Key of `[caps.NAME]`")],
    SignInConfig: [("console", "Signing in", "Key")],
    WebhookConfig: [("webhooks", "Webhooks", "Key")],
}


def table(page, heading, first_column):
    """Each name in the first column, with its row."""
    found = rows(f"docs/{page}.md", heading, first_column)
    return {name: row for row in found for name in quoted(row[first_column])}


def first_arguments(is_wanted, files="**/*.py"):
    """The texts that the source passes first to such calls. `{}` stands for a part that varies."""
    found = set()
    for path in SOURCE.glob(files):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and node.args and is_wanted(ast.unparse(node.func)):
                first = node.args[0]
                for each in (first.body, first.orelse) if isinstance(first, ast.IfExp) else [first]:
                    parts = each.values if isinstance(each, ast.JoinedStr) else [each]
                    found.add("".join(p.value if isinstance(p, ast.Constant) else "{}" for p in parts))
    return found - {"{}"}


def commands(command=None, name="ninefold"):
    command = command or get_command(app)
    if not hasattr(command, "commands"):
        return {name: command}
    return {
        k: v for word, each in command.commands.items() for k, v in commands(each, f"{name} {word}").items()
    }


def assert_default(cell, default, name):
    if isinstance(default, bool):
        assert cell == str(default).lower(), name
    elif isinstance(default, int | float):
        number, unit = re.match(r"([\d,.]*\d) ?(\w*)", cell).groups()
        assert (
            float(number.replace(",", "")) * {"KiB": 2**10, "MiB": 2**20, "MB": 10**6}.get(unit, 1) == default
        ), name
    elif isinstance(default, str) and cell.startswith("`"):  # Any other cell describes its default in words.
        assert quoted(cell)[0].strip('"') == default, name


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.__name__)
def test_configuration_keys_and_their_defaults(section):
    documented = {name: row for place in SECTIONS[section] for name, row in table(*place).items()}
    only_in_python = {"fallback"} if section is Options else set()
    assert documented.keys() == section.model_fields.keys() | only_in_python
    for name, field in section.model_fields.items():
        if "Default" in (row := documented[name]):
            cells = row["Default"].split(", ")
            cell = cells[quoted(next(iter(row.values()))).index(name) % len(cells)]
            assert (cell == "required") == field.is_required(), name
            assert_default(cell, field.default, name)


def test_no_section_of_the_configuration_is_without_a_table():
    sections = {name for name, each in Config.model_json_schema()["$defs"].items() if "properties" in each}
    inside_a_row = {
        "CanaryConfig": table(*AGENT_KEYS)["canary"],
        "ModelConfig": table(*AGENT_KEYS)["fallback"],
        "EmbeddingsConfig": table("configuration", "`[knowledge]`", "Key")["embeddings"],
        "Grant": table("console", "Signing in", "Key")["grants"],
        "Access": table("remote-tools", "Remote tools", "Key")["tenants"],
    }
    assert sections == {each.__name__ for each in SECTIONS} | inside_a_row.keys()
    for name, row in inside_a_row.items():
        keys = set(re.findall(r"\w+", " ".join(quoted(row["Meaning"]))))
        assert {key for key in keys if not key.isdigit()} == set(
            Config.model_json_schema()["$defs"][name]["properties"]
        )


def test_keys_of_eval_cases():
    documented = table("evals", "A case", "Key").keys() | {"say"}  # It is in the row of `turns`.
    assert documented == Case.model_fields.keys() | Turn.model_fields.keys()


def test_variables_and_their_defaults():
    settings = {f"NINEFOLD_{name.upper()}": field.default for name, field in Settings.model_fields.items()}
    of_clients = {each.envvar for command in commands().values() for each in command.params if each.envvar}
    places = [("configuration", "Variables"), ("configuration", "Commands"), ("limits", "Reports")]
    documented = {name: row["Default"] for place in places for name, row in table(*place, "Variable").items()}
    documented |= dict(re.findall(r"`(NINEFOLD_\w+)`(?:: | \()(\d[^|)]*)", text("docs/limits.md")))
    assert documented.keys() == settings.keys() | of_clients
    for name, default in settings.items():
        assert_default(documented[name], default, name)
    assert set(re.findall(r"NINEFOLD_(?!TEST_)\w+", MANUAL)) == documented.keys()


def test_commands_and_their_flags():
    documented = {
        re.match(r"[a-z -]+", usage)[0].strip(): set(re.findall(r"--[a-z-]+", usage))
        for usage in table("configuration", "Commands", "Command")
    }
    for name, place in {"eval": ("evals", "The command"), "replay": ("replay", "Replay")}.items():
        documented[f"ninefold {name}"] |= set(re.findall(r"--[a-z-]+", " ".join(table(*place, "Option"))))
    # A switch is documented by the form that changes its default.
    assert documented == {
        name: {
            (each.secondary_opts if each.default is True else each.opts)[0]
            for each in command.params
            if each.opts[0].startswith("--")
        }
        for name, command in commands().items()
    }


@on_one_database
def test_routes_their_bodies_and_their_parameters(api):
    document, documented = api.read("/openapi.json"), table("api", "Routes", "Route")
    routes = {
        f"{method.upper()} {re.sub(r'{.*?}', '{id}', path)}": operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    assert api.get("/widget.js").is_success
    assert documented.keys() == routes.keys() | {"GET /widget.js"}

    for route, operation in routes.items():
        body = re.search(r"schemas/([\w-]+)", str(operation.get("requestBody")))
        # These have pages of their own.
        if body and not route.endswith(("/ag-ui", "/ai-sdk", "/replay", "/channels/{id}")):
            schema = document["components"]["schemas"][body[1]]
            fields = {name + "?" * (name not in schema.get("required", ())) for name in schema["properties"]}
            shown = next(each for each in quoted(documented[route]["Does"]) if each.startswith("{"))
            assert set(shown.strip("{}").split(", ")) == fields, route
        for each in operation.get("parameters", ()):
            assert each["in"] == "path" or re.search(rf"[`?]{each['name']}[`=:]", MANUAL, re.I), (route, each)

    filters = {each["name"] for each in routes["GET /conversations"]["parameters"] if each["in"] == "query"}
    listed = table("api", "Finding conversations", "Parameter of `GET /conversations`")
    assert {name.partition("=")[0] for name in listed} == filters - {"cursor", "limit", "preview"}
    replay = document["components"]["schemas"]["ReplayRequest"]["properties"]
    assert table("replay", "The route", "Field").keys() == replay.keys() - {"mode"}


def test_the_fields_of_channels():
    listed = table("channels", "Channels", "`kind`")
    for kind, model in (('"twilio"', TwilioChannel), ('"email"', MailChannel)):
        fields = {
            (each.alias or name) + "?" * (not each.is_required()) for name, each in model.model_fields.items()
        }
        assert set(quoted(listed[kind]["Its other fields"])) == fields - {"kind"}


def statuses(heading):
    return {code: int(row["Status"]) for code, row in table("failures", heading, "Code").items()}


@on_one_database
def test_codes_of_requests_and_their_statuses(api):
    problem(api.put("/conversations"), 405, "method_not_allowed")
    expected = {code: STATUS_OF[code] for code in (*get_args(ErrorCode), "internal_error")}
    assert statuses("A request was refused") == expected | {"method_not_allowed": 405}


def test_codes_of_runs_and_their_statuses():
    assert statuses("A run failed") == {code: STATUS_OF[code] for code in FAILURES}


def test_outcomes_of_calls():
    given = {code.replace("{}", "NNN") for code in first_arguments(lambda name: name == "failure")}
    for_a_bad_code = failure("This is no code.", "").outcome
    assert table("failures", "A call failed", "Code").keys() == {*CODES, *given, for_a_bad_code}


def test_the_states_in_the_diagram():
    [states, _] = blocks("docs/concepts.md", "mermaid")
    assert set(re.findall(r"--> (\w+)", states)) == set(get_args(Status))


def test_findings_of_check():
    assert table("tools", "Checking tools", "Rule").keys() == {
        "configuration",
        *ABOUT_A_TOOL,
        *ABOUT_AN_AGENT,
    }


def test_events_of_streams_and_webhooks():
    sent = first_arguments(lambda name: name == "Frame", "api/protocols/native.py")
    assert table("frontend", "Events", "Event").keys() == sent
    of_replay = first_arguments(lambda name: name == "send", "features/replay/routes.py") | {"failed"}
    assert set(re.findall(r"`replay\.(\w+)`", text("docs/replay.md"))) == of_replay
    assert table("webhooks", "Receiving", "`type`").keys() == set(get_args(EventType))


def test_log_events():
    logged = first_arguments(
        lambda name: name == "write" or re.search(r"logger\.(info|warning|error)$", name)
    )
    assert table("metrics", "Logs", "`event`").keys() == logged


def test_metrics_and_their_labels():
    labels = {
        name + "_total" * (metric._type == "counter"): ", ".join(metric._labelnames)
        for metric in vars(Metrics()).values()
        if (name := getattr(metric, "_name", None))
    }
    assert {name: row["Labels"] for name, row in table("metrics", "Metrics", "Metric").items()} == labels
    assert set(re.findall(r"\bagent_\w+_(?:total|seconds)\b", MANUAL)) <= labels.keys()
