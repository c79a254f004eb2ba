"""Only an `instructions_file` is a template. A placeholder in any other configured text stops the start."""

import json

import pytest

from ninefold.errors import SetupError
from ninefold.testing import Sandbox, ScriptedModel
from tests.support.configs import as_module, write_config


@pytest.fixture
def start(tmp_path, shop):
    """Gives the first request of an agent that has this text in this place."""

    def start(place, text):
        (tmp_path / "answer.json").write_text(json.dumps({"type": "object", "description": text}))
        line, toolsets = f"{place} = '{text}'", f'[toolsets.shop]\npython = "{as_module(shop.tools)}"\n'
        agent = {"handoff_message": line, "output_schema": 'output_schema = "answer.json"'}.get(place, "")
        if place == "description":
            toolsets += f"[toolsets.shop.tools.refund]\n{line}"
        write_config(tmp_path, "http://127.0.0.1:9", agent=agent, toolsets=toolsets)
        config = tmp_path / "ninefold.toml"
        if place == "instructions":
            config.write_text(config.read_text().replace('instructions = "Be brief."', line))
        with Sandbox(config, model=ScriptedModel("{}")) as sandbox:
            sandbox.chat().send("Hello")
            return sandbox.model.requests[0]

    return start


@pytest.mark.parametrize("place", ["handoff_message", "instructions", "description", "output_schema"])
@pytest.mark.parametrize("placeholder", ["{{ context.handoff }}", "{{user}}", "{{ tenant_instructions }}"])
def test_a_placeholder_that_nothing_would_fill_stops_the_start(start, place, placeholder):
    with pytest.raises(SetupError, match=place) as raised:
        start(place, f"Dear {placeholder}, hello.")
    assert placeholder in str(raised.value)


@pytest.mark.parametrize("text", ["{{ name }}", "{{ context.a.b }}", "{{ user | upper }}", "{% if user %}"])
def test_a_customer_is_never_shown_what_looks_like_a_placeholder(start, text):
    with pytest.raises(SetupError, match="handoff_message"):
        start("handoff_message", text)


@pytest.mark.parametrize("place", ["instructions", "description", "output_schema"])
def test_other_braces_reach_the_model_as_they_are(start, place):
    text = "Write {{ name }}, {user}, { { today } } or {a: {b: 1}}."
    assert text in json.dumps(start(place, text))
