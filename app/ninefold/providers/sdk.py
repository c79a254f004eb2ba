"""What Mistral's SDK is used for: judging settings and tools, reading model cards, and a second opinion."""

from typing import Any

from mistralai.client import Mistral, models
from pydantic import ValidationError

from ninefold.domain.jsontext import Json
from ninefold.errors import name_fields
from ninefold.providers.client import HttpProvider

MAX_TOOLS = 128


def request_faults(settings: Json, tools: list[Json], most_offered: int) -> list[str]:
    """Why Mistral would refuse every request with these settings and tools."""
    faults = []
    for name, value in settings.items():
        if name not in models.ChatCompletionRequest.model_fields:
            faults.append(f"settings.{name}: Mistral has no such setting")
            continue
        try:
            models.ChatCompletionRequest.model_validate({"model": "m", "messages": [], name: value})
        except ValidationError as error:
            faults.append(f"settings.{name}: {error.errors()[0]['msg']}")
    for tool in tools:
        try:
            models.Tool.model_validate(tool)
        except ValidationError as error:
            faults += [
                f"toolsets: tool {tool['function']['name']}: {each}" for each in name_fields(error.errors())
            ]
    if most_offered > MAX_TOOLS:
        faults.append(
            f"toolsets: one request would offer {most_offered} tools, and Mistral takes {MAX_TOOLS}"
        )
    return faults


def can_reach(provider: HttpProvider) -> bool:
    """The SDK knows only the layout of Mistral's own API, which Azure's does not share."""
    return provider.recipient.dialect == "mistral" and "?" not in provider.base_url


async def card_warnings(provider: HttpProvider, model: str) -> list[str]:
    try:
        async with _client(provider) as client:
            listing = await client.models.list_async()
    except Exception as error:  # the SDK's errors share no base class with its HTTP client's
        return [f"Its model card could not be read ({type(error).__name__})."]
    cards = [
        each for each in listing.data or [] if isinstance(each, models.BaseModelCard | models.FTModelCard)
    ]
    # A card may list other cards' ids among its aliases, so its own id comes first.
    cards.sort(key=lambda each: each.id != model)
    card = next((each for each in cards if model in (each.id, *(each.aliases or []))), None)
    if card is None:
        return ["The provider does not list this model."]
    warnings = (
        [] if card.capabilities.function_calling else ["Its card says that it has no function calling."]
    )
    if card.deprecation:
        warnings.append(f"It is deprecated as of {card.deprecation:%Y-%m-%d}.")
    return warnings


async def answers(provider: HttpProvider, model: str, message: Any, function: Any) -> bool:
    """Does a plain request work from a client that is not ours?"""
    try:
        async with _client(provider) as client:
            await client.chat.complete_async(
                model=model, messages=[message], tools=[models.Tool(function=function)]
            )
    except Exception:
        return False
    return True


def _client(provider: HttpProvider) -> Mistral:
    return Mistral(
        api_key=provider.api_key or "none",  # left out, the SDK would send MISTRAL_API_KEY to this server
        server_url=provider.address.removesuffix("/chat/completions").removesuffix("/v1"),
        timeout_ms=int(provider.timeout * 1000),
    )
