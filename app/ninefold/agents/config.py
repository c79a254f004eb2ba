"""The configuration file. Every fault in it is reported with the name of its key."""

import re
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from ninefold.agents.caps import Cap, require_amount
from ninefold.agents.handoff import check_code
from ninefold.agents.sign_in import SignInConfig
from ninefold.agents.text_files import read_text_file
from ninefold.agents.webhooks import WebhookConfig
from ninefold.domain.attachments import Kind
from ninefold.domain.entries import CheckMode, CheckName, Dialect, OnBusy, Prices, Recipient
from ninefold.domain.jsontext import Json, as_object
from ninefold.domain.locales import Text, read_text
from ninefold.domain.tool_choice import ToolChoice, read_choice
from ninefold.errors import SetupError, name_fields
from ninefold.prompt.template import without_placeholders
from ninefold.texts import reworded
from ninefold.tools.definition import Section
from ninefold.tools.toolsets import HttpUrl, ToolsetConfig
from ninefold.tools.waivers import check_agent_waivers

_SET_BY_THE_LOOP = (
    "model",
    "messages",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "stream",
    "stream_options",
)

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]
Price = Annotated[Decimal, BeforeValidator(require_amount)]


class PriceConfig(Section):
    """For a million tokens."""

    input: Price
    cached: Price | None = None
    output: Price


class ProviderConfig(Section):
    kind: Dialect = "mistral"
    base_url: HttpUrl = "https://api.mistral.ai/v1"
    api_key_env: str | None = None
    timeout: float = Field(60, gt=0)
    attempts: int = Field(3, ge=1)
    backoff: float = Field(1.0, ge=0)
    nine_char_ids: bool = False
    omit: list[str] = Field(default_factory=list)
    models: list[str] | None = None
    prices: dict[str, PriceConfig] = Field(default_factory=dict)

    @field_validator("omit")
    @classmethod
    def _leaves_a_request(cls, names: list[str]) -> list[str]:
        for name in ("model", "messages", "tools", "stream"):
            if name in names:
                raise ValueError(f"{name} cannot be omitted: the loop needs it")
        return names

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if self.kind == "openai" and "base_url" not in self.model_fields_set:
            raise ValueError('kind = "openai" needs a base_url, such as "http://127.0.0.1:11434/v1"')
        return self

    @property
    def price_list(self) -> dict[str, Prices]:
        return {
            model: Prices(
                f"{each.input:f}",
                f"{each.input if each.cached is None else each.cached:f}",
                f"{each.output:f}",
            )
            for model, each in self.prices.items()
        }


class ModelConfig(Section):
    provider: str
    model: str = Field(min_length=1)
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    thinks_first: bool = False

    @field_validator("settings")
    @classmethod
    def _leaves_the_loop_alone(cls, settings: dict[str, Any]) -> dict[str, Any]:
        for name in ("n", *_SET_BY_THE_LOOP):
            if name in settings:
                raise ValueError(f"{name} cannot be a setting: the loop decides it")
        return settings


class CanaryConfig(Section):
    agent: str
    share: float = Field(ge=0, le=1)


class EmbeddingsConfig(Section):
    provider: str
    model: str = Field(min_length=1)


class KnowledgeConfig(Section):
    embeddings: EmbeddingsConfig | None = None


def _can_be_shown(text: str) -> None:
    if found := re.search(r"\{\{.*?\}\}|\{%.*?%\}", text, re.DOTALL):
        raise ValueError(f"the customer would be shown {found[0]}: this text has no placeholders")


_Topic = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"[^\W_]")]
_Wording = Annotated[Text, BeforeValidator(lambda given: read_text(given, _can_be_shown))]


