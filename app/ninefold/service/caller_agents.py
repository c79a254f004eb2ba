"""The agents as one caller has them: which it may use, and what they mask and take."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from ninefold.agents.agent import Agent, only_agent, private_keys
from ninefold.auth.callers import Caller
from ninefold.domain.attachments import MEDIA_TYPES, MOST_BYTES, MOST_IN_A_MESSAGE
from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import locale_for
from ninefold.domain.masking import CardMask
from ninefold.errors import RequestError
from ninefold.service import answers
from ninefold.service.new_runs import Post, masked_messages
from ninefold.texts import words


@dataclass
class CallerAgents:
    all: Mapping[str, Agent]
    caller: Caller

    @property
    def allowed(self) -> dict[str, Agent]:
        return {name: each for name, each in self.all.items() if self.caller.has_agent(name)}

    @property
    def private_keys(self) -> set[str]:
        return private_keys(self.caller.tenant, self.all.values())

    def named(self, name: str | None) -> Agent:
        """The name may be left out if there is one agent. A user cannot choose to be served by a canary."""
        agents = self.allowed
        if self.caller.is_user and self.caller.agents is None:
            canaries = {each.canary.name for each in agents.values() if each.canary}
            agents = {name: each for name, each in agents.items() if name not in canaries}
        name = only_agent(agents) if name is None else name
        choices = f"Yours are: {', '.join(agents) or 'none'}."
        if name is None:
            raise RequestError("agent_required", f"Name an agent. {choices}")
        if name not in agents:
            raise RequestError("unknown_agent", f"No such agent. {choices}")
        return agents[name]

    def serving(self, conversation: Conversation) -> Agent:
        """The definition for its next run: its agent's own, or the canary's."""
        if not (conversation.agent in self.all and self.caller.has_agent(conversation.agent)):
            raise RequestError("agent_not_allowed", "This conversation's agent is no longer available.")
        return self.all[conversation.agent].serving(conversation)

    def definition(self, name: str, conversation: Conversation) -> tuple[str, Agent]:
        """An agent or the canary of one, after the name that it would serve this conversation under."""
        agents = self.allowed
        canaries = {
            own: each.canary for own, each in agents.items() if each.canary and each.canary.name == name
        }
        if conversation.agent in canaries:
            return conversation.agent, canaries[conversation.agent]
        return next(iter(canaries.items())) if canaries and name not in agents else (name, self.named(name))

    def serving_caller(self, name: str | None) -> Agent:
        """The definition that serves the caller's user, or else the agent's own."""
        agent, caller = self.named(name), self.caller
        if caller.user is None:
            return agent
        return agent.serving(Conversation("", caller.tenant.id, agent.name, caller.user, {}, "running", 0, 0))

    def disclosure(self, conversation: Conversation, locale: str) -> str:
        agent = self.all.get(conversation.agent)
        return (
            agent.serving(conversation).config.disclosure_in(locale) if agent else words(locale)["disclosure"]
        )

    def language(self, name: str | None) -> answers.Language:
        """A frontend needs the locale even if it has named no agent that the caller has."""
        locale = locale_for(self.caller.locale, self.caller.tenant)
        with contextlib.suppress(RequestError):
            return answers.Language(locale, self.serving_caller(name).config.disclosure_in(locale))
        return answers.Language(locale, None)

    def attachment_limits(self, name: str | None) -> answers.AttachmentLimits:
        agent = self.serving_caller(name)
        media_types = [
            each for kind in MEDIA_TYPES if kind in agent.config.attachments for each in MEDIA_TYPES[kind]
        ]
        return answers.AttachmentLimits(media_types, MOST_IN_A_MESSAGE, MOST_BYTES)

    def masked_post(self, conversation: Conversation, post: Post) -> Post:
        return post.masked() if self._masks_cards(conversation) else post

    def masked_text(self, conversation: Conversation, text: str | None) -> str | None:
        """For what else a user can type: a reason, or a comment."""
        return CardMask().text(text) if text and self._masks_cards(conversation) else text

    def for_hashing(self, messages: list[Json]) -> list[Json]:
        """The rest of a message is stored, so a hash of it would give a card's few hidden digits away.

        The agent is not known yet, so it is enough that any agent masks.
        """
        if self._any_masks_cards():
            with contextlib.suppress(RequestError):  # An agent that masks will refuse it, and store no hash.
                return masked_messages(messages)
        return messages

    def _masks_cards(self, conversation: Conversation) -> bool:
        agent = self.all.get(conversation.agent)
        return agent.serving(conversation).masks_cards if agent else self._any_masks_cards()

    def _any_masks_cards(self) -> bool:
        return any(agent.masks_cards for agent in self.all.values())
