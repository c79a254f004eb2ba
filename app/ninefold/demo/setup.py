"""The demo's configuration, its two tenants, and what it tells a newcomer."""

import os
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from ninefold.agents.config import Config, ProviderConfig, read_config
from ninefold.auth.keys import issue_key
from ninefold.demo.model import scripted_model
from ninefold.demo.script import HELP
from ninefold.domain.tenant import Tenant
from ninefold.outbound import proxy_variables
from ninefold.store.tenants import Tenants
from ninefold.tools.toolsets import ToolsetConfig

FOLDER = Path(__file__).parent
CASES = FOLDER / "cases.yaml"


@contextmanager
def new_shop() -> Iterator[None]:
    """Gives this process a shop with only the sample data, whatever an earlier demo has refunded."""
    with tempfile.TemporaryDirectory(prefix="ninefold-") as folder:
        os.environ["SHOP_DATABASE"] = str(Path(folder, "shop.db"))
        yield


@asynccontextmanager
async def demo_config(environment: Mapping[str, str]) -> AsyncIterator[Config]:
    """The sample shop plus the drills, on Mistral if there is a key, and else on the script."""
    config = read_config(FOLDER / "ninefold.toml")
    config.toolsets["drills"] = ToolsetConfig(python="ninefold.demo.drills")
    config.agents["support"].toolsets.append("drills")
    if environment.get("MISTRAL_API_KEY", "").strip():
        yield config
        return
    async with scripted_model() as base_url:
        if "HTTP_PROXY" in (proxies := proxy_variables()):  # No proxy can reach this machine's loopback.
            os.environ["no_proxy"] = f"127.0.0.1,{proxies.get('NO_PROXY', '')}"
        config.providers.clear()
        config.providers["scripted"] = ProviderConfig(base_url=base_url)
        # The checks would stop the help's ids and amounts, unless the instructions have them.
        instructions = f"{config.agents['support'].instructions}\n\nIf you cannot help, say: {HELP}"
        scripted = {"provider": "scripted", "model": "scripted", "instructions": instructions}
        config.agents["support"] = config.agents["support"].model_copy(update=scripted)
        yield config


async def add_tenants(tenants: Tenants) -> dict[str, str]:
    """A new key for each, since the keys of earlier starts are stored only as hashes."""
    keys = {}
    for name in ("acme", "globex"):
        await tenants.add(Tenant(name, ["*"], ["*"]))
        _, keys[name] = await issue_key(tenants, name, name="Demo")
    return keys


def welcome(config: Config, url: str, keys: dict[str, str], *, has_site: bool) -> str:
    model = config.agents["support"].model
    if model == "scripted":
        model = "scripted. It is keyword rules, not a language model. Set MISTRAL_API_KEY to use Mistral."
    headers = f"-H 'Authorization: Bearer {keys['acme']}' -H 'Content-Type: application/json'"
    body = '{"messages": [{"role": "user", "content": "Is T1001 paid?"}]}'
    site = "Its page is off: on this address, strangers could chat at the cost of your provider's key."
    if has_site:
        site = f"Open {url}/ to chat as its customer alice."
    return f"""
The sample shop is at {url}, with its console at {url}/console/ and its API at {url}/docs
{site}
Model: {model}

Tenant keys:
  acme    {keys["acme"]}   (T1001 to T1003 are user alice's, T1004 is bob's)
  globex  {keys["globex"]}   (T2001 and T2002 are carol's)

Ask it something:
curl -s {url}/conversations {headers} -d '{body}'

Or talk to it:
{sys.executable} -m ninefold chat --url {url} --key {keys["acme"]}
"""
