"""Puts a text to the six checks after a given history, without a server."""

from typing import get_args

from ninefold import tool
from ninefold.checks.evidence import Evidence
from ninefold.checks.reading import Reading
from ninefold.checks.vocabulary import Vocabulary
from ninefold.domain import entries
from ninefold.domain.history import pair_results
from ninefold.domain.jsontext import dump
from ninefold.domain.messages import calls_of
from ninefold.domain.state import fold
from ninefold.features.desk.transfer import TRANSFER_TOOL
from ninefold.tools.python.toolset import python_tool


def named_tool(name, **options):
    """A tool of which the checks see only the name and the options."""

    def function() -> None:
        pass

    function.__name__, function.__doc__ = name, "Use it as its name says."
    return tool(**options)(function)


def vocabulary_of(*functions):
    tools = [python_tool(each, "shop", each.__name__, each.__name__) for each in functions]
    return Vocabulary({each.name: each for each in (*tools, TRANSFER_TOOL)})


def reading(vocabulary, history, text="", calls=()):
    """`history` is as a client would import it."""
    answered, log = pair_results([*history, {"role": "user", "content": "."}]), []
    for seq, message in enumerate(history, 1):
        if call := answered.get(seq - 1):
            log.append(entries.ImportedResult(seq, 0, dump(message), position=call.position))
        else:
            kinds = {"user": entries.UserMessage, "assistant": entries.ImportedReply}
            log.append(kinds.get(message["role"], entries.ImportedSystem)(seq, 0, dump(message)))
    state = fold([entries.RunStarted(0, 0, run_id="run"), *log])
    return Reading(Evidence(state, vocabulary, lambda: ""), get_args(entries.CheckName), text, calls)


def objections(vocabulary, history, reply):
    """By check. `reply` is a text, or a whole message."""
    text, calls = (reply, ()) if isinstance(reply, str) else (reply["content"], calls_of(reply))
    return reading(vocabulary, history, text, calls).objections(text)