class AgentConfig(ModelConfig):
    instructions: Annotated[str, AfterValidator(without_placeholders)] = ""
    instructions_file: str | None = Field(None, min_length=1)
    toolsets: list[str] = Field(default_factory=list)
    max_steps: int = Field(30, ge=1)
    max_stalled_steps: int = Field(4, ge=1)
    deadline: float = Field(300, gt=0)
    token_budget: int | None = Field(None, ge=1)
    context_tokens: int | None = Field(None, ge=1)
    final_summary: bool = False
    parallel_tool_calls: bool = True
    tool_choice: Annotated[ToolChoice, BeforeValidator(read_choice)] = "auto"
    fallback: list[ModelConfig] = Field(default_factory=list)
    router: Literal["auto", True, False] = "auto"
    rules: str | None = Field(None, min_length=1)
    checks: dict[CheckName, CheckMode] = Field(default_factory=dict)
    on_busy: OnBusy = "reject"
    knowledge: bool = False
    handoff: bool = False
    handoff_on: list[Annotated[str, AfterValidator(check_code)]] = Field(default_factory=list)
    handoff_message: _Wording | None = None
    disclosure: _Wording | None = None
    canary: CanaryConfig | None = None
    mask: list[Literal["card"]] = Field(default_factory=list)
    output_schema: str | None = Field(None, min_length=1)
    attachments: list[Kind] = Field(default_factory=list)
    topics: list[_Topic] = Field(default_factory=list, max_length=100)
    waive: Annotated[dict[str, str], AfterValidator(check_agent_waivers)] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if self.instructions and self.instructions_file:
            raise ValueError("has both instructions and instructions_file; keep one")
        return self

    def disclosure_in(self, locale: str) -> str:
        """The sentence that tells a customer that they are talking to an AI. Every channel must show it."""
        return reworded("disclosure", self.disclosure, locale)


class Config(Section):
    providers: dict[Key, ProviderConfig] = Field(min_length=1)
    toolsets: dict[Key, ToolsetConfig] = Field(default_factory=dict)
    agents: dict[Key, AgentConfig] = Field(min_length=1)
    caps: dict[Key, Cap] = Field(default_factory=dict)
    webhooks: dict[Key, WebhookConfig] = Field(default_factory=dict)
    knowledge: KnowledgeConfig = KnowledgeConfig()
    sign_in: SignInConfig | None = None

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        if embeddings := self.knowledge.embeddings:
            _require("knowledge.embeddings.provider", [embeddings.provider], self.providers)
        for name, agent in self.agents.items():
            _require(f"agents.{name}.provider", [agent.provider], self.providers)
            _require(f"agents.{name}.fallback", [each.provider for each in agent.fallback], self.providers)
            _require(f"agents.{name}.toolsets", agent.toolsets, self.toolsets)
            if canary := agent.canary:
                _require(f"agents.{name}.canary.agent", [canary.agent], self.agents)
                if self.agents[canary.agent].canary:
                    raise ValueError(f"agents.{name}.canary.agent: must be another agent, with no canary")
        return self

    @model_validator(mode="after")
    def _descriptions_are_no_templates(self) -> Self:
        for name, toolset in self.toolsets.items():
            for tool, options in toolset.tools.items():
                try:
                    without_placeholders(options.description or "")
                except ValueError as error:
                    raise ValueError(f"toolsets.{name}.tools.{tool}.description: {error}") from None
        return self

    def recipient(self, provider: str) -> Recipient:
        config = self.providers[provider]
        return Recipient(provider, config.kind, config.nine_char_ids, tuple(config.omit))


def _require(key: str, names: list[str], defined: Mapping[str, object]) -> None:
    for name in names:
        if name not in defined:
            raise ValueError(f"{key}: {name!r} is not defined; there is {', '.join(defined) or 'none'}")


def is_alias(model: str) -> bool:
    return model.endswith(("-latest", ":latest"))


def read_config(path: Path) -> Config:
    text = read_text_file(path, str(path), ". Name the file with --config or NINEFOLD_CONFIG.")
    try:
        return Config.model_validate(_with_exact_money(text))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path}: is not valid TOML: {error}") from None
    except ValidationError as error:
        raise SetupError("\n".join(f"{path}: {line}" for line in name_fields(error.errors()))) from None


def _with_exact_money(text: str) -> Json:
    """Caps and prices keep every digit. Other numbers are floats."""
    parsed, exact = tomllib.loads(text), tomllib.loads(text, parse_float=Decimal)
    for name, provider in as_object(exact.get("providers")).items():
        if "prices" in as_object(provider):
            parsed["providers"][name]["prices"] = provider["prices"]
    return parsed | {"caps": exact.get("caps", {})}
