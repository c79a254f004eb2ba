"""Reads an agent's `instructions_file`, and gathers the values that fill it in a run."""

from pathlib import Path

from ninefold.agents.text_files import read_text_file
from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import Json
from ninefold.domain.runs import RunState
from ninefold.errors import RequestError, SetupError
from ninefold.ids import day_of
from ninefold.prompt.snapshot import Snapshot
from ninefold.prompt.template import Values, check_template, missing_keys


def read_template(agent: str, path: Path) -> str:
    return read_template_file(f"agents.{agent}.instructions_file", path)


def read_template_file(named_by: str, path: Path) -> str:
    place = f"{named_by}: {path}"
    text = read_text_file(path, place)
    try:
        if "\0" in text:
            raise ValueError("holds a NUL character, as a file does that is not UTF-8 but UTF-16")
        check_template(text)
    except ValueError as error:
        raise SetupError(f"{place}: {error}") from None
    if not text.strip():
        raise SetupError(f"{place}: is empty")
    return text.strip()


def values_of(conversation: Conversation, run: RunState, tenant_instructions: str) -> Values:
    """They are those of the run's start, so that all of its steps get the same text."""
    day, locale = run.start.today or day_of(run.start.at), run.start.locale
    return Values(conversation.tenant, conversation.user, day, run.first_context, tenant_instructions, locale)


def require_context(snapshot: Snapshot, context: Json) -> None:
    if snapshot.is_template and (missing := missing_keys(snapshot.instructions, context)):
        detail = (
            f"The context lacks {', '.join(missing)}, which the agent's instructions need. "
            "Set it in the request, in the token or in the tenant's profile."
        )
        raise RequestError("missing_context", detail, keys=missing)


def not_editable(agent: str) -> RequestError:
    detail = f"The instructions of {agent} have no placeholder {{{{ tenant_instructions }}}} to fill."
    return RequestError("not_editable", detail)
