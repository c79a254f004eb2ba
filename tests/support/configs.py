"""The configuration of one agent, support: as a dictionary, or as a `ninefold.toml`."""

import secrets
import sys
import tomllib
import types


def as_module(tools):
    module = types.ModuleType(f"tools_{secrets.token_hex(4)}")
    vars(module).update({f"tool_{number}": each for number, each in enumerate(tools)})
    sys.modules[module.__name__] = module
    return module.__name__


def config_for(
    model_url,
    tools=(),
    agent=None,
    provider=None,
    providers=None,
    toolsets=None,
    agents=None,
    caps=None,
    webhooks=None,
    knowledge=None,
    sign_in=None,
):
    toolsets = ({"shop": {"python": as_module(tools)}} if tools else {}) | (toolsets or {})
    mistral = {"base_url": f"{model_url}/v1", "api_key_env": "PROVIDER_KEY", "backoff": 0.001} | (
        provider or {}
    )
    base = {
        "provider": "mistral",
        "model": "small-2603",
        "instructions": "Be brief.",
        "toolsets": list(toolsets),
    }
    return {
        "providers": {"mistral": mistral} | (providers or {}),
        "toolsets": toolsets,
        "agents": {name: base | each for name, each in ({"support": agent or {}} | (agents or {})).items()},
        "caps": caps or {},
        "webhooks": webhooks or {},
        "knowledge": knowledge or {},
        "sign_in": sign_in,
    }


def write_config(folder, model_url, tools_source=None, agent="", provider="", toolsets=""):
    if tools_source:
        (folder / "shop_tools.py").write_text(tools_source)
        toolsets += '[toolsets.shop]\npython = "shop_tools.py"\n'
    names = list(tomllib.loads(toolsets).get("toolsets", ()))
    (folder / "ninefold.toml").write_text(
        f'[providers.mistral]\nbase_url = "{model_url}/v1"\nbackoff = 0.001\n{provider}\n'
        f'[agents.support]\nprovider = "mistral"\nmodel = "small-2603"\n'
        f'instructions = "Be brief."\n{f"toolsets = {names}" if names else ""}\n{agent}\n{toolsets}'
    )


def ruled(*rules):
    return {"rules": as_module(rules)}
