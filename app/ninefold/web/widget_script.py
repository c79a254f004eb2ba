"""Serves `/widget.js`: the widget's modules and its Markdown parser, joined into one script.

One plain script works from any origin and under a strict Content-Security-Policy, with or without
`type="module"`. Joining only drops the lines that import, so the modules' top-level names must differ.
"""

import gzip
import hashlib
import json
import re
from functools import cache
from pathlib import Path

from fastapi import Request, Response

from ninefold.texts import CATALOGUES

_MODULES = (
    *("client/elements", "client/json", "client/connection", "client/storage", "client/outbox"),
    *("client/timeline", "client/chat", "client/attachments"),
    *("widget/visitor", "widget/presence", "widget/words"),
    *("widget/controls", "widget/markdown", "widget/approvals", "widget/items", "widget/files"),
    *("widget/picker", "widget/composer", "widget/conversations", "widget/menu", "widget/log"),
    *("widget/view", "widget/element"),
)


@cache
def _script() -> tuple[bytes, bytes, str]:
    """The script, the same in gzip, and its ETag."""
    folder = Path(__file__).parent
    code = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _MODULES)
    code = re.sub(r"^import .*\n|^export ", "", code, flags=re.MULTILINE)
    style = json.dumps((folder / "widget/style.css").read_text("utf-8"))
    licence = (folder / "vendor/markdown-it.LICENSE.txt").read_text("utf-8")
    parser = (folder / "vendor/markdown-it.min.js").read_text("utf-8")
    # Given a `module`, the parser adds no name to the page.
    parser = f"((module, exports) => {{\n/*\n{licence}*/\n{parser}\nreturn module.exports;\n}})({{}}, {{}})"
    words = {
        name: {"words": each["widget"], "disclosure": each["service"]["disclosure"]}
        for name, each in CATALOGUES.items()
    }
    given = f"const STYLE = {style};\nconst CATALOGUES = {json.dumps(words)};\nconst MarkdownIt = {parser};"
    script = f'(() => {{\n"use strict";\n{given}\n\n{code}}})();\n'.encode()
    return script, gzip.compress(script), f'W/"{hashlib.sha256(script).hexdigest()[:20]}"'


async def widget_script(request: Request) -> Response:
    script, packed, tag = _script()
    headers = {
        "ETag": tag,
        "Cache-Control": "no-cache",
        "Vary": "Accept-Encoding",
        "Access-Control-Allow-Origin": "*",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "X-Content-Type-Options": "nosniff",
    }
    if tag.removeprefix("W/") in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        script, headers["Content-Encoding"] = packed, "gzip"
    return Response(script, headers=headers, media_type="text/javascript")
