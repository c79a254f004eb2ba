"""An agent's own model and its fallbacks, each with the settings that it takes."""

from collections.abc import Mapping
from itertools import chain

from ninefold.agents.agent import Model
from ninefold.agents.config import AgentConfig, Config
from ninefold.domain.entries import Dialect
from ninefold.domain.jsontext import Json
from ninefold.providers.protocol import Provider

# Mistral's settings that mean the same to an OpenAI-compatible server.
_TAKEN_BY_ALL = (
    *("temperature", "top_p", "max_tokens", "stop"),
    *("presence_penalty", "frequency_penalty", "response_format"),
)
_MISTRALS_OWN = ("random_seed", "safe_prompt", "prompt_mode", "guardrails")


def models_of(config: AgentConfig, whole: Config, providers: Mapping[str, Provider]) -> list[Model]:
    own_kind, models = whole.providers[config.provider].kind, []
    for each in (config, *config.fallback):
        provider, settings = whole.providers[each.provider], each.settings
        if "settings" not in each.model_fields_set:
            settings = (
                config.settings if provider.kind == own_kind else _taken_by(provider.kind, config.settings)
            )
        models.append(
            Model(
                providers[each.provider],
                each.model,
                prices=provider.price_list,
                settings=None if settings == config.settings else settings,
                thinks_first=each.thinks_first,
            )
        )
    return models


def _taken_by(kind: Dialect, settings: Json) -> Json:
    taken = _TAKEN_BY_ALL + (_MISTRALS_OWN if kind == "mistral" else ())
    return {name: value for name, value in settings.items() if name in taken}


def mistrals_objections(config: AgentConfig, models: list[Model], tools: list[Json], most: int) -> list[str]:
    """Why Mistral would refuse every request for one of these models. Each begins with the key at fault."""
    indexes = [index for index, each in enumerate(models) if each.provider.recipient.dialect == "mistral"]
    if not indexes:
        return []
    from ninefold.providers.sdk import request_faults  # the SDK takes a second to import

    def of_settings(index: int) -> list[str]:
        place = "" if models[index].settings is None else f"fallback.{index - 1}."
        return [place + each for each in request_faults(models[index].sent_settings(config.settings), [], 0)]

    first, *others = map(of_settings, indexes)
    return list(dict.fromkeys(chain(first, request_faults({}, tools, most), *others)))
