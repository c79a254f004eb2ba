"""Runs the clients of AG-UI and of the AI SDK in Node."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.marks import needs

HERE = Path(__file__).parent


def needs_package(name):
    needs("node")
    if not (HERE / "node_modules" / name).is_dir():
        pytest.skip(f"{name} is not installed: run `npm install` in tests/frontend")


def _printed_by(source):
    command = ["node", "--input-type=module"]
    done = subprocess.run(command, input=source, cwd=HERE, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def with_ag_ui(client, script):
    """Runs a script that has `url` and `token`, and gives the JSON that it prints."""
    needs_package("@ag-ui/client")
    return json.loads(_printed_by(f"const [url, token] = {json.dumps([client.url, client.key])};\n{script}"))


def with_ai_sdk(version, client, script):
    """Runs a script that has a `chat`, and gives each thing that it has passed to `show`."""
    needs_package("ai7")
    source = f"""
        import {{ decide, press, textOf, until, useChatOf }} from "./use_chat.js";
        const place = {json.dumps([version, client.url, client.key])};
        const {{ useChat, fromManual, stored }} = await useChatOf(...place);
        const show = (value) => console.log(JSON.stringify(value ?? null));
        const chat = useChat();
        {script}"""
    return list(map(json.loads, _printed_by(source).splitlines()))


def outline(messages):
    """Each of the AI SDK's messages as its texts, and the state of each call."""
    shown = ("text", "tool-")
    return [
        [part.get("text", part.get("state")) for part in each["parts"] if part["type"].startswith(shown)]
        for each in messages
    ]
