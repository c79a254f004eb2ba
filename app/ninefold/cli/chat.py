"""`ninefold chat`: talks to an agent, and shows its calls as they are made."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

import httpx
import typer

from ninefold.cli.connection import DEFAULT_URL, Key, ServiceError, Url, connect
from ninefold.cli.terminal import as_text, printable
from ninefold.domain.jsontext import Json, load


def chat(
    key: Key,
    url: Url = DEFAULT_URL,
    agent: Annotated[str | None, typer.Option(help="Needed if the tenant has several.")] = None,
    user: Annotated[str | None, typer.Option(help="The customer to speak as.")] = None,
    conversation: Annotated[str | None, typer.Option(help="Go on with this conversation.")] = None,
) -> None:
    """Talk to an agent of a running service. End with Ctrl-D."""
    opening = {name: value for name, value in {"agent": agent, "user": user}.items() if value}
    with connect(url, key) as client:
        client.get("/conversations", params={"limit": 1})  # a bad key should not wait for a first question
        session = Chat(client, opening, conversation)
        try:
            while True:
                if text := input("you> ").strip():
                    session.say(text)
        except (EOFError, KeyboardInterrupt):
            print(f"\nConversation {session.conversation_id}" if session.conversation_id else "")


@dataclass
class Chat:
    client: httpx.Client
    opening: Json
    conversation_id: str | None
    _mid_line: bool = False

    def say(self, text: str) -> None:
        body: Json = {"messages": [{"role": "user", "content": text}]}
        try:
            if self.conversation_id is None:
                run = self._show("/conversations", body | self.opening)
            else:
                run = self._show(f"/conversations/{quote(self.conversation_id, safe='')}/messages", body)
            while run and run["status"] == "awaiting_approval":
                if (approve := self._ask(approval := run["approvals"][0])) is None:
                    return self._line(f"  It waits for staff as {approval['id']}. You can go on.")
                run = self._show(f"/approvals/{approval['id']}", {"approve": approve, "by": "ninefold chat"})
        except ServiceError as error:
            if self.conversation_id is None or error.status not in (409, 429, 503):
                raise
            return self._line(str(error), typer.colors.RED)
        if run is None:
            self._line("The stream ended early. The run goes on without it.", typer.colors.RED)
        elif run["status"] == "queued":
            self._line("The message is queued, and will be answered after the run that is active.")
        elif run["status"] == "with_staff" or (run["status"] == "completed" and run.get("handed_off")):
            self._line("Staff have this conversation. Their answers are not shown here.")
        elif run["status"] != "completed":
            self._line(f"The run {run['status']}: {run.get('detail', '')} ({run['code']})", typer.colors.RED)
        return None

    def _ask(self, approval: Json) -> bool | None:
        """None leaves it to staff. A user's token is not shown the arguments of what only they may decide."""
        arguments, is_for_staff = approval["arguments"], approval["approver"] == "staff"
        shown = "" if arguments is None else f" {as_text(arguments)}"
        self._line(f"  ? {approval['tool']}{shown} needs {approval['approver']} approval")
        self._line(printable("    " + " · ".join(filter(None, map(approval.get, ("summary", "reason"))))))
        if arguments is None:
            return None
        typed = input(f"  approve? [y/N{'/later' if is_for_staff else ''}] ").strip().lower()
        return None if is_for_staff and typed in ("l", "later") else typed in ("y", "yes")

    def _show(self, path: str, body: Json) -> Json | None:
        """Prints a stream, and gives the run that it ended with."""
        started = set()
        for name, data in self._events(path, body):
            self.conversation_id = data.get("conversation_id", self.conversation_id)
            if name == "text.delta":
                print(("" if self._mid_line else "agent> ") + printable(data["text"]), end="", flush=True)
                self._mid_line = True
            elif name == "text.reset":
                self._line("  (the text above was withdrawn)")
            elif name in ("tool.started", "tool.finished"):
                if (data["step"], data["position"]) not in started:
                    started.add((data["step"], data["position"]))
                    self._line(f"  → {data['name']} {as_text(data.get('arguments', '…'))}  [{data['id']}]")
                if name == "tool.finished":
                    marks = "".join(f" [{strategy}]" for strategy in data.get("recoveries", ()))
                    self._line(f"  ← {data['outcome']}{marks} {data.get('result', '')[:300]}")
            elif name in ("run.finished", "approval.requested", "accepted"):
                self._line("")
                for each in data["receipts"] if name == "run.finished" else ():
                    self._line(f"  receipt: {each['summary'] or each['tool']} [{each['fate']}]")
                for each in data.get("sources", ()):
                    self._line(f"  source: {each['title']} [{each['url'] or each['id']}]")
                return data
        return None

    def _events(self, path: str, body: Json) -> Iterator[tuple[str, Json]]:
        headers = {"Accept": "text/event-stream"}
        with self.client.stream("POST", path, content=json.dumps(body), headers=headers) as response:
            if response.status_code == 202:
                yield "accepted", load(response.read().decode())
                return
            name = ""
            for line in response.iter_lines():  # safe here: the service sends only ASCII
                field, _, value = line.partition(": ")
                if field == "event":
                    name = value
                elif field == "data":
                    yield name, load(value)

    def _line(self, text: str, colour: str = typer.colors.CYAN) -> None:
        if self._mid_line:
            print()
        self._mid_line = False
        if text:
            typer.secho(printable(text), fg=colour)
