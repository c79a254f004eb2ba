import asyncio
import io

import pytest

from ninefold.agents.config import read_config
from ninefold.assembly import open_service
from ninefold.errors import SetupError
from ninefold.settings import Settings

TOOLS = '''
from ninefold import tool

@tool
def refund(order_id: str):
    """Refunds."""
'''
CONFIG = """
[providers.mistral]
base_url = "http://127.0.0.1:1/v1/"
api_key_env = "PROVIDER_KEY"

[toolsets.shop]
python = "shop_tools.py"

[agents.support]
provider = "mistral"
model = "small-2603"
toolsets = ["shop"]
"""


@pytest.fixture
def load(tmp_path):
    def agents(config=CONFIG, tools=TOOLS, encoding="utf-8"):
        (tmp_path / "shop_tools.py").write_text(tools)
        (tmp_path / "ninefold.toml").write_bytes(config.encode(encoding))
        settings = Settings(database_url=f"sqlite:///{tmp_path}/test.db")

        async def start():
            loaded = read_config(tmp_path / "ninefold.toml")
            async with open_service(
                settings, loaded, tmp_path, {"PROVIDER_KEY": "k\n"}, io.StringIO()
            ) as service:
                return service.resources.agents

        return asyncio.run(start())

    return agents


def test_a_file_saved_on_windows_loads_the_same(load):
    provider = load(CONFIG.replace("\n", "\r\n"), encoding="utf-8-sig")["support"].models[0].provider
    assert (provider.base_url, provider.api_key) == ("http://127.0.0.1:1/v1", "k")
    with pytest.raises(SetupError, match="not UTF-8"):
        load(encoding="utf-16")


def test_one_tool_can_be_overridden(load):
    override = '[toolsets.shop.tools.refund]\nname = "give.back"\napproval = "staff"\ntimeout = 5'
    [tool] = load(CONFIG + override)["support"].tools.values()
    assert (tool.name, tool.options.approval, tool.options.timeout) == ("give_back", "staff", 5)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (CONFIG + "max_steps = 0", "agents.support.max_steps"),
        (CONFIG + 'max_steps = "6"', "agents.support.max_steps"),
        (CONFIG + "max_stalled_steps = 0", "agents.support.max_stalled_steps"),
        (CONFIG + "max_steps =", "not valid TOML"),
        (CONFIG + "settings = { n = 2 }", "settings: n cannot"),
        (CONFIG + "settings = { stream = true }", "settings: stream cannot"),
        (CONFIG + "settings = { temprature = 1 }", "agents.support.settings.temprature"),
        (CONFIG + 'settings = { temperature = "hot" }', "agents.support.settings.temperature"),
        (CONFIG + 'tool_choice = { function = { name = "nope" } }', "agents.support.tool_choice"),
        (CONFIG + 'fallback = [{ provider = "local", model = "m" }]', "fallback: 'local' is not defined"),
        (CONFIG + "[toolsets.shop.tools.refnud]\npublic = true", "toolsets.shop.tools.refnud"),
        (CONFIG + '[providers.local]\nkind = "openai"', "providers.local: .* needs a base_url"),
        (CONFIG.replace('["shop"]', '["shoop"]'), "toolsets: 'shoop' is not defined"),
        (
            CONFIG.replace('["shop"]', '["shop", "b"]\n[toolsets.b]\npython = "shop_tools.py"'),
            "two tools are named",
        ),
        (CONFIG.replace("shop_tools.py", "gone.py"), "toolsets.shop.python: there is no file"),
        (CONFIG.replace("shop_tools.py", "no.such.module"), "toolsets.shop.python: .*No module"),
        (
            CONFIG.replace("PROVIDER_KEY", "UNSET_KEY"),
            "providers.mistral.api_key_env: .* UNSET_KEY is not set",
        ),
        (
            CONFIG.replace("PROVIDER_KEY", "pastedSecret1"),
            "api_key_env: the environment variable that it names",
        ),
        (CONFIG.replace("http://", ""), "providers.mistral.base_url"),
    ],
)
def test_a_bad_configuration_names_its_key_and_stores_nothing(load, tmp_path, config, cause):
    with pytest.raises(SetupError, match=cause):
        load(config)
    assert not (tmp_path / "test.db").exists()


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        (TOOLS.replace('"""Refunds."""', "pass"), "tool refund: needs a docstring"),
        (TOOLS.replace("@tool", ""), "no function marked with @tool"),
        (TOOLS + "1 / 0", r"ZeroDivisionError.*shop_tools.py, line 7"),
        (TOOLS + 'tool("read")', r"takes its options by name.*shop_tools.py, line 7"),
    ],
)
def test_bad_tools_stop_the_start(load, tools, cause):
    with pytest.raises(SetupError, match=cause):
        load(tools=tools)
