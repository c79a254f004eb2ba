"""What a storm does with templates, a canary and prices, and its audit."""

import re
from collections import defaultdict
from decimal import Decimal

from tests.support.model import USAGE

PRICES = "[providers.mistral.prices.small-2603]\ninput = 0.1\ncached = 0.1\noutput = 0.7"
_STEP = (USAGE["prompt_tokens"] * Decimal("0.1") + USAGE["completion_tokens"] * Decimal("0.7")) / 10**6


def add_templates_and_canary(folder):
    """The canary is the agent again, with another first word."""
    path = folder / "ninefold.toml"
    config = path.read_text().replace('instructions = "Be brief."', 'instructions_file = "support.md"')
    agent = re.search(r"\[agents\.support\]\n(.*?)\n\n", config, re.DOTALL)[1]
    config = config.replace(agent, f'{agent}\ncanary = {{ agent = "next", share = 0.3 }}')
    path.write_text(f"{config}\n[agents.next]\n{agent.replace('support.md', 'next.md')}\n")
    for name in ("support", "next"):
        (folder / f"{name}.md").write_text(name + " {{ tenant }} {{ user }} {{ tenant_instructions }}")


def audit(api, conversations, requests):
    """For a tenant without handoffs, whose replies may be paid for and not stored."""
    runs = [run for each in conversations for run in each["runs"]]
    days = api.read("/usage")["items"]
    billed = sum(each["runs"] for each in days), sum(Decimal(each["cost"]) for each in days)
    texts = defaultdict(set)
    for messages in (each["messages"] for each in requests):
        turn = sum(message["role"] == "user" for message in messages)
        if (words := messages[0]["content"].split())[1] == "acme":
            texts[words[2], turn].add(messages[0]["content"])
    return {
        "runs on the canary": sum(run["variant"] == "next" for run in runs),
        "versions of a tenant's instructions that served runs": len(
            {run["instructions_version"] for run in runs}
        ),
    }, {
        "bills that differ from the stored steps": int(
            billed != (len(runs), _STEP * sum(run["steps"] for run in runs))
        ),
        "users who changed sides": sum(
            len({run["variant"] for run in each["runs"]}) > 1 for each in conversations
        ),
        "runs whose instructions changed": sum(len(each) > 1 for each in texts.values()),
    }
