"""What a storm does with templates, a canary and prices, and its audit."""

import re
from collections import defaultdict
from decimal import Decimal

from tests.chaos import orders, summaries
from tests.support.model import USAGE

PRICES = "[providers.mistral.prices.small-2603]\ninput = 0.1\ncached = 0.1\noutput = 0.7"
_STEP = (USAGE["prompt_tokens"] * Decimal("0.1") + USAGE["completion_tokens"] * Decimal("0.7")) / 10**6


def add_templates_and_canary(folder):
    """The canary is the agent again, with another first word. So is the agent that has summaries."""
    path = folder / "ninefold.toml"
    config = path.read_text().replace('instructions = "Be brief."', 'instructions_file = "support.md"')
    agent = re.search(r"\[agents\.support\]\n(.*?)\n\n", config, re.DOTALL)[1]
    config = config.replace(agent, f'{agent}\ncanary = {{ agent = "next", share = 0.3 }}')
    for name, more in [("next", ""), (summaries.AGENT, "context_tokens = 1\n")]:
        config += f"\n[agents.{name}]\n{more}{agent.replace('support.md', f'{name}.md')}\n"
    path.write_text(config)
    for name in ("support", "next", summaries.AGENT):
        (folder / f"{name}.md").write_text(name + " {{ tenant }} {{ user }} {{ tenant_instructions }}")


class Instructions(defaultdict):
    """The texts that the model was sent for each user and turn of the tenant that edits them."""

    def __init__(self):
        super().__init__(set)

    def note(self, messages):
        if (words := messages[0]["content"].split())[1] == "acme":
            self[words[2], orders.last_asked(messages)].add(messages[0]["content"])


async def audit(api, instructions):
    """For a tenant without handoffs, whose replies may be paid for and not stored."""
    conversations = await api.of_each(await api.all("/conversations"))
    runs = [run for each in conversations.values() for run in each["runs"]]
    days = (await api.read("/usage"))["items"]
    billed = sum(each["runs"] for each in days), sum(Decimal(each["cost"]) for each in days)
    summarised = await summaries.summarised_runs(api, conversations)
    replies = sum(run["steps"] for run in runs) + sum(bool(run["summary"]["model"]) for run in summarised)
    stored = len(runs), _STEP * replies
    return summaries.count(summarised) | {
        "runs on the canary": sum(run["variant"] == "next" for run in runs),
        "versions of a tenant's instructions that served runs": len(
            {run["instructions_version"] for run in runs}
        ),
    }, {
        "bills that differ from the stored steps and summaries": [f"{billed} for {stored}"]
        if billed != stored
        else [],
        "users who changed sides": [
            each
            for each, found in conversations.items()
            if len({run["variant"] for run in found["runs"]}) > 1
        ],
        "runs whose instructions changed": [turn for turn, texts in instructions.items() if len(texts) > 1],
    }
