"""A message's files. One that cannot be taken is left out with a note, so that its text still arrives."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ninefold.domain.attachments import (
    MOST_BYTES,
    MOST_IN_A_MESSAGE,
    File,
    Kind,
    attachment_part,
    attachments_of,
    data_url,
    take_attachments,
)
from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError
from ninefold.features.channels.adapters import Attached

_READ_SECONDS = 10  # Twilio waits 15 s for our answer.
_MOST_LOOKED_AT = 20
_WHY_LEFT_OUT = ("fileNotTaken", "fileNotRead", "tooManyFiles", "filesTooLarge")


@dataclass
class Taken:
    parts: list[Json] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, content: bytes, kinds: Collection[Kind]) -> str | None:
        """It gives the word for why the file is left out, if it is."""
        if not content:
            return "fileNotRead"
        if len(content) + sum(each.size for each in self.files.values()) > MOST_BYTES:
            return "filesTooLarge"
        part = attachment_part(
            data_url("application/octet-stream", content).decode(), is_image=False, name=name
        )
        message: Json = {"role": "user", "content": [part]}
        with suppress(RequestError):
            files = take_attachments([message])
            if attachments_of(message)[0].kind in kinds:
                if len(self.parts) == MOST_IN_A_MESSAGE:
                    return "tooManyFiles"
                self.parts += message["content"]
                self.files |= files
                return None
        return "fileNotTaken"


async def take_files(
    attached: Sequence[Attached], kinds: Collection[Kind], shown: Mapping[str, str]
) -> Taken:
    """`shown` are the widget's words in the customer's language."""
    taken, deadline = Taken(), asyncio.get_running_loop().time() + _READ_SECONDS
    for each in sorted(attached, key=lambda each: each.is_decoration)[:_MOST_LOOKED_AT]:
        name, why = each.name[:100], "fileNotRead" if kinds else "fileNotTaken"
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                why = (taken.add(name, await each.read(), kinds) or "") if kinds else why
        if why and not each.is_decoration:
            taken.notes.append(f"[{name}: {shown[why]}]")
    return taken


def left_out_in(text: str, shown: Mapping[str, str]) -> list[str]:
    """What to tell the customer of the notes in their message."""
    return [shown[why] for why in _WHY_LEFT_OUT if f": {shown[why]}]" in text]
