"""A tenant, and what it may use."""

from dataclasses import dataclass, field

from ninefold.domain.jsontext import Json


@dataclass(frozen=True)
class Tenant:
    id: str
    agents: list[str]
    tools: list[str]
    context: Json = field(default_factory=dict)
    limits: dict[str, int] = field(default_factory=dict)
    caps: dict[str, str] = field(default_factory=dict)  # Its own maxima, as decimal strings.

    def has_agent(self, name: str) -> bool:
        return "*" in self.agents or name in self.agents

    def has_tool(self, name: str) -> bool:
        return "*" in self.tools or name in self.tools

    @property
    def profile(self) -> Json:
        profile = {"agents": self.agents, "tools": self.tools, "context": self.context, "limits": self.limits}
        # An older replica cannot read a profile with `caps`, and may still be running during a deploy.
        return profile | {"caps": self.caps} if self.caps else profile
