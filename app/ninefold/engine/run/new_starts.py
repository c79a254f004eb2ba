"""The entry that starts a run. It fixes which definition serves the run, its instructions and its locale."""

from ninefold import clock
from ninefold.agents.agent import Agent, private_keys
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import RunStarted
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import locale_for
from ninefold.domain.tenant import Tenant
from ninefold.domain.tool_choice import ToolChoice
from ninefold.ids import day_of, new_id


def new_start(
    seq: int,
    conversation: Conversation,
    tenant: Tenant,
    serving: Agent | None,
    context: Json,
    tool_choice: ToolChoice = "auto",
    send_again: tuple[int, ...] = (),
    *,
    user_locale: str | None,
    reads_only: bool = False,
) -> RunStarted:
    """The tenant's context wins over the one given. `serving` is None if the agent has been removed.

    A profile may hold credentials. So only the values that fill the instructions are stored, which the model
    is shown anyway. Tools get the rest from the profile itself.
    """
    private = private_keys(tenant, [serving] if serving else [])
    takes_instructions = serving and serving.takes_tenant_instructions
    moment, locale = clock.now(), locale_for(user_locale, tenant)
    return RunStarted(
        seq,
        moment,
        run_id=new_id("run"),
        context={key: value for key, value in (context | tenant.context).items() if key not in private},
        reads_only=reads_only,
        tool_choice=tool_choice,
        send_again=send_again,
        variant=serving.name if serving and serving.name != conversation.agent else None,
        instructions_version=tenant.instruction_versions.get(conversation.agent)
        if takes_instructions
        else None,
        locale=locale,
        user_locale=user_locale,
        today=day_of(moment, tenant.timezone) if tenant.timezone else None,
        disclosure=serving.config.disclosure_in(locale) if serving and serving.config.disclosure else None,
    )
