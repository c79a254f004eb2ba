"""The rules of `ninefold check` that a `waive` table may name."""

from collections.abc import Collection, Mapping

ABOUT_A_TOOL = (
    "no_description",
    "identity_from_model",
    "unscoped_tool",
    "user_without_tenant",
    "no_when",
    "no_when_not",
    "undescribed_parameter",
    "closed_set",
    "similar_tools",
    "unchecked_hint",
    "own_server",
    "missing_language",
)
ABOUT_AN_AGENT = (
    "unused_rule",
    "large_group",
    "canary_without_tenant_instructions",
    "unpriced_model",
    "unpinned_model",
    "response_format_with_tools",
    "unseen_attachments",
    "small_context_tokens",
)


def check_tool_waivers(waivers: dict[str, str]) -> dict[str, str]:
    for rule in waivers.keys() & ABOUT_AN_AGENT:
        raise ValueError(f"{rule} is about an agent, so waive it in the agent's table")
    _check(waivers, ABOUT_A_TOOL)
    return waivers


def check_agent_waivers(waivers: dict[str, str]) -> dict[str, str]:
    """An agent may waive a rule for all of its tools too."""
    _check(waivers, (*ABOUT_AN_AGENT, *ABOUT_A_TOOL))
    return waivers


def _check(waivers: Mapping[str, str], rules: Collection[str]) -> None:
    for rule, reason in waivers.items():
        if rule not in rules:
            raise ValueError(f"{rule!r} is no rule that can be waived; there is {', '.join(rules)}")
        if not reason.strip():
            raise ValueError(f'{rule} needs a reason, as in {rule} = "The tool checks this itself."')
